//! Messages, tasks and events.

use a2akit_core::json_support::{check_length, push};
use a2akit_core::{
    Artifact, Content, Event, Message, Metadata, Part, StreamResponse, Task,
    TaskArtifactUpdateEvent, TaskStatus, TaskStatusUpdateEvent,
};
use a2akit_grpc::wire::{Fault, Field, Members, Writer};

use super::{Proto, fields, push_limited};
use crate::calls::event;
use crate::data;

impl Proto {
    pub(crate) fn write_event(self, event: &Event, out: &mut Writer) {
        match &**event {
            StreamResponse::Task(task) => out.nested(1, |out| self.write_task(task, out)),
            StreamResponse::Message(message) => {
                out.nested(2, |out| self.write_message(message, out));
            }
            StreamResponse::StatusUpdate(update) => out.nested(3, |out| {
                update.task_id.write_if_set(1, out);
                update.context_id.write_if_set(2, out);
                out.nested(3, |out| self.write_status(&update.status, out));
                event.is_last().write_if_set(4, out);
                update.metadata.write_if_set(5, out);
            }),
            StreamResponse::ArtifactUpdate(update) => out.nested(4, |out| {
                update.task_id.write_if_set(1, out);
                update.context_id.write_if_set(2, out);
                out.nested(3, |out| self.write_artifact(&update.artifact, out));
                update.append.write_if_set(4, out);
                update.last_chunk.write_if_set(5, out);
                update.metadata.write_if_set(6, out);
            }),
        }
    }

    /// Reads a `StreamResponse`, or a `SendMessageResponse`, which is its first two fields.
    pub(crate) fn read_item(self, members: Members<'_>) -> Result<Event, Fault> {
        let (mut found, mut is_final) = (None, false);
        fields!(members,
            1 task(value) => found = Some(self.read_task(value.members()?)?.into()),
            2 message(value) => found = Some(self.read_message(value.members()?)?.into()),
            3 status_update(value) => {
                let mut update = TaskStatusUpdateEvent::default();
                fields!(value.members()?,
                    1 task_id => update.task_id,
                    2 context_id => update.context_id,
                    3 status(value) => update.status = self.read_status(value.members()?)?,
                    4 final => is_final,
                    5 metadata => update.metadata,
                );
                found = Some(update.into());
            },
            4 artifact_update(value) => {
                let mut update = TaskArtifactUpdateEvent::default();
                fields!(value.members()?,
                    1 task_id => update.task_id,
                    2 context_id => update.context_id,
                    3 artifact(value) => update.artifact = self.read_artifact(value.members()?)?,
                    4 append => update.append,
                    5 last_chunk => update.last_chunk,
                    6 metadata => update.metadata,
                );
                found = Some(update.into());
            },
        );
        let value =
            found.ok_or_else(|| Fault::invalid("expected a task, a message or an update"))?;
        Ok(event(value, is_final))
    }

    pub(super) fn write_task(self, task: &Task, out: &mut Writer) {
        task.id.write_if_set(1, out);
        task.context_id.write_if_set(2, out);
        out.nested(3, |out| self.write_status(&task.status, out));
        for artifact in &task.artifacts {
            out.nested(4, |out| self.write_artifact(artifact, out));
        }
        for message in &task.history {
            out.nested(5, |out| self.write_message(message, out));
        }
        task.metadata.write_if_set(6, out);
    }

    pub(super) fn read_task(self, members: Members<'_>) -> Result<Task, Fault> {
        let mut task = Task::default();
        fields!(members,
            1 id => task.id,
            2 context_id => task.context_id,
            3 status(value) => task.status = self.read_status(value.members()?)?,
            4 artifacts(value) => push::<_, Fault>(&mut task.artifacts, self.read_artifact(value.members()?)?)?,
            5 history(value) => push::<_, Fault>(&mut task.history, self.read_message(value.members()?)?)?,
            6 metadata => task.metadata,
        );
        Ok(task)
    }

    pub(super) fn write_message(self, message: &Message, out: &mut Writer) {
        message.message_id.write_if_set(1, out);
        message.context_id.write_if_set(2, out);
        message.task_id.write_if_set(3, out);
        message.role.write_if_set(4, out);
        self.write_parts(&message.parts, out);
        message.metadata.write_if_set(6, out);
        message.extensions.write_if_set(7, out);
    }

    pub(super) fn read_message(self, members: Members<'_>) -> Result<Message, Fault> {
        let mut message = Message::default();
        fields!(members,
            1 message_id => message.message_id,
            2 context_id => message.context_id,
            3 task_id => message.task_id,
            4 role => message.role,
            5 content(value) => {
                self.read_part(value.members()?, &mut message.parts)?;
                check_length::<_, Fault>(&message.parts)?;
            },
            6 metadata => message.metadata,
            7 extensions(value) => push_limited(&mut message.extensions, value)?,
        );
        Ok(message)
    }

    fn write_status(self, status: &TaskStatus, out: &mut Writer) {
        status.state.write_if_set(1, out);
        if let Some(message) = &status.message {
            out.nested(2, |out| self.write_message(message, out));
        }
        status.timestamp.write_if_set(3, out);
    }

    fn read_status(self, members: Members<'_>) -> Result<TaskStatus, Fault> {
        let mut status = TaskStatus::default();
        fields!(members,
            1 state => status.state,
            2 message(value) => status.message = Some(self.read_message(value.members()?)?),
            3 timestamp => status.timestamp,
        );
        Ok(status)
    }

    fn write_artifact(self, artifact: &Artifact, out: &mut Writer) {
        artifact.artifact_id.write_if_set(1, out);
        artifact.name.write_if_set(3, out);
        artifact.description.write_if_set(4, out);
        self.write_parts(&artifact.parts, out);
        artifact.metadata.write_if_set(6, out);
        artifact.extensions.write_if_set(7, out);
    }

    fn read_artifact(self, members: Members<'_>) -> Result<Artifact, Fault> {
        let mut artifact = Artifact::default();
        fields!(members,
            1 artifact_id => artifact.artifact_id,
            3 name => artifact.name,
            4 description => artifact.description,
            5 parts(value) => self.read_part(value.members()?, &mut artifact.parts)?,
            6 metadata => artifact.metadata,
            7 extensions => artifact.extensions,
        );
        Ok(artifact)
    }

    /// The parts are field 5 of both a message and an artifact.
    fn write_parts(self, parts: &[Part], out: &mut Writer) {
        for part in parts {
            out.nested(5, |out| self.write_part(part, out));
        }
    }

    fn write_part(self, part: &Part, out: &mut Writer) {
        let labels = |out: &mut Writer| {
            part.media_type.write_if_set(3, out);
            part.filename.write_if_set(4, out);
        };
        match &part.content {
            Content::Text(text) => text.write(1, out),
            Content::Url(url) => out.nested(2, |out| {
                url.write(1, out);
                labels(out);
            }),
            Content::Raw(bytes) => out.nested(2, |out| {
                self.0.pack(bytes).write(2, out);
                labels(out);
            }),
            Content::Data(data) => {
                let (object, metadata) = data::wrap(data, &part.metadata);
                out.nested(3, |out| object.write(1, out));
                return metadata.write_if_set(4, out);
            }
        }
        part.metadata.write_if_set(4, out);
    }

    fn read_part(self, members: Members<'_>, parts: &mut Vec<Part>) -> Result<(), Fault> {
        let (mut found, mut metadata) = (None, None);
        fields!(members,
            1 text(value) => found = Some(Part::text(value.text()?)),
            2 file(value) => found = Some(self.read_file(value.members()?)?),
            3 data(value) => {
                let mut object = None::<Metadata>;
                fields!(value.members()?, 1 data => object,);
                let object = object.unwrap_or_default();
                found = Some(Part::data(object.as_json().clone()));
            },
            4 metadata => metadata,
        );
        let part = found.ok_or_else(|| Fault::invalid("a part has one of text, file and data"))?;
        let mut part = Part { metadata, ..part };
        data::unwrap(&mut part);
        push(parts, part)
    }

    fn read_file(self, members: Members<'_>) -> Result<Part, Fault> {
        let (mut content, mut media_type, mut filename) = (None, String::new(), String::new());
        fields!(members,
            1 file_with_uri(value) => content = Some(Content::Url(value.text()?.to_owned())),
            2 file_with_bytes(value) => {
                let file = self.0.unpack(value.bytes()?).map_err(Fault::invalid)?;
                content = Some(Content::Raw(file));
            },
            3 mime_type => media_type,
            4 name => filename,
        );
        let content = content.ok_or_else(|| Fault::invalid("a file has either bytes or a URI"))?;
        Ok(Part {
            content,
            metadata: None,
            filename,
            media_type,
        })
    }
}
