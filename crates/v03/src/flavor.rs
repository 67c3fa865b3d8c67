//! Where the official SDKs disagree about 0.3's REST and gRPC bindings.

use a2akit_core::json_support::{decode_base64, encode_base64};
use bytes::Bytes;
use http::HeaderMap;
use http::header::USER_AGENT;

/// How the JavaScript SDK's callers name themselves: Node's `fetch`, new and old, and `grpc-js`.
const NODE_PRODUCTS: [&str; 3] = ["node", "undici", "grpc-node-js"];

/// Whose reading of 0.3's REST and gRPC bindings to follow. JSON-RPC has only one.
///
/// A file's content cannot show which a peer follows, so it is never guessed from that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    /// `JavaScript` for a caller whose `User-Agent` is Node's, and `Python` for every other peer.
    /// Base64 is taken only in its standard form, since a short text file often reads as a laxer one.
    #[default]
    Auto,
    /// `file_with_bytes` holds a file's base64 text, and a REST client wraps a new push config in
    /// `{parent, configId, config}`.
    Python,
    /// `file_with_bytes` holds the file itself, and a REST client posts a new push config both
    /// wrapped and bare, since the SDK's releases differ on that.
    JavaScript,
}

impl Flavor {
    /// The flavor in which to serve a request with these headers.
    pub(crate) fn for_caller(self, headers: &HeaderMap) -> Self {
        let agent = headers.get(USER_AGENT).and_then(|name| name.to_str().ok());
        let mut words = agent.unwrap_or_default().split([' ', '/']);
        match self {
            Self::Auto if words.any(|word| NODE_PRODUCTS.contains(&word)) => Self::JavaScript,
            stated => stated,
        }
    }

    /// What `file_with_bytes` holds for this file.
    pub(crate) fn pack(self, file: &Bytes) -> Bytes {
        match self {
            Self::Auto | Self::Python => encode_base64(file).into(),
            Self::JavaScript => file.clone(),
        }
    }

    /// The file that `file_with_bytes` stands for.
    pub(crate) fn unpack(self, packed: Bytes) -> Result<Bytes, &'static str> {
        match self {
            Self::Auto | Self::Python => (str::from_utf8(&packed).ok())
                .and_then(|text| decode_base64(text).ok())
                .map(Bytes::from)
                .filter(|file| self == Self::Python || self.pack(file) == packed)
                .ok_or(
                    "the file is not standard base64 text, as the 0.3 flavor \"Python\" has it; \
                     a peer that sends a file's own bytes needs the flavor \"JavaScript\"",
                ),
            Self::JavaScript => Ok(packed),
        }
    }
}
