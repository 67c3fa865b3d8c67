//! What A2A's HTTP bindings share: bodies, server-sent events, listening and connecting.

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "server")]
pub mod server;
