//! Where the official SDKs disagree about 0.3's REST and gRPC bindings.

use a2akit_core::json_support::{decode_base64, encode_base64};
use bytes::Bytes;
use http::HeaderMap;
use http::header::USER_AGENT;

/// How the JavaScript SDK's callers name themselves: Node's `fetch`, new and old, and `grpc-js`.
const JAVASCRIPT_PRODUCTS: [&str; 3] = ["node", "undici", "grpc-node-js"];
const PYTHON_PRODUCTS: [&str; 3] = ["python-httpx", "grpc-python", "grpc-python-asyncio"];
/// JavaScript's `fetch` adds this, in Node and in browsers, whatever the `User-Agent`.
const FETCH_MODE: &str = "sec-fetch-mode";

/// Whose reading of 0.3's REST and gRPC bindings to follow. JSON-RPC has only one.
///
/// A file's content cannot show which a peer follows, so it is never guessed from that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flavor {
    /// A server follows the SDK that a request's headers show. With any other caller, and as a
    /// client, a call or reply that holds a file's bytes is refused as `ContentTypeNotSupported`.
    #[default]
    Auto,
    /// `file_with_bytes` holds a file's standard base64 text, and a REST client wraps a new push config in
    /// `{parent, configId, config}`.
    Python,
    /// `file_with_bytes` holds the file itself, and a REST client posts a new push config both
    /// wrapped and bare, since the SDK's releases differ on that.
    JavaScript,
}

impl Flavor {
    /// The flavor in which to serve a request with these headers. It stays `Auto` if they do not say.
    pub(crate) fn for_caller(self, headers: &HeaderMap) -> Self {
        let agent = headers.get(USER_AGENT).and_then(|name| name.to_str().ok());
        let names = |products: [&str; 3]| {
            let mut words = agent.unwrap_or_default().split([' ', '/']);
            words.any(|word| products.contains(&word))
        };
        let is_javascript = names(JAVASCRIPT_PRODUCTS) || headers.contains_key(FETCH_MODE);
        match (self, names(PYTHON_PRODUCTS), is_javascript) {
            (Self::Auto, true, false) => Self::Python,
            (Self::Auto, false, true) => Self::JavaScript,
            _ => self,
        }
    }

    /// What `file_with_bytes` holds for this file. Under `Auto`, no file gets this far.
    pub(crate) fn pack(self, file: &Bytes) -> Bytes {
        match self {
            Self::Python => encode_base64(file).into(),
            Self::Auto | Self::JavaScript => file.clone(),
        }
    }

    /// The file that `file_with_bytes` stands for. Under `Auto`, it is refused once it is read.
    ///
    /// Base64 is taken only in its standard form, since a short text file often reads as a laxer one.
    pub(crate) fn unpack(self, packed: Bytes) -> Result<Bytes, &'static str> {
        match self {
            Self::Python => (str::from_utf8(&packed).ok())
                .and_then(|text| decode_base64(text).ok())
                .map(Bytes::from)
                .filter(|file| self.pack(file) == packed)
                .ok_or(
                    "the file is not standard base64 text, as the 0.3 flavor \"Python\" has it; \
                     a peer that sends a file's own bytes needs the flavor \"JavaScript\"",
                ),
            Self::Auto | Self::JavaScript => Ok(packed),
        }
    }
}
