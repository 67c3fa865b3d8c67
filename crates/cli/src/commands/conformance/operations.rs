//! The checks that are the same on every binding.
//!
//! They touch only tasks that they start, and register no webhook.

use std::collections::HashSet;

use a2akit::{
    Client, Context, ErrorKind, EventStream, GetTaskRequest, Handler,
    ListTaskPushNotificationConfigsRequest, ListTasksRequest, Message, Payload, Request, Role,
    SendMessageResponse, StreamResponse, Task, TaskId, TaskState,
};

use super::{Findings, Objection, Outcome, PATIENCE, Verdict, ensure, fail, refused, skip};
use crate::failure::Result;

pub(super) const ANSWERS: &str = "a message is answered";

/// Gives `None` if the interface did not answer, and otherwise the task that it started, if any.
///
/// Protocol 0.3 leaves most refusals open, so unless `is_current` they are not checked.
pub(super) async fn check(
    client: &Client,
    text: &str,
    is_current: bool,
    findings: &mut Findings<'_>,
) -> Result<Option<Option<Task>>> {
    let reply = match client.with_timeout(PATIENCE).send_message(text).await {
        Ok(reply) => reply,
        // That is the caller's to mend, and says nothing about the agent.
        Err(error) if error.kind() == ErrorKind::Unauthenticated => return Err(error.into()),
        Err(error) => {
            return findings
                .add(ANSWERS, "3.1.1", Err(error.into()))
                .map(|()| None);
        }
    };
    findings.add(ANSWERS, "3.1.1", Ok(()))?;
    let task = match reply {
        SendMessageResponse::Task(task) => {
            findings.add("a task is complete in form", "4.1", task_form(&task))?;
            Some(task)
        }
        SendMessageResponse::Message(message) => {
            findings.add(
                "a reply is complete in form",
                "4.1.4",
                message_form(&message),
            )?;
            let reason = "the agent replied without one; try another --text";
            findings.add("the operations on a task", "3.1", skip(reason))?;
            None
        }
    };
    let probe = Probe { client, text };
    if let Some(task) = &task {
        findings
            .run("a task can be got again", "3.1.3", probe.get(task))
            .await?;
    }
    let get = async {
        refused(
            client.get_task(TaskId::random()).await,
            ErrorKind::TaskNotFound,
        )
    };
    findings
        .run("getting an unknown task is refused", "3.1.3", get)
        .await?;
    if probe.streams() {
        findings
            .run("a stream is in order, and ends", "3.1.2", probe.stream())
            .await?;
    }
    if is_current {
        probe.unknown_task(findings).await?;
        probe.capabilities(task.as_ref(), findings).await?;
        if let Some(task) = &task {
            probe.own_task(task, findings).await?;
        }
    } else if let Some(task) = &task {
        probe.tidy(&task.id, task.status.state).await;
    }
    Ok(Some(task))
}

struct Probe<'a> {
    client: &'a Client,
    text: &'a str,
}

impl Probe<'_> {
    async fn unknown_task(&self, findings: &mut Findings<'_>) -> Result<()> {
        let (client, kind) = (self.client, ErrorKind::TaskNotFound);
        let cancel = async { refused(client.cancel_task(TaskId::random()).await, kind) };
        findings
            .run("canceling an unknown task is refused", "3.1.5", cancel)
            .await?;
        let message = Message::user(self.text).with_task(TaskId::random());
        let send = async { refused(client.send_message(message).await, kind) };
        findings
            .run("a message to an unknown task is refused", "3.4.2", send)
            .await
    }

    async fn capabilities(&self, task: Option<&Task>, findings: &mut Findings<'_>) -> Result<()> {
        let (client, claimed) = (self.client, &self.client.card().capabilities);
        let unsupported = ErrorKind::UnsupportedOperation;
        if !self.streams() {
            let request = Request::SendStreamingMessage(self.text.into());
            let stream = async { refused(self.open(request).await, unsupported) };
            findings
                .run("streaming is refused, as the card says", "3.3.4", stream)
                .await?;
        }
        let configs = client.list_push_configs(ListTaskPushNotificationConfigsRequest {
            task_id: task.map_or_else(TaskId::random, |task| task.id.clone()),
            ..Default::default()
        });
        if claimed.push_notifications != Some(true) {
            let list = async { refused(configs.await, ErrorKind::PushNotificationNotSupported) };
            findings
                .run("webhooks are refused, as the card says", "3.3.4", list)
                .await?;
        } else if task.is_some() {
            let list = async { Ok(configs.await.map(drop)?) };
            findings
                .run("a task's webhooks can be listed", "3.1.9", list)
                .await?;
        }
        let card = client.get_extended_agent_card();
        if claimed.extended_agent_card != Some(true) {
            let get = async { refused(card.await, unsupported) };
            return findings
                .run(
                    "the extended card is refused, as the card says",
                    "3.3.4",
                    get,
                )
                .await;
        }
        let get = async {
            match card.await {
                Err(error) if error.kind() == ErrorKind::Unauthenticated => {
                    skip("it needs credentials")
                }
                outcome => Ok(outcome.map(drop)?),
            }
        };
        findings
            .run("the extended card can be got", "3.1.11", get)
            .await
    }

    async fn own_task(&self, task: &Task, findings: &mut Findings<'_>) -> Result<()> {
        let (client, state) = (self.client, task.status.state);
        let settled = ensure(
            state.is_settled(),
            format!("it returned at {}", state.name()),
        );
        findings.add("a send waits for its task", "3.2.2", settled)?;
        findings
            .run(
                "a history length of 0 is kept to",
                "3.2.4",
                self.history(task),
            )
            .await?;
        findings
            .run("a task is listed in its context", "3.1.4", self.list(task))
            .await?;
        if !state.is_terminal() {
            let cancel = async {
                match client.cancel_task(&task.id).await {
                    Err(error) if error.kind() == ErrorKind::TaskNotCancelable => {
                        skip(error.message())
                    }
                    outcome => Ok(outcome.map(drop)?),
                }
            };
            return findings
                .run("an open task can be canceled", "3.1.5", cancel)
                .await;
        }
        let unsupported = ErrorKind::UnsupportedOperation;
        let message = Message::user(self.text).with_task(&task.id);
        let send = async { refused(client.send_message(message).await, unsupported) };
        findings
            .run("a message to an ended task is refused", "3.1.1", send)
            .await?;
        if self.streams() {
            let request = Request::SubscribeToTask((&task.id).into());
            let subscribe = async { refused(self.open(request).await, unsupported) };
            findings
                .run(
                    "subscribing to an ended task is refused",
                    "3.1.6",
                    subscribe,
                )
                .await?;
        }
        if state == TaskState::Canceled {
            return Ok(());
        }
        let cancel = client.cancel_task(&task.id);
        let cancel = async { refused(cancel.await, ErrorKind::TaskNotCancelable) };
        findings
            .run("canceling an ended task is refused", "3.1.5", cancel)
            .await
    }

    async fn get(&self, task: &Task) -> Outcome {
        let again = self.client.get_task(&task.id).await?;
        let (before, now) = (task.status.state, again.status.state);
        ensure(
            again.context_id == task.context_id,
            "its contextId has changed",
        )?;
        let change = format!(
            "it had ended as {}, and is now {}",
            before.name(),
            now.name()
        );
        ensure(before == now || !before.is_terminal(), change)
    }

    async fn history(&self, task: &Task) -> Outcome {
        let request = GetTaskRequest {
            history_length: Some(0),
            ..(&task.id).into()
        };
        match self.client.get_task(request).await?.history.len() {
            0 => Ok(()),
            length => Err(Objection(
                Verdict::Warning,
                format!("the history has {length}"),
            )),
        }
    }

    async fn list(&self, task: &Task) -> Outcome {
        let request = ListTasksRequest {
            context_id: Some(task.context_id.clone()),
            ..Default::default()
        };
        let tasks = self.client.list_tasks(request).await?.tasks;
        ensure(
            tasks.iter().any(|it| it.id == task.id),
            "the listing lacks it",
        )?;
        let is_filtered = tasks.iter().all(|it| it.context_id == task.context_id);
        ensure(is_filtered, "the listing has tasks of other contexts")?;
        let is_bare = tasks.iter().all(|it| it.artifacts.is_empty());
        ensure(is_bare, "the listing has artifacts that were not asked for")
    }

    /// The client's own streams mend what is wrong, so this reads the events as they come.
    async fn stream(&self) -> Outcome {
        let (first, mut rest) = self
            .open(Request::SendStreamingMessage(self.text.into()))
            .await?;
        let task = match first {
            StreamResponse::Task(task) => task,
            StreamResponse::Message(_) => {
                return ensure(rest.next().await.is_none(), "more follows a direct reply");
            }
            _ => return fail("it begins with an update, and not with the task"),
        };
        let mut state = task.status.state;
        // An agent may leave the stream of a waiting task open.
        while !state.is_interrupted()
            && let Some(event) = rest.next().await
        {
            let event = event?;
            ensure(
                !state.is_terminal() || event.status().is_some(),
                "it goes on after the end",
            )?;
            let is_ours = event.task_id().is_none_or(|id| *id == task.id);
            ensure(is_ours, "it has an event of another task")?;
            let next = event.status().map_or(state, |status| status.state);
            ensure(
                next == state || !state.is_terminal(),
                "a task that has ended changes",
            )?;
            state = next;
        }
        self.tidy(&task.id, state).await;
        ensure(state.is_settled(), format!("it ends at {}", state.name()))
    }

    /// Makes a streaming call, and reads as far as its first event or its error.
    async fn open(&self, request: Request) -> a2akit::Result<(StreamResponse, EventStream)> {
        if let Payload::Stream(mut events) =
            self.client.call(request, Context::default()).await?.payload
            && let Some(first) = events.next().await
        {
            return Ok((first?.into_inner(), events));
        }
        let kind = ErrorKind::InvalidAgentResponse;
        Err(a2akit::Error::new(kind, "the stream is empty").outbound())
    }

    /// Leaves no task of the check's own open.
    async fn tidy(&self, id: &TaskId, state: TaskState) {
        if !state.is_terminal() {
            let _ = self.client.with_timeout(PATIENCE).cancel_task(id).await;
        }
    }

    fn streams(&self) -> bool {
        self.client.card().capabilities.streaming == Some(true)
    }
}

fn task_form(task: &Task) -> Outcome {
    ensure(!task.context_id.is_empty(), "it has no contextId")?;
    let mut ids = HashSet::new();
    for artifact in &task.artifacts {
        ensure(
            !artifact.artifact_id.is_empty(),
            "an artifact has no artifactId",
        )?;
        ensure(
            ids.insert(&artifact.artifact_id),
            "two artifacts have one artifactId",
        )?;
        ensure(!artifact.parts.is_empty(), "an artifact has no parts")?;
    }
    task.status.message.iter().try_for_each(message_form)
}

fn message_form(message: &Message) -> Outcome {
    ensure(
        !message.message_id.is_empty(),
        "the agent's message has no messageId",
    )?;
    ensure(
        !message.parts.is_empty(),
        "the agent's message has no parts",
    )?;
    ensure(
        message.role == Role::Agent,
        "the agent's message does not have its role",
    )
}
