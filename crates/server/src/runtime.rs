//! What all of a server's operations and background work share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use a2akit_core::{
    AgentCard, Caller, ContextId, Error, ErrorKind, Event, Message, Result, TaskId, TaskSnapshot,
    TaskState, TaskStatus, TaskStatusUpdateEvent, Timestamp,
};
use a2akit_store::writers::{SWEEP, next_epoch, now_micros};
use a2akit_store::{Commit, Committed, Fence, Key, Record, Store};

use crate::Limits;
use crate::agent::BoxedAgent;
use crate::ledger::Ledger;
use crate::notes::{Notes, due_after_end};
use crate::observe::Meter;
use crate::subscription::Inbox;
use crate::sync::Registry;
use crate::turn::journal::Journal;
use crate::webhooks::Webhooks;

pub(crate) type ExtendCard = dyn Fn(AgentCard, &Caller) -> AgentCard + Send + Sync;

pub(crate) struct Runtime {
    pub(crate) card: AgentCard,
    pub(crate) agent: Box<dyn BoxedAgent>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) settings: Settings,
    pub(crate) webhooks: Option<Arc<Webhooks>>,
    pub(crate) ledger: Ledger,
    pub(crate) meter: Meter,
    pub(crate) turns: Arc<Registry<Journal>>,
    pub(crate) streams: Arc<Registry<Inbox>>,
    pub(crate) draining: AtomicBool,
}

#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) anonymous_listing: bool,
    pub(crate) deduplicate: bool,
    pub(crate) reruns: u32,
    pub(crate) extend_card: Option<Box<ExtendCard>>,
    #[cfg(feature = "delegation")]
    pub(crate) find_delegate: Option<Arc<crate::delegates::Find>>,
}

impl Runtime {
    pub(crate) fn is_draining(&self) -> bool {
        self.draining.load(Ordering::SeqCst)
    }

    pub(crate) fn webhooks(&self) -> Result<&Webhooks> {
        self.webhooks.as_deref().ok_or_else(Webhooks::not_supported)
    }

    pub(crate) async fn load(&self, key: &Key) -> Result<Record> {
        (self.store.load(key).await?).ok_or_else(|| Error::task_not_found(&key.id))
    }

    pub(crate) async fn commit(&self, commit: &Commit) -> Result<Committed> {
        let committed = self.store.commit(commit).await?;
        if let Committed::Done { has_hooks, .. } = committed {
            if let Some(webhooks) = self.webhooks.as_ref().filter(|_| has_hooks) {
                webhooks.wake();
            }
            if commit.state.is_terminal() && commit.fence != Fence::New {
                self.ledger.release(&commit.key);
            }
        }
        Ok(committed)
    }

    /// Takes a task off its caller's account if it has ended or is gone.
    pub(crate) async fn release_if_ended(&self, key: &Key) -> Result<()> {
        let record = self.store.load(key).await?;
        if record.is_none_or(|record| record.state.is_terminal()) {
            self.ledger.release(key);
        }
        Ok(())
    }

    /// Ends a task from outside its turn, which fences off its runner. `None` if the epoch has moved.
    pub(crate) async fn end_task(
        &self,
        key: &Key,
        context_id: &ContextId,
        epoch: u64,
        state: TaskState,
        reason: Option<&str>,
    ) -> Result<Option<TaskSnapshot>> {
        let notes = self.notes_on_delegates(key).await?;
        let kept = notes.write_for_ended();
        let updated = now_micros();
        let update = status_update(&key.id, context_id, state, reason.map(Into::into), updated);
        let mut commit = Commit {
            key: key.clone(),
            context_id: context_id.clone(),
            fence: Fence::Epoch(epoch),
            epoch: next_epoch(epoch),
            events: vec![Event::new(update.into(), true)],
            state,
            updated: Some(updated),
            snapshot: None,
            due_in: due_after_end(&kept),
            notes: Some(kept),
            hook: None,
            message_id: None,
        };
        let Committed::Done { head, .. } = self.commit(&commit).await? else {
            return Ok(None);
        };
        #[cfg(feature = "delegation")]
        if commit.due_in.is_some()
            && let Some(orphans) = crate::delegates::Orphans::of(self, key, &notes)
        {
            tokio::spawn(tracing::Instrument::in_current_span(orphans.cancel()));
        }
        let task = TaskSnapshot::encoded(self.load(key).await?.assemble()?.into_task(), None);
        commit.fence = Fence::At(head);
        commit.events.clear();
        commit.snapshot = Some(task.clone());
        if let Err(error) = self.store.commit(&commit).await {
            // The task is whole without it, and only slower to read.
            tracing::debug!(?error, "could not store an ended task's snapshot");
        }
        Ok(Some(task))
    }

    /// Only a server that delegates pays for the read. A delegate that is recorded later than this
    /// has a live turn, which cancels it.
    async fn notes_on_delegates(&self, key: &Key) -> Result<Notes> {
        let delegates = std::cfg_select! {
            feature = "delegation" => { self.settings.find_delegate.is_some() }
            _ => { false }
        };
        if !delegates {
            return Ok(Notes::default());
        }
        Notes::read(&self.load(key).await?.notes)
    }
}

/// A stored task as it now stands, without decoding it if its snapshot is current.
pub(crate) fn current(record: Record) -> Result<TaskSnapshot> {
    if record.tail.is_empty() {
        return Ok(record.snapshot);
    }
    Ok(record.assemble()?.into_task().into())
}

pub(crate) fn status_update(
    task_id: &TaskId,
    context_id: &ContextId,
    state: TaskState,
    message: Option<Message>,
    micros: i64,
) -> TaskStatusUpdateEvent {
    let addressed = |message| (Message::agent(message).with_task(task_id)).with_context(context_id);
    TaskStatusUpdateEvent {
        task_id: task_id.clone(),
        context_id: context_id.clone(),
        status: TaskStatus {
            state,
            message: message.map(addressed),
            timestamp: Some(timestamp(micros)),
        },
        metadata: None,
    }
}

/// Statuses are stamped to the millisecond, as the specification asks.
pub(crate) fn timestamp(micros: i64) -> Timestamp {
    Timestamp::from_micros(micros - micros % 1000)
}

/// The refusal of a server that is draining.
pub(crate) fn shutting_down() -> Error {
    Error::new(ErrorKind::Unavailable, "the server is shutting down").with_retry_after(SWEEP)
}
