//! Writing to a task.

use std::fmt;
use std::sync::Arc;

use a2akit_core::{
    Artifact, ArtifactId, ContextId, Error, Message, Metadata, Part, Result, TaskId, TaskState,
};
use serde::Serialize;

use crate::Outcome;
use crate::runtime::Runtime;
use crate::turn::journal::Journal;

/// A task that this turn is working on.
///
/// What is written is stored in order, and reaches subscribers once it is stored. A write waits
/// only when the store falls behind, never for a reader. It takes effect when first polled, and
/// fails if the value is invalid or the task has been canceled.
pub struct RunningTask {
    pub(crate) journal: Arc<Journal>,
    pub(crate) runtime: Arc<Runtime>,
}

impl RunningTask {
    /// The task's id.
    pub fn id(&self) -> &TaskId {
        &self.journal.key.id
    }

    /// The task's conversation.
    pub fn context_id(&self) -> &ContextId {
        &self.journal.context_id
    }

    /// Says how the work is going.
    pub async fn progress(&self, message: impl Into<Message>) -> Result<()> {
        let message = Some(message.into());
        self.journal.status(TaskState::Working, message, None).await
    }

    /// Merges keys into the task's metadata.
    pub async fn metadata(&self, metadata: impl Into<Metadata>) -> Result<()> {
        let metadata = Some(metadata.into());
        self.journal
            .status(TaskState::Working, None, metadata)
            .await
    }

    /// Adds a whole artifact, or replaces the one with its id.
    pub async fn artifact(&self, artifact: impl Into<Artifact>) -> Result<()> {
        self.journal.artifact(artifact.into(), false, true).await
    }

    /// Adds parts to the artifact with this id, or begins it. For a new artifact,
    /// [`stream_artifact`](Self::stream_artifact) is simpler.
    pub async fn append(&self, chunk: Artifact, last_chunk: bool) -> Result<()> {
        self.journal.artifact(chunk, true, last_chunk).await
    }

    /// Begins an artifact that is sent as it is made.
    pub fn stream_artifact(&self, name: impl Into<String>) -> ArtifactWriter {
        ArtifactWriter {
            journal: self.journal.clone(),
            id: ArtifactId::random(),
            name: name.into(),
        }
    }

    /// Stores private state with the task, and waits until it and all written before it are
    /// durable. A later turn or a rerun reads it with [`Turn::checkpoint`](crate::Turn::checkpoint).
    pub async fn checkpoint(&self, state: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string(state).map_err(Error::internal)?;
        self.journal.set_checkpoint(json)?;
        self.journal.until_stored().await
    }

    /// Asks for an authorization that will arrive out of band, and waits for `granted`.
    ///
    /// The turn lives on and its streams stay open, but a blocking send returns. If the caller
    /// sends the task a message instead, that starts a new turn and this one is canceled. To wait
    /// without holding a turn, use [`need_auth`](Self::need_auth).
    pub async fn wait_for_auth<T>(
        &self,
        request: impl Into<Message>,
        granted: impl Future<Output = T>,
    ) -> Result<T> {
        let request = Some(request.into());
        // A message may start another turn, which goes on from the stored lineage.
        self.journal.change_notes(|_| {});
        (self.journal.status(TaskState::AuthRequired, request, None)).await?;
        self.journal.until_stored().await?;
        let waiting_time = self.runtime.settings.limits.waiting_time;
        let Ok(grant) = tokio::time::timeout(waiting_time, granted).await else {
            let reason = crate::recovery::unanswered(waiting_time);
            (self.journal).end(Ok(Outcome::new(
                TaskState::Failed,
                Some(reason.as_str().into()),
            )));
            return Err(Error::internal(reason));
        };
        self.journal.status(TaskState::Working, None, None).await?;
        Ok(grant)
    }

    /// Completes when the task is canceled or taken from this turn, which leaves the agent five
    /// seconds to clean up. Cancel-safe.
    pub async fn canceled(&self) {
        self.journal.until_closed().await;
    }

    /// Ends the task well.
    pub fn complete(self) -> Outcome {
        Outcome::new(TaskState::Completed, None)
    }

    /// Ends the task well, with a closing word.
    pub fn complete_with(self, message: impl Into<Message>) -> Outcome {
        Outcome::new(TaskState::Completed, Some(message.into()))
    }

    /// Ends the task as failed, with a reason that the caller will read.
    pub fn fail(self, reason: impl Into<Message>) -> Outcome {
        Outcome::new(TaskState::Failed, Some(reason.into()))
    }

    /// Turns the task down.
    pub fn reject(self, reason: impl Into<Message>) -> Outcome {
        Outcome::new(TaskState::Rejected, Some(reason.into()))
    }

    /// Ends the turn with a question. The answer calls the agent again; to carry state over, add
    /// [`Outcome::remember`].
    pub fn ask(self, question: impl Into<Message>) -> Outcome {
        Outcome::new(TaskState::InputRequired, Some(question.into()))
    }

    /// Like [`ask`](Self::ask), for an authorization.
    pub fn need_auth(self, request: impl Into<Message>) -> Outcome {
        Outcome::new(TaskState::AuthRequired, Some(request.into()))
    }
}

/// Sends one artifact in chunks. If it is dropped unfinished, the artifact keeps what was written,
/// and no chunk is marked as the last.
pub struct ArtifactWriter {
    journal: Arc<Journal>,
    id: ArtifactId,
    /// Goes with the first chunk only.
    name: String,
}

impl ArtifactWriter {
    /// The artifact's id.
    pub fn id(&self) -> &ArtifactId {
        &self.id
    }

    /// Sends a chunk.
    pub async fn write(&mut self, chunk: impl Into<Part>) -> Result<()> {
        let chunk = self.chunk(chunk.into());
        self.journal.artifact(chunk, true, false).await
    }

    /// Sends the last chunk, which may be `""` if the end was not known in advance.
    pub async fn finish(mut self, chunk: impl Into<Part>) -> Result<()> {
        let chunk = self.chunk(chunk.into());
        self.journal.artifact(chunk, true, true).await
    }

    fn chunk(&mut self, part: Part) -> Artifact {
        Artifact {
            artifact_id: self.id.clone(),
            name: std::mem::take(&mut self.name),
            description: String::new(),
            parts: vec![part],
            metadata: None,
            extensions: Vec::new(),
        }
    }
}

impl fmt::Debug for RunningTask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("RunningTask").field("id", self.id())).finish_non_exhaustive()
    }
}

impl fmt::Debug for ArtifactWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("ArtifactWriter").field("id", &self.id)).finish_non_exhaustive()
    }
}
