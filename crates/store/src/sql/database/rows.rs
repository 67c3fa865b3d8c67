//! What goes to a database, and what comes back.

use std::sync::Arc;

use a2akit_core::TaskState;
use bytes::Bytes;

use super::{Digest, now};
use crate::sql::encoding::micros;
use crate::{Fence, Head, Key, Purge};

/// A [`Commit`](crate::Commit) in its stored form.
#[derive(Debug)]
pub struct Change {
    /// The task.
    pub task: Digest,
    /// What only a new task states. It is there exactly when the fence is [`Fence::New`].
    pub birth: Option<Birth>,
    /// What must be true of the task.
    pub fence: Fence,
    /// Its epoch from now on.
    pub epoch: i64,
    /// Its state from now on.
    pub state: i32,
    /// When the status was set, if it has changed. A new task has one.
    pub updated: Option<i64>,
    /// Events to append.
    pub events: Option<Batch>,
    /// The task after those events. A new task has one.
    pub snapshot: Option<Snapshot>,
    /// Notes to replace the stored ones.
    pub notes: Option<Bytes>,
    /// How long until the task is due; `None` for never.
    pub due_in: Option<i64>,
    /// A webhook to add or replace.
    pub hook: Option<HookRow>,
    /// A message id to remember.
    pub message: Option<Digest>,
}

impl Change {
    /// The bytes in the parts that can be large.
    pub fn size(&self) -> usize {
        let snapshot = self.snapshot.as_ref();
        snapshot.map_or(0, |json| json.outline.len() + json.artifacts.len())
            + self.events.as_ref().map_or(0, |batch| batch.lines.len())
            + self.notes.as_ref().map_or(0, |notes| notes.len())
    }
}

/// What never changes about a task.
#[derive(Debug)]
pub struct Birth {
    /// The namespace.
    pub namespace: Arc<str>,
    /// The task's name within it.
    pub key: Key,
    /// Stands for its scope.
    pub scope: Digest,
    /// Stands for its context.
    pub context: Digest,
}

/// The events of one commit, which share a row.
#[derive(Debug)]
pub struct Batch {
    /// How many there are.
    pub count: i64,
    /// Whether a reader who wants no artifacts can pass over all of them.
    pub only_artifacts: bool,
    /// The JSON of each on a line, after `!` if it is the last of its stream.
    pub lines: Vec<u8>,
}

/// A task's JSON in two parts, so that a listing need not read the larger.
#[derive(Debug)]
pub struct Snapshot {
    /// The task without its artifacts.
    pub outline: Vec<u8>,
    /// The array of artifacts; empty if there are none or they are not wanted.
    pub artifacts: Vec<u8>,
}

/// A stored task.
#[derive(Debug)]
pub struct TaskRow {
    /// Its id.
    pub id: Vec<u8>,
    /// How far it has come.
    pub head: Head,
    /// Its state.
    pub state: i32,
    /// When its status was set.
    pub updated: i64,
    /// Its latest snapshot.
    pub snapshot: Snapshot,
    /// The [lines](Batch::lines) of each batch since then.
    pub tail: Vec<Vec<u8>>,
    /// Its notes.
    pub notes: Vec<u8>,
}

/// A stretch of a task's log.
#[derive(Debug)]
pub struct Log {
    /// The task.
    pub task: Digest,
    /// How far it has come.
    pub head: Head,
    /// The [lines](Batch::lines) of consecutive batches.
    pub batches: Vec<Vec<u8>>,
    /// The number of the last event in them, if there are any.
    pub through: u64,
}

/// A [`Query`](crate::Query) with every bound filled in.
#[derive(Debug)]
pub struct Listing {
    /// The scope.
    pub scope: Digest,
    /// The context, if only one is wanted.
    pub context: Option<Digest>,
    /// The states that are wanted.
    pub states: Vec<i32>,
    /// The earliest status time.
    pub updated_from: i64,
    /// The page starts below this status time and [id](Self::below_id).
    pub below_updated: i64,
    /// See [`below_updated`](Self::below_updated).
    pub below_id: Vec<u8>,
    /// The most to return.
    pub limit: i64,
    /// Whether artifacts are wanted.
    pub artifacts: bool,
}

/// What a [`Listing`] found.
#[derive(Debug)]
pub struct Found {
    /// The page, latest first.
    pub rows: Vec<TaskRow>,
    /// Whether more follow.
    pub more: bool,
    /// How many match, on all pages.
    pub total: u64,
}

/// A task's name within its namespace.
#[derive(Debug)]
pub struct KeyRow {
    /// The tenant.
    pub tenant: Vec<u8>,
    /// The owner.
    pub owner: Vec<u8>,
    /// The id.
    pub id: Vec<u8>,
}

/// The tasks of a namespace that a purge deletes.
#[derive(Clone, Debug)]
pub struct Doomed {
    /// The namespace.
    pub namespace: Arc<str>,
    /// All of this owner's.
    pub owner: Option<String>,
    /// Those in a [final state](Self::final_states) since this time, with no webhook behind.
    pub ended_by: Option<i64>,
}

impl Doomed {
    pub(in crate::sql) fn new(namespace: Arc<str>, which: &Purge) -> Self {
        let (owner, ended_by) = match which {
            Purge::Owner(owner) => (Some(owner.clone()), None),
            Purge::OlderThan(age) => (None, Some(now() - micros(*age))),
        };
        Self {
            namespace,
            owner,
            ended_by,
        }
    }

    /// The states of tasks that have ended.
    pub fn final_states() -> Vec<i32> {
        let ended = TaskState::ALL.iter().filter(|state| state.is_terminal());
        ended.map(|state| state.number()).collect()
    }
}

/// One step of a purge.
#[derive(Debug)]
pub struct Slice {
    /// The tasks that were deleted.
    pub tasks: Vec<Digest>,
    /// Where to go on, unless that was all.
    pub next: Option<Vec<u8>>,
}

/// A stored webhook.
pub struct HookRow {
    /// Its id.
    pub id: Vec<u8>,
    /// Its settings, encrypted if there is a key.
    pub settings: Vec<u8>,
}

impl std::fmt::Debug for HookRow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HookRow").finish_non_exhaustive()
    }
}

/// A webhook that has just been leased.
#[derive(Debug)]
pub struct LeasedHook {
    /// Its task.
    pub key: KeyRow,
    /// The webhook.
    pub hook: HookRow,
    /// The last event that needs no more sending.
    pub delivered: i64,
    /// How long the next has been put off.
    pub waited: i64,
}

/// A sender's [`Progress`](crate::Progress) with one webhook.
#[derive(Debug)]
pub struct Settlement {
    /// The task.
    pub task: Digest,
    /// The webhook.
    pub id: Vec<u8>,
    /// What it must be held under.
    pub token: i64,
    /// The last event that needs no more sending.
    pub delivered: i64,
    /// How long the next has been put off.
    pub waited: i64,
    /// How long until it is due again.
    pub due_in: i64,
    /// Whether the sender lets go of it.
    pub release: bool,
}

/// A head from its two columns.
pub fn head(epoch: i64, seq: i64) -> Head {
    Head {
        epoch: epoch as u64,
        seq: seq as u64,
    }
}
