//! Slowing down an address that guesses at secrets.
//!
//! The address may be a proxy's, so nobody is refused: its calls only wait. Right secrets wait as
//! long as wrong ones, or the speed of an answer would give the answer away.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::cache::Fingerprint;

/// A secret of this many bytes is taken to be beyond guessing, and is neither counted nor delayed.
pub(super) const LONG_SECRET: usize = 20;
/// Different wrong secrets. A client that repeats its outdated key is not guessing.
const FREE_GUESSES: usize = 10;
const DELAY: Duration = Duration::from_secs(1);
/// An address is forgiven this long after its last guess.
const MEMORY: Duration = Duration::from_secs(60);
const MAX_ADDRESSES: usize = 10_000;

/// The recent wrong secrets of each address.
#[derive(Default)]
pub(super) struct Throttle(RwLock<HashMap<Option<IpAddr>, Guesses>>);

struct Guesses {
    wrong: Vec<Fingerprint>,
    until: Instant,
}

impl Throttle {
    /// Returns when a secret from `address` may be checked.
    pub(super) async fn wait(&self, address: Option<IpAddr>) {
        let is_guessing = (self.0.read().unwrap_or_else(PoisonError::into_inner))
            .get(&address)
            .is_some_and(|past| past.wrong.len() >= FREE_GUESSES && Instant::now() < past.until);
        if is_guessing {
            Box::pin(sleep(DELAY)).await;
        }
    }

    pub(super) fn count(&self, address: Option<IpAddr>, wrong: Fingerprint) {
        let now = Instant::now();
        let mut addresses = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if addresses.len() >= MAX_ADDRESSES {
            addresses.clear();
        }
        let past = addresses.entry(address).or_insert(Guesses {
            wrong: Vec::new(),
            until: now,
        });
        if past.until <= now {
            past.wrong.clear();
        }
        if past.wrong.contains(&wrong) {
            return;
        }
        past.until = now + MEMORY;
        if past.wrong.len() < FREE_GUESSES {
            past.wrong.push(wrong);
            if past.wrong.len() == FREE_GUESSES {
                tracing::warn!(?address, "slowing down an address that guesses at secrets");
            }
        }
    }
}
