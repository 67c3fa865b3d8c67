//! The protected header of a JWS, and the encodings that go with it.

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::json::Json;
use crate::{Algorithm, VerifyError};

/// The header parameter that holds the SHA-256 of a card's §8.4.1 form.
pub(crate) const CARD_DIGEST: &str = "card#S256";

/// Room for a certificate chain, and small enough to quote from in an error.
const MAX_ENCODED_BYTES: usize = 16 * 1024;

#[derive(Debug)]
pub(crate) struct Header {
    pub algorithm: Algorithm,
    pub key_id: Option<String>,
    pub media_type: Option<String>,
    #[cfg(feature = "fetch")]
    pub key_set_url: Option<String>,
    pub card_digest: Option<String>,
}

impl Header {
    /// Nothing is taken from the `unprotected` header, which can only get a signature refused.
    pub(crate) fn decode(
        encoded: &str,
        unprotected: Option<&Json<'_>>,
    ) -> Result<Self, VerifyError> {
        Self::read(encoded, unprotected).map_err(VerifyError::RefusedHeader)
    }

    fn read(encoded: &str, unprotected: Option<&Json<'_>>) -> Result<Self, String> {
        if encoded.len() > MAX_ENCODED_BYTES {
            return Err("it is longer than 16 KiB".into());
        }
        let bytes = decode(encoded).ok_or("it is not base64url")?;
        let header = Json::parse(&bytes).map_err(|error| format!("it is not JSON: {error}"))?;
        check_parameters(&header)?;
        if let Some(unprotected) = unprotected {
            check_parameters(unprotected)?;
            // RFC 7515 §5.2, so that no two verifiers can read different values.
            if header.shares_a_name_with(unprotected) {
                return Err("a parameter is both protected and unprotected".into());
            }
        }
        let text = |name: &str| match header.get(name) {
            None | Some(Json::Null) => Ok(None),
            Some(Json::String(text)) => Ok(Some(text.to_string())),
            Some(_) => Err(format!("its {name} is not text")),
        };
        let name = text("alg")?.ok_or("it has no alg")?;
        Ok(Self {
            algorithm: Algorithm::from_name(&name)
                .ok_or_else(|| format!("the algorithm {name:?} is not accepted"))?,
            key_id: text("kid")?,
            media_type: text("typ")?,
            #[cfg(feature = "fetch")]
            key_set_url: text("jku")?,
            card_digest: text(CARD_DIGEST)?,
        })
    }
}

/// Refuses what no header may have, protected or not.
fn check_parameters(header: &Json<'_>) -> Result<(), String> {
    if header.get("crit").is_some() {
        return Err("it has a crit, and no extension is understood".into());
    }
    if header.get("jwk").is_some() {
        return Err("it carries its own key".into());
    }
    Ok(())
}

/// What a signature is made over: the encoded header, a dot and the encoded payload.
pub(crate) fn signing_input(protected: &str, payload: &str) -> String {
    let mut input = String::with_capacity(protected.len() + 1 + payload.len().div_ceil(3) * 4);
    input.push_str(protected);
    input.push('.');
    URL_SAFE_NO_PAD.encode_string(payload, &mut input);
    input
}

pub(crate) fn sha256(text: &str) -> String {
    encode(digest(&SHA256, text.as_bytes()))
}

pub(crate) fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub(crate) fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text).ok()
}
