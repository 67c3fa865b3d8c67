//! Applying events to a task.

use std::collections::{HashMap, HashSet};

use crate::{
    Artifact, ArtifactId, Error, ErrorKind, Metadata, Result, StreamResponse, Task,
    TaskArtifactUpdateEvent, TaskStatusUpdateEvent,
};

/// Up to this many artifacts, searching them is faster than hashing an id.
const SEARCHED_ARTIFACTS: usize = 8;

/// A task being built from its events. Each event costs its own size, whatever the task's.
///
/// ```
/// use a2akit_core::{Assembly, Task, from_json};
///
/// let mut assembly = Assembly::new(Task { id: "t".into(), ..Task::default() });
/// for text in ["Hel", "lo"] {
///     assembly.apply(&from_json(&format!(
///         r#"{{"artifactUpdate":{{"taskId":"t","append":true,
///             "artifact":{{"artifactId":"a","parts":[{{"text":"{text}"}}]}}}}}}"#
///     ))?)?;
/// }
/// assert_eq!(assembly.task().text(), "Hello");
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Assembly {
    task: Task,
    /// The places of the first `indexed` artifacts.
    places: HashMap<ArtifactId, usize>,
    indexed: usize,
}

impl Assembly {
    /// Starts from a task as it stands.
    pub fn new(task: Task) -> Self {
        Self {
            task,
            places: HashMap::new(),
            indexed: 0,
        }
    }

    /// The task so far.
    pub fn task(&self) -> &Task {
        &self.task
    }

    /// The task so far.
    pub fn into_task(self) -> Task {
        self.task
    }

    /// Applies one event, or refuses it and changes nothing.
    ///
    /// - A task replaces what has been assembled, and a message joins the history.
    /// - A status must be one that the current state [may become](crate::TaskState::may_become).
    ///   The message of the status that it supersedes joins the history.
    /// - An artifact replaces the one with its id, or with `append` extends it. If there is none,
    ///   it is added either way.
    pub fn apply(&mut self, event: &StreamResponse) -> Result<()> {
        if event.task_id().is_some_and(|id| *id != self.task.id) {
            return Err(refused("the event is about another task".to_owned()));
        }
        let state = self.task.status.state;
        match event {
            StreamResponse::Task(task) => *self = Self::new(task.clone()),
            StreamResponse::StatusUpdate(update) => return self.set_status(update),
            _ if state.is_terminal() => return Err(refused(format!("the task is {state}"))),
            StreamResponse::Message(message) => self.task.history.push(message.clone()),
            StreamResponse::ArtifactUpdate(update) => self.put_artifact(update),
        }
        Ok(())
    }

    /// The artifact with this id.
    pub fn artifact(&mut self, id: &ArtifactId) -> Option<&Artifact> {
        self.place_of(id).map(|place| &self.task.artifacts[place])
    }

    fn set_status(&mut self, update: &TaskStatusUpdateEvent) -> Result<()> {
        let (from, to) = (self.task.status.state, update.status.state);
        if !from.may_become(to) {
            return Err(refused(format!("a task cannot go from {from} to {to}")));
        }
        let superseded = std::mem::replace(&mut self.task.status, update.status.clone());
        self.task.history.extend(superseded.message);
        Metadata::merge(&mut self.task.metadata, update.metadata.as_ref());
        Ok(())
    }

    fn put_artifact(&mut self, update: &TaskArtifactUpdateEvent) {
        let new = &update.artifact;
        match self.place_of(&new.artifact_id) {
            Some(place) if update.append => extend(&mut self.task.artifacts[place], new),
            Some(place) => self.task.artifacts[place] = new.clone(),
            None => self.task.artifacts.push(new.clone()),
        }
    }

    fn place_of(&mut self, id: &ArtifactId) -> Option<usize> {
        let artifacts = &self.task.artifacts;
        if artifacts.len() <= SEARCHED_ARTIFACTS {
            return artifacts.iter().rposition(|known| known.artifact_id == *id);
        }
        for (place, artifact) in artifacts.iter().enumerate().skip(self.indexed) {
            self.places.insert(artifact.artifact_id.clone(), place);
        }
        self.indexed = artifacts.len();
        self.places.get(id).copied()
    }
}

fn extend(artifact: &mut Artifact, chunk: &Artifact) {
    artifact.parts.extend_from_slice(&chunk.parts);
    if !chunk.name.is_empty() {
        artifact.name.clone_from(&chunk.name);
    }
    if !chunk.description.is_empty() {
        artifact.description.clone_from(&chunk.description);
    }
    if !chunk.extensions.is_empty() && chunk.extensions != artifact.extensions {
        let mut known: HashSet<_> = artifact.extensions.iter().collect();
        let new = chunk.extensions.iter().filter(|uri| known.insert(uri));
        let new: Vec<_> = new.cloned().collect();
        artifact.extensions.extend(new);
    }
    Metadata::merge(&mut artifact.metadata, chunk.metadata.as_ref());
}

fn refused(why: String) -> Error {
    Error::new(ErrorKind::InvalidAgentResponse, why)
}
