//! What the tools give back.

use a2akit_core::{ContextId, Error, ErrorKind, Message, Task, TaskState};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{Value, json};

use crate::access::Kind;
use crate::arguments::string;
use crate::catalog::{CANCEL_TOOL, STATUS_TOOL};
use crate::content::Rendering;
use crate::visit::Line;

/// A result's structured content. Some hosts show their model only this, and others only the
/// content blocks, so each has the text, the data and the way to go on.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    #[serde(skip_serializing_if = "Option::is_none")]
    task_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<TaskState>,
    #[serde(skip_serializing_if = "String::is_empty")]
    text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    data: Vec<Value>,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    next: String,
}

pub(crate) fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "taskId": string("The task. An agent that replies directly makes none."),
            "contextId": string("The conversation."),
            "state": string("Where the task stands, such as TASK_STATE_COMPLETED."),
            "text": string("The text of the results."),
            "data": {"type": "array", "items": {}, "description": "The structured data, in order."},
            "message": string("What the agent says: its progress, its question or why it failed."),
            "next": string("How to go on."),
        },
    })
}

impl Line<'_> {
    /// The artifacts, then what the agent says about the task, then how to go on.
    pub(crate) fn report_task(&self, task: Task) -> CallToolResult {
        let (id, state) = (self.show(Kind::Task, &task.id), task.status.state);
        let context_id = self.show_context(Some(&task.context_id));
        let summary = Summary {
            text: task.text(),
            message: task
                .status
                .message
                .as_ref()
                .map(Message::text)
                .unwrap_or_default(),
            next: advice(state, &id, context_id.as_deref()),
            task_id: Some(id),
            context_id,
            state: Some(state),
            ..Summary::default()
        };
        let mut rendering = Rendering::default();
        for artifact in task.artifacts {
            rendering.add_chunks(artifact.parts, &artifact.artifact_id);
        }
        if let Some(said) = task.status.message {
            rendering.add_all(said.parts, &said.message_id);
        }
        let is_error = state.is_terminal() && state != TaskState::Completed;
        summary.into_result(rendering, is_error)
    }

    /// A direct reply. Unless it belongs to a task, it completes the job.
    pub(crate) fn report_reply(&self, reply: Message) -> CallToolResult {
        let context_id = self.show_context(reply.context_id.as_ref());
        let summary = Summary {
            task_id: (reply.task_id.as_ref()).map(|id| self.show(Kind::Task, id)),
            state: reply.task_id.is_none().then_some(TaskState::Completed),
            text: reply.text(),
            next: follow_up(context_id.as_deref()),
            context_id,
            ..Summary::default()
        };
        let mut rendering = Rendering::default();
        rendering.add_all(reply.parts, &reply.message_id);
        summary.into_result(rendering, false)
    }

    /// A call that failed. If its task may live on, the result names it.
    pub(crate) fn report_error(&self, error: &Error) -> CallToolResult {
        let task =
            (error.metadata().get("taskId")).filter(|_| error.kind() != ErrorKind::TaskNotFound);
        let Some(id) = task.map(|id| self.show(Kind::Task, id)) else {
            return failure(error);
        };
        let summary = Summary {
            message: explain(error),
            next: format!("To see where the task stands, call {STATUS_TOOL} with task_id {id:?}."),
            task_id: Some(id),
            ..Summary::default()
        };
        let mut rendering = Rendering::default();
        rendering.blocks.push(ContentBlock::text(&summary.message));
        summary.into_result(rendering, true)
    }

    fn show_context(&self, id: Option<&ContextId>) -> Option<String> {
        (id.filter(|id| !id.is_empty())).map(|id| self.show(Kind::Context, id))
    }
}

impl Summary {
    fn into_result(mut self, rendering: Rendering, is_error: bool) -> CallToolResult {
        let mut result = CallToolResult::success(rendering.blocks);
        if !self.next.is_empty() {
            result.content.push(ContentBlock::text(&self.next));
        }
        self.data = rendering.data;
        result.structured_content = Some(json!(self));
        result.is_error = Some(is_error);
        result
    }
}

pub(crate) fn failure(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(explain(error))])
}

/// The words for the host. An error's cause is only logged.
pub(crate) fn explain(error: &Error) -> String {
    if let Some(cause) = std::error::Error::source(error) {
        tracing::warn!(%error, cause, "a call through the bridge failed");
    }
    error.to_string()
}

fn advice(state: TaskState, id: &str, context_id: Option<&str>) -> String {
    let answer = format!("call the agent's tool again with task_id {id:?} and the answer as text");
    match state {
        TaskState::Completed => follow_up(context_id),
        TaskState::Failed => "The task failed.".to_owned(),
        TaskState::Rejected => "The agent rejected the task.".to_owned(),
        TaskState::Canceled => "The task was canceled.".to_owned(),
        TaskState::InputRequired => format!("The agent has a question. To answer it, {answer}."),
        TaskState::AuthRequired => format!(
            "The agent needs an authorization, which only the user can give. Once they have, \
             {answer}, or call {STATUS_TOOL} if they gave it elsewhere."
        ),
        TaskState::Unspecified | TaskState::Submitted | TaskState::Working => format!(
            "The agent is still working. Call {STATUS_TOOL} with task_id {id:?} and wait true to \
             get the result, or {CANCEL_TOOL} to stop it."
        ),
    }
}

fn follow_up(context_id: Option<&str>) -> String {
    let advice = |id| format!("To continue this conversation, pass context_id {id:?}.");
    context_id.map(advice).unwrap_or_default()
}
