//! The tasks extension. An MCP task is only a view of an A2A task.
//!
//! A2A does not say when a task was created, and the bridge stores nothing. So a handle's id is the
//! task's, an `@`, and the handle's `createdAt` in milliseconds.

use a2akit_core::{Error, ErrorKind, Message, Request, Result, Task, TaskId, TaskState, Timestamp};
use rmcp::model::{DetailedTask, InputResponses, TaskPayload, TaskStatus};
use serde_json::json;

use crate::access::Kind;
use crate::follow;
use crate::question::Question;
use crate::visit::{Line, Visit};

/// A host is asked to poll after a tenth of the time that the status has stood, within these bounds.
const POLL_MILLIS: (u64, u64) = (100, 5_000);

impl Visit<'_> {
    pub(crate) async fn get_task(&self, shown: &str) -> Result<DetailedTask> {
        let (line, id, created) = self.find_handle(shown)?;
        let task = line.get(&id).await?;
        let handle = line.handle(&task, created);
        let payload = match (Question::of(&task), handle.status) {
            (Some(question), _) => TaskPayload::InputRequired {
                input_requests: question.input_requests(),
            },
            (_, TaskStatus::Completed) => TaskPayload::Completed {
                result: rmcp::model::object(json!(line.report_task(task))),
            },
            (_, TaskStatus::Cancelled) => TaskPayload::Cancelled,
            _ => TaskPayload::Working,
        };
        Ok(DetailedTask::new(handle, payload))
    }

    /// A host shows each question once, so a task whose question is turned down would wait for
    /// ever. It is canceled instead.
    pub(crate) async fn update_task(&self, shown: &str, responses: InputResponses) -> Result<()> {
        let (line, id, _) = self.find_handle(shown)?;
        let task = line.get(&id).await?;
        let Some(question) = Question::of(&task) else {
            return Ok(());
        };
        let Some(response) = question.response_in(responses)? else {
            return Ok(());
        };
        let Some(answer) = question.answer(response)? else {
            return self.cancel_task(shown).await;
        };
        let request = follow::request(answer, true);
        (self.authorize(|| Request::SendMessage(request.clone()))).await?;
        (self.in_time(line.client.send_message(request)).await).map(drop)
    }

    /// In MCP this is only a wish, which is acknowledged even if the task cannot be stopped.
    pub(crate) async fn cancel_task(&self, shown: &str) -> Result<()> {
        let (line, id, _) = self.find_handle(shown)?;
        match line.cancel(&id).await {
            Err(error) if error.kind() != ErrorKind::TaskNotCancelable => Err(error),
            _ => Ok(()),
        }
    }

    fn find_handle(&self, shown: &str) -> Result<(Line<'_>, TaskId, Timestamp)> {
        let read = || {
            let (task, millis) = shown.rsplit_once('@')?;
            let created = Timestamp::from_micros(millis.parse::<i64>().ok()?.checked_mul(1000)?);
            let (line, id) = self.find_task(task).ok()?;
            Some((line, id, created))
        };
        read().ok_or_else(|| Error::task_not_found(shown))
    }
}

impl Line<'_> {
    pub(crate) fn new_handle(&self, task: &Task) -> rmcp::model::Task {
        self.handle(task, Timestamp::now())
    }

    fn handle(&self, task: &Task, created: Timestamp) -> rmcp::model::Task {
        let status = match task.status.state {
            TaskState::Unspecified | TaskState::Submitted | TaskState::Working => {
                TaskStatus::Working
            }
            TaskState::InputRequired | TaskState::AuthRequired => TaskStatus::InputRequired,
            // MCP keeps `failed` for protocol errors. These complete, with a tool error.
            TaskState::Completed | TaskState::Failed | TaskState::Rejected => TaskStatus::Completed,
            TaskState::Canceled => TaskStatus::Cancelled,
        };
        let now = Timestamp::now();
        let since = task.status.timestamp.unwrap_or(now);
        let pause = match task.status.timestamp {
            Some(_) => (now.seconds() - since.seconds()).unsigned_abs() * 100,
            None => 1_000,
        };
        let millis = created.seconds() * 1000 + i64::from(created.nanos() / 1_000_000);
        let id = format!("{}@{millis}", self.show(Kind::Task, &task.id));
        let updated = since.max(created).to_string();
        let mut handle = rmcp::model::Task::new(id, status, created.to_string(), updated)
            .with_poll_interval_ms(pause.clamp(POLL_MILLIS.0, POLL_MILLIS.1));
        let said = task.status.message.as_ref().map(Message::text);
        handle.status_message = said.filter(|text| !text.is_empty());
        handle
    }
}
