//! What A2A's HTTP bindings share: bodies, server-sent events, listening and connecting.

mod body;
#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "server")]
pub mod server;
pub mod status;

pub use body::{JsonBody, json_text, read_body};
