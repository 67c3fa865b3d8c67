//! What a reply must hold to be of use. Whatever a caller can do without is not asked for.

use a2akit_core::{
    Error, ErrorKind, Message, Operation, Payload, Request, Result, StreamResponse, Task, TaskId,
    TaskState, TaskStatus,
};

/// Checks that a payload is an answer to this request.
pub(crate) fn reply(request: &Request, payload: &Payload) -> Result<()> {
    let about = task_named_in(request);
    match (request.operation(), payload) {
        (Operation::SendMessage, Payload::SentTask(sent))
        | (Operation::GetTask | Operation::CancelTask, Payload::Task(sent)) => {
            sent.with_task(|sent| task(sent, about))
        }
        (Operation::SendMessage, Payload::SentMessage(sent)) => message(sent),
        (Operation::ListTasks, Payload::Tasks(page)) => {
            (page.tasks.iter()).try_for_each(|listed| listed.with_task(|listed| task(listed, None)))
        }
        (Operation::CreatePushConfig | Operation::GetPushConfig, Payload::PushConfig(config)) => {
            require(!config.url.is_empty(), "a push config has no URL")
        }
        (Operation::GetExtendedAgentCard, Payload::Card(card)) => {
            require(!card.name.is_empty(), "the card has no name")
        }
        (Operation::SendStreamingMessage | Operation::SubscribeToTask, Payload::Stream(_))
        | (Operation::ListPushConfigs, Payload::PushConfigs(_))
        | (Operation::DeletePushConfig, Payload::Empty) => Ok(()),
        _ => Err(wrong_payload()),
    }
}

/// Checks an event of a stream that is `about` a known task, or not yet.
pub(crate) fn event(event: &StreamResponse, about: Option<&TaskId>) -> Result<()> {
    match event {
        StreamResponse::Task(whole) => task(whole, about),
        StreamResponse::Message(said) => message(said),
        StreamResponse::StatusUpdate(update) => {
            id(&update.task_id, about).and_then(|()| status(&update.status))
        }
        StreamResponse::ArtifactUpdate(update) => id(&update.task_id, about),
    }
}

pub(crate) fn task_named_in(request: &Request) -> Option<&TaskId> {
    match request {
        Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
            send.message.task_id.as_ref()
        }
        Request::GetTask(get) => Some(&get.id),
        Request::CancelTask(cancel) => Some(&cancel.id),
        Request::SubscribeToTask(subscribe) => Some(&subscribe.id),
        _ => None,
    }
}

pub(crate) fn wrong_payload() -> Error {
    invalid("it is the result of another operation")
}

#[cold]
pub(crate) fn invalid(why: &'static str) -> Error {
    Error::new(ErrorKind::InvalidAgentResponse, why).in_reply()
}

/// An agent may not know a task's state (§4.1.3), and that reads the same as a missing one. So it
/// passes if there is more to the task than an id.
fn task(task: &Task, about: Option<&TaskId>) -> Result<()> {
    id(&task.id, about)?;
    match task.context_id.is_empty() {
        true => status(&task.status),
        false => Ok(()),
    }
}

fn message(message: &Message) -> Result<()> {
    require(!message.parts.is_empty(), "a message has no parts")
}

fn id(id: &TaskId, about: Option<&TaskId>) -> Result<()> {
    require(!id.is_empty(), "it names no task")?;
    let is_expected = about.is_none_or(|about| about == id);
    require(is_expected, "it is about another task")
}

fn status(status: &TaskStatus) -> Result<()> {
    let is_stated = status.state != TaskState::Unspecified;
    require(is_stated, "the task has no state")
}

fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| invalid(otherwise))
}
