//! What a handler gives back.

use http::{HeaderMap, HeaderValue};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny};

use super::context::listed_extensions;
use crate::json::macros::write_member;
use crate::{
    AgentCard, Error, EventStream, JsonWriter, ListTaskPushNotificationConfigsResponse,
    ListTasksResponse, Message, Operation, Result, SendMessageResponse, Task,
    TaskPushNotificationConfig, TaskSnapshot, ToJson,
};

/// A successful answer.
#[derive(Debug)]
pub struct Response {
    /// The result.
    pub payload: Payload,
    /// The URIs of the protocol extensions that were active.
    pub extension_uris: Vec<String>,
}

/// The result of each operation.
#[derive(Debug)]
pub enum Payload {
    /// `SendMessage` made or continued a task.
    SentTask(TaskSnapshot),
    /// `SendMessage` was answered directly.
    SentMessage(Message),
    /// `GetTask` and `CancelTask`.
    Task(TaskSnapshot),
    /// `ListTasks`.
    Tasks(TaskPage),
    /// `SendStreamingMessage` and `SubscribeToTask`.
    Stream(EventStream),
    /// Creating or getting a push config.
    PushConfig(TaskPushNotificationConfig),
    /// Listing push configs.
    PushConfigs(ListTaskPushNotificationConfigsResponse),
    /// Deleting a push config.
    Empty,
    /// `GetExtendedAgentCard`.
    Card(Box<AgentCard>),
}

/// A [`ListTasksResponse`] whose tasks are shared with the store.
#[derive(Clone, Debug, Default)]
pub struct TaskPage {
    /// The tasks.
    pub tasks: Vec<TaskSnapshot>,
    /// Empty on the last page.
    pub next_page_token: String,
    /// The page size that was used.
    pub page_size: i32,
    /// How many tasks match, on all pages.
    pub total_size: i32,
}

impl Response {
    /// A reply as a client received it, with the extensions that its headers list.
    pub fn received(payload: Payload, headers: &HeaderMap) -> Self {
        let extension_uris = listed_extensions(headers).map(str::to_owned).collect();
        Self {
            payload,
            extension_uris,
        }
    }

    /// The value of the reply's `A2A-Extensions` header, if it needs one.
    pub fn extensions_header(&self) -> Option<HeaderValue> {
        if self.extension_uris.is_empty() {
            return None;
        }
        self.extension_uris.join(",").try_into().ok()
    }
}

impl From<Payload> for Response {
    fn from(payload: Payload) -> Self {
        Self {
            payload,
            extension_uris: Vec::new(),
        }
    }
}

impl Payload {
    /// Reads the result of an operation that is not a stream.
    pub fn from_json(operation: Operation, result: &str) -> Result<Self> {
        crate::json::read::from_json_seed(ResultOf(operation), result).map_err(Error::in_reply)
    }

    /// Reads the result of an operation from within a larger document, in the same pass.
    pub fn deserialize<'de, D: Deserializer<'de>>(
        operation: Operation,
        result: D,
    ) -> Result<Self, D::Error> {
        Ok(match operation {
            Operation::SendMessage => SendMessageResponse::deserialize(result)?.into(),
            Operation::GetTask | Operation::CancelTask => {
                Self::Task(Task::deserialize(result)?.into())
            }
            Operation::ListTasks => Self::Tasks(ListTasksResponse::deserialize(result)?.into()),
            Operation::CreatePushConfig | Operation::GetPushConfig => {
                Self::PushConfig(Deserialize::deserialize(result)?)
            }
            Operation::ListPushConfigs => Self::PushConfigs(Deserialize::deserialize(result)?),
            Operation::DeletePushConfig => IgnoredAny::deserialize(result).map(|_| Self::Empty)?,
            Operation::GetExtendedAgentCard => Self::Card(Deserialize::deserialize(result)?),
            Operation::SendStreamingMessage | Operation::SubscribeToTask => {
                return Err(de::Error::custom("expected a stream"));
            }
        })
    }
}

#[derive(Clone, Copy)]
struct ResultOf(Operation);

impl<'de> DeserializeSeed<'de> for ResultOf {
    type Value = Payload;

    fn deserialize<D: Deserializer<'de>>(self, result: D) -> Result<Payload, D::Error> {
        Payload::deserialize(self.0, result)
    }
}

/// A stream has no JSON of its own, and is written as `{}`.
impl ToJson for Payload {
    fn write_json(&self, out: &mut JsonWriter) {
        match self {
            Self::SentTask(task) => {
                out.raw("{\"task\":");
                task.write_json(out);
                out.raw("}");
            }
            Self::SentMessage(message) => {
                out.raw("{\"message\":");
                message.write_json(out);
                out.raw("}");
            }
            Self::Task(task) => task.write_json(out),
            Self::Tasks(page) => page.write_json(out),
            Self::PushConfig(config) => config.write_json(out),
            Self::PushConfigs(configs) => configs.write_json(out),
            Self::Card(card) => card.write_json(out),
            Self::Empty | Self::Stream(_) => out.raw("{}"),
        }
    }
}

impl From<SendMessageResponse> for Payload {
    fn from(sent: SendMessageResponse) -> Self {
        match sent {
            SendMessageResponse::Task(task) => Self::SentTask(task.into()),
            SendMessageResponse::Message(message) => Self::SentMessage(message),
        }
    }
}

impl ToJson for TaskPage {
    fn write_json(&self, out: &mut JsonWriter) {
        let known_bytes = self.tasks.iter().map(TaskSnapshot::encoded_len);
        out.buffer().reserve(known_bytes.sum::<usize>() + 512);
        out.raw("{\"tasks\":[");
        for task in &self.tasks {
            task.write_json(out);
            out.raw(",");
        }
        out.close(b']');
        out.raw(",");
        write_member!(out, "nextPageToken", self.next_page_token, required);
        write_member!(out, "pageSize", self.page_size, required);
        write_member!(out, "totalSize", self.total_size, required);
        out.close(b'}');
    }
}

impl From<ListTasksResponse> for TaskPage {
    fn from(page: ListTasksResponse) -> Self {
        Self {
            tasks: page.tasks.into_iter().map(Into::into).collect(),
            next_page_token: page.next_page_token,
            page_size: page.page_size,
            total_size: page.total_size,
        }
    }
}

impl From<TaskPage> for ListTasksResponse {
    fn from(page: TaskPage) -> Self {
        Self {
            tasks: page
                .tasks
                .into_iter()
                .map(TaskSnapshot::into_task)
                .collect(),
            next_page_token: page.next_page_token,
            page_size: page.page_size,
            total_size: page.total_size,
        }
    }
}
