//! Following a task for as long as a call may last.

use std::time::Duration;

use a2akit_client::Delegation;
use a2akit_core::{
    Event, Message, Request, Result, SendMessageConfiguration, SendMessageRequest,
    SendMessageResponse, StreamResponse, Task, TaskId, TaskState, TaskStatus,
};
use rmcp::model::ProgressNotificationParam;
use tokio::sync::{mpsc, watch};

use crate::visit::{Line, Manner};

/// How many statuses may wait for a slow host. Any more are not reported.
const PROGRESS_BACKLOG: usize = 64;

/// How long the bridge tries to stop a task whose call the host has taken back.
const CANCEL_WAIT: Duration = Duration::from_secs(5);

/// Follows tasks within one tool call.
pub(crate) struct Follower<'a> {
    pub(crate) line: Line<'a>,
    pub(crate) manner: Manner,
    /// Whether taking the call back stops the task. A call that only looks at a task does not.
    owns_task: bool,
    /// How many statuses have been reported.
    progress: u32,
}

impl<'a> Follower<'a> {
    pub(crate) fn owner(line: Line<'a>) -> Self {
        Self {
            manner: line.visit.manner(),
            line,
            owns_task: true,
            progress: 0,
        }
    }

    pub(crate) fn onlooker(line: Line<'a>) -> Self {
        Self {
            line,
            manner: Manner::Plain,
            owns_task: false,
            progress: 0,
        }
    }

    pub(crate) async fn send(&mut self, message: Message) -> Result<SendMessageResponse> {
        let answered = message.task_id.clone();
        let request = request(message, false);
        let operation = || Request::SendMessage(request.clone());
        self.line.visit.authorize(operation).await?;
        let job = self.line.client.delegate(request);
        self.follow(job, answered).await
    }

    /// Gives a task that is at work the rest of the wait.
    pub(crate) async fn resume(&mut self, task: Task) -> Result<SendMessageResponse> {
        if task.status.state.is_settled() {
            return Ok(task.into());
        }
        let job = self.line.client.resume(&task.id);
        self.follow(job, Some(task.id)).await
    }

    /// Stops the task if the host has taken back the call that it belongs to.
    pub(crate) async fn cancel_if_withdrawn(&self, id: &TaskId) {
        let visit = self.line.visit;
        if !self.owns_task || !visit.is_withdrawn() {
            return;
        }
        let cancel = async {
            visit.authorize(|| Request::CancelTask(id.into())).await?;
            let client = self.line.client.with_timeout(CANCEL_WAIT);
            client.cancel_task(id).await
        };
        if let Err(error) = cancel.await {
            tracing::warn!(%error, "could not cancel the task of a call that was taken back");
        }
    }

    /// Gives the reply, the settled task, or else the task as last seen at work.
    async fn follow(
        &mut self,
        job: Delegation<'_>,
        known: Option<TaskId>,
    ) -> Result<SendMessageResponse> {
        let visit = self.line.visit;
        let wants_handle = self.manner == Manner::Tasks;
        let token = (visit.host.meta.get_progress_token()).filter(|_| !wants_handle);
        let (note, mut at_work) = watch::channel(None);
        let (report, mut statuses) = mpsc::channel(PROGRESS_BACKLOG);
        let reports = token.is_some();
        let job = job.on_event(move |event| {
            let Some(task) = glimpse(event) else { return };
            if reports {
                let _ = report.try_send(in_words(&task.status));
            }
            note.send_replace(Some(task));
        });
        let reporting = async {
            while let (Some(token), Some(words)) = (&token, statuses.recv().await) {
                self.progress += 1;
                let progress = ProgressNotificationParam::new(token.clone(), self.progress.into());
                let _ = (visit
                    .host
                    .peer
                    .notify_progress(progress.with_message(words)))
                .await;
            }
        };
        let may_let_go = async {
            if !wants_handle {
                visit.host.ct.cancelled().await;
            }
            // A task that has no id yet could be neither handed over nor canceled.
            let is_named = known.is_some() && !wants_handle;
            if !is_named && at_work.wait_for(Option::is_some).await.is_err() {
                std::future::pending::<()>().await;
            }
        };
        let outcome = tokio::select! {
            biased;
            (outcome, ()) = async { tokio::join!(job.into_future(), reporting) } => Some(outcome),
            () = may_let_go => None,
            () = visit.time_is_up() => None,
        };
        let last_seen = at_work.borrow().clone();
        let reply = match (outcome, last_seen) {
            // A host with tasks gets a handle whether or not the agent was quicker than the bridge.
            (Some(Ok(SendMessageResponse::Task(_))), Some(task)) if wants_handle => task.into(),
            (Some(outcome), _) => outcome?,
            (None, Some(task)) => task.into(),
            (None, None) => presumably_working(known.ok_or_else(|| visit.too_late())?).into(),
        };
        if let SendMessageResponse::Task(task) = &reply
            && !task.status.state.is_terminal()
        {
            self.cancel_if_withdrawn(&task.id).await;
        }
        Ok(reply)
    }
}

/// The bridge never shows a task's history, so it asks for none.
pub(crate) fn request(message: Message, return_immediately: bool) -> SendMessageRequest {
    SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            history_length: Some(0),
            return_immediately,
            ..SendMessageConfiguration::default()
        }),
        ..message.into()
    }
}

/// The task without its content, if the event shows it at work.
fn glimpse(event: &Event) -> Option<Task> {
    let (id, context_id, status) = match &**event {
        StreamResponse::Task(task) => (&task.id, &task.context_id, &task.status),
        StreamResponse::StatusUpdate(update) => {
            (&update.task_id, &update.context_id, &update.status)
        }
        StreamResponse::Message(_) | StreamResponse::ArtifactUpdate(_) => return None,
    };
    (!status.state.is_settled()).then(|| Task {
        id: id.clone(),
        context_id: context_id.clone(),
        status: status.clone(),
        ..Task::default()
    })
}

fn in_words(status: &TaskStatus) -> String {
    let said = status.message.as_ref().map(Message::text);
    (said.filter(|text| !text.is_empty())).unwrap_or_else(|| match status.state {
        TaskState::Submitted => "Submitted".to_owned(),
        _ => "Working".to_owned(),
    })
}

/// An agent without streams says nothing about an answer until it has dealt with it.
fn presumably_working(id: TaskId) -> Task {
    Task {
        id,
        status: TaskStatus {
            state: TaskState::Working,
            ..TaskStatus::default()
        },
        ..Task::default()
    }
}
