//! Where an A2A server keeps its tasks.
//!
//! A task is a snapshot and a log of events numbered from 1. A [`Store`] keeps both and knows no
//! protocol rule: it never applies an event. Writers are fenced by an epoch, and one clock, the
//! store's, decides when a lease has run out. So one process and many replicas run the same code.
//!
//! [`MemoryStore`] is the default. The feature `sql` holds what the durable stores share, and the
//! feature `suite` the tests that every store must pass.

mod commit;
mod key;
mod memory;
mod outbox;
mod query;
#[cfg(feature = "sql")]
pub mod sql;
#[cfg(feature = "suite")]
pub mod suite;
mod watch;
// For the server and the gateway. Not covered by semver.
#[doc(hidden)]
pub mod writers;

use std::time::Duration;

use a2akit_core::{BoxFuture, Event, MessageId, Result, TaskId};

pub use commit::{Commit, Committed, Fence, Head, Lease, Record};
pub use key::{Key, Scope};
pub use memory::MemoryStore;
pub use outbox::{Delivery, Hook, HookAdded, Outbox, Progress};
pub use query::{Page, Position, Purge, Query};
pub use watch::{Audience, Listener, Watch, Watchers};

/// Keeps tasks.
///
/// A method that fails with [`Unavailable`](a2akit_core::ErrorKind::Unavailable) may or may not
/// have taken effect, and will be tried again. Any other error means that it changed nothing. The
/// same goes for a future that is dropped: the change is made whole or not at all.
pub trait Store: Outbox {
    /// Makes a change atomically and durably, and then tells the task's listeners.
    fn commit<'a>(&'a self, commit: &'a Commit) -> BoxFuture<'a, Result<Committed>>;

    /// A task as of one moment.
    fn load<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Record>>>;

    /// The events that follow number `after`, in order: at least one if there are any, and as many
    /// as make a reasonable batch. `None` if there is no such task.
    ///
    /// It must be able to give the events that a webhook has yet to deliver, and those that a
    /// [`Listener`] in any process still needs.
    fn read<'a>(&'a self, key: &'a Key, after: u64) -> BoxFuture<'a, Result<Option<Vec<Event>>>>;

    /// A page of one scope's tasks, in descending order of [`Position`].
    fn list<'a>(&'a self, scope: &'a Scope, query: &'a Query) -> BoxFuture<'a, Result<Page>>;

    /// Tells `listener` of every commit to the task from now on, by any process, until the
    /// [`Watch`] is dropped. The task need not exist yet. Calls may be merged, repeated or out of
    /// order, but the latest head must arrive within a second. A deletion need only be told if the
    /// task has been loaded or committed since the watch began.
    fn watch(&self, key: &Key, listener: std::sync::Arc<dyn Listener>) -> Watch;

    /// Up to `limit` tasks that have fallen [due](Commit::due_in), in any scope. Each is made due
    /// again after `hold`, so that no other claim gets it meanwhile.
    fn claim(&self, hold: Duration, limit: usize) -> BoxFuture<'_, Result<Vec<Lease>>>;

    /// Makes each of these tasks due after `hold`, unless its epoch has moved or it is never due.
    fn renew<'a>(&'a self, leases: &'a [Lease], hold: Duration) -> BoxFuture<'a, Result<()>>;

    /// The task that was committed with this [message id](Commit::message_id).
    fn sent<'a>(
        &'a self,
        scope: &'a Scope,
        message_id: &'a MessageId,
    ) -> BoxFuture<'a, Result<Option<TaskId>>>;

    /// Deletes tasks with all that belongs to them, tells their listeners [`Head::GONE`], and says
    /// how many there were.
    fn purge<'a>(&'a self, which: &'a Purge) -> BoxFuture<'a, Result<u64>>;

    /// Fails if the store already knows that it cannot take a new task, so that no agent begins
    /// work that cannot be kept.
    fn check_room(&self) -> Result<()> {
        Ok(())
    }
}
