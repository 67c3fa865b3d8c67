//! The rules that a value must keep beyond having the right types.

use std::fmt::Display;

use crate::json::list::check_length;
use crate::{
    Artifact, Content, Error, Json, MAX_ID_BYTES, MAX_JSON_DEPTH, Message, Metadata, Part, Request,
    Result, Role, SendMessageRequest, TaskPushNotificationConfig,
};

impl Request {
    /// Checks required fields and ranges. The error names the first field that is wrong.
    pub fn validate(&self) -> Result<()> {
        bounded("tenant", self.tenant())?;
        match self {
            Self::SendMessage(send) | Self::SendStreamingMessage(send) => send_request(send),
            Self::GetTask(get) => {
                id("id", &get.id)?;
                not_negative("historyLength", get.history_length)
            }
            Self::ListTasks(list) => {
                if list
                    .page_size
                    .is_some_and(|size| !(1..=100).contains(&size))
                {
                    return Err(fault("pageSize", "must be from 1 to 100"));
                }
                bounded("contextId", list.context_id.as_deref().unwrap_or_default())?;
                not_negative("historyLength", list.history_length)
            }
            Self::CancelTask(cancel) => {
                id("id", &cancel.id)?;
                metadata("metadata", &cancel.metadata)
            }
            Self::SubscribeToTask(subscribe) => id("id", &subscribe.id),
            Self::CreatePushConfig(config) => {
                id("taskId", &config.task_id)?;
                push_config("", config)
            }
            Self::GetPushConfig(get) => id("taskId", &get.task_id).and(id("id", &get.id)),
            Self::ListPushConfigs(list) => {
                id("taskId", &list.task_id)?;
                not_negative("pageSize", Some(list.page_size))
            }
            Self::DeletePushConfig(delete) => {
                id("taskId", &delete.task_id).and(id("id", &delete.id))
            }
            Self::GetExtendedAgentCard(_) => Ok(()),
        }
    }
}

impl Message {
    /// Checks that the message has an id, a role and content.
    pub fn validate(&self) -> Result<()> {
        id("message.messageId", &self.message_id)?;
        let context_id = self.context_id.as_deref().unwrap_or_default();
        bounded("message.contextId", context_id)?;
        let task_id = self.task_id.as_deref().unwrap_or_default();
        bounded("message.taskId", task_id)?;
        short("message.parts", &self.parts)?;
        short("message.extensions", &self.extensions)?;
        short("message.referenceTaskIds", &self.reference_task_ids)?;
        for (place, task_id) in self.reference_task_ids.iter().enumerate() {
            id(format_args!("message.referenceTaskIds[{place}]"), task_id)?;
        }
        if self.role == Role::Unspecified {
            return Err(fault("message.role", "is required"));
        }
        parts("message.parts", &self.parts)?;
        metadata("message.metadata", &self.metadata)
    }
}

impl Artifact {
    /// Checks that the artifact has an id and content.
    pub fn validate(&self) -> Result<()> {
        id("artifact.artifactId", &self.artifact_id)?;
        parts("artifact.parts", &self.parts)?;
        metadata("artifact.metadata", &self.metadata)
    }
}

impl Metadata {
    /// Checks that the object is not nested too deeply.
    pub fn validate(&self) -> Result<()> {
        shallow("metadata", self.as_json())
    }
}

fn send_request(send: &SendMessageRequest) -> Result<()> {
    if send.message.message_id.is_empty() && send.message == Message::default() {
        return Err(fault("message", "is required"));
    }
    send.message.validate()?;
    if let Some(configuration) = &send.configuration {
        not_negative("configuration.historyLength", configuration.history_length)?;
        let modes = &configuration.accepted_output_modes;
        short("configuration.acceptedOutputModes", modes)?;
        if let Some(config) = &configuration.task_push_notification_config {
            push_config("configuration.taskPushNotificationConfig.", config)?;
        }
    }
    metadata("metadata", &send.metadata)
}

fn push_config(path: &str, config: &TaskPushNotificationConfig) -> Result<()> {
    bounded(format_args!("{path}id"), &config.id)?;
    if config.url.is_empty() {
        return Err(fault(format_args!("{path}url"), "is required"));
    }
    match &config.authentication {
        Some(info) => id(format_args!("{path}authentication.scheme"), &info.scheme),
        None => Ok(()),
    }
}

fn parts(path: &str, parts: &[Part]) -> Result<()> {
    if parts.is_empty() {
        return Err(fault(path, "needs at least one part"));
    }
    for (place, part) in parts.iter().enumerate() {
        if let Content::Data(data) = &part.content {
            shallow(format_args!("{path}[{place}].data"), data)?;
        }
        metadata(format_args!("{path}[{place}].metadata"), &part.metadata)?;
    }
    Ok(())
}

fn short<T>(path: &str, list: &[T]) -> Result<()> {
    check_length(list).map_err(|problem: serde::de::value::Error| fault(path, problem.to_string()))
}

fn metadata(path: impl Display, metadata: &Option<Metadata>) -> Result<()> {
    (metadata.as_ref()).map_or(Ok(()), |metadata| shallow(path, metadata.as_json()))
}

fn shallow(path: impl Display, json: &Json) -> Result<()> {
    if json.is_too_deep() {
        let problem = format!("nested more than {MAX_JSON_DEPTH} levels deep");
        return Err(fault(path, problem));
    }
    Ok(())
}

fn id(path: impl Display, id: &str) -> Result<()> {
    if id.is_empty() {
        return Err(fault(path, "is required"));
    }
    bounded(path, id)
}

fn bounded(path: impl Display, id: &str) -> Result<()> {
    if id.len() > MAX_ID_BYTES {
        return Err(fault(path, format!("is longer than {MAX_ID_BYTES} bytes")));
    }
    Ok(())
}

fn not_negative(path: &str, number: Option<i32>) -> Result<()> {
    match number {
        Some(..0) => Err(fault(path, "must not be negative")),
        _ => Ok(()),
    }
}

#[cold]
fn fault(path: impl Display, problem: impl Into<String>) -> Error {
    Error::invalid_field(path.to_string(), problem)
}
