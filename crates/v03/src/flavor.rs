//! Where the official SDKs disagree about 0.3's REST and gRPC bindings.

use a2akit_core::json_support::{decode_base64, encode_base64};
use bytes::Bytes;

/// Whose reading of 0.3's REST and gRPC bindings to follow. JSON-RPC has only one.
///
/// Nothing on the wire says which a peer follows, and a wrong guess would corrupt files silently,
/// so it is never guessed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    /// `file_with_bytes` holds a file's base64 text, and a REST client wraps a new push config in
    /// `{parent, configId, config}`.
    #[default]
    Python,
    /// `file_with_bytes` holds the file itself, and a REST client posts a new push config both
    /// wrapped and bare, since the SDK's releases differ on that.
    JavaScript,
}

impl Flavor {
    /// What `file_with_bytes` holds for this file.
    pub(crate) fn pack(self, file: &Bytes) -> Bytes {
        match self {
            Self::Python => encode_base64(file).into(),
            Self::JavaScript => file.clone(),
        }
    }

    /// The file that `file_with_bytes` stands for.
    pub(crate) fn unpack(self, packed: Bytes) -> Result<Bytes, &'static str> {
        match self {
            Self::Python => (str::from_utf8(&packed).ok())
                .and_then(|text| decode_base64(text).ok())
                .map(Bytes::from)
                .ok_or(
                    "the file is not base64 text, as the 0.3 flavor \"Python\" has it; \
                     a peer that sends a file's own bytes needs the flavor \"JavaScript\"",
                ),
            Self::JavaScript => Ok(packed),
        }
    }
}
