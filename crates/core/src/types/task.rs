//! Tasks, their states, and the events that change them.

use crate::json::field::Field;
use crate::json::macros::{enumeration, message, oneof};
use crate::{Artifact, ContextId, Message, Metadata, TaskId, Timestamp};

enumeration! {
    /// Where a task stands.
    pub enum TaskState {
        /// Not stated. No task of ours is ever in this state.
        #[default]
        Unspecified = "TASK_STATE_UNSPECIFIED",
        /// Accepted, and not yet begun.
        Submitted = "TASK_STATE_SUBMITTED",
        /// Being worked on.
        Working = "TASK_STATE_WORKING",
        /// Finished well.
        Completed = "TASK_STATE_COMPLETED",
        /// Finished with an error.
        Failed = "TASK_STATE_FAILED",
        /// Stopped at a caller's request.
        Canceled = "TASK_STATE_CANCELED",
        /// Waiting for the caller to answer a question.
        InputRequired = "TASK_STATE_INPUT_REQUIRED",
        /// Turned down by the agent.
        Rejected = "TASK_STATE_REJECTED",
        /// Waiting for an authorization.
        AuthRequired = "TASK_STATE_AUTH_REQUIRED",
    }
}

impl TaskState {
    /// Whether the task has ended for good.
    pub const fn is_terminal(self) -> bool {
        matches!(
            self,
            Self::Completed | Self::Failed | Self::Canceled | Self::Rejected
        )
    }

    /// Whether the task is waiting for its caller.
    pub const fn is_interrupted(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }

    /// Whether there is nothing more to wait for: the task has ended or needs its caller.
    pub const fn is_settled(self) -> bool {
        self.is_terminal() || self.is_interrupted()
    }

    /// The state machine: an ended task never changes, and work that has begun is not unbegun.
    pub const fn may_become(self, next: Self) -> bool {
        match (self, next) {
            (_, Self::Unspecified) | (Self::Working, Self::Submitted) => false,
            _ => !self.is_terminal(),
        }
    }
}

message! {
    /// A unit of work that an agent has taken on.
    pub struct Task {
        /// The server's id for it.
        pub id: TaskId = "id" required,
        /// The conversation that it belongs to.
        pub context_id: ContextId = "contextId",
        /// Where it stands.
        pub status: TaskStatus = "status" required,
        /// Anything else that the agent attaches.
        pub metadata: Option<Metadata> = "metadata",
        /// What it has produced.
        pub artifacts: Vec<Artifact> = "artifacts",
        /// What has been said, oldest first.
        pub history: Vec<Message> = "history",
    }

    /// A state, with what the agent says about it.
    pub struct TaskStatus {
        /// The state.
        pub state: TaskState = "state" required,
        /// Progress, a question, or the reason for a failure.
        pub message: Option<Message> = "message",
        /// When the status was set.
        pub timestamp: Option<Timestamp> = "timestamp",
    }

    /// A task has a new status.
    pub struct TaskStatusUpdateEvent {
        /// The task.
        pub task_id: TaskId = "taskId" required,
        /// Its conversation.
        pub context_id: ContextId = "contextId" required,
        /// The new status.
        pub status: TaskStatus = "status" required,
        /// Merged into the task's metadata.
        pub metadata: Option<Metadata> = "metadata",
    }

    /// A task has a new artifact, or more of one.
    pub struct TaskArtifactUpdateEvent {
        /// The task.
        pub task_id: TaskId = "taskId" required,
        /// Its conversation.
        pub context_id: ContextId = "contextId" required,
        /// The artifact, or with `append` the parts to add to it.
        pub artifact: Artifact = "artifact" required,
        /// Whether the parts extend the artifact with this id instead of replacing it.
        pub append: bool = "append",
        /// Whether the artifact is now whole.
        pub last_chunk: bool = "lastChunk",
        /// Anything else that the agent attaches to the event.
        pub metadata: Option<Metadata> = "metadata",
    }
}

oneof! {
    /// What a send gives back.
    pub enum SendMessageResponse {
        /// The agent made or continued a task.
        Task(Task) = "task",
        /// The agent answered directly.
        Message(Message) = "message",
    }

    /// One item of a stream, or the body of a webhook.
    pub enum StreamResponse {
        /// The whole task. A task's stream starts with this.
        Task(Task) = "task",
        /// A direct reply, which is the only item of its stream.
        Message(Message) = "message",
        /// A new status.
        StatusUpdate(TaskStatusUpdateEvent) = "statusUpdate" | "status_update",
        /// A new artifact or chunk.
        ArtifactUpdate(TaskArtifactUpdateEvent) = "artifactUpdate" | "artifact_update",
    }
}

impl Task {
    /// The text of the artifacts, one artifact to a line.
    pub fn text(&self) -> String {
        let texts: Vec<_> = self.artifacts.iter().map(Artifact::text).collect();
        texts.join("\n")
    }

    /// About how many bytes of memory the task takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.heap_bytes()
    }
}

impl SendMessageResponse {
    /// The text of the reply, or of the task's artifacts.
    pub fn text(&self) -> String {
        match self {
            Self::Task(task) => task.text(),
            Self::Message(message) => message.text(),
        }
    }
}

impl StreamResponse {
    /// The status that this item reports, if it reports one.
    pub fn status(&self) -> Option<&TaskStatus> {
        match self {
            Self::Task(task) => Some(&task.status),
            Self::StatusUpdate(update) => Some(&update.status),
            Self::Message(_) | Self::ArtifactUpdate(_) => None,
        }
    }

    /// The task that this item is about, if it names one.
    pub fn task_id(&self) -> Option<&TaskId> {
        match self {
            Self::Task(task) => Some(&task.id),
            Self::Message(message) => message.task_id.as_ref(),
            Self::StatusUpdate(update) => Some(&update.task_id),
            Self::ArtifactUpdate(update) => Some(&update.task_id),
        }
    }
}
