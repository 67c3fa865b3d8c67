//! What the tools take.

use a2akit_core::json_support::decode_base64;
use a2akit_core::{Error, Part, Result, http_url};
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The arguments of a skill. An unknown one is refused, since its content would be lost.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SendArguments {
    text: Option<String>,
    data: Option<Value>,
    files: Option<Vec<File>>,
    pub(crate) task_id: Option<String>,
    pub(crate) context_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    media_type: Option<String>,
    text: Option<String>,
    base64: Option<String>,
    url: Option<String>,
}

/// The arguments of the status tool and the cancel tool.
#[derive(Deserialize)]
pub(crate) struct TaskArguments {
    pub(crate) task_id: String,
    pub(crate) wait: Option<bool>,
}

pub(crate) fn parse<T: DeserializeOwned>(arguments: Option<JsonObject>) -> Result<T> {
    serde_path_to_error::deserialize(Value::Object(arguments.unwrap_or_default())).map_err(
        |error| {
            let field = match error.path().iter().next() {
                Some(_) => error.path().to_string(),
                None => "arguments".to_owned(),
            };
            Error::invalid_field(field, error.inner().to_string())
        },
    )
}

impl SendArguments {
    /// The text, the data and the files, in that order.
    pub(crate) fn into_parts(self) -> Result<Vec<Part>> {
        let mut parts = Vec::from_iter(self.data.map(Part::data));
        for (place, file) in self.files.into_iter().flatten().enumerate() {
            parts.push(file.into_part(place)?);
        }
        match self.text {
            Some(text) if text.is_empty() && !parts.is_empty() => {}
            Some(text) => parts.insert(0, Part::text(text)),
            None if parts.is_empty() => {
                return Err(Error::invalid_field("text", "give text, data or files"));
            }
            None => {}
        }
        Ok(parts)
    }
}

impl File {
    fn into_part(self, place: usize) -> Result<Part> {
        let invalid = |problem: String| Error::invalid_field(format!("files[{place}]"), problem);
        let part = match (self.text, self.base64, self.url) {
            (Some(text), None, None) => Part::raw(text),
            (None, Some(mut encoded), None) => {
                // The `base64` command wraps its lines.
                encoded.retain(|c| !c.is_ascii_whitespace());
                let bytes = decode_base64(&encoded);
                Part::raw(bytes.map_err(|error| invalid(format!("is not base64: {error}")))?)
            }
            (None, None, Some(url)) if http_url(&url).is_ok() => Part::url(url),
            (None, None, Some(_)) => return Err(invalid("is not an http or https URL".into())),
            _ => return Err(invalid("give exactly one of text, base64 and url".into())),
        };
        Ok(part
            .with_filename(self.name.unwrap_or_default())
            .with_media_type(self.media_type.unwrap_or_default()))
    }
}

pub(crate) fn send_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "text": string("What to tell the agent: the job, or the answer to its question."),
            "data": {"type": "object", "description": "Structured data for the agent."},
            "files": {
                "type": "array",
                "description": "Files for the agent. Each has one of text, base64 and url.",
                "items": {
                    "type": "object",
                    "properties": {
                        "name": string("The file's name."),
                        "media_type": string("Such as application/pdf."),
                        "text": string("The content of a text file."),
                        "base64": string("The content of any file."),
                        "url": string("An http or https URL that the agent can fetch."),
                    },
                    "additionalProperties": false,
                },
            },
            "task_id": string("Only to answer a question: the taskId of the result that asked it."),
            "context_id": string("Only to continue a conversation: an earlier result's contextId."),
        },
        "additionalProperties": false,
    })
}

pub(crate) fn status_schema() -> Value {
    let mut schema = cancel_schema();
    schema["properties"]["wait"] = json!({
        "type": "boolean",
        "description": "Wait a while for the task to end or ask a question.",
    });
    schema
}

pub(crate) fn cancel_schema() -> Value {
    json!({
        "type": "object",
        "properties": {"task_id": string("The taskId of an earlier result.")},
        "required": ["task_id"],
    })
}

pub(crate) fn string(description: &str) -> Value {
    json!({"type": "string", "description": description})
}
