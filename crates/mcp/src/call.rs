//! A tool call, from its arguments to its response.

use a2akit_core::{Error, Message, Metadata, Result, SendMessageResponse, Task, TaskState};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientResult, CreateTaskResult,
    ElicitResult, InputRequiredResult, InputResponses, JsonObject, ServerRequest,
};
use rmcp::service::PeerRequestOptions;

use crate::access::Kind;
use crate::arguments::{self, SendArguments, TaskArguments};
use crate::catalog::Action;
use crate::follow::Follower;
use crate::question::Question;
use crate::report;
use crate::visit::{Line, Manner, Visit};

impl Visit<'_> {
    /// Whatever goes wrong is a tool error, which the host's model can read and act on.
    pub(crate) async fn call_tool(
        &self,
        action: &Action,
        call: CallToolRequestParams,
    ) -> CallToolResponse {
        let response = match (action, call.request_state) {
            (Action::Send { agent, skill_id }, None) => {
                self.start(*agent, skill_id, call.arguments).await
            }
            (Action::Send { .. }, Some(task)) => {
                let responses = call.input_responses.unwrap_or_default();
                self.come_back(&task, responses).await
            }
            (Action::Status, _) => self.status(call.arguments).await,
            (Action::Cancel, _) => self.cancel(call.arguments).await.map(Into::into),
        };
        response.unwrap_or_else(|error| report::failure(&error).into())
    }

    async fn start(
        &self,
        agent: usize,
        skill_id: &str,
        arguments: Option<JsonObject>,
    ) -> Result<CallToolResponse> {
        let arguments: SendArguments = arguments::parse(arguments)?;
        // Models often fill an argument that they have no use for with an empty string.
        let read = |kind, field, shown: Option<&str>| match shown {
            None | Some("") => Ok(None),
            Some(shown) => match self.read(kind, shown) {
                Some((owner, id)) if owner == agent => Ok(Some(id.to_owned())),
                _ => Err(Error::invalid_field(
                    field,
                    "was not found at this tool's agent",
                )),
            },
        };
        let task_id = read(Kind::Task, "task_id", arguments.task_id.as_deref())?;
        let context_id = read(Kind::Context, "context_id", arguments.context_id.as_deref())?;
        let message = Message {
            task_id: task_id.map(Into::into),
            context_id: context_id.map(Into::into),
            metadata: Some(Metadata::from_iter([("skillId", skill_id)])),
            ..Message::user(arguments.into_parts()?)
        };
        let mut follower = Follower::owner(self.line(agent));
        let reply = follower.send(message).await;
        Ok(follower.respond(reply).await)
    }

    /// The host repeats its call with the form filled in. The task's id was the request's state.
    async fn come_back(&self, task: &str, responses: InputResponses) -> Result<CallToolResponse> {
        let (line, id) = self.find_task(task)?;
        let task = line.get(&id).await?;
        let mut follower = Follower::owner(line);
        let reply = if let Some(question) = Question::of(&task)
            && let Some(response) = question.response_in(responses)?
        {
            match question.answer(response)? {
                Some(answer) => follower.send(answer).await,
                None => return Ok(follower.line.report_task(task).into()),
            }
        } else {
            follower.resume(task).await
        };
        Ok(follower.respond(reply).await)
    }

    async fn status(&self, arguments: Option<JsonObject>) -> Result<CallToolResponse> {
        let TaskArguments { task_id, wait } = arguments::parse(arguments)?;
        let (line, id) = self.find_task(&task_id)?;
        let task = line.get(&id).await?;
        let mut follower = Follower::onlooker(line);
        let reply = match wait {
            Some(true) => follower.resume(task).await,
            _ => Ok(task.into()),
        };
        Ok(follower.respond(reply).await)
    }

    async fn cancel(&self, arguments: Option<JsonObject>) -> Result<CallToolResult> {
        let TaskArguments { task_id, .. } = arguments::parse(arguments)?;
        let (line, id) = self.find_task(&task_id)?;
        let task = line.cancel(&id).await?;
        let has_stopped = task.status.state == TaskState::Canceled;
        let mut result = line.report_task(task);
        if has_stopped {
            result.is_error = Some(false);
        }
        Ok(result)
    }
}

impl Follower<'_> {
    /// Puts what the agent said in the host's manner.
    async fn respond(mut self, mut reply: Result<SendMessageResponse>) -> CallToolResponse {
        loop {
            let line = &self.line;
            let task = match reply {
                Ok(SendMessageResponse::Task(task)) => task,
                Ok(SendMessageResponse::Message(said)) => return line.report_reply(said).into(),
                Err(error) => return line.report_error(&error).into(),
            };
            let answer = match (self.manner, Question::of(&task)) {
                (Manner::Tasks, _) if !task.status.state.is_terminal() => {
                    return CreateTaskResult::new(line.new_handle(&task)).into();
                }
                (Manner::RoundTrips, Some(question)) => return round_trip(line, &task, &question),
                (Manner::Requests, Some(question)) => {
                    let response = elicit(line.visit, &question).await;
                    self.cancel_if_withdrawn(&task.id).await;
                    response.and_then(|response| question.answer(response).ok()?)
                }
                _ => None,
            };
            match answer {
                Some(answer) => reply = self.send(answer).await,
                None => return line.report_task(task).into(),
            }
        }
    }
}

fn round_trip(line: &Line<'_>, task: &Task, question: &Question<'_>) -> CallToolResponse {
    let state = line.show(Kind::Task, &task.id);
    InputRequiredResult::new(Some(question.input_requests()), Some(state)).into()
}

/// Shows the form for the rest of the wait, and takes it down if it is not filled in by then.
async fn elicit(visit: &Visit<'_>, question: &Question<'_>) -> Option<ElicitResult> {
    let request = ServerRequest::ElicitRequest(question.form());
    let options = PeerRequestOptions::no_options();
    let sending = visit.host.peer.send_cancellable_request(request, options);
    let mut form = tokio::time::timeout_at(visit.deadline, sending)
        .await
        .ok()?
        .ok()?;
    tokio::select! {
        biased;
        () = visit.host.ct.cancelled() => {}
        () = visit.time_is_up() => {}
        response = &mut form.rx => {
            return match response.ok()?.ok()? {
                ClientResult::ElicitResult(response) => Some(response),
                _ => None,
            };
        }
    }
    tokio::spawn(form.cancel(Some("the call that asked is over".to_owned())));
    None
}
