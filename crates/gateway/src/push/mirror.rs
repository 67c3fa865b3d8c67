//! The stored copy of one task, which one follower at a time may write.

use std::sync::Arc;

use a2akit::client::missed_events;
use a2akit::store::writers::{LEASE, next_epoch, now_micros};
use a2akit::store::{Commit, Committed, Fence, Head, Hook, Key};
use a2akit::{Assembly, Error, ErrorKind, Event, Result, StreamResponse, Task, TaskState};
use bytes::Bytes;

use super::Push;

/// A task that changes between every load and commit is being followed well enough.
const TAKEOVER_ATTEMPTS: usize = 16;

/// Dropping it lets the lease run out, and then any replica takes the task over.
pub(super) struct Mirror {
    push: Arc<Push>,
    pub(super) key: Key,
    notes: Bytes,
    /// `None` until the task is stored.
    head: Option<Head>,
    task: Option<Assembly>,
    /// The task as it was taken, and every event since, which the store keeps too.
    weight: usize,
}

impl Mirror {
    /// Takes the task from whoever was following it. It need not be stored yet.
    pub(super) async fn take(push: Arc<Push>, key: Key, notes: Bytes) -> Result<Self> {
        let mut mirror = Self {
            push,
            key,
            notes,
            head: None,
            task: None,
            weight: 0,
        };
        for _ in 0..TAKEOVER_ATTEMPTS {
            let Some(record) = mirror.push.store.load(&mirror.key).await? else {
                (mirror.head, mirror.task) = (None, None);
                return Ok(mirror);
            };
            let (head, state) = (record.head, record.state);
            let mut task = record.assemble()?.into_task();
            // The two differ for a task that has been abandoned.
            task.status.state = state;
            mirror.weight = task.weight();
            mirror.task = Some(Assembly::new(task));
            if state.is_terminal() {
                mirror.head = Some(head);
                return Ok(mirror);
            }
            let mut commit = mirror.change(Fence::At(head), next_epoch(head.epoch));
            commit.notes = Some(mirror.notes.clone());
            if mirror.commit(&commit).await? {
                return Ok(mirror);
            }
        }
        Err(superseded())
    }

    pub(super) fn state(&self) -> TaskState {
        (self.task.as_ref()).map_or(TaskState::Submitted, |task| task.task().status.state)
    }

    pub(super) fn is_held(&self) -> bool {
        let epoch = self.head.map(|head| head.epoch);
        epoch.is_some() && self.push.held.lock().get(&self.key).copied() == epoch
    }

    /// Stores what is new in these events, and says whether anything is. A webhook that comes with
    /// them starts with them. After an error the mirror is of no more use.
    pub(super) async fn record(&mut self, events: &[Event], hook: Option<Hook>) -> Result<bool> {
        let (before, mut news) = (self.state(), Vec::new());
        for event in events {
            self.apply(event, &mut news);
        }
        self.weight += news.iter().map(|event| event.weight()).sum::<usize>();
        if self.weight > self.push.task_bytes && !news.is_empty() {
            let (task_id, most) = (self.key.id.as_str(), self.push.task_bytes);
            tracing::warn!(task_id, "giving up on a task that has outgrown its limit");
            self.abandon().await?;
            let message = format!("the task has grown past the limit of {most} bytes");
            return Err(Error::new(ErrorKind::PayloadTooLarge, message));
        }
        let Some(task) = (self.task.as_ref()).filter(|_| !news.is_empty() || hook.is_some()) else {
            return Ok(false);
        };
        let mut commit = match self.head {
            Some(head) => self.change(Fence::At(head), head.epoch),
            None => Commit {
                notes: Some(self.notes.clone()),
                ..self.change(Fence::New, next_epoch(0))
            },
        };
        if self.head.is_none() || before != commit.state {
            commit.updated = Some(now_micros());
        }
        let is_whole = |event: &Event| matches!(**event, StreamResponse::Task(_));
        if commit.updated.is_some() || events.iter().any(is_whole) {
            commit.snapshot = Some(task.task().clone().into());
        }
        (commit.events, commit.hook) = (news, hook);
        self.commit(&commit)
            .await?
            .then_some(true)
            .ok_or_else(superseded)
    }

    /// Marks the task as ended, with no event, so that the store may drop it.
    pub(super) async fn abandon(&mut self) -> Result<()> {
        let Some(head) = self.head else {
            return Ok(());
        };
        let commit = Commit {
            state: TaskState::Failed,
            updated: Some(now_micros()),
            due_in: None,
            ..self.change(Fence::At(head), head.epoch)
        };
        self.commit(&commit).await.map(drop)
    }

    fn apply(&mut self, event: &Event, news: &mut Vec<Event>) {
        if self.state().is_terminal() {
            return;
        }
        let task = match (&**event, &mut self.task) {
            (StreamResponse::Message(_), None) => return,
            (StreamResponse::Task(whole), None) => {
                self.task = Some(Assembly::new(whole.clone()));
                return news.push(event.clone());
            }
            (StreamResponse::Task(whole), Some(task)) => {
                let (mut whole, known) = (whole.clone(), &task.task().status);
                // Some agents stamp a status anew each time that they report it.
                if (whole.status.state, &whole.status.message) == (known.state, &known.message) {
                    whole.status.timestamp = known.timestamp;
                }
                let missed = missed_events(std::mem::take(task).into_task(), &mut whole);
                *task = Assembly::new(whole);
                return news.extend(missed.into_iter().map(Event::from));
            }
            (_, Some(task)) => task,
            (StreamResponse::StatusUpdate(update), task @ None) => {
                task.insert(unseen(&self.key, &update.context_id))
            }
            (StreamResponse::ArtifactUpdate(update), task @ None) => {
                task.insert(unseen(&self.key, &update.context_id))
            }
        };
        if task.apply(event).is_ok() {
            news.push(event.clone());
        }
    }

    fn change(&self, fence: Fence, epoch: u64) -> Commit {
        let context_id = (self.task.as_ref()).map(|task| task.task().context_id.clone());
        Commit {
            key: self.key.clone(),
            context_id: context_id.unwrap_or_default(),
            fence,
            epoch,
            events: Vec::new(),
            state: self.state(),
            updated: None,
            snapshot: None,
            notes: None,
            due_in: (!self.state().is_terminal()).then_some(LEASE),
            hook: None,
            message_id: None,
        }
    }

    /// Says whether the fence held.
    async fn commit(&mut self, commit: &Commit) -> Result<bool> {
        let Committed::Done { head, has_hooks } = self.push.store.commit(commit).await? else {
            return Ok(false);
        };
        if self.head.replace(head).map(|earlier| earlier.epoch) != Some(head.epoch) {
            let mut held = self.push.held.lock();
            let epoch = held.entry(self.key.clone()).or_default();
            *epoch = head.epoch.max(*epoch);
        }
        if has_hooks {
            self.push.webhooks.wake();
        }
        Ok(true)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        let mut held = self.push.held.lock();
        if held.get(&self.key).copied() == self.head.map(|head| head.epoch) {
            held.remove(&self.key);
        }
    }
}

/// The task of a stream that starts with an update.
fn unseen(key: &Key, context_id: &a2akit::ContextId) -> Assembly {
    let mut task = Task {
        id: key.id.clone(),
        context_id: context_id.clone(),
        ..Task::default()
    };
    task.status.state = TaskState::Submitted;
    Assembly::new(task)
}

fn superseded() -> Error {
    let message = "the task's webhooks are being changed by another call";
    Error::new(ErrorKind::Unavailable, message)
}
