//! The HTTP+JSON (REST) binding of A2A.

#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "server")]
pub mod server;
