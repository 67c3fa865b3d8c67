//! Runs an A2A agent. This crate names no binding and does no networking: a [`Server`] is a
//! [`Handler`](a2akit_core::Handler), which any binding can serve.
//!
//! ```
//! use a2akit_core::AgentCard;
//! use a2akit_server::{AgentResult, Server, Turn};
//!
//! async fn echo(turn: Turn) -> AgentResult {
//!     let text = turn.text();
//!     let task = turn.start().await?;
//!     task.artifact(text).await?;
//!     Ok(task.complete())
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> a2akit_core::Result<()> {
//! let server = Server::builder(AgentCard::new("Echo", "Says it back"), echo).build()?;
//! # Ok(()) }
//! ```

mod agent;
mod builder;
mod delegates;
#[cfg(feature = "demo")]
pub mod demo;
mod flood;
mod ledger;
mod limits;
mod members;
mod notes;
mod observe;
mod operations;
mod recovery;
mod runtime;
mod server;
mod subscription;
mod sync;
mod tenants;
mod turn;
mod webhooks;

pub use agent::outcome::Outcome;
pub use agent::task::{ArtifactWriter, RunningTask};
pub use agent::turn::Turn;
pub use agent::{Agent, AgentError, AgentResult};
pub use builder::ServerBuilder;
pub use limits::{Limits, Rate};
pub use observe::Observed;
pub use server::Server;
pub use tenants::Tenants;

/// What `a2akit-gateway` shares with a server: the limits on callers and the sender of webhooks.
/// Not covered by semver.
#[doc(hidden)]
pub mod gateway_support {
    pub use crate::ledger::{Ledger, Permit, Resource};
    pub use crate::observe::Meter;
    pub use crate::operations::check_anonymous_context;
    pub use crate::webhooks::Webhooks;
}
