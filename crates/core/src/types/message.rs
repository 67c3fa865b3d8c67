//! Messages, which are what is said, and artifacts, which are what is made.

use crate::json::macros::{enumeration, message};
use crate::{ArtifactId, ContextId, MessageId, Metadata, Part, TaskId};

enumeration! {
    /// Who sent a message.
    pub enum Role {
        /// Not stated, which is invalid in a request.
        #[default]
        Unspecified = "ROLE_UNSPECIFIED",
        /// The client.
        User = "ROLE_USER",
        /// The server.
        Agent = "ROLE_AGENT",
    }
}

message! {
    /// One utterance of a client or an agent.
    ///
    /// Text, a [`Part`] or a list of parts converts into a user's message with a fresh id.
    pub struct Message {
        /// The sender's id for this message.
        pub message_id: MessageId = "messageId" required,
        /// The conversation that it belongs to.
        pub context_id: Option<ContextId> = "contextId",
        /// The task that it belongs to. A client sets this to answer a question.
        pub task_id: Option<TaskId> = "taskId",
        /// Who sent it.
        pub role: Role = "role" required,
        /// The content: at least one part.
        pub parts: Vec<Part> = "parts" required => limited,
        /// Anything else that the sender attaches.
        pub metadata: Option<Metadata> = "metadata",
        /// The URIs of the extensions that added to it.
        pub extensions: Vec<String> = "extensions" => limited,
        /// Other tasks that it refers to.
        pub reference_task_ids: Vec<TaskId> = "referenceTaskIds" => limited,
    }

    /// A result of a task.
    ///
    /// Text, a [`Part`] or a list of parts converts into an artifact with a fresh id.
    pub struct Artifact {
        /// Its id within the task.
        pub artifact_id: ArtifactId = "artifactId" required,
        /// A name for people.
        pub name: String = "name",
        /// A description for people.
        pub description: String = "description",
        /// The content: at least one part.
        pub parts: Vec<Part> = "parts" required,
        /// Anything else that the agent attaches.
        pub metadata: Option<Metadata> = "metadata",
        /// The URIs of the extensions that added to it.
        pub extensions: Vec<String> = "extensions",
    }
}

impl Message {
    /// A message from the client, with a fresh id.
    pub fn user(content: impl Into<Self>) -> Self {
        Self {
            role: Role::User,
            ..content.into()
        }
    }

    /// A message from the agent, with a fresh id.
    pub fn agent(content: impl Into<Self>) -> Self {
        Self {
            role: Role::Agent,
            ..content.into()
        }
    }

    /// Addresses the message to an existing task.
    pub fn with_task(mut self, task_id: impl Into<TaskId>) -> Self {
        self.task_id = Some(task_id.into());
        self
    }

    /// Places the message in a conversation.
    pub fn with_context(mut self, context_id: impl Into<ContextId>) -> Self {
        self.context_id = Some(context_id.into());
        self
    }

    /// The text parts, one to a line.
    pub fn text(&self) -> String {
        let texts: Vec<_> = self.parts.iter().filter_map(Part::as_text).collect();
        texts.join("\n")
    }
}

impl Artifact {
    /// An artifact with a name and a fresh id.
    pub fn named(name: impl Into<String>, content: impl Into<Self>) -> Self {
        Self {
            name: name.into(),
            ..content.into()
        }
    }

    /// The text parts run together, since a streamed artifact has a part for each chunk.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }
}

impl From<Vec<Part>> for Message {
    fn from(parts: Vec<Part>) -> Self {
        Self {
            message_id: MessageId::random(),
            role: Role::User,
            parts,
            ..Self::default()
        }
    }
}

impl From<Vec<Part>> for Artifact {
    fn from(parts: Vec<Part>) -> Self {
        Self {
            artifact_id: ArtifactId::random(),
            parts,
            ..Self::default()
        }
    }
}

macro_rules! from_one_part {
    ($($source:ty),*) => {$(
        impl From<$source> for Message {
            fn from(part: $source) -> Self {
                vec![Part::from(part)].into()
            }
        }

        impl From<$source> for Artifact {
            fn from(part: $source) -> Self {
                vec![Part::from(part)].into()
            }
        }
    )*};
}

from_one_part!(Part, String, &str);
