//! Choosing tasks, to list or to delete.

use std::time::Duration;

use a2akit_core::{ContextId, TaskId, TaskState};

use crate::Record;

/// Which tasks to list.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Only those of this conversation.
    pub context_id: Option<ContextId>,
    /// Only those in this state.
    pub state: Option<TaskState>,
    /// Only those whose [`Position::updated`] is at least this.
    pub updated_from: Option<i64>,
    /// Start below this position. It does not change the total.
    pub below: Option<Position>,
    /// The most to return; at least 1.
    pub limit: usize,
    /// Whether artifacts are wanted. If not, a store may leave them out of snapshots and tails.
    pub artifacts: bool,
}

/// A task's place in a listing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// The last [`Commit::updated`](crate::Commit::updated).
    pub updated: i64,
    /// Breaks ties, compared as bytes.
    pub id: TaskId,
}

/// Some of the tasks that match a [`Query`].
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The tasks. Their notes may be left out.
    pub records: Vec<Record>,
    /// The position of the last one, if more follow.
    pub next: Option<Position>,
    /// How many match, on all pages.
    pub total: u64,
}

/// Which tasks to delete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purge {
    /// Those that ended at least this long ago, unless a webhook has yet to hear of it.
    OlderThan(Duration),
    /// All of this owner's, ended or not, in every tenant.
    Owner(String),
}
