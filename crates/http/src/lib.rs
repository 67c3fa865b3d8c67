//! What A2A's HTTP bindings share: bodies, server-sent events, listening and connecting.

mod body;
#[cfg(feature = "client")]
pub mod client;
#[cfg(any(feature = "client", feature = "server"))]
mod cohort;
#[cfg(any(feature = "client", feature = "server"))]
mod gate;
#[cfg(feature = "server")]
pub mod server;
pub mod status;

pub use body::{JsonBody, json_text, read_body};

/// Some editors save PEM with a byte order mark, which hides its first line from the reader.
#[cfg(all(feature = "tls", any(feature = "client", feature = "server")))]
fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}
