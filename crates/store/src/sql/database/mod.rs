//! What a database does for a [`SqlStore`](super::SqlStore). Only the SQLite and PostgreSQL crates
//! need this, and it is not covered by semver.
//!
//! Times and waits are in microseconds, and states are their protobuf numbers. Names are bytes,
//! since they may hold NUL.

mod digest;
mod error;
mod rows;

use std::sync::Arc;
use std::time::SystemTime;

use a2akit_core::{BoxFuture, Result};

pub use self::digest::Digest;
pub(super) use self::digest::Name;
pub use self::error::{Outage, too_new};
pub use self::rows::*;
pub use super::feed::Feed;
use crate::{Committed, HookAdded};

/// The SQL half of a store. Each call is one transaction, ends within a bounded time, and means
/// what the [`Store`](crate::Store) or [`Outbox`](crate::Outbox) method of its name does.
pub trait Database: Send + Sync + 'static {
    /// How many calls of [`commit`](Self::commit) are worth having under way at once.
    fn writers(&self) -> usize {
        1
    }

    /// Makes each change whose conditions hold, and gives the outcomes in the same order. The
    /// changes are sorted by task, which is the order in which to lock.
    fn commit(&self, changes: Arc<[Change]>) -> BoxFuture<'_, Result<Vec<Committed>>>;

    /// Tells other processes that a task has changed, if there is a way to.
    fn announce(&self, _task: Digest) {}

    /// One task, whole.
    fn load(&self, task: Digest) -> BoxFuture<'_, Result<Option<TaskRow>>>;

    /// For each of these tasks that exists, its batches of events that end after the given number,
    /// until they come to `bytes`.
    fn logs(&self, after: Vec<(Digest, i64)>, bytes: i64) -> BoxFuture<'_, Result<Vec<Log>>>;

    /// A page of tasks, without their notes.
    fn list(&self, listing: Listing) -> BoxFuture<'_, Result<Found>>;

    /// Tasks that are due, each with its epoch.
    fn claim(
        &self,
        namespace: Arc<str>,
        hold: i64,
        limit: i64,
    ) -> BoxFuture<'_, Result<Vec<(KeyRow, u64)>>>;

    /// Renews tasks, each at an epoch. They are sorted.
    fn renew(&self, held: Vec<(Digest, i64)>, hold: i64) -> BoxFuture<'_, Result<()>>;

    /// The id of the task that has this message.
    fn sent(&self, message: Digest) -> BoxFuture<'_, Result<Option<Vec<u8>>>>;

    /// Deletes the doomed among the next few tasks. `after` is empty at first, and then the last
    /// [`Slice::next`].
    fn purge(&self, doomed: Doomed, after: Vec<u8>) -> BoxFuture<'_, Result<Slice>>;

    /// The namespaces that hold a task, in any order.
    fn namespaces(&self) -> BoxFuture<'_, Result<Vec<Vec<u8>>>>;

    /// Adds or replaces a webhook.
    fn put_hook(&self, task: Digest, hook: HookRow, most: i64) -> BoxFuture<'_, Result<HookAdded>>;

    /// A task's webhooks.
    fn hooks(&self, task: Digest) -> BoxFuture<'_, Result<Option<Vec<HookRow>>>>;

    /// Removes a webhook.
    fn remove_hook(&self, task: Digest, id: Vec<u8>) -> BoxFuture<'_, Result<bool>>;

    /// Webhooks that are behind and due.
    fn lease_hooks(
        &self,
        namespace: Arc<str>,
        token: i64,
        hold: i64,
        limit: i64,
    ) -> BoxFuture<'_, Result<Vec<LeasedHook>>>;

    /// Records a sender's progress.
    fn settle_hook(&self, settlement: Settlement) -> BoxFuture<'_, Result<Option<u64>>>;
}

/// This machine's time.
pub fn now() -> i64 {
    (SystemTime::UNIX_EPOCH.elapsed()).map_or(0, |since| since.as_micros() as i64)
}
