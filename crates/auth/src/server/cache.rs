//! Callers, found by a digest of their credential.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use a2akit_core::Caller;
use aws_lc_rs::digest::{SHA256, digest};

/// A verdict older than this is reached again, so that a withdrawn key takes effect.
const MAX_AGE: Duration = Duration::from_secs(60);
/// Above the callers that one process sees in `MAX_AGE`. Overflowing costs only time.
const MAX_ENTRIES: usize = 10_000;

/// Stands for a secret in a table, so that the time a lookup takes tells nothing about the secret.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Fingerprint([u8; 32]);

/// Credentials that were accepted a moment ago, and would be costly to check again.
#[derive(Default)]
pub(super) struct Accepted(RwLock<HashMap<Fingerprint, (Arc<Caller>, Instant)>>);

impl Fingerprint {
    pub(super) fn of(credential: impl AsRef<[u8]>) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(digest(&SHA256, credential.as_ref()).as_ref());
        Self(bytes)
    }
}

impl Accepted {
    pub(super) fn get(&self, credential: Fingerprint) -> Option<Arc<Caller>> {
        let entries = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let (caller, until) = entries.get(&credential)?;
        (Instant::now() < *until).then(|| Arc::clone(caller))
    }

    pub(super) fn put(
        &self,
        credential: Fingerprint,
        caller: Caller,
        life: Duration,
    ) -> Arc<Caller> {
        let caller = Arc::new(caller);
        let mut entries = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if entries.len() >= MAX_ENTRIES {
            entries.clear();
        }
        entries.insert(
            credential,
            (Arc::clone(&caller), Instant::now() + life.min(MAX_AGE)),
        );
        caller
    }
}
