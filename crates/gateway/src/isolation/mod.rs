//! Keeping callers apart at an agent that takes them all for the gateway.
//!
//! Every context id gets its caller's prefix on the way to the agent, and loses it on the way back.
//! A task then belongs to the caller whose prefix its context has. The agent keeps that record, so
//! the gateway needs no store and no secret, and every replica gives the same answer.

mod listing;
mod namespace;

use std::collections::BTreeSet;

use a2akit::{
    AgentCard, BoxFuture, Context, ContextId, DEDUPLICATION_EXTENSION, Error, ErrorKind, Event,
    EventStream, GetTaskRequest, Handler, Message, Payload, Request, Response, Result, TaskId,
    TaskSnapshot,
};
use futures_util::StreamExt;

use crate::link::Link;
use namespace::Namespace;

/// Each costs a call to the agent.
const MAX_REFERENCES: usize = 100;

pub(crate) struct Isolated {
    link: Link,
    /// If so, one caller's message id must not stand for another's message.
    deduplicates: bool,
}

struct Call<'a> {
    agent: &'a Isolated,
    namespace: Namespace,
    tenant: String,
    context: Context,
}

impl Isolated {
    pub(crate) fn new(link: Link, card: &AgentCard) -> Self {
        let mut extensions = card.capabilities.extensions.iter();
        let deduplicates = extensions.any(|listed| listed.uri == DEDUPLICATION_EXTENSION);
        Self { link, deduplicates }
    }
}

impl Handler for Isolated {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let call = Call {
            agent: self,
            namespace: Namespace::of(context.caller.as_deref()),
            tenant: request.tenant().to_owned(),
            context,
        };
        match request {
            Request::GetTask(get) => Box::pin(async move { call.get(get).await }),
            Request::ListTasks(list) => Box::pin(call.list(list)),
            request => Box::pin(call.forward(request)),
        }
    }
}

impl Call<'_> {
    async fn forward(self, mut request: Request) -> Result<Response> {
        match &mut request {
            Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
                self.prepare(&mut send.message).await?;
            }
            Request::CancelTask(cancel) => _ = self.own_context(&cancel.id).await?,
            Request::SubscribeToTask(subscribe) => _ = self.own_context(&subscribe.id).await?,
            Request::GetExtendedAgentCard(_) if self.context.caller.is_some() => {}
            // Only the extended card is left: requests about webhooks never come this far.
            _ => {
                let message = "the extended card is for authenticated callers";
                return Err(Error::new(ErrorKind::Unauthenticated, message));
            }
        }
        let mut response = self.agent.link.call(request, self.context).await?;
        let namespace = self.namespace;
        let unwrap = |task| shown(&namespace, task).ok_or_else(context_not_kept);
        response.payload = match response.payload {
            Payload::SentTask(task) => Payload::SentTask(unwrap(task)?),
            Payload::Task(task) => Payload::Task(unwrap(task)?),
            Payload::SentMessage(mut message) => {
                if !namespace.unwrap_reply(&mut message) {
                    return Err(context_not_kept());
                }
                Payload::SentMessage(message)
            }
            Payload::Stream(events) => Payload::Stream(shown_events(namespace, events)),
            card => card,
        };
        Ok(response)
    }

    async fn prepare(&self, message: &mut Message) -> Result<()> {
        if message.reference_task_ids.len() > MAX_REFERENCES {
            let problem = format!("may name at most {MAX_REFERENCES} tasks");
            return Err(Error::invalid_field("message.referenceTaskIds", problem));
        }
        message.task_id.take_if(|id| id.is_empty());
        message.context_id.take_if(|id| id.is_empty());
        for id in BTreeSet::from_iter(message.task_id.iter().chain(&message.reference_task_ids)) {
            let context_id = self.own_context(id).await?;
            // Some agents make up a context for an answer that names only its task.
            if message.task_id.as_ref() == Some(id) {
                message.context_id.get_or_insert(context_id);
            }
        }
        message.context_id = Some(match &message.context_id {
            Some(id) => self.namespace.wrap("message.contextId", id)?,
            None => self.namespace.new_context(),
        });
        if self.agent.deduplicates {
            message.message_id = (self.namespace).wrap("message.messageId", &message.message_id)?;
        }
        Ok(())
    }

    /// The context of a task, if that is the caller's. It is boxed since most sends do without it.
    fn own_context<'a>(&'a self, id: &'a TaskId) -> BoxFuture<'a, Result<ContextId>> {
        Box::pin(async move {
            match self.get(self.lookup(id, Some(0))).await?.payload {
                Payload::Task(task) => Ok(task.into_task().context_id),
                _ => Err(Error::task_not_found(id)),
            }
        })
    }

    /// Someone else's task gets the very answer that a missing one does.
    async fn get(&self, get: GetTaskRequest) -> Result<Response> {
        let id = get.id.clone();
        let mut response = match self.ask(Request::GetTask(get)).await {
            Err(error) if error.kind() == ErrorKind::TaskNotFound => {
                return Err(Error::task_not_found(&id));
            }
            outcome => outcome?,
        };
        let task = match response.payload {
            Payload::Task(task) => shown(&self.namespace, task),
            _ => None,
        };
        response.payload = Payload::Task(task.ok_or_else(|| Error::task_not_found(&id))?);
        Ok(response)
    }

    fn lookup(&self, id: &TaskId, history_length: Option<i32>) -> GetTaskRequest {
        GetTaskRequest {
            tenant: self.tenant.clone(),
            id: id.clone(),
            history_length,
        }
    }

    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        self.agent.link.call(request, self.context.clone())
    }
}

/// The task as its caller knows it, if it is the caller's.
fn shown(namespace: &Namespace, task: TaskSnapshot) -> Option<TaskSnapshot> {
    let mut task = task.into_task();
    namespace.unwrap_task(&mut task).then(|| task.into())
}

fn shown_events(namespace: Namespace, events: EventStream) -> EventStream {
    let show = move |event: Event| {
        let (last, mut event) = (event.is_last(), event.into_inner());
        let is_own = namespace.unwrap_event(&mut event);
        is_own
            .then(|| Event::new(event, last))
            .ok_or_else(context_not_kept)
    };
    EventStream::new(events.map(move |event| event.and_then(&show)))
}

fn context_not_kept() -> Error {
    let message = "the agent did not keep the contextId by which the gateway tells callers apart";
    Error::new(ErrorKind::InvalidAgentResponse, message)
}
