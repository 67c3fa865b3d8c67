//! One front door for other people's A2A agents.
//!
//! A [`Gateway`] admits each [`Upstream`] agent for as long as its card verifies, publishes that
//! card under its own URLs, schemes and signature, and passes calls from any binding and protocol
//! version to any other. It keeps its callers apart, and delivers their webhooks itself.
//!
//! ```no_run
//! use a2akit::auth::{ApiKey, Auth, Credential};
//! use a2akit_gateway::{Gateway, Upstream};
//!
//! # async fn run() -> a2akit::Result<()> {
//! let billing = Upstream::verified_by_file("https://billing.example.com", "billing.jwks.json")
//!     .credential(Credential::api_key("the gateway's key"));
//! let keys = ApiKey::header("X-API-Key").caller("portal", "its key");
//! let gateway = Gateway::builder()
//!     .auth(Auth::new().scheme("apiKey", keys))
//!     .agent("billing", billing)
//!     .start()
//!     .await?;
//! gateway.serve("127.0.0.1:8080").await
//! # }
//! ```
//!
//! A [`Config`] says the same in TOML.

// A call passes through `front`, `push`, `isolation` and `link`, in that order.
mod access;
mod admission;
mod builder;
mod config;
mod credentials;
mod front;
mod gateway;
mod isolation;
mod link;
mod prometheus;
mod push;
mod routes;
mod upstream;

use a2akit::{Error, ErrorKind};

pub use access::Access;
pub use builder::GatewayBuilder;
pub use config::Config;
pub use gateway::Gateway;
pub use prometheus::Prometheus;
pub use upstream::Upstream;

/// A mistake in the set-up, with its fix in the message.
fn misconfigured(problem: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidParams, problem.into())
}
