//! The calls that concern webhooks. No config gets past here to the agent.

use std::future::ready;
use std::sync::Arc;

use a2akit::gateway_support::Webhooks;
use a2akit::store::Scope;
use a2akit::{
    BoxFuture, Context, Error, ErrorKind, Event, EventStream, GetTaskRequest, Handler, Payload,
    Request, Response, Result, SendMessageRequest, StreamResponse, TaskId,
    TaskPushNotificationConfig, TaskSnapshot,
};
use futures_util::stream;
use tokio::sync::{mpsc, oneshot};

use super::Push;
use super::follower::Follower;
use crate::admission::{Admitted, Slot};

/// How many events a caller may fall behind its task's webhooks.
const AHEAD_OF_CALLER: usize = 16;

pub(crate) struct Pushing {
    push: Option<Arc<Push>>,
    slot: Arc<Slot>,
    agent: Arc<Admitted>,
}

struct Call<'a> {
    push: &'a Arc<Push>,
    slot: &'a Arc<Slot>,
    agent: &'a Admitted,
    tenant: String,
    scope: Scope,
    context: Context,
}

impl Pushing {
    pub(crate) fn new(push: Option<Arc<Push>>, slot: Arc<Slot>, agent: Arc<Admitted>) -> Self {
        Self { push, slot, agent }
    }
}

impl Handler for Pushing {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let (has_config, moves_task) = match &request {
            Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
                let configuration = send.configuration.as_ref();
                let inline = configuration.and_then(|it| it.task_push_notification_config.as_ref());
                (inline.is_some(), send.message.task_id.is_some())
            }
            Request::CancelTask(_) => (false, true),
            Request::CreatePushConfig(_)
            | Request::GetPushConfig(_)
            | Request::ListPushConfigs(_)
            | Request::DeletePushConfig(_) => (true, false),
            _ => (false, false),
        };
        let push = match (&self.push, request.validate()) {
            (None, _) if has_config => return Box::pin(ready(Err(Webhooks::not_supported()))),
            (_, Err(invalid)) => return Box::pin(ready(Err(invalid))),
            (Some(push), _) if has_config || moves_task => push,
            _ => return self.agent.handler.call(request, context),
        };
        let owner = context.caller.as_ref().map_or("", |caller| &caller.id);
        let call = Call {
            push,
            slot: &self.slot,
            agent: &self.agent,
            tenant: request.tenant().to_owned(),
            scope: match self.slot.name.as_str() {
                "" => Scope::new(request.tenant(), owner),
                name => Scope::new(name, owner),
            },
            context,
        };
        Box::pin(call.answer(request))
    }
}

impl Call<'_> {
    /// Each looks its task up at the agent first, which refuses one that is not the caller's.
    async fn answer(self, request: Request) -> Result<Response> {
        let (webhooks, scope) = (&self.push.webhooks, &self.scope);
        let payload = match request {
            Request::SendMessage(send) => return self.send(send, false).await,
            Request::SendStreamingMessage(send) => return self.send(send, true).await,
            Request::CancelTask(ref cancel) => {
                return self.cancel(cancel.id.clone(), request).await;
            }
            Request::CreatePushConfig(config) => self.create(config).await,
            Request::GetPushConfig(get) => {
                self.task(&get.task_id, Some(0)).await?;
                webhooks.get(scope, get).await
            }
            Request::ListPushConfigs(list) => {
                self.task(&list.task_id, Some(0)).await?;
                let none = Payload::PushConfigs(Default::default());
                or_if_unstored(webhooks.list(scope, list).await, none)
            }
            Request::DeletePushConfig(delete) => {
                self.task(&delete.task_id, Some(0)).await?;
                or_if_unstored(webhooks.delete(scope, delete).await, Payload::Empty)
            }
            other => return self.pass(other).await,
        };
        payload.map(Into::into)
    }

    async fn create(&self, mut config: TaskPushNotificationConfig) -> Result<Payload> {
        let (webhooks, key) = (&self.push.webhooks, self.scope.key(&config.task_id));
        let hook = webhooks.new_hook(&mut config, &key, &self.context)?;
        self.task(&key.id, Some(0)).await?;
        let mut follower = None;
        if !self.is_stored(&key.id).await? {
            let follower = follower.insert(self.follower()?);
            follower.take(&key.id).await?;
            // It fails if another call has just stored the task, which is as good.
            if let Err(error) = follower.catch_up().await
                && !self.is_stored(&key.id).await?
            {
                return Err(error);
            }
        }
        webhooks.put(&key, &hook).await?;
        if let Some(follower) = follower {
            tokio::spawn(follower.follow());
        }
        Ok(Payload::PushConfig(config))
    }

    /// A waiting task is looked at only now and then, so its cancellation is fetched at once.
    async fn cancel(&self, id: TaskId, request: Request) -> Result<Response> {
        let response = self.pass(request).await?;
        if let Ok(Some(stored)) = self.push.store.load(&self.scope.key(&id)).await
            && stored.state.is_interrupted()
            && let Ok(mut follower) = self.follower()
            && follower.take(&id).await.is_ok()
        {
            tokio::spawn(follower.follow());
        }
        Ok(response)
    }

    async fn send(&self, mut send: SendMessageRequest, streaming: bool) -> Result<Response> {
        let request = |send, streaming| match streaming {
            true => Request::SendStreamingMessage(send),
            false => Request::SendMessage(send),
        };
        let configuration = send.configuration.as_mut();
        let mut config = configuration.and_then(|it| it.task_push_notification_config.take());
        let answered = send.message.task_id.clone();
        let Some(mut follower) = self
            .follower_of_turn(answered.as_ref(), config.as_mut())
            .await?
        else {
            return self.pass(request(send, streaming)).await;
        };
        // Webhooks get every event and the whole task, whatever the caller wants for itself.
        let configuration = send.configuration.get_or_insert_default();
        let history_length = configuration.history_length.take();
        let streams = streaming || self.agent.card.capabilities.streaming == Some(true);
        let at_once = configuration.return_immediately;
        configuration.return_immediately &= !streams;

        let (opened, opening) = oneshot::channel();
        let (caller, mut events) = mpsc::channel(AHEAD_OF_CALLER);
        // The turn is followed whether or not the caller stays.
        tokio::spawn(async move {
            match follower.open(request(send, streams)).await {
                Ok((extension_uris, events)) => {
                    let _ = opened.send(Ok(extension_uris));
                    follower.relay(events, config, caller).await;
                }
                Err(refusal) => drop(opened.send(Err(refusal))),
            }
            follower.follow().await;
        });
        let trim = move |event: Result<Event>| event.map(|event| trimmed(event, history_length));
        let events = EventStream::new(stream::poll_fn(move |cx| {
            events.poll_recv(cx).map(|event| event.map(trim))
        }));
        let reply = async {
            let extension_uris = opening.await.map_err(Error::internal)??;
            let payload = match streaming {
                true => Payload::Stream(events),
                false => {
                    self.settled(events, answered, at_once, history_length)
                        .await?
                }
            };
            Ok(Response {
                payload,
                extension_uris,
            })
        };
        let late = "the call's deadline has passed; its task, if there is one, goes on";
        match self.context.timeout {
            Some(limit) => (tokio::time::timeout(limit, reply).await)
                .unwrap_or_else(|_| Err(Error::new(ErrorKind::DeadlineExceeded, late))),
            None => reply.await,
        }
    }

    /// The follower for the turn that a message starts, unless no webhook needs one.
    async fn follower_of_turn(
        &self,
        answered: Option<&TaskId>,
        mut config: Option<&mut TaskPushNotificationConfig>,
    ) -> Result<Option<Follower>> {
        let (webhooks, key) = (
            &self.push.webhooks,
            self.scope.key(answered.cloned().unwrap_or_default()),
        );
        if let Some(config) = config.as_deref_mut().filter(|_| answered.is_some()) {
            or_if_unstored(webhooks.identify(config, &key).await, ())?;
        }
        let hook = config.map(|config| webhooks.inline_hook(config.clone(), &key, &self.context));
        let hook = hook.transpose()?;
        let Some(id) = answered else {
            return self.follower().map(Some);
        };
        if hook.is_none() && !self.is_stored(id).await? {
            return Ok(None);
        }
        let task = self.task(id, Some(0)).await?;
        if hook.is_none() && !task.with_task(|task| task.status.state.is_interrupted()) {
            return Ok(None);
        }
        if let Some(hook) = &hook {
            or_if_unstored(webhooks.check_room(&key, hook).await, ())?;
        }
        let mut follower = self.follower()?;
        follower.take(id).await?;
        follower.catch_up().await?;
        Ok(Some(follower))
    }

    /// The answer to a `SendMessage` that was made as a stream.
    async fn settled(
        &self,
        mut events: EventStream,
        mut id: Option<TaskId>,
        at_once: bool,
        history_length: Option<i32>,
    ) -> Result<Payload> {
        let (is_answer, mut is_first) = (id.is_some(), true);
        while let Some(event) = events.next().await {
            let event = match (event, &id) {
                (Err(error), Some(id)) => return Err(error.with_metadata("taskId", id.as_str())),
                (event, _) => event?.into_inner(),
            };
            id = event.task_id().cloned().or(id);
            let state = event
                .status()
                .map(|status| status.state)
                .unwrap_or_default();
            match (event, std::mem::take(&mut is_first)) {
                (StreamResponse::Message(reply), true) => return Ok(Payload::SentMessage(reply)),
                (StreamResponse::Task(task), _) if at_once || state.is_terminal() => {
                    return Ok(Payload::SentTask(task.into()));
                }
                // The stream of an answer may open with the task still at its question.
                (StreamResponse::Task(_), true) if is_answer => {}
                _ if at_once || state.is_settled() => break,
                _ => {}
            }
        }
        drop(events);
        let broken = || Error::new(ErrorKind::Unavailable, "the agent's stream broke off");
        let id = id.ok_or_else(broken)?;
        let task = self.task(&id, history_length).await?;
        if !at_once && !task.with_task(|task| task.status.state.is_settled()) {
            return Err(broken().with_metadata("taskId", id.as_str()));
        }
        Ok(Payload::SentTask(task))
    }

    async fn task(&self, id: &TaskId, history_length: Option<i32>) -> Result<TaskSnapshot> {
        let get = GetTaskRequest {
            tenant: self.tenant.clone(),
            id: id.clone(),
            history_length,
        };
        match self.pass(Request::GetTask(get)).await?.payload {
            Payload::Task(task) => Ok(task),
            _ => Err(Error::task_not_found(id)),
        }
    }

    async fn is_stored(&self, id: &TaskId) -> Result<bool> {
        Ok(self.push.store.hooks(&self.scope.key(id)).await?.is_some())
    }

    fn follower(&self) -> Result<Follower> {
        self.push.store.check_room()?;
        Follower::new(self.push, self.slot, &self.scope, &self.context)
    }

    fn pass(&self, request: Request) -> BoxFuture<'_, Result<Response>> {
        self.agent.handler.call(request, self.context.clone())
    }
}

/// A task that has never had a webhook is not in the gateway's store.
fn or_if_unstored<T>(outcome: Result<T>, otherwise: T) -> Result<T> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::TaskNotFound => Ok(otherwise),
        outcome => outcome,
    }
}

fn trimmed(event: Event, history_length: Option<i32>) -> Event {
    match (&*event, history_length) {
        (StreamResponse::Task(task), Some(_)) => {
            let task = TaskSnapshot::from(task.clone()).with_history_length(history_length);
            Event::new(task.into_task().into(), event.is_last())
        }
        _ => event,
    }
}
