//! The gRPC binding, against prost-reflect and tonic, and its two halves against each other.

mod calls;
mod client;
mod codec;
mod drift;
mod server;
mod support;
