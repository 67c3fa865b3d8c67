//! The parameters of the operations on messages, tasks and cards.

use crate::json::macros::message;
use crate::{
    ContextId, Message, Metadata, Task, TaskId, TaskPushNotificationConfig, TaskState, Timestamp,
};

message! {
    /// Sends a message. Anything that converts into a [`Message`] converts into this.
    pub struct SendMessageRequest {
        /// Which of the server's tenants the call is for.
        pub tenant: String = "tenant",
        /// The message.
        pub message: Message = "message" required,
        /// How the caller wants to be answered.
        pub configuration: Option<SendMessageConfiguration> = "configuration",
        /// Anything else that the caller attaches.
        pub metadata: Option<Metadata> = "metadata",
    }

    /// How a caller wants to be answered.
    pub struct SendMessageConfiguration {
        /// The media types that the caller can use, best first; empty for any.
        pub accepted_output_modes: Vec<String> = "acceptedOutputModes" => limited,
        /// A webhook for the task's events.
        pub task_push_notification_config: Option<TaskPushNotificationConfig> = "taskPushNotificationConfig",
        /// The most messages of history to return; all if unset.
        pub history_length: Option<i32> = "historyLength",
        /// Whether to return once the task exists, instead of once it settles.
        pub return_immediately: bool = "returnImmediately",
    }

    /// Asks for a task.
    pub struct GetTaskRequest {
        /// Which of the server's tenants the call is for.
        pub tenant: String = "tenant",
        /// The task.
        pub id: TaskId = "id" required,
        /// The most messages of history to return; all if unset.
        pub history_length: Option<i32> = "historyLength",
    }

    /// Asks for a page of the caller's tasks, most recent status first.
    pub struct ListTasksRequest {
        /// Which of the server's tenants the call is for.
        pub tenant: String = "tenant",
        /// Only tasks of this conversation.
        pub context_id: Option<ContextId> = "contextId",
        /// Only tasks in this state.
        pub status: Option<TaskState> = "status",
        /// From 1 to 100; 50 if unset.
        pub page_size: Option<i32> = "pageSize",
        /// The previous page's `next_page_token`.
        pub page_token: String = "pageToken",
        /// The most messages of history to return with each task; all if unset.
        pub history_length: Option<i32> = "historyLength",
        /// Only tasks whose status was set at or after this time.
        pub status_timestamp_after: Option<Timestamp> = "statusTimestampAfter",
        /// Whether the tasks come with their artifacts; not if unset.
        pub include_artifacts: Option<bool> = "includeArtifacts",
    }

    /// A page of tasks.
    pub struct ListTasksResponse {
        /// The tasks.
        pub tasks: Vec<Task> = "tasks" required,
        /// Empty on the last page.
        pub next_page_token: String = "nextPageToken" required,
        /// The page size that was used.
        pub page_size: i32 = "pageSize" required,
        /// How many tasks match, on all pages.
        pub total_size: i32 = "totalSize" required,
    }

    /// Asks for a task to be stopped.
    pub struct CancelTaskRequest {
        /// Which of the server's tenants the call is for.
        pub tenant: String = "tenant",
        /// The task.
        pub id: TaskId = "id" required,
        /// Anything else that the caller attaches.
        pub metadata: Option<Metadata> = "metadata",
    }

    /// Asks for a task and its events from now on.
    pub struct SubscribeToTaskRequest {
        /// Which of the server's tenants the call is for.
        pub tenant: String = "tenant",
        /// The task.
        pub id: TaskId = "id" required,
    }

    /// Asks for the card that an authenticated caller may see.
    pub struct GetExtendedAgentCardRequest {
        /// Which of the server's tenants the call is for.
        pub tenant: String = "tenant",
    }
}

impl<T: Into<Message>> From<T> for SendMessageRequest {
    fn from(message: T) -> Self {
        Self {
            tenant: String::new(),
            message: message.into(),
            configuration: None,
            metadata: None,
        }
    }
}

macro_rules! from_task_id {
    ($($request:ty),*) => {$(
        impl<T: Into<TaskId>> From<T> for $request {
            fn from(id: T) -> Self {
                Self {
                    id: id.into(),
                    ..Self::default()
                }
            }
        }
    )*};
}

from_task_id!(GetTaskRequest, CancelTaskRequest, SubscribeToTaskRequest);
