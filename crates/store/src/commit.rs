//! Changes to a task, and the task as a store gives it back.

use std::time::Duration;

use a2akit_core::{
    Assembly, ContextId, Error, Event, MessageId, Result, TaskId, TaskSnapshot, TaskState,
};
use bytes::Bytes;

use crate::{Hook, Key};

/// One atomic change to a task.
#[derive(Clone, Debug)]
pub struct Commit {
    /// The task.
    pub key: Key,
    /// Its conversation, which never changes.
    pub context_id: ContextId,
    /// What must be true of the task for the change to be made.
    pub fence: Fence,
    /// The task's epoch from now on. It is below 2⁶³.
    pub epoch: u64,
    /// Events to append to the log. There may be none, and once a task has ended there are none.
    pub events: Vec<Event>,
    /// The task's state after the change.
    pub state: TaskState,
    /// When the status was set, in microseconds since the Unix epoch, if it has changed. A new task
    /// always has one.
    pub updated: Option<i64>,
    /// The whole task after the change, to replace the stored one. A new task always has one.
    pub snapshot: Option<TaskSnapshot>,
    /// The runtime's own notes on the task, to replace the stored ones.
    pub notes: Option<Bytes>,
    /// When [`claim`](crate::Store::claim) may hand out the task; `None` for never. A runner's
    /// lease and a question's expiry are both this.
    pub due_in: Option<Duration>,
    /// A webhook to add, or to replace the one with its id. A new one starts with `events`.
    pub hook: Option<Hook>,
    /// A message id to remember. If the scope already has it, the change is not made.
    pub message_id: Option<MessageId>,
}

/// The condition of a [`Commit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fence {
    /// The task does not exist.
    New,
    /// The task is at exactly this head.
    At(Head),
    /// The task is at this epoch, however long its log, so that a fast stream cannot starve a
    /// cancel. Such a commit has no snapshot.
    Epoch(u64),
}

/// How far a task has come. A later head is greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Head {
    /// Grows whenever the right to write changes hands.
    pub epoch: u64,
    /// The number of the last event; zero if there is none.
    pub seq: u64,
}

impl Head {
    /// What listeners are told when their task is deleted.
    pub const GONE: Self = Self {
        epoch: u64::MAX,
        seq: u64::MAX,
    };
}

/// What came of a [`Commit`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Committed {
    /// The change was made.
    Done {
        /// The task's new head.
        head: Head,
        /// Whether the task has any webhooks.
        has_hooks: bool,
    },
    /// The fence did not hold. It is checked before the message id.
    Conflict,
    /// The message id already belongs to this task.
    Duplicate(TaskId),
}

/// A stored task.
#[derive(Clone, Debug)]
pub struct Record {
    /// How far it has come.
    pub head: Head,
    /// Its state.
    pub state: TaskState,
    /// The latest snapshot.
    pub snapshot: TaskSnapshot,
    /// The events since the snapshot, of which one may have [absorbed](Event::absorb) others.
    pub tail: Vec<Event>,
    /// The runtime's notes; empty if there are none.
    pub notes: Bytes,
}

impl Record {
    /// The task as it now stands: its snapshot, with its tail applied.
    pub fn assemble(self) -> Result<Assembly> {
        let mut assembly = Assembly::new(self.snapshot.into_task());
        for event in &self.tail {
            assembly.apply(event).map_err(Error::internal)?;
        }
        Ok(assembly)
    }
}

/// A task, and the epoch at which it is held.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lease {
    /// The task.
    pub key: Key,
    /// The epoch.
    pub epoch: u64,
}
