use std::fmt;

/// Why a card or token was not verified.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum VerifyError {
    /// The input is not a card or token, or is past a size limit.
    Malformed(String),
    /// The card has no signatures.
    Unsigned,
    /// The header is unreadable, or asks for something that is never accepted, such as `none`,
    /// HMAC, `crit` or a key of its own.
    RefusedHeader(String),
    /// No trusted key has this id.
    UnknownKey(String),
    /// The key set that might hold the key could not be fetched.
    KeysUnavailable(String),
    /// The card names an address outside the origins of the key's publisher.
    ForeignAddress {
        /// The publisher whose key the signature names.
        publisher: String,
        /// The address, or `None` if the card has none to judge by.
        address: Option<String>,
    },
    /// The key with this id is revoked.
    RevokedKey(String),
    /// The key with this id has expired, or is not valid yet.
    ExpiredKey(String),
    /// The key with this id does not allow the algorithm in the header.
    WrongAlgorithm(String),
    /// The content was changed after it was signed, or another key signed it.
    BadSignature,
}

/// A key or key set cannot be used. The message never holds key material.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyError(pub(crate) String);

/// A card cannot be signed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignError(pub(crate) String);

impl VerifyError {
    /// Of several failures the most relevant is reported: a stranger's signature beside a broken one
    /// of a trusted key is not what the reader needs to hear about.
    pub(crate) fn relevance(&self) -> u8 {
        match self {
            Self::Unsigned => 0,
            Self::UnknownKey(_) => 1,
            Self::RefusedHeader(_) => 2,
            Self::ForeignAddress { .. } => 3,
            _ => 4,
        }
    }
}

impl KeyError {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

// Text from the input goes through `{:?}`, which escapes control characters.
impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(reason) => f.write_str(reason),
            Self::Unsigned => f.write_str("the card is not signed"),
            Self::RefusedHeader(reason) => write!(f, "the signature's header is refused: {reason}"),
            Self::UnknownKey(id) => write!(f, "no trusted key has the id {id:?}"),
            Self::KeysUnavailable(reason) => write!(f, "the key set is unavailable: {reason}"),
            Self::ForeignAddress {
                publisher,
                address: Some(address),
            } => {
                write!(
                    f,
                    "the keys of {publisher:?} cannot vouch for an agent at {address:?}"
                )
            }
            Self::ForeignAddress {
                publisher,
                address: None,
            } => {
                write!(
                    f,
                    "the card has no signed address that ties it to {publisher:?}"
                )
            }
            Self::RevokedKey(id) => write!(f, "the key {id:?} is revoked"),
            Self::ExpiredKey(id) => write!(f, "the key {id:?} has expired or is not valid yet"),
            Self::WrongAlgorithm(id) => {
                write!(f, "the key {id:?} does not allow the signature's algorithm")
            }
            Self::BadSignature => f.write_str(
                "the signature does not match: the content was changed, or another key signed it",
            ),
        }
    }
}

impl fmt::Display for KeyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for SignError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot sign the card: {}", self.0)
    }
}

impl std::error::Error for VerifyError {}
impl std::error::Error for KeyError {}
impl std::error::Error for SignError {}
