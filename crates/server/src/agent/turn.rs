//! A message that the agent has yet to take up.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use a2akit_core::{
    Caller, Context, ContextId, Error, ErrorKind, Message, Metadata, Result, Task, TaskId,
    TaskState, media_type,
};
use a2akit_store::{Query, Record};
use serde::de::DeserializeOwned;

use crate::notes::Asked;
use crate::runtime::Runtime;
use crate::turn::journal::Journal;
use crate::{Outcome, RunningTask};

/// One message for the agent: the start of something new, or the answer to a question.
///
/// Take what you need from it, then [`reply`](Self::reply) or [`start`](Self::start).
pub struct Turn {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) journal: Arc<Journal>,
    /// Boxed, since every future that a turn is passed to keeps room for it to the end.
    pub(crate) input: Box<Input>,
    pub(crate) origin: Origin,
}

pub(crate) struct Input {
    pub(crate) message: Message,
    pub(crate) asked: Asked,
    pub(crate) context: Context,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    /// A new task. With `durable`, the agent goes on only once the task is stored.
    New {
        durable: bool,
    },
    Answer,
    Rerun,
}

impl Turn {
    /// Answers directly, and leaves no task. If the message answers a question, this completes its task.
    pub fn reply(self, message: impl Into<Message>) -> Outcome {
        Outcome::new(TaskState::Completed, Some(message.into()))
    }

    /// Takes the work on as a task, or goes on with the task that the message answers.
    pub async fn start(self) -> Result<RunningTask> {
        // Headers keep their connection's buffer alive, and a task may run for hours.
        let message = self.input.into_message();
        if let Origin::New { durable } = self.origin {
            self.journal.open(message)?;
            if durable {
                self.journal.until_stored().await?;
            }
        }
        Ok(RunningTask {
            journal: self.journal,
            runtime: self.runtime,
        })
    }

    /// The message.
    pub fn message(&self) -> &Message {
        &self.input.message
    }

    /// The message's text parts, one to a line.
    pub fn text(&self) -> String {
        self.input.message.text()
    }

    /// The metadata of the request, as opposed to that of its message.
    pub fn metadata(&self) -> Option<&Metadata> {
        self.input.asked.metadata.as_ref()
    }

    /// The id that the task has, or will have.
    pub fn task_id(&self) -> &TaskId {
        &self.journal.key.id
    }

    /// The conversation.
    pub fn context_id(&self) -> &ContextId {
        &self.journal.context_id
    }

    /// The tenant that the call named; empty for none.
    pub fn tenant(&self) -> &str {
        self.journal.key.scope.tenant()
    }

    /// Who is calling, if they authenticated. A [rerun](Self::is_rerun) knows only their id.
    pub fn caller(&self) -> Option<&Caller> {
        self.input.context.caller.as_deref()
    }

    /// The call's headers, and the values that the host's middleware attached to it.
    pub fn context(&self) -> &Context {
        &self.input.context
    }

    /// Whether the card declares this protocol extension and the caller asked for it.
    pub fn has_extension(&self, uri: &str) -> bool {
        self.input
            .asked
            .extension_uris
            .iter()
            .any(|active| active == uri)
    }

    /// The media types that the caller can use, best first; empty for any.
    pub fn accepted_output_modes(&self) -> &[String] {
        &self.input.asked.output_modes
    }

    /// The one of `offered` that suits the caller best, wildcards included. If none does, the error
    /// is the one to give the caller.
    pub fn choose_output_mode<'a>(&self, offered: &[&'a str]) -> Result<&'a str> {
        media_type::choose(offered, &self.input.asked.output_modes).ok_or_else(|| {
            let message = format!("this agent can answer only in {}", offered.join(", "));
            Error::new(ErrorKind::ContentTypeNotSupported, message)
        })
    }

    /// Whether the message answers a question or an authorization request.
    pub fn is_answer(&self) -> bool {
        self.origin == Origin::Answer
    }

    /// Whether this turn began in a process that has since stopped.
    pub fn is_rerun(&self) -> bool {
        self.origin == Origin::Rerun
    }

    /// A copy of the task so far, unless the message starts a new one.
    pub fn task(&self) -> Option<Task> {
        self.journal.task()
    }

    /// The state that the agent last stored with this task.
    pub fn checkpoint<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let read = |json: String| serde_json::from_str(&json).map_err(Error::internal);
        self.journal.checkpoint().map(read).transpose()
    }

    /// The caller's latest `limit` other tasks in this conversation, oldest first.
    ///
    /// Anonymous callers are told apart by their context's id alone. If one chose an id of under 16
    /// bytes, the error is the one to give it.
    pub async fn earlier_tasks(&self, limit: usize) -> Result<Vec<Task>> {
        let scope = &self.journal.key.scope;
        (self.runtime).check_listing(scope, "message.contextId", self.context_id())?;
        let query = Query {
            context_id: Some(self.context_id().clone()),
            limit: limit.saturating_add(1),
            artifacts: true,
            ..Query::default()
        };
        let page = self.runtime.store.list(scope, &query).await?;
        let tasks = page.records.into_iter().map(Record::assemble);
        let mut tasks: Vec<_> = tasks
            .map(|task| Ok(task?.into_task()))
            .collect::<Result<_>>()?;
        tasks.retain(|task| task.id != *self.task_id());
        tasks.truncate(limit);
        tasks.reverse();
        Ok(tasks)
    }

    /// The tasks that the message refers to, leaving out those that are not the caller's to see.
    pub async fn referenced_tasks(&self) -> Result<Vec<Task>> {
        let (mut seen, mut tasks) = (HashSet::new(), Vec::new());
        for id in &self.input.message.reference_task_ids {
            let key = self.journal.key.scope.key(id);
            if seen.insert(id)
                && let Some(record) = self.runtime.store.load(&key).await?
            {
                tasks.push(record.assemble()?.into_task());
            }
        }
        Ok(tasks)
    }
}

impl Input {
    fn into_message(self: Box<Self>) -> Message {
        self.message
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Turn").field("task_id", self.task_id())).finish_non_exhaustive()
    }
}
