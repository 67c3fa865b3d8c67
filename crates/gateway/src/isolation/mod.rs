//! Keeping callers apart at an agent that takes them all for the gateway.
//!
//! Every context id gets its caller's prefix on the way to the agent, and loses it on the way back.
//! A task then belongs to the caller whose prefix its context has. The agent keeps that record, so
//! every replica gives the same answer. Only an agent that does not keep those ids needs the store.

mod listing;
mod namespace;
mod owner;
mod page_token;

use std::collections::BTreeSet;
use std::sync::Arc;

use a2akit::{
    AgentCard, BoxFuture, Context, ContextId, DEDUPLICATION_EXTENSION, Error, ErrorKind, Event,
    EventStream, GetTaskRequest, Handler, Message, Payload, Request, Response, Result, Task,
    TaskId, TaskSnapshot,
};
use futures_util::stream;

use crate::link::Link;
use listing::Turns;
use namespace::Namespace;
pub(crate) use owner::Claims;
use owner::Owner;
use page_token::Seal;

/// Each costs a call to the agent.
const MAX_REFERENCES: usize = 100;

pub(crate) struct Isolated {
    link: Link,
    claims: Arc<Claims>,
    /// If so, one caller's message id must not stand for another's message.
    deduplicates: bool,
    seal: Seal,
    turns: Turns,
}

struct Call<'a> {
    agent: &'a Isolated,
    owner: Owner,
    context: Context,
}

impl Isolated {
    pub(crate) fn new(link: Link, card: &AgentCard, claims: Claims) -> Result<Self> {
        let mut extensions = card.capabilities.extensions.iter();
        let deduplicates = extensions.any(|listed| listed.uri == DEDUPLICATION_EXTENSION);
        Ok(Self {
            link,
            claims: claims.into(),
            deduplicates,
            seal: Seal::new()?,
            turns: Turns::default(),
        })
    }
}

impl Handler for Isolated {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let namespace = Namespace::of(context.caller.as_deref());
        let call = Call {
            agent: self,
            owner: Owner::new(self.claims.clone(), namespace, request.tenant()),
            context,
        };
        match request {
            Request::GetTask(get) => Box::pin(async move { Ok(call.get(get).await?.0) }),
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
        let mut owner = self.owner;
        response.payload = match response.payload {
            Payload::SentTask(task) => Payload::SentTask(received(owner, task.into_task()).await?),
            Payload::Task(task) => Payload::Task(received(owner, task.into_task()).await?),
            Payload::SentMessage(mut message) => {
                let context_id = message.context_id.as_deref().unwrap_or_default();
                owner.receive(None, context_id).await?;
                owner.namespace.unwrap_message(&mut message);
                Payload::SentMessage(message)
            }
            Payload::Stream(events) => Payload::Stream(received_events(owner, events)),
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
        let mut answered = None;
        for id in BTreeSet::from_iter(message.task_id.iter().chain(&message.reference_task_ids)) {
            let context_id = self.own_context(id).await?;
            if message.task_id.as_ref() == Some(id) {
                answered = Some(context_id);
            }
        }
        let namespace = &self.owner.namespace;
        let named = message.context_id.take().filter(|id| !id.is_empty());
        message.context_id = match (named, answered) {
            (None, None) => Some(namespace.new_context()),
            // Some agents make up a context for an answer that names only its task.
            (None, Some(tasks)) => Some(tasks).filter(|id| !id.is_empty()),
            (Some(id), Some(tasks)) if id == tasks => Some(id),
            (Some(id), _) => Some(self.owner.context("message.contextId", &id).await?),
        };
        if self.agent.deduplicates {
            message.message_id = namespace.wrap("message.messageId", &message.message_id)?;
        }
        Ok(())
    }

    /// The agent's name for the context of a task, if that is the caller's. It is boxed since most
    /// sends do without it.
    fn own_context<'a>(&'a self, id: &'a TaskId) -> BoxFuture<'a, Result<ContextId>> {
        Box::pin(async move { Ok(self.get(self.lookup(id, Some(0))).await?.1) })
    }

    /// A task, and the agent's name for its context. Someone else's task gets the very answer that
    /// a missing one does.
    async fn get(&self, get: GetTaskRequest) -> Result<(Response, ContextId)> {
        let id = get.id.clone();
        let mut response = match self.ask(Request::GetTask(get)).await {
            Err(error) if error.kind() == ErrorKind::TaskNotFound => {
                return Err(Error::task_not_found(&id));
            }
            outcome => outcome?,
        };
        let mut task = match response.payload {
            Payload::Task(task) => task.into_task(),
            _ => return Err(Error::task_not_found(&id)),
        };
        if !self.owner.owns(&task).await? {
            return Err(Error::task_not_found(&id));
        }
        let context_id = task.context_id.clone();
        self.owner.namespace.unwrap_task(&mut task);
        response.payload = Payload::Task(task.into());
        Ok((response, context_id))
    }

    fn lookup(&self, id: &TaskId, history_length: Option<i32>) -> GetTaskRequest {
        GetTaskRequest {
            tenant: self.owner.tenant.clone(),
            id: id.clone(),
            history_length,
        }
    }

    fn ask(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        self.agent.link.call(request, self.context.clone())
    }
}

async fn received(mut owner: Owner, mut task: Task) -> Result<TaskSnapshot> {
    owner.receive(Some(&task.id), &task.context_id).await?;
    owner.namespace.unwrap_task(&mut task);
    Ok(task.into())
}

fn received_events(owner: Owner, events: EventStream) -> EventStream {
    let next = |(mut events, mut owner): (EventStream, Owner)| async move {
        let Some(event) = events.next().await.transpose()? else {
            return Ok::<_, Error>(None);
        };
        owner.receive_event(&event).await?;
        let (last, mut event) = (event.is_last(), event.into_inner());
        owner.namespace.unwrap_event(&mut event);
        Ok(Some((Event::new(event, last), (events, owner))))
    };
    EventStream::new(stream::try_unfold((events, owner), next))
}
