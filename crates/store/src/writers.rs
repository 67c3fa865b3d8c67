//! What all who write to one store agree on: its leases, its epochs and its order of changes.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

/// How long a task or a webhook stays held without word from its process. With the [`SWEEP`], this
/// is how soon a crash is noticed.
pub const LEASE: Duration = Duration::from_secs(12);
/// How often a holder [renews](crate::Store::renew). It can miss two and still keep its lease.
pub const RENEWAL: Duration = Duration::from_secs(3);
/// How often the store is [asked](crate::Store::claim) for work that has fallen due.
pub const SWEEP: Duration = Duration::from_secs(1);

/// The time for [`Commit::updated`](crate::Commit::updated). It is never the same twice, so that
/// tasks list in the order in which they changed.
pub fn now_micros() -> i64 {
    static LATEST: AtomicI64 = AtomicI64::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let after = |latest: i64| (now.as_micros() as i64).max(latest + 1);
    after(LATEST.update(Ordering::Relaxed, Ordering::Relaxed, after))
}

/// The epoch at which to take a task over, or with zero to create one.
///
/// The high half counts. The low half is random, so that a writer who hears no answer can tell its
/// own commit from a rival's.
pub fn next_epoch(epoch: u64) -> u64 {
    ((epoch >> 32) + 1) << 32 | u64::from(fastrand::u32(..))
}
