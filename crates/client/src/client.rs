//! The typed methods.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    AgentCard, AgentInterface, BoxFuture, Caller, CancelTaskRequest, Context,
    DeleteTaskPushNotificationConfigRequest, EXTENSIONS_HEADER, Error, GetExtendedAgentCardRequest,
    GetTaskPushNotificationConfigRequest, GetTaskRequest, Handler,
    ListTaskPushNotificationConfigsRequest, ListTaskPushNotificationConfigsResponse,
    ListTasksRequest, ListTasksResponse, Payload, PushConfigId, Request, Response, Result,
    SendMessageRequest, SendMessageResponse, SubscribeToTaskRequest, Task, TaskId,
    TaskPushNotificationConfig,
};
use a2akit_trace::Lineage;
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::backoff::Limit;
use crate::check::wrong_payload;
use crate::dispatch::{Agent, Channel, Policy, Terms, deadline_in};
use crate::{Delegation, TaskStream};

/// One agent. Clones are cheap, and share its connections.
///
/// A call goes to the first interface that can be reached. It is repeated after a passing failure
/// if that is safe: a read, a cancel or a delete always is, and a send if it never left or the
/// agent's card says that it de-duplicates. Dropping a call abandons it and leaves its task running.
///
/// As a [`Handler`] it does the same, passes streams on as they are, and sends the headers and
/// query of the [`Context`] that it is given. A proxy must take its own callers' credentials out
/// of that context. It leaves the trace context, the baggage and the hop count in: the client
/// counts the hop, and passes them on as it does the [current ones](Lineage::current).
#[derive(Clone)]
pub struct Client {
    pub(crate) agent: Arc<Agent>,
    headers: HeaderMap,
    timeout: Option<Duration>,
    caller: Option<Arc<Caller>>,
    patience: Option<Duration>,
}

/// Takes the payload that the check of the reply has already vouched for.
macro_rules! take {
    ($payload:expr, $($pattern:pat => $value:expr),+) => {
        match $payload {
            $($pattern => Ok($value),)+
            _ => Err(wrong_payload()),
        }
    };
}

impl Client {
    /// A client of any handler, such as an agent in this process or a binding's client half.
    pub fn new(card: AgentCard, handler: impl Handler) -> Self {
        let channel = Channel {
            interface: AgentInterface::default(),
            handler: Arc::new(handler),
            takes_headers: true,
            takes_baggage: false,
        };
        let agent = Agent::new(card, vec![channel], Policy::default());
        Self::of(agent, HeaderMap::new())
    }

    /// The card as it was when the client connected.
    pub fn card(&self) -> &AgentCard {
        &self.agent.card
    }

    /// The interface that the next call tries first. It is empty for a client made by
    /// [`new`](Self::new).
    pub fn interface(&self) -> &AgentInterface {
        self.agent.interface()
    }

    /// A client whose calls carry this header. Like [`Connector::header`](crate::Connector::header),
    /// it is bound to the origin that the card came from.
    #[must_use]
    pub fn with_header(&self, name: HeaderName, mut value: HeaderValue) -> Self {
        let mut client = self.clone();
        value.set_sensitive(true);
        client.headers.insert(name, value);
        client
    }

    /// A client whose calls ask for this protocol extension.
    pub fn with_extension(&self, uri: &str) -> Result<Self> {
        let earlier = self.headers.get(EXTENSIONS_HEADER).into_iter();
        let uris: Vec<_> = (earlier.map(HeaderValue::as_bytes).chain([uri.as_bytes()])).collect();
        let list = HeaderValue::from_bytes(&uris.join(&b','))
            .map_err(|_| Error::invalid_field("extension", "is not a URI"))?;
        Ok(self.with_header(EXTENSIONS_HEADER, list))
    }

    /// A client whose calls each end within this time, retries and streams included. There is no
    /// such limit by default. It bounds the call, never the task.
    #[must_use]
    pub fn with_timeout(&self, limit: Duration) -> Self {
        Self {
            timeout: Some(limit),
            ..self.clone()
        }
    }

    /// A client with another [patience](crate::Connector::patience) than its connector's.
    #[must_use]
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self {
            patience: Some(patience),
            ..self.clone()
        }
    }

    /// A client that calls on behalf of `caller`. A handler in this process finds the caller in its
    /// [`Context`]; no binding sends it.
    #[must_use]
    pub fn with_caller(&self, caller: Arc<Caller>) -> Self {
        Self {
            caller: Some(caller),
            ..self.clone()
        }
    }

    /// Gives the agent a job and sees it through, by streaming or by polling.
    pub fn delegate<'a>(&self, request: impl Into<SendMessageRequest>) -> Delegation<'a> {
        Delegation::of_message(self.clone(), request.into())
    }

    /// Picks a job up again from the id of its task.
    pub fn resume<'a>(&self, task: impl Into<TaskId>) -> Delegation<'a> {
        Delegation::of_task(self.clone(), task.into())
    }

    /// Waits until a task has ended or needs its caller.
    pub async fn wait(&self, task: impl Into<TaskId>) -> Result<Task> {
        let reply = TaskStream::of_task(self.clone(), task.into()).finish();
        take!(reply.await?, SendMessageResponse::Task(task) => task)
    }

    /// Sends a message. Unless it asks to return at once, the agent answers when the task settles.
    pub async fn send_message(
        &self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<SendMessageResponse> {
        take!(
            self.payload(Request::SendMessage(request.into())).await?,
            Payload::SentTask(task) => task.into_task().into(),
            Payload::SentMessage(message) => message.into()
        )
    }

    /// Sends a message, and streams what follows.
    pub async fn send_streaming_message(
        &self,
        request: impl Into<SendMessageRequest>,
    ) -> Result<TaskStream> {
        self.stream(Request::SendStreamingMessage(request.into()))
            .await
    }

    /// Streams a task that has not ended: first as it stands, then its events.
    pub async fn subscribe_to_task(
        &self,
        request: impl Into<SubscribeToTaskRequest>,
    ) -> Result<TaskStream> {
        self.stream(Request::SubscribeToTask(request.into())).await
    }

    /// Gets a task.
    pub async fn get_task(&self, request: impl Into<GetTaskRequest>) -> Result<Task> {
        let payload = self.payload(Request::GetTask(request.into())).await?;
        take!(payload, Payload::Task(task) => task.into_task())
    }

    /// Gets a page of the caller's tasks.
    pub async fn list_tasks(&self, request: ListTasksRequest) -> Result<ListTasksResponse> {
        let payload = self.payload(Request::ListTasks(request)).await?;
        take!(payload, Payload::Tasks(page) => page.into())
    }

    /// Asks for a task to be stopped, and gives it as it then stands.
    pub async fn cancel_task(&self, request: impl Into<CancelTaskRequest>) -> Result<Task> {
        let payload = self.payload(Request::CancelTask(request.into())).await?;
        take!(payload, Payload::Task(task) => task.into_task())
    }

    /// Adds a webhook to a task.
    pub async fn create_push_config(
        &self,
        config: TaskPushNotificationConfig,
    ) -> Result<TaskPushNotificationConfig> {
        let payload = self.payload(Request::CreatePushConfig(config)).await?;
        take!(payload, Payload::PushConfig(config) => config)
    }

    /// Gets one of a task's webhooks.
    pub async fn get_push_config(
        &self,
        task: impl Into<TaskId>,
        config: impl Into<PushConfigId>,
    ) -> Result<TaskPushNotificationConfig> {
        let request = Request::GetPushConfig(GetTaskPushNotificationConfigRequest {
            tenant: String::new(),
            task_id: task.into(),
            id: config.into(),
        });
        take!(self.payload(request).await?, Payload::PushConfig(config) => config)
    }

    /// Gets a page of a task's webhooks.
    pub async fn list_push_configs(
        &self,
        request: ListTaskPushNotificationConfigsRequest,
    ) -> Result<ListTaskPushNotificationConfigsResponse> {
        let payload = self.payload(Request::ListPushConfigs(request)).await?;
        take!(payload, Payload::PushConfigs(page) => page)
    }

    /// Removes a webhook from a task.
    pub async fn delete_push_config(
        &self,
        task: impl Into<TaskId>,
        config: impl Into<PushConfigId>,
    ) -> Result<()> {
        let request = Request::DeletePushConfig(DeleteTaskPushNotificationConfigRequest {
            tenant: String::new(),
            task_id: task.into(),
            id: config.into(),
        });
        self.payload(request).await.map(drop)
    }

    /// Gets the card that the agent shows to authenticated callers.
    pub async fn get_extended_agent_card(&self) -> Result<AgentCard> {
        let request = Request::GetExtendedAgentCard(GetExtendedAgentCardRequest::default());
        take!(self.payload(request).await?, Payload::Card(card) => *card)
    }

    pub(crate) fn of(agent: Agent, headers: HeaderMap) -> Self {
        Self {
            agent: Arc::new(agent),
            headers,
            timeout: None,
            caller: None,
            patience: None,
        }
    }

    /// The terms of a call that starts now.
    pub(crate) fn terms(&self, mut context: Context) -> Terms {
        context.caller = self.caller.clone().or(context.caller);
        for (name, value) in &self.headers {
            if name == EXTENSIONS_HEADER {
                context.headers.append(name, value.clone());
            } else {
                context.headers.insert(name, value.clone());
            }
        }
        Terms {
            tenant: String::new(),
            lineage: Lineage::current(),
            has_bound_headers: self.headers.keys().any(|name| name != EXTENSIONS_HEADER),
            patience: self.patience.unwrap_or(self.agent.policy.patience),
            limit: Limit::Retries(self.agent.policy.retries),
            deadline: deadline_in(self.timeout.into_iter().chain(context.timeout).min()),
            context,
        }
    }

    async fn payload(&self, request: Request) -> Result<Payload> {
        let terms = self.terms(Context::default());
        Ok(self.agent.dispatch(&request, &terms).await?.payload)
    }

    async fn stream(&self, request: Request) -> Result<TaskStream> {
        let terms = self.terms(Context::default());
        let payload = self.agent.dispatch(&request, &terms).await?.payload;
        take!(payload, Payload::Stream(events) => {
            TaskStream::opened(self.agent.clone(), terms, request, events)
        })
    }
}

impl Handler for Client {
    fn call(&self, request: Request, mut context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            let inherited = Lineage::take(&mut context.headers)?;
            let mut terms = self.terms(context);
            terms.lineage = inherited.or(&terms.lineage);
            self.agent.dispatch(&request, &terms).await
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("agent", &self.card().name)
            .field("binding", &self.interface().protocol_binding)
            .finish_non_exhaustive()
    }
}
