//! Webhook configs.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::field::Field;
use crate::json::macros::message;
use crate::{JsonWriter, PushConfigId, TaskId};

message! {
    /// Where and how to post a task's events.
    pub struct TaskPushNotificationConfig {
        /// The tenant that the task belongs to.
        pub tenant: String = "tenant",
        /// Its id within the task. The server chooses one if this is empty.
        pub id: PushConfigId = "id",
        /// The task. Empty when the config comes with the message that starts it.
        pub task_id: TaskId = "taskId",
        /// The URL to post to.
        pub url: String = "url" required,
        /// Sent with every post, so that the receiver can tell that it asked for it.
        pub token: Secret = "token",
        /// Sent as the `Authorization` header.
        pub authentication: Option<AuthenticationInfo> = "authentication",
    }

    /// The credentials that a webhook's receiver expects.
    pub struct AuthenticationInfo {
        /// An HTTP authentication scheme, such as `Bearer`.
        pub scheme: String = "scheme" required,
        /// What follows the scheme.
        pub credentials: Secret = "credentials",
    }

    /// Asks for one of a task's webhook configs.
    pub struct GetTaskPushNotificationConfigRequest {
        /// The tenant that the task belongs to.
        pub tenant: String = "tenant",
        /// The task.
        pub task_id: TaskId = "taskId" required,
        /// The config.
        pub id: PushConfigId = "id" required,
    }

    /// Removes one of a task's webhook configs.
    pub struct DeleteTaskPushNotificationConfigRequest {
        /// The tenant that the task belongs to.
        pub tenant: String = "tenant",
        /// The task.
        pub task_id: TaskId = "taskId" required,
        /// The config.
        pub id: PushConfigId = "id" required,
    }

    /// Asks for a task's webhook configs.
    pub struct ListTaskPushNotificationConfigsRequest {
        /// The tenant that the task belongs to.
        pub tenant: String = "tenant",
        /// The task.
        pub task_id: TaskId = "taskId" required,
        /// The most configs to return; zero for all.
        pub page_size: i32 = "pageSize",
        /// The previous page's `next_page_token`.
        pub page_token: String = "pageToken",
    }

    /// A page of a task's webhook configs.
    pub struct ListTaskPushNotificationConfigsResponse {
        /// The configs.
        pub configs: Vec<TaskPushNotificationConfig> = "configs" required,
        /// Empty on the last page.
        pub next_page_token: String = "nextPageToken",
    }
}

/// A token or password. It is serialized as it is, and left out of `Debug`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// The secret text.
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Whether there is no secret.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_empty() { "\"\"" } else { "<secret>" })
    }
}

impl Field for Secret {
    fn write(&self, out: &mut JsonWriter) {
        self.0.write(out);
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }

    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self)
    }
}
