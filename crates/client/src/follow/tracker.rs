//! What has been shown of a task, across however many connections. No I/O.

use std::collections::{HashMap, VecDeque};

use a2akit_core::{
    Artifact, ArtifactId, Assembly, ContextId, Error, ErrorKind, Event, Message, Part, Result,
    SendMessageResponse, StreamResponse, Task, TaskArtifactUpdateEvent, TaskId, TaskState,
    TaskStatus,
};

use super::catch_up::catch_up;
use crate::check;

pub(super) struct Tracker {
    /// The task that the stream is about, once that is known.
    pub(super) id: Option<TaskId>,
    pub(super) stance: Stance,
    /// Whether the task was there before the stream, and no snapshot of it has come.
    pub(super) lacks_start: bool,
    assembly: Option<Assembly>,
    direct_reply: Option<Message>,
    /// Events that have been applied and not yet shown.
    ready: VecDeque<Event>,
    /// Parts that have been shown, and that the peer may send again.
    ahead: HashMap<ArtifactId, VecDeque<Part>>,
    /// How much may still arrive before the task is weighed again.
    allowance: usize,
    max_task_bytes: usize,
}

/// What to make of a task that is waiting for its caller.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stance {
    /// It is news: hand control back.
    HandBack,
    /// The caller knows of this wait. Go on until the status changes or the peer ends the stream.
    Watch,
    /// The wait is being resolved elsewhere. Go on until the status changes.
    Outwait,
}

impl Tracker {
    pub(super) fn new(id: Option<TaskId>, stance: Stance, max_task_bytes: usize) -> Self {
        Self {
            lacks_start: id.is_some(),
            id,
            stance,
            assembly: None,
            direct_reply: None,
            ready: VecDeque::new(),
            ahead: HashMap::new(),
            allowance: max_task_bytes,
            max_task_bytes,
        }
    }

    pub(super) fn task(&self) -> Option<&Task> {
        self.assembly.as_ref().map(Assembly::task)
    }

    pub(super) fn state(&self) -> Option<TaskState> {
        self.task().map(|task| task.status.state)
    }

    /// Whether the caller has the next move, or nobody has.
    pub(super) fn is_settled(&self) -> bool {
        self.is_direct()
            || self.state().is_some_and(|state| {
                state.is_terminal() || (state.is_interrupted() && self.stance == Stance::HandBack)
            })
    }

    /// Whether the agent answered with a message in place of a task.
    pub(super) fn is_direct(&self) -> bool {
        self.direct_reply.is_some()
    }

    pub(super) fn has_ready(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(super) fn next_ready(&mut self) -> Option<Event> {
        self.ready.pop_front()
    }

    pub(super) fn into_reply(self) -> Option<SendMessageResponse> {
        let task = self.assembly.map(|assembly| assembly.into_task().into());
        self.direct_reply.map(Into::into).or(task)
    }

    /// Takes in an event. It gives the event back if it is to be shown as it is; what a snapshot
    /// adds becomes [ready](Self::next_ready) instead.
    pub(super) fn take(&mut self, event: Event, opens_reply: bool) -> Result<Option<Event>> {
        check::event(&event, self.id.as_ref())?;
        let event = match has_unnamed_artifact(&event) {
            true => self.with_artifact_ids(event),
            false => event,
        };
        let Some(assembly) = &mut self.assembly else {
            return self.take_first(event).map(Some);
        };
        match &*event {
            StreamResponse::Message(message) if opens_reply => {
                self.direct_reply = Some(message.clone());
                return Ok(Some(event));
            }
            StreamResponse::Task(_) => {
                if let StreamResponse::Task(snapshot) = event.into_inner() {
                    self.take_snapshot(snapshot);
                }
                return self.weigh().map(|()| None);
            }
            StreamResponse::StatusUpdate(update) => {
                let status = &assembly.task().status;
                // Some peers announce a task that is already at work as submitted.
                if !status.state.may_become(update.status.state) {
                    return Ok(None);
                }
                if self.stance != Stance::Outwait || is_news(&update.status, status) {
                    self.stance = Stance::HandBack;
                }
            }
            StreamResponse::ArtifactUpdate(update) if is_replay(&mut self.ahead, update) => {
                return Ok(None);
            }
            StreamResponse::ArtifactUpdate(_) | StreamResponse::Message(_) => {}
        }
        assembly.apply(&event).map_err(Error::in_reply)?;
        match self.allowance.checked_sub(event.weight()) {
            Some(left) => self.allowance = left,
            None => self.weigh()?,
        }
        Ok(Some(event))
    }

    /// Artifacts without ids would replace each other. Their place in the task serves as one, and
    /// is the same in the next snapshot.
    #[cold]
    fn with_artifact_ids(&self, event: Event) -> Event {
        let id_at = |place: usize| ArtifactId::from(format!("artifact-{place}"));
        let shown = self.task().map_or(&[][..], |task| &task.artifacts[..]);
        let (is_last, mut value) = (event.is_last(), event.into_inner());
        match &mut value {
            StreamResponse::Task(task) => {
                for (place, artifact) in task.artifacts.iter_mut().enumerate() {
                    if artifact.artifact_id.is_empty() {
                        artifact.artifact_id = id_at(place);
                    }
                }
            }
            StreamResponse::ArtifactUpdate(update) => {
                update.artifact.artifact_id = match shown.last() {
                    Some(latest) if update.append => latest.artifact_id.clone(),
                    _ => id_at(shown.len()),
                };
            }
            StreamResponse::StatusUpdate(_) | StreamResponse::Message(_) => {}
        }
        Event::new(value, is_last)
    }

    fn take_first(&mut self, event: Event) -> Result<Event> {
        let task = match &*event {
            StreamResponse::Message(message) => {
                self.direct_reply = Some(message.clone());
                return Ok(event);
            }
            StreamResponse::Task(task) => task.clone(),
            StreamResponse::StatusUpdate(update) => unseen(&update.task_id, &update.context_id),
            StreamResponse::ArtifactUpdate(update) => unseen(&update.task_id, &update.context_id),
        };
        self.id = Some(task.id.clone());
        let assembly = self.assembly.insert(Assembly::new(task));
        if matches!(*event, StreamResponse::Task(_)) {
            self.lacks_start = false;
        } else {
            self.stance = Stance::HandBack;
            assembly.apply(&event).map_err(Error::in_reply)?;
        }
        self.allowance = self.allowance.saturating_sub(event.weight());
        Ok(event)
    }

    fn take_snapshot(&mut self, mut snapshot: Task) {
        let shown = self.assembly.take().unwrap_or_default().into_task();
        let has_moved_on = match self.stance {
            Stance::Outwait => is_news(&snapshot.status, &shown.status),
            Stance::HandBack | Stance::Watch => snapshot.status != shown.status,
        };
        if has_moved_on {
            self.stance = Stance::HandBack;
        }
        let difference = catch_up(shown, &mut snapshot);
        (self.ready).extend(difference.events.into_iter().map(Event::from));
        self.ahead = (difference.ahead.into_iter())
            .map(|(id, parts)| (id, parts.into()))
            .collect();
        self.assembly = Some(Assembly::new(snapshot));
        self.lacks_start = false;
    }

    /// Weighing walks the task, so it is done only once enough has arrived to matter.
    fn weigh(&mut self) -> Result<()> {
        let limit = self.max_task_bytes;
        let room = limit.checked_sub(self.task().map_or(0, Task::weight));
        let room = room.ok_or_else(|| {
            let message = format!("the task is larger than the limit of {limit} bytes");
            Error::new(ErrorKind::PayloadTooLarge, message).outbound()
        })?;
        self.allowance = room.max(limit / 8);
        Ok(())
    }
}

/// Some peers stamp a status anew each time that they report it.
fn is_news(status: &TaskStatus, shown: &TaskStatus) -> bool {
    status.state != shown.state || status.message != shown.message
}

fn has_unnamed_artifact(event: &StreamResponse) -> bool {
    let is_unnamed = |artifact: &Artifact| artifact.artifact_id.is_empty();
    match event {
        StreamResponse::Task(task) => task.artifacts.iter().any(is_unnamed),
        StreamResponse::ArtifactUpdate(update) => is_unnamed(&update.artifact),
        StreamResponse::StatusUpdate(_) | StreamResponse::Message(_) => false,
    }
}

fn is_replay(
    ahead: &mut HashMap<ArtifactId, VecDeque<Part>>,
    update: &TaskArtifactUpdateEvent,
) -> bool {
    let Artifact {
        artifact_id, parts, ..
    } = &update.artifact;
    let Some(shown) = ahead.get_mut(artifact_id) else {
        return false;
    };
    let is_next = !parts.is_empty() && shown.iter().take(parts.len()).eq(parts);
    if is_next {
        shown.drain(..parts.len());
    } else {
        ahead.remove(artifact_id);
    }
    is_next
}

/// The task of a stream that starts with an update.
fn unseen(id: &TaskId, context_id: &ContextId) -> Task {
    Task {
        id: id.clone(),
        context_id: context_id.clone(),
        status: TaskStatus {
            state: TaskState::Submitted,
            ..TaskStatus::default()
        },
        ..Task::default()
    }
}
