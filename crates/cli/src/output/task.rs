//! Tasks, messages and events as text.

use a2akit::{
    Artifact, ArtifactId, Content, ContextId, Message, Metadata, Part, Role, StreamResponse, Task,
    TaskId, TaskState, TaskStatus,
};

use super::{Console, Page, escape};

/// What a caller needs to go on: the task, its context and its state.
pub(crate) fn heading(page: &mut Page, id: &TaskId, context: &ContextId, state: TaskState) {
    ids(page, id, context);
    page.field("State", state.name());
}

pub(crate) fn ids(page: &mut Page, id: &TaskId, context: &ContextId) {
    page.field("Task", id);
    page.field("Context", context);
}

pub(crate) fn task(page: &mut Page, task: &Task, with_history: bool) {
    ids(page, &task.id, &task.context_id);
    body(page, task, with_history);
}

/// All of a task but its ids.
pub(crate) fn body(page: &mut Page, task: &Task, with_history: bool) {
    status(page, &task.status);
    metadata(page, task.metadata.as_ref());
    if with_history || page.is_verbose {
        for earlier in &task.history {
            message(page, "History", earlier);
        }
    }
    for made in &task.artifacts {
        artifact(page, made);
    }
}

/// A direct reply.
pub(crate) fn reply(page: &mut Page, reply: &Message) {
    page.field("Task", reply.task_id.as_deref().unwrap_or_default());
    page.field("Context", reply.context_id.as_deref().unwrap_or_default());
    message(page, "Message", reply);
}

pub(crate) fn message(page: &mut Page, label: &str, message: &Message) {
    let speaker = match message.role {
        Role::User => "user",
        _ => "agent",
    };
    page.field(label, speaker);
    page.detail("Message ID", &message.message_id);
    page.detail("Extensions", message.extensions.join(", "));
    metadata(page, message.metadata.as_ref());
    for each in &message.parts {
        page.close_block();
        part(page, each);
    }
    page.close_block();
}

/// An event that stands by itself, as one that was posted to a webhook.
pub(crate) fn notification(page: &mut Page, event: &StreamResponse) {
    match event {
        StreamResponse::Task(whole) => task(page, whole, false),
        StreamResponse::Message(said) => reply(page, said),
        StreamResponse::StatusUpdate(update) => {
            ids(page, &update.task_id, &update.context_id);
            status(page, &update.status);
        }
        StreamResponse::ArtifactUpdate(update) => {
            ids(page, &update.task_id, &update.context_id);
            artifact(page, &update.artifact);
        }
    }
}

/// The command that takes a task further, if there is one.
pub(crate) fn resume_command(console: &Console, id: &TaskId, state: TaskState) -> Option<String> {
    // An id is the agent's text, and must not read as a flag.
    let (separator, end_of_flags) = match id.starts_with('-') {
        true => ("=", " --"),
        false => (" ", ""),
    };
    let id = escape::word(id);
    if state.is_interrupted() {
        let send = console.command("send");
        return Some(format!("{send} --task-id{separator}{id} \"<reply>\""));
    }
    let get = console.command("task get --wait");
    (!state.is_terminal()).then(|| format!("{get}{end_of_flags} {id}"))
}

/// Renders events one after another, so that the chunks of an artifact read as one text.
#[derive(Default)]
pub(crate) struct Events {
    /// The artifact that the last event was a chunk of.
    growing: Option<ArtifactId>,
}

impl Events {
    pub(crate) fn add(&mut self, page: &mut Page, event: &StreamResponse) {
        let growing = self.growing.take();
        match event {
            StreamResponse::Task(whole) => {
                task(page, whole, false);
                self.growing = whole.artifacts.last().map(|last| last.artifact_id.clone());
            }
            StreamResponse::Message(said) => reply(page, said),
            // The closing lines of a stream give the state that it ends in.
            StreamResponse::StatusUpdate(update) if update.status.state.is_settled() => {
                status_message(page, &update.status);
            }
            StreamResponse::StatusUpdate(update) => status(page, &update.status),
            StreamResponse::ArtifactUpdate(update) => {
                let chunk = &update.artifact;
                match update.append && growing.as_ref() == Some(&chunk.artifact_id) {
                    true => chunk.parts.iter().for_each(|each| part(page, each)),
                    false => artifact(page, chunk),
                }
                self.growing = Some(chunk.artifact_id.clone());
            }
        }
    }
}

fn status(page: &mut Page, status: &TaskStatus) {
    page.field("State", status.state.name());
    status_message(page, status);
}

fn status_message(page: &mut Page, status: &TaskStatus) {
    if let Some(time) = status.timestamp {
        page.detail("Updated", time);
    }
    if let Some(said) = &status.message {
        message(page, "Message", said);
    }
}

fn artifact(page: &mut Page, artifact: &Artifact) {
    page.close_block();
    match artifact.name.as_str() {
        "" => page.field("Artifact", &artifact.artifact_id),
        name => {
            page.field("Artifact", name);
            page.detail("Artifact ID", &artifact.artifact_id);
        }
    }
    page.field("Description", &artifact.description);
    metadata(page, artifact.metadata.as_ref());
    artifact.parts.iter().for_each(|each| part(page, each));
}

/// Text joins the block that is open, and leaves it open.
fn part(page: &mut Page, part: &Part) {
    if page.is_verbose {
        page.close_block();
        page.field("Media type", &part.media_type);
        metadata(page, part.metadata.as_ref());
    }
    match &part.content {
        Content::Text(text) => {
            page.field("Filename", &part.filename);
            if !page.is_in_block() {
                page.open_block("Text");
            }
            page.extend_block(text);
        }
        Content::Data(data) => {
            page.field("Filename", &part.filename);
            page.json("Data", data);
        }
        Content::Raw(_) | Content::Url(_) => page.field("File", describe_file(part)),
    }
}

/// A file's name, its media type, and its size or URL.
pub(crate) fn describe_file(part: &Part) -> String {
    let place = match &part.content {
        Content::Raw(bytes) => format!("{} bytes", bytes.len()),
        Content::Url(url) => url.clone(),
        Content::Text(_) | Content::Data(_) => String::new(),
    };
    let facts = [&part.filename, &part.media_type, &place].map(String::as_str);
    let known: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    known.join(", ")
}

fn metadata(page: &mut Page, metadata: Option<&Metadata>) {
    if let Some(metadata) = metadata.filter(|_| page.is_verbose) {
        page.json("Metadata", metadata.as_json());
    }
}
