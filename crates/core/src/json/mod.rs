//! ProtoJSON, in both directions.

pub(crate) mod base64;
pub(crate) mod field;
pub(crate) mod list;
pub(crate) mod macros;
pub(crate) mod metadata;
pub(crate) mod read;
pub(crate) mod value;
pub(crate) mod writer;
