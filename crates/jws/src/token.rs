use std::fmt;

use crate::header::{Header, decode};
use crate::{KeySet, VerifyError};

/// A JWS in compact form, such as a JWT, whose signature is still to be checked.
///
/// It is held to the same rules as a card's signature. Its claims are the caller's to judge.
pub struct Token<'a> {
    header: Header,
    signed: &'a str,
    payload: Vec<u8>,
    signature: Vec<u8>,
}

impl<'a> Token<'a> {
    /// Splits the token and reads its header.
    pub fn parse(token: &'a str) -> Result<Self, VerifyError> {
        let (signed, signature) = token.rsplit_once('.').ok_or_else(not_a_token)?;
        let (header, payload) = signed.split_once('.').ok_or_else(not_a_token)?;
        let payload = decode(payload).ok_or_else(not_a_token)?;
        let signature = decode(signature).ok_or_else(not_a_token)?;
        Ok(Self {
            header: Header::decode(header, None)?,
            signed,
            payload,
            signature,
        })
    }

    /// The `kid` in the header, which nothing vouches for yet.
    pub fn key_id(&self) -> Option<&str> {
        self.header.key_id.as_deref()
    }

    /// The `typ` in the header, which nothing vouches for yet.
    pub fn media_type(&self) -> Option<&str> {
        self.header.media_type.as_deref()
    }

    /// The payload, which nothing vouches for until [`verify`](Self::verify) succeeds.
    pub fn unverified_payload(&self) -> &[u8] {
        &self.payload
    }

    /// Refuses unless one of the keys signed the token.
    pub fn verify(&self, keys: &KeySet) -> Result<(), VerifyError> {
        let mut failure = None;
        for key in keys.named(self.key_id()) {
            match key.usable_with(self.header.algorithm) {
                Ok(key)
                    if key
                        .verify_sig(self.signed.as_bytes(), &self.signature)
                        .is_ok() =>
                {
                    return Ok(());
                }
                Ok(_) => failure = Some(VerifyError::BadSignature),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        Err(failure
            .unwrap_or_else(|| VerifyError::UnknownKey(self.key_id().unwrap_or_default().into())))
    }
}

impl fmt::Debug for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token")
            .field("key_id", &self.key_id())
            .finish_non_exhaustive()
    }
}

fn not_a_token() -> VerifyError {
    VerifyError::Malformed("the token is not a JWS in compact form".into())
}
