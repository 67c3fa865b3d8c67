//! The settings and the results of a [`Client`](crate::Client).
//!
//! A [`TaskStream`] gives a task's events as they come, and a [`Delegation`] sees a job through.
//!
//! ```
//! # #[tokio::main] async fn main() -> a2akit::Result<()> {
//! # let server = a2akit::serve("127.0.0.1:0", a2akit::demo::builder().build()?).bind().await?;
//! # let url = server.url();
//! # tokio::spawn(server.run());
//! let agent = a2akit::connect(url).await?;
//!
//! let mut events = agent.send_streaming_message("stream 3").await?;
//! while let Some(event) = events.next().await {
//!     println!("{:?}", event?.status());
//! }
//! assert!(events.task().is_some_and(|task| task.status.state.is_terminal()));
//!
//! let job = agent.delegate("ask").on_question(|_task| async { Ok("blue".into()) });
//! assert_eq!(job.await?.text(), "blue");
//! # Ok(()) }
//! ```

#[doc(hidden)]
pub use a2akit_client::missed_events;
pub use a2akit_client::{Answer, CardRef, Connector, Delegation, Route, TaskStream};
pub use a2akit_http::client::{HttpClient, HttpClientBuilder};
