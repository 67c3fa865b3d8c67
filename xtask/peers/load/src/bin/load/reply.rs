//! The fields of replies that the load checks, each readable from protobuf and from JSON.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

/// A `StreamResponse`, or a `SendMessageResponse`, which has the same first two fields.
#[derive(prost::Message, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Event {
    #[prost(message, optional, tag = 1)]
    pub task: Option<Task>,
    #[prost(message, optional, tag = 2)]
    pub message: Option<Message>,
    #[prost(message, optional, tag = 3)]
    pub status_update: Option<StatusUpdate>,
    #[prost(message, optional, tag = 4)]
    pub artifact_update: Option<ArtifactUpdate>,
}

impl Event {
    /// The state that the event puts its task in.
    pub fn state(&self) -> Option<State> {
        let updated = self
            .status_update
            .as_ref()
            .map(|update| update.status.state());
        updated.or(self.task.as_ref().map(|task| task.status.state()))
    }

    /// The artifacts' parts that the event brings.
    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        let stored = self.task.iter().flat_map(|task| &task.artifacts);
        let added = self.artifact_update.iter().map(|update| &update.artifact);
        stored.chain(added).flat_map(|artifact| &artifact.parts)
    }
}

#[derive(prost::Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Task {
    #[prost(string, tag = 1)]
    pub id: String,
    #[prost(message, required, tag = 3)]
    pub status: Status,
    #[prost(message, repeated, tag = 4)]
    pub artifacts: Vec<Artifact>,
    #[prost(message, repeated, tag = 5)]
    pub history: Vec<Unread>,
}

impl Task {
    pub fn check_state(&self, expected: State) -> Result<()> {
        let state = self.status.state();
        ensure!(state == expected, "a task is {state:?}, not {expected:?}");
        Ok(())
    }

    /// Checks that the task completed with one artifact of these parts.
    pub fn check_echo(&self, sent: &Message) -> Result<()> {
        self.check_state(State::Completed)?;
        let echoed = matches!(&self.artifacts[..], [artifact] if artifact.parts == sent.parts);
        ensure!(echoed, "an echo differs from what was sent");
        Ok(())
    }
}

/// The bridge's `CallToolResult`, which is only ever JSON.
#[derive(prost::Message, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    #[prost(message, repeated, tag = 1)]
    content: Vec<Part>,
    #[prost(message, required, tag = 2)]
    structured_content: Status,
}

impl ToolResult {
    /// The task that it reports.
    pub fn into_task(mut self) -> Task {
        // The last block is the bridge's advice to the host.
        self.content.pop();
        Task {
            status: self.structured_content,
            artifacts: vec![Artifact {
                parts: self.content,
            }],
            ..Task::default()
        }
    }
}

/// A `ListTasksResponse`.
#[derive(prost::Message, Deserialize)]
pub struct Page {
    #[prost(message, repeated, tag = 1)]
    pub tasks: Vec<Task>,
}

#[derive(prost::Message, Deserialize)]
pub struct Message {
    #[prost(message, repeated, tag = 5)]
    pub parts: Vec<Part>,
}

#[derive(prost::Message, Deserialize)]
pub struct StatusUpdate {
    #[prost(message, required, tag = 3)]
    status: Status,
}

#[derive(prost::Message, Deserialize)]
pub struct ArtifactUpdate {
    #[prost(message, required, tag = 3)]
    artifact: Artifact,
}

#[derive(prost::Message, Deserialize)]
pub struct Artifact {
    #[prost(message, repeated, tag = 4)]
    parts: Vec<Part>,
}

#[derive(PartialEq, prost::Message, Deserialize)]
#[serde(default)]
pub struct Part {
    #[prost(string, tag = 1)]
    pub text: String,
    #[prost(bytes = "bytes", tag = 2)]
    #[serde(deserialize_with = "from_base64")]
    raw: Bytes,
    #[prost(message, optional, tag = 4)]
    data: Option<Unread>,
    #[prost(message, optional, tag = 5)]
    metadata: Option<Unread>,
}

#[derive(prost::Message, Deserialize)]
pub struct Status {
    #[prost(enumeration = "State", tag = 1)]
    #[serde(deserialize_with = "state_number")]
    state: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, prost::Enumeration, Deserialize)]
pub enum State {
    Unspecified = 0,
    #[serde(rename = "TASK_STATE_SUBMITTED")]
    Submitted = 1,
    #[serde(rename = "TASK_STATE_WORKING")]
    Working = 2,
    #[serde(rename = "TASK_STATE_COMPLETED", alias = "completed")]
    Completed = 3,
    #[serde(rename = "TASK_STATE_FAILED")]
    Failed = 4,
    #[serde(rename = "TASK_STATE_INPUT_REQUIRED")]
    InputRequired = 6,
    #[serde(rename = "TASK_STATE_REJECTED")]
    Rejected = 7,
}

/// A value that is checked only for being there.
#[derive(PartialEq, prost::Message)]
pub struct Unread {}

impl<'de> Deserialize<'de> for Unread {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self {})
    }
}

fn state_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
    State::deserialize(deserializer).map(Into::into)
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
    let text = <&str>::deserialize(deserializer)?;
    BASE64_STANDARD
        .decode(text)
        .map(Into::into)
        .map_err(D::Error::custom)
}
