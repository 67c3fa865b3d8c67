//! Serving 0.3 beside 1.0.
//!
//! Calls reach the handler as 1.0's, with [`Context::version`](a2akit_core::Context::version) set
//! to 0.3, through the same admission and limits.

mod configs;
#[cfg(feature = "grpc")]
mod grpc;
#[cfg(feature = "jsonrpc")]
mod jsonrpc;
#[cfg(feature = "rest")]
mod rest;

#[cfg(feature = "grpc")]
pub use grpc::{GRPC_PATH, GrpcService, grpc};
#[cfg(feature = "jsonrpc")]
pub use jsonrpc::jsonrpc;
#[cfg(feature = "rest")]
pub use rest::rest;

#[cfg(any(feature = "jsonrpc", feature = "rest"))]
impl a2akit_http::server::Encoding for crate::json::Shape {
    fn result(&self, payload: &a2akit_core::Payload, out: &mut a2akit_core::JsonWriter) {
        self.write_result(payload, out);
    }

    fn event(&self, event: &a2akit_core::Event, out: &mut a2akit_core::JsonWriter) {
        self.write_event(event, out);
    }
}
