//! Protobuf, read into and written from the core types with no message structs in between.

mod fault;
mod field;
mod json;
mod part;
mod reader;
mod snapshot;
mod tables;
mod writer;

use a2akit_core::Result;
use a2akit_core::json_support::in_proportion;
use bytes::Bytes;

pub use fault::Fault;
#[cfg(any(feature = "server", feature = "client"))]
pub(crate) use field::Time;
pub use field::{Field, Message};
pub use reader::{Members, Value};
#[cfg(feature = "server")]
pub(crate) use snapshot::PROTOBUF;
pub use writer::Writer;

/// The protobuf form of a message.
pub fn encode(message: &impl Message) -> Vec<u8> {
    let mut out = Writer::default();
    message.write_members(&mut out);
    out.into_vec()
}

/// Reads a message. Unknown fields are skipped, and a large file shares `bytes` instead of being
/// copied. The error names the field at fault.
pub fn decode<M: Message>(bytes: &Bytes) -> Result<M> {
    decode_with(bytes, M::read_members)
}

/// [`decode`] with a reader of the message's fields.
pub fn decode_with<T>(
    bytes: &Bytes,
    read: impl FnOnce(Members<'_>) -> Result<T, Fault>,
) -> Result<T> {
    Ok(in_proportion(bytes.len(), || read(Members::new(bytes)))?)
}
