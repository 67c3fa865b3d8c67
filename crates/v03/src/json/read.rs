//! Reading messages, tasks and events.
//!
//! Where the two shapes differ only in a name, either name is taken. `kind` is needed only where
//! the members leave a doubt, since many peers leave it out or call it `type`.

use a2akit_core::json_support::decode_base64;
use a2akit_core::{
    Artifact, Content, Json, Message, Part, Role, StreamResponse, Task, TaskArtifactUpdateEvent,
    TaskState, TaskStatus, TaskStatusUpdateEvent,
};
use serde::de::{Error as _, MapAccess};

use super::members::{Members, Object};
use super::{ROLES, STATES, Shape};
use crate::data;

impl Object for Part {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let not_one = || A::Error::custom("a part has exactly one of text, file and data");
        let (mut part, mut metadata) = (None, None);
        while let Some(key) = members.key()? {
            let mut found = None;
            match (&*key, members.shape) {
                ("text", _) => found = members.plain::<Option<String>>()?.map(Self::text),
                ("file", _) => found = members.object()?.map(|File(part)| part),
                ("data", Shape::Tagged) => found = members.plain::<Option<Json>>()?.map(Self::data),
                ("data", _) => found = members.object()?.map(|Data(data)| Self::data(data)),
                ("metadata", _) => metadata = members.plain()?,
                _ => members.skip()?,
            }
            if found.is_some() && std::mem::replace(&mut part, found).is_some() {
                return Err(not_one());
            }
        }
        let mut part = Self {
            metadata,
            ..part.ok_or_else(not_one)?
        };
        data::unwrap(&mut part);
        Ok(part)
    }
}

struct File(Part);

impl Object for File {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let (mut bytes, mut uri) = (None, None::<String>);
        let (mut filename, mut media_type) = (String::new(), String::new());
        while let Some(key) = members.key()? {
            match (&*key, members.shape) {
                ("bytes", Shape::Tagged)
                | ("fileWithBytes" | "file_with_bytes", Shape::Proto(_)) => {
                    bytes = members.text()?;
                }
                ("uri" | "fileWithUri" | "file_with_uri", _) => uri = members.plain()?,
                ("mimeType" | "mime_type", _) => media_type = members.plain()?,
                ("name", _) => filename = members.plain()?,
                _ => members.skip()?,
            }
        }
        let content = match (bytes, uri) {
            (Some(text), uri) if uri.as_ref().is_none_or(String::is_empty) => {
                let bytes = decode_base64(&text)
                    .map_err(|error| A::Error::custom(format_args!("not base64: {error}")))?;
                Content::Raw(match members.shape {
                    Shape::Tagged => bytes.into(),
                    Shape::Proto(flavor) => {
                        flavor.unpack(bytes.into()).map_err(A::Error::custom)?
                    }
                })
            }
            (bytes, Some(uri)) if bytes.as_ref().is_none_or(|text| text.is_empty()) => {
                Content::Url(uri)
            }
            _ => return Err(A::Error::custom("a file has either bytes or a URI")),
        };
        Ok(Self(Part {
            content,
            metadata: None,
            filename,
            media_type,
        }))
    }
}

/// The proto's `DataPart`, which is one more object around the data.
struct Data(Json);

impl Object for Data {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut data = None;
        while let Some(key) = members.key()? {
            match &*key {
                "data" => data = members.plain()?,
                // Skipping it would turn the other shape's data into an empty object.
                _ => return Err(A::Error::custom("REST has a part's data in data.data")),
            }
        }
        Ok(Self(data.unwrap_or_else(|| serde_json::json!({}).into())))
    }
}

impl Object for Message {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut message = Self::default();
        while let Some(key) = members.key()? {
            message_member(&mut message, &key, &mut members)?;
        }
        Ok(message)
    }
}

#[inline]
fn message_member<'de, A: MapAccess<'de>>(
    message: &mut Message,
    key: &str,
    members: &mut Members<A>,
) -> Result<(), A::Error> {
    match key {
        "messageId" | "message_id" => message.message_id = members.plain()?,
        "contextId" | "context_id" => message.context_id = members.plain()?,
        "taskId" | "task_id" => message.task_id = members.plain()?,
        "role" => message.role = Role::from_number(members.number_in(&ROLES)?).unwrap_or_default(),
        "parts" => message.parts = members.limited_list()?,
        "content" if members.shape != Shape::Tagged => message.parts = members.limited_list()?,
        "metadata" => message.metadata = members.plain()?,
        "extensions" => message.extensions = members.limited_plain()?,
        "referenceTaskIds" | "reference_task_ids" => {
            message.reference_task_ids = members.limited_plain()?;
        }
        _ => members.skip()?,
    }
    Ok(())
}

impl Object for Artifact {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut artifact = Self::default();
        while let Some(key) = members.key()? {
            match &*key {
                "artifactId" | "artifact_id" => artifact.artifact_id = members.plain()?,
                "name" => artifact.name = members.plain()?,
                "description" => artifact.description = members.plain()?,
                "parts" => artifact.parts = members.list()?,
                "metadata" => artifact.metadata = members.plain()?,
                "extensions" => artifact.extensions = members.plain()?,
                _ => members.skip()?,
            }
        }
        Ok(artifact)
    }
}

impl Object for TaskStatus {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let mut status = Self::default();
        while let Some(key) = members.key()? {
            match &*key {
                "state" => {
                    let number = members.number_in(&STATES)?;
                    status.state = TaskState::from_number(number).unwrap_or_default();
                }
                "message" | "update" => status.message = members.object()?,
                // 0.3 allows any ISO 8601 text. A time with no zone names no instant, so it is lost.
                "timestamp" => status.timestamp = members.text()?.and_then(|t| t.parse().ok()),
                _ => members.skip()?,
            }
        }
        Ok(status)
    }
}

/// A task, a message or an update: bare, or in the proto's wrapper.
pub(super) struct Item {
    pub(super) value: StreamResponse,
    pub(super) is_final: bool,
}

/// `kind` may come last, so the members of all four kinds are gathered. No two of them clash.
impl Object for Item {
    fn read<'de, A: MapAccess<'de>>(mut members: Members<A>) -> Result<Self, A::Error> {
        let (mut kind, mut wrapped) = (None, None::<Self>);
        let (mut id, mut status, mut artifact) = (None, None, None);
        let (mut artifacts, mut history) = (Vec::<Artifact>::new(), Vec::new());
        let (mut is_final, mut append, mut last_chunk) = (false, false, false);
        let mut message = Message::default();
        while let Some(key) = members.key()? {
            match &*key {
                "kind" => kind = members.text()?,
                "id" => id = members.plain()?,
                "status" => status = members.object()?,
                "artifact" => artifact = members.object()?,
                "artifacts" => artifacts = members.list()?,
                "history" => history = members.list()?,
                "final" => is_final = members.plain()?,
                "append" => append = members.plain()?,
                "lastChunk" | "last_chunk" => last_chunk = members.plain()?,
                "task" | "message" | "msg" | "statusUpdate" | "status_update"
                | "artifactUpdate" | "artifact_update"
                    if members.shape != Shape::Tagged =>
                {
                    wrapped = members.object()?.or(wrapped);
                }
                key => message_member(&mut message, key, &mut members)?,
            }
        }
        if let Some(item) = wrapped {
            return Ok(item);
        }

        let missing = A::Error::missing_field;
        let kind = kind.as_deref().unwrap_or(match (&id, &status, &artifact) {
            (_, _, Some(_)) => "artifact-update",
            (Some(_), Some(_), _) => "task",
            (None, Some(_), _) => "status-update",
            _ if !message.parts.is_empty() => "message",
            _ => "",
        });
        let value = match kind {
            "message" => message.into(),
            "task" => {
                number_unnamed(&mut artifacts);
                StreamResponse::Task(Task {
                    id: id.ok_or_else(|| missing("id"))?,
                    context_id: message.context_id.unwrap_or_default(),
                    status: status.ok_or_else(|| missing("status"))?,
                    metadata: message.metadata,
                    artifacts,
                    history,
                })
            }
            "status-update" => StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
                task_id: message.task_id.ok_or_else(|| missing("taskId"))?,
                context_id: message.context_id.unwrap_or_default(),
                status: status.ok_or_else(|| missing("status"))?,
                metadata: message.metadata,
            }),
            "artifact-update" => StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
                task_id: message.task_id.ok_or_else(|| missing("taskId"))?,
                context_id: message.context_id.unwrap_or_default(),
                artifact: artifact.ok_or_else(|| missing("artifact"))?,
                append,
                last_chunk,
                metadata: message.metadata,
            }),
            _ => return Err(A::Error::custom("expected a task, a message or an update")),
        };
        Ok(Self { value, is_final })
    }
}

/// Minimal servers give artifacts no id. Their place serves, and is the same at the next look.
fn number_unnamed(artifacts: &mut [Artifact]) {
    for (place, artifact) in artifacts.iter_mut().enumerate() {
        if artifact.artifact_id.is_empty() {
            artifact.artifact_id = format!("artifact-{place}").into();
        }
    }
}
