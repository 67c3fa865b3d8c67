//! The eleven operations.

use crate::{
    CancelTaskRequest, DeleteTaskPushNotificationConfigRequest, GetExtendedAgentCardRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, JsonWriter,
    ListTaskPushNotificationConfigsRequest, ListTasksRequest, Result, SendMessageRequest,
    SubscribeToTaskRequest, TaskPushNotificationConfig, ToJson, from_json,
};

macro_rules! operations {
    ($($(#[$meta:meta])* $variant:ident($params:ty) = $name:literal,)*) => {
        /// An operation, without its parameters.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operation {
            $($(#[$meta])* $variant,)*
        }

        /// An operation with its parameters. As JSON it is the parameters alone.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Request {
            $($(#[$meta])* $variant($params),)*
        }

        impl Operation {
            /// Every operation.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The method name in JSON-RPC and gRPC.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The operation with this method name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl Request {
            /// Reads an operation's parameters. It does not [validate](Self::validate) them.
            pub fn from_json(operation: Operation, params: &str) -> Result<Self> {
                match operation { $(Operation::$variant => from_json(params).map(Self::$variant),)* }
            }

            /// Reads an operation's parameters from within a larger document, in the same pass.
            pub fn deserialize<'de, D: serde::Deserializer<'de>>(
                operation: Operation,
                params: D,
            ) -> Result<Self, D::Error> {
                use serde::Deserialize;
                match operation {
                    $(Operation::$variant => <$params>::deserialize(params).map(Self::$variant),)*
                }
            }

            /// Which operation this is.
            pub fn operation(&self) -> Operation {
                match self { $(Self::$variant(_) => Operation::$variant,)* }
            }

            /// The tenant that the call is for; empty for none.
            pub fn tenant(&self) -> &str {
                match self { $(Self::$variant(params) => &params.tenant,)* }
            }

            /// The tenant, to change it.
            pub fn tenant_mut(&mut self) -> &mut String {
                match self { $(Self::$variant(params) => &mut params.tenant,)* }
            }
        }

        impl ToJson for Request {
            fn write_json(&self, out: &mut JsonWriter) {
                match self { $(Self::$variant(params) => params.write_json(out),)* }
            }
        }
    };
}

operations! {
    /// Send a message, and get a task or a direct reply.
    SendMessage(SendMessageRequest) = "SendMessage",
    /// Send a message, and get a stream of what follows.
    SendStreamingMessage(SendMessageRequest) = "SendStreamingMessage",
    /// Get a task.
    GetTask(GetTaskRequest) = "GetTask",
    /// Get a page of tasks.
    ListTasks(ListTasksRequest) = "ListTasks",
    /// Stop a task.
    CancelTask(CancelTaskRequest) = "CancelTask",
    /// Get a task and a stream of its events.
    SubscribeToTask(SubscribeToTaskRequest) = "SubscribeToTask",
    /// Add a webhook to a task.
    CreatePushConfig(TaskPushNotificationConfig) = "CreateTaskPushNotificationConfig",
    /// Get one of a task's webhooks.
    GetPushConfig(GetTaskPushNotificationConfigRequest) = "GetTaskPushNotificationConfig",
    /// Get a task's webhooks.
    ListPushConfigs(ListTaskPushNotificationConfigsRequest) = "ListTaskPushNotificationConfigs",
    /// Remove a webhook from a task.
    DeletePushConfig(DeleteTaskPushNotificationConfigRequest) = "DeleteTaskPushNotificationConfig",
    /// Get the card for authenticated callers.
    GetExtendedAgentCard(GetExtendedAgentCardRequest) = "GetExtendedAgentCard",
}

impl Operation {
    /// Whether the answer is a stream.
    pub const fn is_streaming(self) -> bool {
        matches!(self, Self::SendStreamingMessage | Self::SubscribeToTask)
    }

    /// Whether the operation changes nothing, so that repeating it is always safe.
    pub const fn is_read(self) -> bool {
        matches!(
            self,
            Self::GetTask
                | Self::ListTasks
                | Self::SubscribeToTask
                | Self::GetPushConfig
                | Self::ListPushConfigs
                | Self::GetExtendedAgentCard
        )
    }
}
