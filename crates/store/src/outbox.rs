//! Webhooks, each a stored cursor into its task's log.

use std::fmt;
use std::time::Duration;

use a2akit_core::{BoxFuture, PushConfigId, Result};
use bytes::Bytes;

use crate::Key;

/// Keeps webhooks, and hands each to one sender at a time.
pub trait Outbox: Send + Sync + 'static {
    /// Adds a webhook that starts after the task's last event, unless the task would then have
    /// more than `most`. One with the same id is replaced: it keeps its cursor, is taken from its
    /// sender, and is due at once.
    fn put_hook<'a>(
        &'a self,
        key: &'a Key,
        hook: &'a Hook,
        most: usize,
    ) -> BoxFuture<'a, Result<HookAdded>>;

    /// A task's webhooks, in the byte order of their ids. `None` if there is no such task.
    fn hooks<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Vec<Hook>>>>;

    /// Removes a webhook if it is there, and says whether the task exists.
    fn remove_hook<'a>(&'a self, key: &'a Key, id: &'a PushConfigId)
    -> BoxFuture<'a, Result<bool>>;

    /// Up to `limit` webhooks that have events to deliver and are due, in any scope. Each is held
    /// under `token`, which is below 2⁶³, and is due again after `hold`.
    fn lease_hooks(
        &self,
        token: u64,
        hold: Duration,
        limit: usize,
    ) -> BoxFuture<'_, Result<Vec<Delivery>>>;

    /// Records a sender's progress, and gives the number of the task's last event. `None`, with
    /// nothing changed, if the webhook is gone, replaced or no longer held under this token.
    fn settle_hook<'a>(
        &'a self,
        delivery: &'a Delivery,
        progress: Progress,
    ) -> BoxFuture<'a, Result<Option<u64>>>;
}

/// A webhook.
#[derive(Clone, PartialEq, Eq)]
pub struct Hook {
    /// Its id within the task.
    pub id: PushConfigId,
    /// Where and how to post, in the runtime's own form. It holds the receiver's secrets.
    pub settings: Bytes,
}

impl fmt::Debug for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Hook").field("id", &self.id)).finish_non_exhaustive()
    }
}

/// What came of [`Outbox::put_hook`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookAdded {
    /// It was added or replaced.
    Done,
    /// There is no such task.
    NoTask,
    /// The task has too many.
    TooMany,
}

/// A webhook that a sender holds.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// The task.
    pub key: Key,
    /// The webhook.
    pub hook: Hook,
    /// What it is held under.
    pub token: u64,
    /// The last [`Progress::delivered`], or where the webhook started.
    pub delivered: u64,
    /// The last [`Progress::waited`]; zero for a new or replaced webhook.
    pub waited: Duration,
}

/// How far a sender has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The number of the last event that needs no more sending.
    pub delivered: u64,
    /// How long the next event has been put off after failures, to the millisecond.
    pub waited: Duration,
    /// When the webhook is due again.
    pub due_in: Duration,
    /// Whether the sender lets go of it.
    pub release: bool,
}
