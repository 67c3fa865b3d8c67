//! The HTTP+JSON (REST) binding of A2A.

#[cfg(feature = "client")]
pub mod client;
pub mod route;
#[cfg(feature = "server")]
pub mod server;
