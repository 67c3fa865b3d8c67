//! Canceling the delegates of a task that has ended.
//!
//! The commit that ends a task keeps its unfinished delegates in its notes, and makes it due. The
//! first try follows at once. Any replica's sweep makes the later ones, until none is left.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{ErrorKind, Result};
use a2akit_store::writers::LEASE;
use a2akit_store::{Commit, Fence, Key, Store};
use a2akit_trace::Lineage;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tracing::Instrument;

use super::Find;
use super::roster::Delegate;
use crate::notes::Notes;
use crate::runtime::Runtime;
use crate::turn::journal::Journal;

/// Shorter than a lease, so that a try is over before the task falls due again.
const LONGEST_TRY: Duration = Duration::from_secs(10);
/// The pause doubles from one lease up to this.
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// With those pauses, about a day.
const MOST_TRIES: u32 = 32;

/// Delegates that nobody will be waiting for.
pub(crate) struct Orphans {
    parent: Key,
    delegates: Vec<Delegate>,
    lineage: Lineage,
    find: Arc<Find>,
    store: Arc<dyn Store>,
}

/// A turn also ends when its task waits, or passes to another turn, and then the delegates go on.
/// It may know of one that named its task too late to be stored.
pub(crate) async fn after_turn(runtime: &Runtime, journal: &Journal) {
    let orphans = journal.with_notes(|notes| Orphans::of(runtime, &journal.key, notes));
    if let Some(orphans) = orphans.filter(|orphans| !orphans.delegates.is_empty())
        && let Ok(record) = runtime.store.load(&journal.key).await
        && record.is_none_or(|record| record.state.is_terminal())
    {
        orphans.cancel().await;
    }
}

impl Orphans {
    /// `None` on a server that cannot reach delegates.
    pub(crate) fn of(runtime: &Runtime, parent: &Key, notes: &Notes) -> Option<Self> {
        Some(Self {
            find: runtime.settings.find_delegate.clone()?,
            parent: parent.clone(),
            delegates: notes.delegates.unfinished(),
            lineage: notes.lineage.clone(),
            store: runtime.store.clone(),
        })
    }

    /// Tries each of them once.
    pub(crate) async fn cancel(self) {
        let start = |delegate: &Delegate| {
            let canceling = cancel(self.find.clone(), delegate.clone());
            self.lineage.clone().scope(canceling).in_current_span()
        };
        let canceling: JoinSet<_> = self.delegates.iter().map(start).collect();
        if let Err(error) = self.record(canceling.join_all().await).await {
            // The task falls due again.
            tracing::warn!(?error, "could not store the cancel of a task's delegates");
        }
    }

    async fn record(self, tried: Vec<Delegate>) -> Result<()> {
        let Some(record) = self.store.load(&self.parent).await? else {
            return Ok(());
        };
        let mut notes = Notes::read(&record.notes)?;
        let pause = (LEASE.saturating_mul(2u32.saturating_pow(notes.cancels))).min(LONGEST_PAUSE);
        notes.cancels += 1;
        notes.lineage = self.lineage;
        notes.delegates.update(tried);
        let mut kept = notes.write_for_ended();
        if !kept.is_empty() && notes.cancels >= MOST_TRIES {
            let task_id = self.parent.id.as_str();
            tracing::error!(task_id, "giving up on canceling a task's delegates");
            kept.clear();
        }
        let commit = Commit {
            key: self.parent,
            context_id: record.snapshot.into_task().context_id,
            fence: Fence::At(record.head),
            epoch: record.head.epoch,
            events: Vec::new(),
            state: record.state,
            updated: None,
            snapshot: None,
            due_in: (!kept.is_empty()).then_some(pause),
            notes: Some(kept),
            hook: None,
            message_id: None,
        };
        self.store.commit(&commit).await.map(drop)
    }
}

/// Gives the delegate back, marked if it has ended.
async fn cancel(find: Arc<Find>, mut delegate: Delegate) -> Delegate {
    let attempt = async {
        let client = find(delegate.agent.clone()).await?;
        client.cancel_task(&delegate.task).await
    };
    let outcome = match timeout(LONGEST_TRY, attempt).await {
        Ok(outcome) => outcome.map(drop).map_err(|error| error.kind()),
        Err(_) => Err(ErrorKind::DeadlineExceeded),
    };
    match outcome {
        Ok(()) | Err(ErrorKind::TaskNotCancelable | ErrorKind::TaskNotFound) => {
            delegate.ended = true;
        }
        Err(kind) => {
            let (delegate_task_id, error) = (delegate.task.as_str(), kind.reason());
            tracing::warn!(delegate_task_id, error, "could not cancel a delegate");
        }
    }
    delegate
}
