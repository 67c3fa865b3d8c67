//! What differs between versions of the protocol.

use a2akit_core::Version;

#[cfg(feature = "client")]
pub use crate::client::ClientDialect;
#[cfg(feature = "server")]
pub use crate::server::{Call, Codec, Events, ServerDialect, status_of};

/// One version's gRPC service.
pub trait Dialect: Copy + Send + Sync + 'static {
    /// The full name of the service.
    const SERVICE: &str;
    /// The version that the service's package stands for.
    const VERSION: Version;
    /// The version's own name for `a2a-extensions`, if it has one.
    const EXTENSIONS_ALIAS: Option<&str> = None;
}

/// Protocol 1.0.
#[derive(Clone, Copy, Debug)]
pub struct V1;

impl Dialect for V1 {
    const SERVICE: &str = "lf.a2a.v1.A2AService";
    const VERSION: Version = Version::V1_0;
}

/// Adds the values of one header to another.
#[cfg(any(feature = "server", feature = "client"))]
pub(crate) fn copy_header(headers: &mut http::HeaderMap, from: &str, to: &'static str) {
    for value in headers.get_all(from).iter().cloned().collect::<Vec<_>>() {
        // A map that is already at its limit of 32,768 names stays as it is.
        let _ = headers.try_append(to, value);
    }
}
