use a2akit_core::{AgentCard, AgentCardSignature};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{MAX_SIGNATURES, Signature, form};
use crate::header::{CARD_DIGEST, encode, sha256, signing_input};
use crate::json::{Json, without_bom};
use crate::{KeySet, SignError, SigningKey};

/// Signs cards so that the official SDKs and a verifier that follows §8.4.1 both accept them.
///
/// Those two hash different text when a card has empty values, and then each key signs twice. Every
/// header also holds the digest of the §8.4.1 text, so that a [`TrustStore`](crate::TrustStore)
/// notices if an empty value is added or removed, whichever signature is left.
///
/// Members outside protocol 1.0, such as those of 0.3, are kept and not signed.
#[derive(Clone, Debug)]
pub struct Signer {
    keys: Vec<SigningKey>,
    key_set_url: Option<String>,
}

impl Signer {
    /// Signs with one key.
    pub fn new(key: SigningKey) -> Self {
        Self {
            keys: vec![key],
            key_set_url: None,
        }
    }

    /// Signs with another key as well, as while one replaces the other.
    #[must_use]
    pub fn and(mut self, key: SigningKey) -> Self {
        self.keys.push(key);
        self
    }

    /// Tells verifiers, in the `jku` header, where [`jwks`](Self::jwks) is published.
    #[must_use]
    pub fn key_set_url(mut self, url: impl Into<String>) -> Self {
        self.key_set_url = Some(url.into());
        self
    }

    /// The public keys as a JWK Set, to publish.
    pub fn jwks(&self) -> String {
        let keys: Vec<_> = self.keys.iter().map(SigningKey::public_jwk).collect();
        format!("{:#}", json!({ "keys": keys }))
    }

    /// The public keys.
    pub fn key_set(&self) -> KeySet {
        self.keys.iter().map(SigningKey::verifying_key).collect()
    }

    /// Signs a card. Earlier signatures stay, unless they name one of this signer's keys.
    pub fn sign(&self, card: &mut AgentCard) -> Result<(), SignError> {
        let json = serde_json::to_vec(card).map_err(cannot)?;
        let signatures = self.signatures(&json).map_err(SignError)?;
        card.signatures =
            serde_json::from_str::<Vec<AgentCardSignature>>(&signatures).map_err(cannot)?;
        Ok(())
    }

    /// Like [`sign`](Self::sign), for a card's JSON. Only `signatures` changes in the text.
    pub fn sign_json(&self, card: impl AsRef<[u8]>) -> Result<String, SignError> {
        #[derive(Deserialize)]
        struct Located<'a> {
            #[serde(borrow, default, deserialize_with = "even_null")]
            signatures: Option<&'a RawValue>,
        }

        let signatures = self.signatures(card.as_ref()).map_err(SignError)?;
        let text = str::from_utf8(without_bom(card.as_ref())).map_err(cannot)?;
        let mut signed = text.to_owned();
        if let Some(old) = serde_json::from_str::<Located<'_>>(text)
            .map_err(cannot)?
            .signatures
        {
            let start = old.get().as_ptr().addr() - text.as_ptr().addr();
            signed.replace_range(start..start + old.get().len(), &signatures);
        } else {
            let before_brace = &text[..text.trim_end().len() - 1];
            let indent = if before_brace.contains('\n') {
                "\n  "
            } else {
                ""
            };
            let member = format!(",{indent}\"signatures\":{signatures}");
            signed.insert_str(before_brace.trim_end().len(), &member);
        }
        Ok(signed)
    }

    /// The card's new list of signatures, as JSON.
    fn signatures(&self, card: &[u8]) -> Result<String, String> {
        let (card, earlier) = super::parse(card)?;
        let specified = form::specified(&card)?.json;
        check_is_current(&specified)?;
        let full = specified.canonical();
        serde_json::from_str::<AgentCard>(&full).map_err(|error| error.to_string())?;
        let digest = sha256(&full);
        let mut payloads = vec![form::pruned(&specified)?.json.canonical(), full];
        payloads.dedup();

        let is_replaced = |entry: &&Json<'_>| {
            Signature::read(entry).is_ok_and(|old| self.keys.iter().any(|k| k.id() == old.key_id))
        };
        let mut list: Vec<_> = earlier
            .iter()
            .filter(|entry| !is_replaced(entry))
            .map(Json::canonical)
            .collect();
        for key in &self.keys {
            let protected = encode(self.header(key, &digest).to_string());
            for payload in &payloads {
                let signature = key.sign(signing_input(&protected, payload).as_bytes());
                let signature = encode(signature.map_err(|_| "the key failed to sign")?);
                list.push(json!({ "protected": protected, "signature": signature }).to_string());
            }
        }
        if list.len() > MAX_SIGNATURES {
            return Err(format!(
                "it would have more than {MAX_SIGNATURES} signatures"
            ));
        }
        Ok(format!("[{}]", list.join(",")))
    }

    fn header(&self, key: &SigningKey, digest: &str) -> Value {
        let mut header = json!({
            "alg": key.algorithm().name(),
            "typ": "JOSE",
            "kid": key.id(),
            CARD_DIGEST: digest,
        });
        if let Some(url) = &self.key_set_url {
            header["jku"] = json!(url);
        }
        header
    }
}

impl From<SigningKey> for Signer {
    fn from(key: SigningKey) -> Self {
        Self::new(key)
    }
}

/// A card that says something only as protocol 0.3 does would get a signature without it.
fn check_is_current(specified: &Json<'_>) -> Result<(), String> {
    if specified
        .get("supportedInterfaces")
        .is_none_or(Json::is_empty)
    {
        return Err("it has no supportedInterfaces, so it is not a card of protocol 1.0".into());
    }
    let schemes = specified
        .get("securitySchemes")
        .map_or(&[][..], Json::members);
    match schemes.iter().find(|(_, scheme)| scheme.is_empty()) {
        Some((name, _)) => Err(format!(
            "its scheme {name:?} is not in the shape of protocol 1.0"
        )),
        None => Ok(()),
    }
}

fn even_null<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(json).map(Some)
}

fn cannot(error: impl std::error::Error) -> SignError {
    SignError(error.to_string())
}
