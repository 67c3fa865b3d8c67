//! A2A agents as MCP tools, on the official [`rmcp`] crate.
//!
//! A [`Bridge`] makes a tool of each skill. When a task stops to ask a question, or outlasts a call,
//! each host gets the best that it supports: the tasks extension, elicitation, or a result that
//! says which tool to call next. The bridge stores nothing, so a task outlives it.
//!
//! ```no_run
//! use a2akit_client::Client;
//! use a2akit_core::{AgentCard, Handler, Result};
//! use a2akit_mcp::Bridge;
//!
//! async fn offer(card: AgentCard, agent: impl Handler) -> Result<()> {
//!     Bridge::new([Client::new(card, agent)])?.serve_stdio().await
//! }
//! ```

mod access;
mod arguments;
mod bridge;
mod call;
mod catalog;
mod content;
mod follow;
mod listen;
mod pipes;
mod question;
mod report;
mod sessions;
mod tasks;
mod visit;

pub use bridge::Bridge;
pub use listen::HttpServer;
pub use rmcp;
