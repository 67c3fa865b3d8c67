//! Storing a turn's batches, and telling its caller.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Message, MessageId, Result, TaskId, TaskSnapshot, TaskState};
use a2akit_store::writers::{LEASE, SWEEP, next_epoch};
use a2akit_store::{Commit, Committed, Fence, Head, Hook, Watch};
use tokio::sync::oneshot;

use super::draft::Batch;
use super::journal::{Journal, Step};
use crate::ledger::Permit;
use crate::notes::{Standing, due_after_end};
use crate::runtime::Runtime;

/// How long a caller is kept waiting for a store that is away. The turn waits as long as it takes.
const CALLER_PATIENCE: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(50);

pub(crate) struct Committer {
    /// Where the task stands in the store; `None` if it is not there yet.
    head: Option<Head>,
    /// Zero until the first commit has been prepared.
    epoch: u64,
    /// Whether any of this turn's commits has been made.
    holds_task: bool,
    watch: Option<Watch>,
    /// These three go with the first commit.
    pub(crate) hook: Option<Hook>,
    pub(crate) message_id: Option<MessageId>,
    pub(crate) permit: Option<Permit>,
    pub(crate) caller: Option<(Awaited, oneshot::Sender<Result<Reply>>)>,
}

/// What the caller is waiting for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Awaited {
    /// The task as it is first stored.
    Start,
    /// The task once it has ended or needs the caller.
    Settled,
}

pub(crate) enum Reply {
    Message(Message),
    Task(TaskSnapshot),
    /// The message has already gone to this task.
    Duplicate(TaskId),
    /// Someone else changed the task before this turn could begin.
    Lost,
    /// Someone else has since taken the task, and the store knows what became of it.
    Superseded,
}

impl Committer {
    pub(crate) fn new(head: Option<Head>) -> Self {
        Self {
            head,
            epoch: 0,
            holds_task: false,
            watch: None,
            hook: None,
            message_id: None,
            permit: None,
            caller: None,
        }
    }

    /// Waits for a batch and stores it. Says whether there may be another.
    pub(super) async fn step(&mut self, runtime: &Runtime, journal: &Arc<Journal>) -> bool {
        let awaited = self.caller.as_ref().map(|(awaited, _)| *awaited);
        let shown = move |state: TaskState| match awaited {
            Some(Awaited::Start) => true,
            Some(Awaited::Settled) => state.is_settled(),
            None => false,
        };
        let storing = match journal.next_step(shown).await {
            Step::Answer(reply) => return self.finish(journal, reply.map(Reply::Message)),
            Step::Stop => return self.finish(journal, Ok(Reply::Superseded)),
            // Boxed, so that a turn that waits for hours holds no room for a commit.
            Step::Store(batch) => {
                let (is_shown, ends_turn) = (shown(batch.state), batch.ending.is_some());
                let commit = self.prepare(runtime, journal, batch);
                Box::pin(self.store(runtime, journal, commit, is_shown, ends_turn))
            }
        };
        storing.await
    }

    async fn store(
        &mut self,
        runtime: &Runtime,
        journal: &Journal,
        commit: Commit,
        is_shown: bool,
        ends_turn: bool,
    ) -> bool {
        let committed = match runtime.commit(&commit).await {
            Err(error) => Box::pin(self.recover(runtime, &commit, error)).await,
            committed => committed,
        };
        let last_word = match committed {
            Ok(Committed::Done { head, .. }) => {
                (self.head, self.holds_task) = (Some(head), true);
                if let Some(task) = commit.snapshot.filter(|_| is_shown) {
                    self.tell(Ok(Reply::Task(task)));
                }
                journal.mark_stored();
                if !ends_turn {
                    return true;
                }
                Ok(Reply::Superseded)
            }
            Ok(Committed::Duplicate(task)) => Ok(Reply::Duplicate(task)),
            Ok(Committed::Conflict) if !self.holds_task => Ok(Reply::Lost),
            Ok(Committed::Conflict) => Ok(Reply::Superseded),
            Err(error) => Err(error),
        };
        self.finish(journal, last_word)
    }

    /// Always says that there is no other batch.
    fn finish(&mut self, journal: &Journal, last_word: Result<Reply>) -> bool {
        self.tell(last_word);
        journal.close();
        (self.watch, self.permit) = (None, None);
        false
    }

    fn prepare(&mut self, runtime: &Runtime, journal: &Arc<Journal>, batch: Batch) -> Commit {
        if self.epoch == 0 || batch.ending.is_some() {
            self.epoch = next_epoch(self.head.unwrap_or_default().epoch);
            journal.set_epoch(self.epoch, batch.ending.is_some());
        }
        if batch.ending.is_none() && self.watch.is_none() {
            self.watch = Some(runtime.store.watch(&journal.key, journal.clone()));
        }
        let due_in = match batch.ending {
            _ if batch.state.is_terminal() => batch.notes.as_deref().and_then(due_after_end),
            Some(Standing::Waiting) => Some(runtime.settings.limits.waiting_time),
            Some(Standing::HandedBack) => Some(Duration::ZERO),
            Some(Standing::Running) | None => Some(LEASE),
        };
        if let Some(permit) = (self.permit).take_if(|_| batch.ending == Some(Standing::Waiting)) {
            runtime.ledger.hold(journal.key.clone(), permit);
        }
        Commit {
            key: journal.key.clone(),
            context_id: journal.context_id.clone(),
            fence: self.head.map_or(Fence::New, Fence::At),
            epoch: self.epoch,
            events: batch.events,
            state: batch.state,
            updated: batch.updated,
            snapshot: batch.snapshot,
            notes: batch.notes,
            due_in,
            hook: self.hook.take(),
            message_id: self.message_id.take(),
        }
    }

    /// Tries a commit until the store is back, and fails the task if the store refuses it.
    async fn recover(
        &mut self,
        runtime: &Runtime,
        commit: &Commit,
        mut error: Error,
    ) -> Result<Committed> {
        tracing::warn!(?error, "could not store a task");
        let (mut pause, mut waited) = (FIRST_RETRY, Duration::ZERO);
        while error.kind() == ErrorKind::Unavailable {
            let too_late = waited >= CALLER_PATIENCE;
            let withdrawn = too_late && !self.holds_task;
            if withdrawn && self.head.is_none() && commit.message_id.is_none() {
                // Nobody will come back for this task. If it was stored, its lease will run out.
                return Err(error);
            } else if withdrawn {
                self.tell(Err(error.clone()));
            } else if too_late {
                let task_id = commit.key.id.as_str();
                self.tell(Err(error.clone().with_metadata("taskId", task_id)));
            }
            tokio::time::sleep(pause).await;
            (pause, waited) = ((pause * 2).min(SWEEP), waited + pause);
            // A refused message is not stored later. But if it already was, it cannot be sent
            // again, and its task would fail without this turn.
            let outcome = match withdrawn {
                true => self.look_for(runtime, commit).await,
                false => self.commit_again(runtime, commit).await,
            };
            match outcome {
                Ok(committed) => return Ok(committed),
                Err(again) => error = again,
            }
        }
        let Some(head) = self.head.filter(|_| self.holds_task) else {
            return Err(error);
        };
        let (key, context_id) = (&commit.key, &commit.context_id);
        let reason = Some("The server could not store this task's output.");
        (runtime.end_task(key, context_id, head.epoch, TaskState::Failed, reason)).await?;
        Ok(Committed::Conflict)
    }

    async fn commit_again(&self, runtime: &Runtime, commit: &Commit) -> Result<Committed> {
        match runtime.commit(commit).await? {
            Committed::Conflict => self.look_for(runtime, commit).await,
            committed => Ok(committed),
        }
    }

    /// An earlier try may have been made with only its acknowledgement lost.
    async fn look_for(&self, runtime: &Runtime, commit: &Commit) -> Result<Committed> {
        let head = Head {
            epoch: commit.epoch,
            seq: self.head.unwrap_or_default().seq + commit.events.len() as u64,
        };
        Ok(match runtime.store.load(&commit.key).await? {
            Some(record) if record.head == head => Committed::Done {
                head,
                has_hooks: false,
            },
            _ => Committed::Conflict,
        })
    }

    fn tell(&mut self, reply: Result<Reply>) {
        if let Some((_, caller)) = self.caller.take() {
            // The caller may have gone, and the turn goes on all the same.
            let _ = caller.send(reply);
        }
    }
}
