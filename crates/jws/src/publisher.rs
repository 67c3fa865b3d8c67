use std::collections::HashSet;
use std::sync::{Arc, PoisonError, RwLock};

use a2akit_core::Origins;

use crate::KeySet;
#[cfg(feature = "fetch")]
use crate::remote::{LinkedKeySets, RemoteKeySet};

/// Someone whose cards are trusted: their keys, and the origins where their agents are.
///
/// A publisher's key vouches only for a card all of whose interfaces are at those origins. Clones
/// share revocations and fetched keys.
#[derive(Clone, Debug)]
pub struct Publisher {
    name: Arc<str>,
    /// `None` for any origin.
    origins: Option<Arc<Origins>>,
    keys: Arc<KeySet>,
    revoked: Arc<RwLock<HashSet<String>>>,
    #[cfg(feature = "fetch")]
    published: Option<Arc<RemoteKeySet>>,
    #[cfg(feature = "fetch")]
    linked: Option<Arc<LinkedKeySets>>,
}

impl Publisher {
    /// A publisher of agents at `origins`, with no keys yet.
    pub fn new(name: impl Into<Arc<str>>, origins: Origins) -> Self {
        Self {
            origins: Some(Arc::new(origins)),
            ..Self::of_any_origin(name)
        }
    }

    /// A publisher whose keys vouch for any card, anyone else's agents included. That suits a store
    /// with one publisher, or a registry that countersigns.
    pub fn of_any_origin(name: impl Into<Arc<str>>) -> Self {
        Self {
            name: name.into(),
            origins: None,
            keys: Arc::default(),
            revoked: Arc::default(),
            #[cfg(feature = "fetch")]
            published: None,
            #[cfg(feature = "fetch")]
            linked: None,
        }
    }

    /// Adds keys.
    #[must_use]
    pub fn with_keys(mut self, keys: impl Into<KeySet>) -> Self {
        self.keys = Arc::new(
            self.keys
                .iter()
                .chain(keys.into().iter())
                .cloned()
                .collect(),
        );
        self
    }

    /// Also trusts the keys that the publisher serves at a URL.
    #[cfg(feature = "fetch")]
    #[must_use]
    pub fn with_remote_keys(mut self, keys: RemoteKeySet) -> Self {
        self.published = Some(Arc::new(keys));
        self
    }

    /// Also trusts the key set that a signature's `jku` names, if it is at one of `hosts`.
    ///
    /// Whoever can put a file on those hosts can then sign as this publisher, so prefer
    /// [`with_remote_keys`](Self::with_remote_keys). Without this call no `jku` is followed.
    #[cfg(feature = "fetch")]
    #[must_use]
    pub fn following_jku(mut self, hosts: Origins, fetch: impl a2akit_core::Fetch) -> Self {
        self.linked = Some(Arc::new(LinkedKeySets::new(hosts, Arc::new(fetch))));
        self
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether `url` is at one of the publisher's origins. Ask this of the URL that a card came
    /// from, to notice one publisher's card served in place of another's.
    pub fn owns(&self, url: &str) -> bool {
        self.origins
            .as_ref()
            .is_none_or(|origins| origins.contains_url(url))
    }

    /// Refuses the key with this id from now on, wherever it comes from.
    pub fn revoke(&self, key_id: impl Into<String>) {
        self.revoked
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key_id.into());
    }

    pub(crate) fn has_revoked(&self, key_id: &str) -> bool {
        self.revoked
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(key_id)
    }

    pub(crate) fn keys(&self) -> &KeySet {
        &self.keys
    }

    /// Refuses unless the addresses tie a card to this publisher.
    pub(crate) fn vouches_for(&self, addresses: &[&str]) -> Result<(), crate::VerifyError> {
        let foreign = addresses.iter().find(|address| !self.owns(address));
        if self.origins.is_none() || (foreign.is_none() && !addresses.is_empty()) {
            return Ok(());
        }
        Err(crate::VerifyError::ForeignAddress {
            publisher: self.name.to_string(),
            address: foreign.map(|address| address.chars().take(200).collect()),
        })
    }

    /// The remote sets in which a signature with this `jku` may find its key.
    #[cfg(feature = "fetch")]
    pub(crate) fn remote_keys(&self, jku: Option<&str>) -> impl Iterator<Item = Arc<RemoteKeySet>> {
        let linked = self
            .linked
            .as_ref()
            .zip(jku)
            .and_then(|(sets, url)| sets.at(url));
        self.published.clone().into_iter().chain(linked)
    }
}
