use crate::card::{Coverage, Received, Signature};
use crate::{Algorithm, KeySet, Publisher, VerifiedCard, VerifyError};

/// The publishers whose cards are trusted.
#[derive(Clone, Debug, Default)]
pub struct TrustStore {
    publishers: Vec<Publisher>,
}

impl TrustStore {
    /// A store that trusts nobody.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a publisher.
    #[must_use]
    pub fn with(mut self, publisher: Publisher) -> Self {
        self.publishers.push(publisher);
        self
    }

    /// The publisher with this name.
    pub fn publisher(&self, name: &str) -> Option<&Publisher> {
        self.publishers
            .iter()
            .find(|publisher| publisher.name() == name)
    }

    /// Verifies a card with the keys that the store was given, and with no I/O.
    ///
    /// Pass the bytes as they arrived: a card that was parsed and written again may have lost what
    /// was signed. One good signature is enough, and of several the one that covers most counts.
    pub fn verify(&self, card: impl AsRef<[u8]>) -> Result<VerifiedCard, VerifyError> {
        let card = Received::parse(card.as_ref())?;
        self.search(&card).into_verified(card)
    }

    /// Like [`verify`](Self::verify), but turns to remote key sets if the given keys do not verify
    /// the card. Only the sets of publishers that own the card's addresses are fetched. Cancel-safe.
    #[cfg(feature = "fetch")]
    pub async fn verify_online(&self, card: impl AsRef<[u8]>) -> Result<VerifiedCard, VerifyError> {
        let card = Received::parse(card.as_ref())?;
        let mut search = self.search(&card);
        if search.best.is_some() {
            return search.into_verified(card);
        }
        let addresses = card.addresses();
        let signatures: Vec<_> = card.signatures().flatten().collect();
        for publisher in self
            .publishers
            .iter()
            .filter(|p| p.vouches_for(&addresses).is_ok())
        {
            for signature in &signatures {
                if search.is_settled() {
                    break;
                }
                for remote in publisher.remote_keys(signature.header.key_set_url.as_deref()) {
                    match remote.keys(Some(&signature.key_id)).await {
                        Ok(keys) => search.try_keys(&card, signature, publisher, &keys),
                        Err(error) => search.note(error),
                    }
                }
            }
        }
        search.into_verified(card)
    }

    fn search(&self, card: &Received<'_>) -> Search<'_> {
        let mut search = Search {
            best: None,
            failure: VerifyError::Unsigned,
        };
        for signature in card.signatures() {
            match signature {
                Ok(signature) => {
                    for publisher in &self.publishers {
                        search.try_keys(card, &signature, publisher, publisher.keys());
                    }
                    if search.is_settled() {
                        break;
                    }
                    search.note(VerifyError::UnknownKey(signature.key_id));
                }
                Err(error) => search.note(error),
            }
        }
        search
    }
}

impl From<Publisher> for TrustStore {
    fn from(publisher: Publisher) -> Self {
        Self::new().with(publisher)
    }
}

impl FromIterator<Publisher> for TrustStore {
    fn from_iter<I: IntoIterator<Item = Publisher>>(publishers: I) -> Self {
        Self {
            publishers: publishers.into_iter().collect(),
        }
    }
}

/// The best signature so far, and what to report if there is none.
struct Search<'s> {
    best: Option<Found<'s>>,
    failure: VerifyError,
}

struct Found<'s> {
    publisher: &'s Publisher,
    key_id: String,
    algorithm: Algorithm,
    coverage: Coverage,
}

impl<'s> Search<'s> {
    fn try_keys(
        &mut self,
        card: &Received<'_>,
        signature: &Signature<'_>,
        publisher: &'s Publisher,
        keys: &KeySet,
    ) {
        let (key_id, algorithm) = (&signature.key_id, signature.header.algorithm);
        for key in keys.named(Some(key_id)) {
            if self.is_settled() {
                return;
            }
            let check = || {
                // Before any arithmetic, since many publishers may call their key the same.
                publisher.vouches_for(&card.addresses())?;
                if publisher.has_revoked(key_id) {
                    return Err(VerifyError::RevokedKey(key_id.clone()));
                }
                let coverage = card.check(signature, key.usable_with(algorithm)?)?;
                if let Some(addresses) = card.other_covered_addresses(&coverage) {
                    publisher.vouches_for(&addresses)?;
                }
                Ok(coverage)
            };
            match check() {
                Ok(coverage)
                    if self
                        .best
                        .as_ref()
                        .is_none_or(|b| coverage.exceeds(&b.coverage)) =>
                {
                    let key_id = key_id.clone();
                    self.best = Some(Found {
                        publisher,
                        key_id,
                        algorithm,
                        coverage,
                    });
                }
                Ok(_) => {}
                Err(error) => self.note(error),
            }
        }
    }

    /// Whether no other signature could cover more.
    fn is_settled(&self) -> bool {
        self.best
            .as_ref()
            .is_some_and(|best| best.coverage.uncovered.is_empty())
    }

    fn note(&mut self, error: VerifyError) {
        if error.relevance() > self.failure.relevance() {
            self.failure = error;
        }
    }

    fn into_verified(self, card: Received<'_>) -> Result<VerifiedCard, VerifyError> {
        let Found {
            publisher,
            key_id,
            algorithm,
            coverage,
        } = self.best.ok_or(self.failure)?;
        VerifiedCard::new(card, coverage, publisher.clone(), key_id, algorithm)
    }
}
