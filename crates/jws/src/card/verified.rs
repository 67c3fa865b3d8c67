use a2akit_core::AgentCard;

use super::{Coverage, Received};
use crate::{Algorithm, Publisher, VerifyError};

/// What a trusted publisher's signature covers of a card, and nothing else.
///
/// Only a [`TrustStore`](crate::TrustStore) makes one.
///
/// The official SDKs do not sign empty values. A requirement with no scopes is one, so it can be
/// missing here, or be taken out on the way, with the signature still good. Unless
/// [`is_complete`](Self::is_complete), a missing requirement says nothing about what is allowed.
#[derive(Clone, Debug)]
pub struct VerifiedCard {
    card: AgentCard,
    json: String,
    publisher: Publisher,
    key_id: String,
    algorithm: Algorithm,
    complete: bool,
    uncovered: Vec<String>,
    ignored: Vec<String>,
}

impl VerifiedCard {
    /// The covered part of the card. It has no `signatures`.
    pub fn card(&self) -> &AgentCard {
        &self.card
    }

    /// The covered part as canonical JSON. It has members outside protocol 1.0, such as those of
    /// 0.3, only if the signer signed them.
    pub fn json(&self) -> &str {
        &self.json
    }

    /// Whose key signed. The card's own `provider` is only what that publisher claims.
    pub fn publisher(&self) -> &Publisher {
        &self.publisher
    }

    /// The id of the key that signed.
    pub fn key_id(&self) -> &str {
        &self.key_id
    }

    /// The algorithm of the signature.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// Whether the signature proves that nothing was left out or taken out, empty values included.
    /// It does for every card that a [`Signer`](crate::Signer) signed.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// JSON Pointers to what the received card said in protocol 1.0 and the signature does not
    /// cover, such as `/securityRequirements`. Anyone on the way could have written those.
    pub fn uncovered(&self) -> &[String] {
        &self.uncovered
    }

    /// JSON Pointers to the unsigned members that protocol 1.0 does not define, such as 0.3's `/url`.
    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    pub(crate) fn new(
        received: Received<'_>,
        coverage: Coverage,
        publisher: Publisher,
        key_id: String,
        algorithm: Algorithm,
    ) -> Result<Self, VerifyError> {
        let (json, ignored) = received.into_covered(&coverage);
        let card = serde_json::from_str(&json).map_err(|error| {
            VerifyError::Malformed(format!("what was signed is not a card: {error}"))
        })?;
        let Coverage {
            complete,
            uncovered,
            ..
        } = coverage;
        Ok(Self {
            card,
            json,
            publisher,
            key_id,
            algorithm,
            complete,
            uncovered,
            ignored,
        })
    }
}
