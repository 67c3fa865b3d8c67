//! Reading the parameters and results of calls.

use std::marker::PhantomData;

use a2akit_core::json_support::List;
use a2akit_core::{
    AuthenticationInfo, CancelTaskRequest, DeleteTaskPushNotificationConfigRequest, Event,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, ListTaskPushNotificationConfigsRequest,
    ListTaskPushNotificationConfigsResponse, Metadata, Operation, Payload, PushConfigId, Request,
    Result, SendMessageConfiguration, SendMessageRequest, StreamResponse, TaskId,
    TaskPushNotificationConfig,
};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess};
use serde_json::value::RawValue;

use super::Shape;
use super::members::{Members, Object, One};
use super::read::Item;
use crate::calls::{event, no_task_list};
use crate::{names, read_card};

impl Shape {
    /// Reads JSON-RPC's `params`, or a REST body.
    pub(crate) fn read_request(self, operation: Operation, json: &str) -> Result<Request> {
        let target = || self.object::<Target>(json);
        Ok(match operation {
            Operation::SendMessage => Request::SendMessage(self.object(json)?),
            Operation::SendStreamingMessage => Request::SendStreamingMessage(self.object(json)?),
            Operation::CreatePushConfig => Request::CreatePushConfig(self.object(json)?),
            Operation::ListTasks => return Err(no_task_list()),
            Operation::GetExtendedAgentCard => Request::GetExtendedAgentCard(Default::default()),
            Operation::SubscribeToTask => Request::SubscribeToTask(target()?.task_id.into()),
            Operation::GetTask => {
                let target = target()?;
                Request::GetTask(GetTaskRequest {
                    history_length: target.history_length,
                    ..target.task_id.into()
                })
            }
            Operation::CancelTask => {
                let target = target()?;
                Request::CancelTask(CancelTaskRequest {
                    metadata: target.metadata,
                    ..target.task_id.into()
                })
            }
            Operation::GetPushConfig => {
                let Target { task_id, id, .. } = target()?;
                Request::GetPushConfig(GetTaskPushNotificationConfigRequest {
                    tenant: String::new(),
                    task_id,
                    id,
                })
            }
            Operation::ListPushConfigs => {
                Request::ListPushConfigs(ListTaskPushNotificationConfigsRequest {
                    task_id: target()?.task_id,
                    ..Default::default()
                })
            }
            Operation::DeletePushConfig => {
                let Target { task_id, id, .. } = target()?;
                Request::DeletePushConfig(DeleteTaskPushNotificationConfigRequest {
                    tenant: String::new(),
                    task_id,
                    id,
                })
            }
        })
    }
}

/// Reads the result of an operation that is not a stream.
#[derive(Clone, Copy)]
pub(crate) struct ResultOf(pub(crate) Shape, pub(crate) Operation);

impl<'de> DeserializeSeed<'de> for ResultOf {
    type Value = Payload;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Payload, D::Error> {
        let Self(shape, operation) = self;
        Ok(match operation {
            Operation::CreatePushConfig | Operation::GetPushConfig => {
                Payload::PushConfig(One(shape, PhantomData).deserialize(json)?)
            }
            Operation::ListPushConfigs if shape == Shape::Tagged => {
                Payload::PushConfigs(ListTaskPushNotificationConfigsResponse {
                    configs: (List::of(One(shape, PhantomData)).deserialize(json)?)
                        .unwrap_or_default(),
                    next_page_token: String::new(),
                })
            }
            Operation::ListPushConfigs => {
                Payload::PushConfigs(One(shape, PhantomData).deserialize(json)?)
            }
            Operation::DeletePushConfig => IgnoredAny::deserialize(json).map(|_| Payload::Empty)?,
            Operation::GetExtendedAgentCard => {
                let card = read_card(<&RawValue>::deserialize(json)?.get());
                Payload::Card(card.map_err(D::Error::custom)?.into())
            }
            _ => match (
                operation,
                One::<Item>(shape, PhantomData).deserialize(json)?.value,
            ) {
                (Operation::SendMessage, StreamResponse::Task(task)) => {
                    Payload::SentTask(task.into())
                }
                (Operation::SendMessage, StreamResponse::Message(reply)) => {
                    Payload::SentMessage(reply)
                }
                (_, StreamResponse::Task(task)) => Payload::Task(task.into()),
                _ => return Err(D::Error::custom("expected a task")),
            },
        })
    }
}

/// Reads one event of a stream.
#[derive(Clone, Copy)]
pub(crate) struct EventIn(pub(crate) Shape);

impl<'de> DeserializeSeed<'de> for EventIn {
    type Value = Event;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Event, D::Error> {
        let Item { value, is_final } = One(self.0, PhantomData).deserialize(json)?;
        Ok(event(value, is_final))
    }
}

impl Object for SendMessageRequest {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut send = Self::default();
        while let Some(key) = members.key()? {
            match &*key {
                "message" | "request" => send.message = members.object()?.unwrap_or_default(),
                "configuration" => send.configuration = members.object()?,
                "metadata" => send.metadata = members.plain()?,
                _ => members.skip()?,
            }
        }
        Ok(send)
    }
}

impl Object for SendMessageConfiguration {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let (mut configuration, mut blocking) = (Self::default(), None);
        while let Some(key) = members.key()? {
            match &*key {
                "acceptedOutputModes" | "accepted_output_modes" => {
                    configuration.accepted_output_modes = members.limited_plain()?;
                }
                "pushNotificationConfig"
                | "push_notification_config"
                | "pushNotification"
                | "push_notification" => {
                    configuration.task_push_notification_config = members.object()?;
                }
                "historyLength" | "history_length" => {
                    configuration.history_length = members.plain()?;
                }
                "blocking" => blocking = members.plain()?,
                _ => members.skip()?,
            }
        }
        // ProtoJSON leaves `false` out, so there an absent `blocking` is how a client says it.
        configuration.return_immediately = !blocking.unwrap_or(members.shape.pick(true, false));
        Ok(configuration)
    }
}

/// The parameters of the calls that name a task, and perhaps one of its configs.
#[derive(Default)]
struct Target {
    task_id: TaskId,
    id: PushConfigId,
    history_length: Option<i32>,
    metadata: Option<Metadata>,
}

impl Object for Target {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut target = Self::default();
        while let Some(key) = members.key()? {
            match &*key {
                "id" => target.task_id = members.plain()?,
                "pushNotificationConfigId" | "push_notification_config_id" => {
                    target.id = members.plain()?;
                }
                "historyLength" | "history_length" => target.history_length = members.plain()?,
                "metadata" => target.metadata = members.plain()?,
                _ => members.skip()?,
            }
        }
        Ok(target)
    }
}

/// A config alone, or inside the one or two objects that name its task.
impl Object for TaskPushNotificationConfig {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let (mut outer, mut inner) = (Self::default(), None::<Self>);
        while let Some(key) = members.key()? {
            match &*key {
                "id" | "configId" | "config_id" => outer.id = members.plain()?,
                "taskId" | "task_id" => outer.task_id = members.plain()?,
                "name" => {
                    if let Some(ids) = members.text()?.and_then(|name| names::parse(&name)) {
                        (outer.task_id, outer.id) = ids;
                    }
                }
                "url" => outer.url = members.plain()?,
                "token" => outer.token = members.plain()?,
                "authentication" => outer.authentication = members.object()?,
                "config" | "pushNotificationConfig" | "push_notification_config" => {
                    inner = members.object()?;
                }
                _ => members.skip()?,
            }
        }
        outer
            .authentication
            .take_if(|info| *info == AuthenticationInfo::default());
        Ok(match inner {
            Some(config) => names::named(config, (outer.task_id, outer.id)),
            None => outer,
        })
    }
}

impl Object for AuthenticationInfo {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut info = Self::default();
        while let Some(key) = members.key()? {
            match &*key {
                "schemes" => {
                    let schemes: Vec<String> = members.limited_plain()?;
                    info.scheme = schemes.into_iter().next().unwrap_or_default();
                }
                "credentials" => info.credentials = members.plain()?,
                _ => members.skip()?,
            }
        }
        Ok(info)
    }
}

impl Object for ListTaskPushNotificationConfigsResponse {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut page = Self::default();
        while let Some(key) = members.key()? {
            match &*key {
                "configs" => page.configs = members.list()?,
                "nextPageToken" | "next_page_token" => page.next_page_token = members.plain()?,
                _ => members.skip()?,
            }
        }
        Ok(page)
    }
}
