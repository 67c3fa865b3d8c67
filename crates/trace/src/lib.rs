//! What follows a job from one agent to the next: the W3C trace context, W3C baggage and a hop
//! count.
//!
//! A server reads a [`Lineage`] from each message and makes it current while the agent runs. A
//! client writes the current one into each call. Both do so above the bindings, in headers.
//!
//! ```
//! use a2akit_trace::Lineage;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> a2akit_core::Result<()> {
//! let lineage = Lineage::new_trace().with_baggage("budget", "40")?;
//! let job = async { Lineage::current().baggage("budget") };
//! assert_eq!(lineage.scope(job).await.as_deref(), Some("40"));
//! # Ok(()) }
//! ```

mod baggage;
mod lineage;
#[cfg(feature = "otel")]
mod otel;
mod scope;
mod trace;

pub use lineage::{HOPS_HEADER, Lineage, MAX_HOPS};
pub use trace::TraceId;
