//! Making commits without a runtime.

use a2akit_core::{
    Artifact, Assembly, Event, Message, Part, StreamResponse, Task, TaskArtifactUpdateEvent,
    TaskSnapshot, TaskState, TaskStatus, TaskStatusUpdateEvent,
};

use crate::{Commit, Committed, Fence, Head, Hook, Key, Record, Scope, Store};

/// A task as a test has committed it so far. Its methods make the next commit.
#[derive(Clone, Debug)]
pub struct Draft {
    /// Its name.
    pub key: Key,
    /// How far it has come.
    pub head: Head,
    /// What a store should hold.
    pub task: Task,
}

impl Draft {
    /// A working task, in a context of its own, that is not yet stored.
    pub fn new(scope: &Scope, id: &str) -> Self {
        Self {
            key: scope.key(id),
            head: Head::default(),
            task: Task {
                id: id.into(),
                context_id: id.into(),
                status: status(TaskState::Working),
                history: vec![Message::user("Hello")],
                ..Task::default()
            },
        }
    }

    /// The commit that creates it, at the start of 1970.
    pub fn create(&self) -> Commit {
        Commit {
            fence: Fence::New,
            epoch: 1,
            updated: Some(0),
            ..self.save(Vec::new())
        }
    }

    /// A commit of events alone.
    pub fn append(&self, events: Vec<Event>) -> Commit {
        let last_status = events.iter().rev().find_map(|event| event.status());
        Commit {
            key: self.key.clone(),
            context_id: self.task.context_id.clone(),
            fence: Fence::At(self.head),
            epoch: self.head.epoch,
            state: last_status.unwrap_or(&self.task.status).state,
            events,
            updated: None,
            snapshot: None,
            notes: None,
            due_in: None,
            hook: None,
            message_id: None,
        }
    }

    /// A commit of events with the snapshot that follows them.
    pub fn save(&self, events: Vec<Event>) -> Commit {
        Commit {
            snapshot: Some(TaskSnapshot::encoded(
                assemble(self.task.clone(), &events),
                None,
            )),
            ..self.append(events)
        }
    }

    /// The commit that ends a turn in this state.
    pub fn end(&self, state: TaskState) -> Commit {
        Commit {
            epoch: self.head.epoch + 1,
            ..self.save(vec![self.status(state)])
        }
    }

    /// An event that adds a part to the task's one artifact.
    pub fn chunk(&self, part: impl Into<Part>) -> Event {
        Event::from(StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id: self.task.id.clone(),
            context_id: self.task.context_id.clone(),
            artifact: Artifact {
                artifact_id: "artifact".into(),
                parts: vec![part.into()],
                ..Artifact::default()
            },
            append: true,
            ..TaskArtifactUpdateEvent::default()
        }))
    }

    /// An event that sets the state, and is the last of its stream if that is settled.
    pub fn status(&self, state: TaskState) -> Event {
        let update = TaskStatusUpdateEvent {
            task_id: self.task.id.clone(),
            context_id: self.task.context_id.clone(),
            status: status(state),
            metadata: None,
        };
        Event::new(StreamResponse::StatusUpdate(update), state.is_settled())
    }

    /// A webhook.
    pub fn hook(id: &str, settings: &str) -> Hook {
        Hook {
            id: id.into(),
            settings: settings.to_owned().into(),
        }
    }

    /// Makes a commit that must succeed, and says whether the task then has webhooks.
    pub async fn commit(&mut self, store: &dyn Store, commit: Commit) -> bool {
        let outcome = store.commit(&commit).await.unwrap();
        let Committed::Done { head, has_hooks } = outcome else {
            panic!("a commit to {:?} came to {outcome:?}", self.key);
        };
        let seq = self.head.seq + commit.events.len() as u64;
        assert_eq!((head.epoch, head.seq), (commit.epoch, seq));
        self.head = head;
        self.task = match commit.snapshot {
            Some(snapshot) => snapshot.into_task(),
            None => assemble(std::mem::take(&mut self.task), &commit.events),
        };
        has_hooks
    }

    /// Loads the task, which must be as it was committed.
    pub async fn check(&self, store: &dyn Store) -> Record {
        let record = store.load(&self.key).await.unwrap();
        let record = record.expect("the task exists");
        self.check_record(&record);
        record
    }

    pub(super) fn check_record(&self, record: &Record) {
        assert_eq!(record.head, self.head);
        assert_eq!(record.state, self.task.status.state);
        let stored = assemble(record.snapshot.clone().into_task(), &record.tail);
        assert_eq!(stored, self.task);
    }

    /// A working task that is stored.
    pub async fn stored(store: &dyn Store, scope: &Scope, id: &str) -> Self {
        let mut draft = Self::new(scope, id);
        draft.commit(store, draft.create()).await;
        draft
    }
}

pub(super) fn assemble(task: Task, events: &[Event]) -> Task {
    let mut assembly = Assembly::new(task);
    for event in events {
        assembly.apply(event).unwrap();
    }
    assembly.into_task()
}

fn status(state: TaskState) -> TaskStatus {
    TaskStatus {
        state,
        ..TaskStatus::default()
    }
}
