//! Writing messages, tasks and events.
//!
//! Every member ends in a comma, and closing the object takes the last one back.

use a2akit_core::json_support::Field;
use a2akit_core::{
    Artifact, Content, Event, JsonWriter, Message, Part, StreamResponse, Task,
    TaskArtifactUpdateEvent, TaskStatus, TaskStatusUpdateEvent,
};

use super::{ROLES, STATES, Shape};
use crate::data;

impl Shape {
    pub(crate) fn write_event(self, event: &Event, out: &mut JsonWriter) {
        match &**event {
            StreamResponse::Task(task) => {
                self.wrapped("task", out, |out| self.write_task(task, out));
            }
            StreamResponse::Message(message) => {
                self.wrapped("message", out, |out| self.write_message(message, out));
            }
            StreamResponse::StatusUpdate(update) => self.wrapped("statusUpdate", out, |out| {
                self.write_status_update(update, event.is_last(), out);
            }),
            StreamResponse::ArtifactUpdate(update) => self.wrapped("artifactUpdate", out, |out| {
                self.write_artifact_update(update, out);
            }),
        }
    }

    pub(crate) fn write_task(self, task: &Task, out: &mut JsonWriter) {
        out.raw(self.pick(r#"{"kind":"task","#, "{"));
        required(r#""id":"#, &task.id, out);
        required(r#""contextId":"#, &task.context_id, out);
        self.status_member(&task.status, out);
        if !task.artifacts.is_empty() {
            out.raw(r#""artifacts":"#);
            list(&task.artifacts, out, |item, out| {
                self.write_artifact(item, out);
            });
            out.raw(",");
        }
        if !task.history.is_empty() {
            out.raw(r#""history":"#);
            list(&task.history, out, |item, out| {
                self.write_message(item, out);
            });
            out.raw(",");
        }
        optional(r#""metadata":"#, &task.metadata, out);
        out.close(b'}');
    }

    pub(super) fn write_message(self, message: &Message, out: &mut JsonWriter) {
        out.raw(self.pick(r#"{"kind":"message","#, "{"));
        required(r#""messageId":"#, &message.message_id, out);
        optional(r#""contextId":"#, &message.context_id, out);
        optional(r#""taskId":"#, &message.task_id, out);
        let (tagged, proto) = ROLES[message.role as usize];
        out.raw(r#""role":""#);
        out.raw(self.pick(tagged, proto));
        out.raw(self.pick(r#"","parts":"#, r#"","content":"#));
        list(&message.parts, out, |part, out| self.write_part(part, out));
        out.raw(",");
        optional(r#""metadata":"#, &message.metadata, out);
        optional(r#""extensions":"#, &message.extensions, out);
        if self == Self::Tagged {
            optional(r#""referenceTaskIds":"#, &message.reference_task_ids, out);
        }
        out.close(b'}');
    }

    /// The proto puts a oneof's value under its name, where the tagged shape has it bare.
    #[inline]
    pub(super) fn wrapped(self, name: &str, out: &mut JsonWriter, write: impl Fn(&mut JsonWriter)) {
        if self == Self::Tagged {
            return write(out);
        }
        out.raw("{\"");
        out.raw(name);
        out.raw("\":");
        write(out);
        out.raw("}");
    }

    fn write_status_update(self, update: &TaskStatusUpdateEvent, last: bool, out: &mut JsonWriter) {
        out.raw(self.pick(r#"{"kind":"status-update","#, "{"));
        required(r#""taskId":"#, &update.task_id, out);
        required(r#""contextId":"#, &update.context_id, out);
        self.status_member(&update.status, out);
        required(r#""final":"#, &last, out);
        optional(r#""metadata":"#, &update.metadata, out);
        out.close(b'}');
    }

    fn write_artifact_update(self, update: &TaskArtifactUpdateEvent, out: &mut JsonWriter) {
        out.raw(self.pick(r#"{"kind":"artifact-update","#, "{"));
        required(r#""taskId":"#, &update.task_id, out);
        required(r#""contextId":"#, &update.context_id, out);
        out.raw(r#""artifact":"#);
        self.write_artifact(&update.artifact, out);
        out.raw(",");
        optional(r#""append":"#, &update.append, out);
        optional(r#""lastChunk":"#, &update.last_chunk, out);
        optional(r#""metadata":"#, &update.metadata, out);
        out.close(b'}');
    }

    fn status_member(self, status: &TaskStatus, out: &mut JsonWriter) {
        let (tagged, proto) = STATES[status.state as usize];
        out.raw(r#""status":{"state":""#);
        out.raw(self.pick(tagged, proto));
        out.raw("\",");
        if let Some(message) = &status.message {
            out.raw(r#""message":"#);
            self.write_message(message, out);
            out.raw(",");
        }
        optional(r#""timestamp":"#, &status.timestamp, out);
        out.close(b'}');
        out.raw(",");
    }

    fn write_artifact(self, artifact: &Artifact, out: &mut JsonWriter) {
        required(r#"{"artifactId":"#, &artifact.artifact_id, out);
        optional(r#""name":"#, &artifact.name, out);
        optional(r#""description":"#, &artifact.description, out);
        out.raw(r#""parts":"#);
        list(&artifact.parts, out, |part, out| self.write_part(part, out));
        out.raw(",");
        optional(r#""metadata":"#, &artifact.metadata, out);
        optional(r#""extensions":"#, &artifact.extensions, out);
        out.close(b'}');
    }

    fn write_part(self, part: &Part, out: &mut JsonWriter) {
        match &part.content {
            Content::Text(text) => {
                required(
                    self.pick(r#"{"kind":"text","text":"#, r#"{"text":"#),
                    text,
                    out,
                );
            }
            Content::Raw(bytes) => {
                out.raw(self.pick(
                    r#"{"kind":"file","file":{"bytes":"#,
                    r#"{"file":{"fileWithBytes":"#,
                ));
                match self {
                    Self::Tagged => out.base64(bytes),
                    Self::Proto(flavor) => out.base64(&flavor.pack(bytes)),
                }
                close_file(part, out);
            }
            Content::Url(url) => {
                out.raw(self.pick(
                    r#"{"kind":"file","file":{"uri":"#,
                    r#"{"file":{"fileWithUri":"#,
                ));
                out.string(url);
                close_file(part, out);
            }
            Content::Data(data) => {
                let (object, metadata) = data::wrap(data, &part.metadata);
                out.raw(self.pick(r#"{"kind":"data","data":"#, r#"{"data":{"data":"#));
                object.write(out);
                out.raw(self.pick(",", "},"));
                optional(r#""metadata":"#, &*metadata, out);
                return out.close(b'}');
            }
        }
        optional(r#""metadata":"#, &part.metadata, out);
        out.close(b'}');
    }
}

fn close_file(part: &Part, out: &mut JsonWriter) {
    out.raw(",");
    optional(r#""mimeType":"#, &part.media_type, out);
    optional(r#""name":"#, &part.filename, out);
    out.close(b'}');
    out.raw(",");
}

#[inline]
pub(super) fn required(label: &str, value: &impl Field, out: &mut JsonWriter) {
    out.raw(label);
    value.write(out);
    out.raw(",");
}

#[inline]
pub(super) fn optional(label: &str, value: &impl Field, out: &mut JsonWriter) {
    if !value.is_unset() {
        required(label, value, out);
    }
}

#[inline]
pub(super) fn list<T>(items: &[T], out: &mut JsonWriter, write: impl Fn(&T, &mut JsonWriter)) {
    out.raw("[");
    for item in items {
        write(item, out);
        out.raw(",");
    }
    out.close(b']');
}
