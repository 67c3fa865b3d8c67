//! A2A's gRPC binding.
//!
//! - With the feature `server`, `Service` serves any [`Handler`](a2akit_core::Handler) as a tonic
//!   service. Add it to your own tonic router, or run it straight on hyper.
//! - With the feature `client`, `GrpcClient` is a handler that calls a remote agent, over its own
//!   connections or over your tonic channel. The feature `tls` adds rustls.
//!
//! Both read and write protobuf directly from the types of `a2akit-core`.

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "server")]
mod server;
#[cfg(any(feature = "server", feature = "client"))]
mod status;
#[cfg(any(feature = "server", feature = "client"))]
mod timeout;

// Other versions of the protocol are built on these.
#[doc(hidden)]
pub mod dialect;
#[doc(hidden)]
pub mod wire;

#[cfg(feature = "client")]
pub use client::GrpcClient;
#[cfg(feature = "server")]
pub use server::{Service, refusal};
