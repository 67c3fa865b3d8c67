//! Where a turn's agent and its committer meet.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use a2akit_core::{
    Artifact, Assembly, ContextId, Error, ErrorKind, Event, Message, Metadata, Result,
    StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
};
use a2akit_store::writers::now_micros;
use a2akit_store::{Head, Key, Lease, Listener};

use super::draft::{Batch, Draft, Keeping};
use crate::notes::{Notes, Standing};
use crate::runtime::{shutting_down, status_update, timestamp};
use crate::sync::lock;
use crate::{AgentResult, Limits, Outcome};

/// An agent that computes between writes, and never waits, is made to let them out this often.
const LONGEST_BURST: Duration = Duration::from_millis(1);

pub(crate) struct Journal {
    pub(crate) key: Key,
    pub(crate) context_id: ContextId,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    phase: Phase,
    draft: Draft,
    /// Counts of the changes made, handed to the committer, and stored.
    written: u64,
    taken: u64,
    stored: u64,
    /// The latest epoch that this turn has given the task; zero before it has given any.
    epoch: u64,
    /// The epoch at which the turn runs, if it has stored anything but its end. A renewal at the
    /// epoch of its end would cut a question's time down to a lease.
    leased_at: Option<u64>,
    burst_began: Option<Instant>,
    committer: Option<Waker>,
    waiters: Vec<Waker>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Open,
    /// The turn is over, and its last batch is in the draft.
    Ended,
    /// The turn is over, and made no task.
    Answered(Option<Result<Message>>),
    /// There is nothing more to store.
    Closed,
}

/// What the committer is to do next.
pub(super) enum Step {
    Store(Batch),
    Answer(Result<Message>),
    /// Someone else has taken the task.
    Stop,
}

impl Journal {
    /// For a task that may yet begin.
    pub(crate) fn for_new_task(
        key: Key,
        context_id: ContextId,
        notes: Notes,
        keeping: Keeping,
    ) -> Arc<Self> {
        Arc::new(Self {
            key,
            context_id,
            state: Mutex::new(State {
                draft: Draft::new(notes, keeping),
                ..State::default()
            }),
        })
    }

    /// For a stored task. Its first batch sets it working, and adds the answer if there is one.
    pub(crate) fn for_stored_task(
        key: Key,
        assembly: Assembly,
        notes: Notes,
        answer: Option<Message>,
        limits: &Limits,
    ) -> Result<Arc<Self>> {
        let keeping = Keeping {
            logged: true,
            encoding: None,
            most_weight: limits.task_bytes,
        };
        let context_id = assembly.task().context_id.clone();
        let journal = Self::for_new_task(key, context_id, notes, keeping);
        let mut state = journal.lock();
        let weight = state.draft.resume(assembly);
        state.draft.notes_changed = true;
        journal.write_status(&mut state, TaskState::Working, None, None, false)?;
        if let Some(answer) = answer {
            state.write(journal.addressed(answer).into(), false)?;
        }
        // A task that is too large must still be taken up, so that its turn can fail it.
        state.draft.count_stored(weight);
        drop(state);
        Ok(journal)
    }

    pub(crate) fn task(&self) -> Option<Task> {
        (self.lock().draft.assembly.as_ref()).map(|assembly| assembly.task().clone())
    }

    #[cfg(feature = "delegation")]
    pub(crate) fn has_in_history(&self, id: &a2akit_core::MessageId) -> bool {
        let state = self.lock();
        let mut history = (state.draft.assembly.iter()).flat_map(|all| &all.task().history);
        history.any(|said| said.message_id == *id)
    }

    pub(crate) fn checkpoint(&self) -> Option<String> {
        self.lock().draft.notes.checkpoint.clone()
    }

    /// For reading the notes, and for changes that need not be stored before others are.
    pub(crate) fn with_notes<T>(&self, work: impl FnOnce(&mut Notes) -> T) -> T {
        work(&mut self.lock().draft.notes)
    }

    /// Changes the notes, and has them stored if the turn still holds its task.
    pub(crate) fn change_notes(&self, change: impl FnOnce(&mut Notes)) {
        let mut state = self.lock();
        change(&mut state.draft.notes);
        state.draft.notes_changed = true;
        state.changed();
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        self.lock().check_open()
    }

    /// What to renew, once the task has been written to.
    pub(crate) fn lease(&self) -> Option<Lease> {
        let state = self.lock();
        let epoch = state.leased_at?;
        (!matches!(state.phase, Phase::Closed)).then(|| Lease {
            key: self.key.clone(),
            epoch,
        })
    }

    /// Makes the task, with its first message.
    pub(crate) fn open(&self, message: Message) -> Result<()> {
        let now = now_micros();
        let task = Task {
            id: self.key.id.clone(),
            context_id: self.context_id.clone(),
            status: TaskStatus {
                state: TaskState::Submitted,
                message: None,
                timestamp: Some(timestamp(now)),
            },
            metadata: None,
            artifacts: Vec::new(),
            history: vec![self.addressed(message)],
        };
        let working = status_update(&task.id, &task.context_id, TaskState::Working, None, now);
        let mut state = self.lock();
        state.check_open()?;
        state.draft.begin(task);
        state.draft.updated = Some(now);
        state.write(working.into(), false)
    }

    pub(crate) async fn status(
        &self,
        to: TaskState,
        message: Option<Message>,
        metadata: Option<Metadata>,
    ) -> Result<()> {
        self.paced(|state| self.write_status(state, to, message, metadata, false))
            .await
    }

    pub(crate) async fn artifact(
        &self,
        artifact: Artifact,
        append: bool,
        last: bool,
    ) -> Result<()> {
        self.paced(|state| {
            artifact.validate()?;
            let known =
                |assembly: &mut Assembly| assembly.artifact(&artifact.artifact_id).is_some();
            let update = TaskArtifactUpdateEvent {
                task_id: self.key.id.clone(),
                context_id: self.context_id.clone(),
                append: append && state.draft.assembly.as_mut().is_some_and(known),
                artifact,
                last_chunk: last,
                metadata: None,
            };
            state.write(update.into(), false)
        })
        .await
    }

    pub(crate) fn set_checkpoint(&self, json: String) -> Result<()> {
        self.check_open()?;
        self.change_notes(|notes| notes.checkpoint = Some(json));
        Ok(())
    }

    /// Waits until all that has been written is stored.
    pub(crate) async fn until_stored(&self) -> Result<()> {
        let written = self.lock().written;
        self.until(|state| state.stored >= written).await
    }

    pub(crate) async fn until_closed(&self) {
        let _closed = self.until(|_| false).await;
    }

    /// Ends the turn as the agent says, unless it is already over.
    pub(crate) fn end(&self, result: AgentResult) {
        let mut state = self.lock();
        if state.check_open().is_err() {
            return;
        }
        if state.draft.assembly.is_none() {
            let reply = result.map_err(|error| error.for_caller());
            let reply = reply.and_then(|outcome| self.direct_reply(outcome));
            return state.enter(Phase::Answered(Some(reply)));
        }
        let ended = result.and_then(|outcome| Ok(self.write_outcome(&mut state, outcome)?));
        if let Err(error) = ended {
            tracing::error!(?error, "the agent failed");
            self.write_failure(&mut state, "The agent ran into an error.");
        }
        state.enter(Phase::Ended);
    }

    /// Ends the turn because the server is stopping.
    pub(crate) fn shut_down(&self, hand_back: bool) {
        let mut state = self.lock();
        if state.check_open().is_err() {
            return;
        }
        if state.draft.assembly.is_none() {
            return state.enter(Phase::Answered(Some(Err(shutting_down()))));
        }
        if hand_back {
            state.draft.notes.standing = Standing::HandedBack;
            state.draft.notes_changed = true;
        } else {
            self.write_failure(
                &mut state,
                "The server shut down while working on this task.",
            );
        }
        state.enter(Phase::Ended);
    }

    pub(super) async fn next_step(&self, shown: impl Fn(TaskState) -> bool) -> Step {
        poll_fn(|cx| {
            let state = &mut *self.lock();
            let batch = match &mut state.phase {
                Phase::Open if state.taken == state.written => {
                    state.committer = Some(cx.waker().clone());
                    return Poll::Pending;
                }
                Phase::Open => state.draft.take(false, &shown),
                Phase::Ended => state.draft.take(true, &shown),
                Phase::Answered(reply) => {
                    return Poll::Ready(reply.take().map_or(Step::Stop, Step::Answer));
                }
                Phase::Closed => None,
            };
            state.taken = state.written;
            state.wake_waiters();
            Poll::Ready(batch.map_or(Step::Stop, Step::Store))
        })
        .await
    }

    /// The committer is polled right after the agent, so the agent's writes need not wake it.
    pub(super) fn committer_is_awake(&self) {
        self.lock().committer = None;
    }

    pub(super) fn set_epoch(&self, epoch: u64, ends_turn: bool) {
        let mut state = self.lock();
        state.epoch = epoch;
        if !ends_turn {
            state.leased_at = Some(epoch);
        }
    }

    pub(super) fn mark_stored(&self) {
        let mut state = self.lock();
        state.stored = state.taken;
        state.wake_waiters();
    }

    pub(super) fn close(&self) {
        self.lock().enter(Phase::Closed);
    }

    /// Writes, and then lets the committer catch up if it has to.
    async fn paced(&self, write: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        let (result, full, overdue) = {
            let mut state = self.lock();
            let result = state.check_open().and_then(|()| write(&mut state));
            let now = Instant::now();
            let overdue = now - *state.burst_began.get_or_insert(now) >= LONGEST_BURST;
            if overdue {
                state.burst_began = Some(now);
            }
            (
                result,
                state.draft.is_full().then_some(state.written),
                overdue,
            )
        };
        match full {
            Some(written) if result.is_ok() => self.until(|state| state.taken >= written).await?,
            _ if overdue => yield_once().await,
            _ => {}
        }
        result
    }

    async fn until(&self, reached: impl Fn(&State) -> bool) -> Result<()> {
        poll_fn(|cx| {
            let mut state = self.lock();
            if reached(&state) {
                return Poll::Ready(Ok(()));
            }
            state.check_open()?;
            if !state
                .waiters
                .iter()
                .any(|known| known.will_wake(cx.waker()))
            {
                state.waiters.push(cx.waker().clone());
            }
            Poll::Pending
        })
        .await
    }

    fn write_status(
        &self,
        state: &mut State,
        to: TaskState,
        message: Option<Message>,
        metadata: Option<Metadata>,
        last: bool,
    ) -> Result<()> {
        let now = now_micros();
        let mut update = status_update(&self.key.id, &self.context_id, to, message, now);
        update
            .status
            .message
            .iter()
            .try_for_each(Message::validate)?;
        metadata.iter().try_for_each(Metadata::validate)?;
        update.metadata = metadata;
        state.draft.updated = Some(now);
        state.write(update.into(), last)
    }

    fn write_outcome(&self, state: &mut State, outcome: Outcome) -> Result<()> {
        self.write_status(state, outcome.state, outcome.message, None, true)?;
        if outcome.state.is_interrupted() {
            let notes = &mut state.draft.notes;
            *notes = Notes {
                standing: Standing::Waiting,
                checkpoint: outcome.checkpoint.or(notes.checkpoint.take()),
                lineage: notes.lineage.clone(),
                delegates: std::mem::take(&mut notes.delegates).for_waiting(),
                ..Notes::default()
            };
            state.draft.notes_changed = true;
        }
        Ok(())
    }

    fn write_failure(&self, state: &mut State, reason: &str) {
        self.write_status(state, TaskState::Failed, Some(reason.into()), None, true)
            .expect("an open task can always fail");
    }

    fn direct_reply(&self, outcome: Outcome) -> Result<Message> {
        let mut reply = Message::agent(outcome.message.unwrap_or_default());
        reply.context_id = Some(self.context_id.clone());
        reply.task_id = None;
        reply.validate().map_err(Error::internal)?;
        Ok(reply)
    }

    fn addressed(&self, message: Message) -> Message {
        (message.with_task(&self.key.id)).with_context(&self.context_id)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// A later epoch than this turn's means a cancel, an answer or a takeover.
impl Listener for Journal {
    fn advanced(&self, head: Head, _: &[Event]) {
        let mut state = self.lock();
        if head.epoch > state.epoch {
            state.enter(Phase::Closed);
        }
    }
}

impl State {
    fn check_open(&self) -> Result<()> {
        match self.phase {
            Phase::Open => Ok(()),
            _ => Err(closed()),
        }
    }

    fn write(&mut self, change: StreamResponse, last: bool) -> Result<()> {
        self.draft.apply(change, last)?;
        self.changed();
        Ok(())
    }

    fn changed(&mut self) {
        self.written += 1;
        self.committer.take().into_iter().for_each(Waker::wake);
    }

    fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.committer.take().into_iter().for_each(Waker::wake);
        self.wake_waiters();
    }

    fn wake_waiters(&mut self) {
        self.waiters.drain(..).for_each(Waker::wake);
    }
}

pub(crate) fn closed() -> Error {
    let message = "the task has been canceled, or has passed to another turn";
    Error::new(ErrorKind::UnsupportedOperation, message)
}

/// Unlike Tokio's yield, this does not wait for the next look at the sockets.
async fn yield_once() {
    let mut yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
