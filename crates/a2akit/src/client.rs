//! The settings and the results of a [`Client`](crate::Client).

#[doc(hidden)]
pub use a2akit_client::missed_events;
pub use a2akit_client::{Answer, CardRef, Connector, Delegation, Route, TaskStream};
pub use a2akit_http::client::{HttpClient, HttpClientBuilder};
