//! Build, serve and call A2A (Agent2Agent) agents over JSON-RPC, REST and gRPC.
//!
//! ```
//! # #[cfg(all(feature = "server", feature = "client", feature = "jsonrpc"))]
//! # #[tokio::main] async fn main() -> a2akit::Result<()> {
//! use a2akit::{AgentCard, AgentResult, Server, Turn};
//!
//! async fn greet(turn: Turn) -> AgentResult {
//!     let greeting = format!("Hello, {}!", turn.text());
//!     let task = turn.start().await?;
//!     task.artifact(greeting).await?;
//!     Ok(task.complete())
//! }
//!
//! let agent = Server::builder(AgentCard::new("Greeter", "Says hello"), greet).build()?;
//! let server = a2akit::serve("127.0.0.1:0", agent).bind().await?;
//! let url = server.url();
//! tokio::spawn(server.run());
//!
//! let client = a2akit::connect(url).await?;
//! assert_eq!(client.send_message("world").await?.text(), "Hello, world!");
//! # Ok(()) }
//! # #[cfg(not(all(feature = "server", feature = "client", feature = "jsonrpc")))] fn main() {}
//! ```
//!
//! The roles (`server`, `client`), the bindings (`jsonrpc`, `rest`, `grpc`) and all else are
//! features, so a build has only what it uses.

pub use a2akit_core::*;
#[cfg(feature = "grpc")]
pub use a2akit_grpc as grpc;
pub use a2akit_http as http;
#[cfg(feature = "jsonrpc")]
pub use a2akit_jsonrpc as jsonrpc;
#[cfg(feature = "mcp")]
pub use a2akit_mcp as mcp;
#[cfg(feature = "rest")]
pub use a2akit_rest as rest;
#[cfg(feature = "postgres")]
pub use a2akit_store_postgres as postgres;
#[cfg(feature = "sqlite")]
pub use a2akit_store_sqlite as sqlite;
pub use a2akit_trace::{HOPS_HEADER, Lineage, MAX_HOPS, TraceId};

#[cfg(feature = "auth")]
pub mod auth;
#[cfg(feature = "jws")]
pub mod jws;

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "client")]
pub use client::{Client, connect, connector, connector_with};

#[cfg(feature = "server")]
pub mod serve;
#[cfg(feature = "server")]
pub use {
    a2akit_server as server,
    a2akit_server::{
        Agent, AgentError, AgentResult, ArtifactWriter, Limits, Outcome, Rate, RunningTask, Server,
        ServerBuilder, Tenants, Turn,
    },
    a2akit_store as store,
    serve::{Agents, Mount, serve},
};

#[cfg(feature = "demo")]
pub use a2akit_server::demo;

#[cfg(feature = "webhooks")]
pub mod webhooks;

#[cfg(feature = "v03")]
pub mod v03;
