//! Getting the card, and checking its signature.

use std::fmt;
use std::path::Path;

use a2akit::jws::{KeySet, Publisher, RemoteKeySet, TrustStore, VerifiedCard};
use a2akit::{AgentCard, ErrorKind, Origin, v03};
use bytes::Bytes;

use super::Target;
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::output::warn;

/// A card in its 1.0 form. With `--jwks`, it has only what the signature covers.
pub(crate) struct Received {
    pub(crate) card: AgentCard,
    pub(crate) signature: Signature,
}

pub(crate) enum Signature {
    Absent,
    Unverifiable,
    Verified { key_id: String, is_complete: bool },
}

impl Target<'_> {
    /// The card as it was published.
    pub(crate) async fn card_bytes(&self) -> Result<Bytes> {
        tracing::debug!(origin = ?self.reference.origin(), "getting the card");
        let download = self.connector.card_bytes(self.reference.clone());
        self.in_time(download).await?.map_err(|error| {
            let code = match error.kind() {
                ErrorKind::Unavailable | ErrorKind::DeadlineExceeded => Code::Unreachable,
                ErrorKind::Unauthenticated => Code::CredentialsMissing,
                _ => Code::CardNotFound,
            };
            Failure::new(code, Failure::from(error).message).hint(match code {
                Code::CredentialsMissing => {
                    "a card says how to send credentials, so none go with the request for it; \
                     save the card to a file, or use --endpoint"
                }
                Code::Unreachable => {
                    "is the agent running? A bare host is HTTPS unless it is local"
                }
                _ => "-a takes a host, a base URL, or the URL or file of a card",
            })
        })
    }

    pub(crate) async fn card(&self) -> Result<Received> {
        self.read(&self.card_bytes().await?).await
    }

    pub(crate) async fn read(&self, bytes: &[u8]) -> Result<Received> {
        if let Some(keys) = &self.flags.access.jwks {
            return Ok(covered(&self.verify(bytes, keys).await?));
        }
        let card = v03::read_card(bytes).map_err(|error| {
            Failure::new(Code::CardInvalid, error.message())
                .hint("`a2akit card get --validate` lists what is wrong with a card")
        })?;
        Ok(Received {
            signature: Signature::unchecked(&card),
            card,
        })
    }

    pub(crate) fn verifies(&self) -> bool {
        self.flags.access.jwks.is_some()
    }

    async fn verify(&self, card: &[u8], keys: &str) -> Result<VerifiedCard> {
        let (publisher, path) = (Publisher::of_any_origin("--jwks"), Path::new(keys));
        let unusable = |cause| files::unusable(path, cause);
        let publisher = if keys.contains("://") {
            if !keys.parse::<Origin>()?.is_confidential() {
                let problem = "anyone could replace the keys of --jwks on their way";
                return Err(Failure::usage(problem).hint("use https, or save them to a file"));
            }
            publisher
                .with_remote_keys(RemoteKeySet::new(keys, self.http.clone()).map_err(unusable)?)
        } else {
            publisher.with_keys(KeySet::from_jwks(files::read_text(path)?).map_err(unusable)?)
        };
        (TrustStore::from(publisher).verify_online(card).await).map_err(|error| {
            Failure::new(
                Code::Unverified,
                format!("the card does not verify: {error}"),
            )
        })
    }
}

fn covered(verified: &VerifiedCard) -> Received {
    if !verified.uncovered().is_empty() {
        let members = verified.uncovered().join(", ");
        warn(format!(
            "left out, since the signature does not cover it: {members}"
        ));
    }
    // The endpoint of an older card is in members that only the lenient reader knows.
    let older = (verified.card().supported_interfaces.is_empty())
        .then(|| v03::read_card(verified.json()).ok());
    Received {
        card: older.flatten().unwrap_or_else(|| verified.card().clone()),
        signature: Signature::Verified {
            key_id: verified.key_id().to_owned(),
            is_complete: verified.is_complete(),
        },
    }
}

impl Signature {
    pub(crate) fn unchecked(card: &AgentCard) -> Self {
        match card.signatures.is_empty() {
            true => Self::Absent,
            false => Self::Unverifiable,
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent => f.write_str("absent"),
            Self::Unverifiable => f.write_str("unverifiable without the publisher's keys (--jwks)"),
            Self::Verified {
                key_id,
                is_complete: true,
            } => write!(f, "verified with the key {key_id}"),
            Self::Verified { key_id, .. } => write!(
                f,
                "verified with the key {key_id}; its signer may leave empty values unsigned, so \
                 a missing security requirement proves nothing"
            ),
        }
    }
}
