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
//! | To | Start at | Features |
//! |---|---|---|
//! | Write an agent | `Agent`, `Turn`, `RunningTask`, `Server` | `server` |
//! | Serve it | `serve` | `server`, and `jsonrpc`, `rest` or `grpc` |
//! | Call one | `connect`, `Client` | `client`, and a binding |
//! | Keep tasks | `sqlite::open`, `postgres::connect` | `sqlite`, `postgres` |
//! | Check callers, or present credentials | `auth` | `auth` |
//! | Sign or verify a card | `jws` | `jws` |
//! | Send or receive push notifications | `webhooks` | `webhooks` |
//! | Offer agents as MCP tools | `mcp` | `mcp` |
//!
//! The default features are `server`, `client`, `jsonrpc`, `rest`, `tls`, `v03` and `webhooks`.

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
mod connect;
#[cfg(feature = "client")]
pub use {
    a2akit_client::Client,
    connect::{connect, connector, connector_with},
};

#[cfg(feature = "server")]
pub mod serve;
#[cfg(feature = "server")]
pub use {
    a2akit_server::*,
    a2akit_store as store,
    serve::{Agents, Mount, serve},
};

#[cfg(feature = "webhooks")]
pub mod webhooks;

#[cfg(feature = "v03")]
pub mod v03;
