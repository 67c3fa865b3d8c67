//! One request of a host: who sent it, what it supports, and how long it may take.

use std::borrow::Cow;

use a2akit_client::Client;
use a2akit_core::{Context, Error, ErrorKind, GetTaskRequest, Request, Result, Task, TaskId};
use a2akit_trace::Lineage;
use http::HeaderMap;
use http::request::Parts;
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio::time::{Instant, sleep_until};

use crate::Bridge;
use crate::access::{Access, Kind};
use crate::catalog::Agent;

pub(crate) struct Visit<'a> {
    bridge: &'a Bridge,
    pub(crate) host: RequestContext<RoleServer>,
    pub(crate) deadline: Instant,
    /// There is one if the bridge tells callers apart.
    caller: Option<(&'a Access, Context)>,
}

/// A visit's line to one agent.
pub(crate) struct Line<'a> {
    pub(crate) visit: &'a Visit<'a>,
    pub(crate) client: Cow<'a, Client>,
    agent: &'a Agent,
}

/// The best way that a host has to take a question.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manner {
    /// The tasks extension.
    Tasks,
    /// Elicitation as a result, which the host answers by repeating its call.
    RoundTrips,
    /// Elicitation as a request to the host, before revision 2026-07-28.
    Requests,
    /// Nothing but tool calls.
    Plain,
}

impl<'a> Visit<'a> {
    pub(crate) async fn begin(
        bridge: &'a Bridge,
        host: RequestContext<RoleServer>,
    ) -> Result<Self> {
        let deadline = Instant::now() + bridge.wait;
        let caller = match bridge.access.as_deref() {
            Some(access) => Some((access, caller_of(&host, access).await?)),
            None => None,
        };
        Ok(Self {
            bridge,
            host,
            deadline,
            caller,
        })
    }

    pub(crate) fn manner(&self) -> Manner {
        let capabilities = self.host.client_capabilities().unwrap_or_default();
        let has_forms = (capabilities.elicitation.as_ref()).is_some_and(|it| it.supports_form());
        match (self.is_current(), has_forms) {
            (true, _) if capabilities.supports_tasks() => Manner::Tasks,
            (true, true) => Manner::RoundTrips,
            (false, true) => Manner::Requests,
            (_, false) => Manner::Plain,
        }
    }

    /// Whether the host is on revision 2026-07-28 or a later one.
    pub(crate) fn is_current(&self) -> bool {
        (self.host.protocol_version()).is_some_and(|it| !it.has_initialize())
    }

    pub(crate) fn line(&self, agent: usize) -> Line<'_> {
        let agent = &self.bridge.catalog.agents[agent];
        let client = match self.caller.as_ref().and_then(|(_, it)| it.caller.clone()) {
            Some(caller) => Cow::Owned(agent.client.with_caller(caller)),
            None => Cow::Borrowed(&agent.client),
        };
        Line {
            visit: self,
            client,
            agent,
        }
    }

    /// The agent and the task that an id from the host stands for. Another caller's task is not
    /// found, just as one that does not exist.
    pub(crate) fn find_task(&self, shown: &str) -> Result<(Line<'_>, TaskId)> {
        let (agent, id) =
            (self.read(Kind::Task, shown)).ok_or_else(|| Error::task_not_found(shown))?;
        Ok((self.line(agent), id.into()))
    }

    /// The reverse of [`Line::show`].
    pub(crate) fn read<'s>(&self, kind: Kind, shown: &'s str) -> Option<(usize, &'s str)> {
        let labeled = match &self.caller {
            Some((access, caller)) => access.verify(kind, shown, caller)?,
            None => shown,
        };
        if !self.labels_ids() {
            return Some((0, labeled));
        }
        let (label, id) = labeled.split_once(':')?;
        let mut agents = self.bridge.catalog.agents.iter();
        Some((agents.position(|agent| agent.label == label)?, id))
    }

    /// Does the request's work in the host's trace.
    pub(crate) fn traced<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> impl Future<Output = Result<T>> {
        let (lineage, work) = (self.lineage(), Box::pin(work));
        async move { lineage?.scope(work).await }
    }

    /// What the agent inherits from the host. MCP carries the trace context in `_meta`; an agent that
    /// calls over HTTP may have put it, and the hop count, in headers.
    fn lineage(&self) -> Result<Lineage> {
        let mut in_meta = HeaderMap::new();
        for name in ["traceparent", "tracestate", "baggage"] {
            let value = self
                .host
                .meta
                .get(name)
                .and_then(|value| value.as_str()?.parse().ok());
            in_meta.extend(value.map(|value| (http::HeaderName::from_static(name), value)));
        }
        let lineage = Lineage::incoming(&in_meta)?;
        match self.host.extensions.get::<Parts>() {
            Some(head) => Ok(lineage.or(&Lineage::incoming(&head.headers)?)),
            None => Ok(lineage),
        }
    }

    /// Checks the caller's right to an operation.
    pub(crate) async fn authorize(&self, request: impl FnOnce() -> Request) -> Result<()> {
        match &self.caller {
            Some((access, caller)) => access.authorize(request(), caller).await,
            None => Ok(()),
        }
    }

    /// Ready when the host has to be answered.
    pub(crate) async fn time_is_up(&self) {
        (self
            .bridge
            .closing
            .run_until_cancelled(sleep_until(self.deadline)))
        .await;
    }

    /// Whether the host has taken its request back. `rmcp` also gives a request up when the
    /// connection is over, which is no reason to stop a task.
    pub(crate) fn is_withdrawn(&self) -> bool {
        self.host.ct.is_cancelled()
            && !self.host.peer.is_transport_closed()
            && !self.bridge.closing.is_cancelled()
    }

    /// Holds a call to the agent to the wait.
    pub(crate) async fn in_time<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let outcome = tokio::time::timeout_at(self.deadline, call).await;
        outcome.unwrap_or_else(|_| Err(self.too_late()))
    }

    pub(crate) fn too_late(&self) -> Error {
        let wait = self.bridge.wait;
        let message = format!("the agent did not answer within {wait:?}; it may still do the job");
        Error::new(ErrorKind::DeadlineExceeded, message)
    }

    /// A signed id always names its agent, so that it never comes to stand for another's task.
    fn labels_ids(&self) -> bool {
        self.caller.is_some() || self.bridge.catalog.agents.len() > 1
    }
}

impl Line<'_> {
    /// An id as the host sees it: `[agent:]id[.signature]`. It holds all that is needed to find
    /// the task again, which is why the bridge stores nothing.
    pub(crate) fn show(&self, kind: Kind, id: &str) -> String {
        if !self.visit.labels_ids() {
            return id.to_owned();
        }
        let labeled = format!("{}:{id}", self.agent.label);
        match &self.visit.caller {
            Some((access, caller)) => access.sign(kind, &labeled, caller),
            None => labeled,
        }
    }

    pub(crate) async fn get(&self, id: &TaskId) -> Result<Task> {
        let request = GetTaskRequest {
            history_length: Some(0),
            ..id.into()
        };
        (self.visit.authorize(|| Request::GetTask(request.clone()))).await?;
        self.visit.in_time(self.client.get_task(request)).await
    }

    /// Gives the task as it then stands, which may be that it had ended already.
    pub(crate) async fn cancel(&self, id: &TaskId) -> Result<Task> {
        (self.visit.authorize(|| Request::CancelTask(id.into()))).await?;
        match self.visit.in_time(self.client.cancel_task(id)).await {
            Err(error) if error.kind() == ErrorKind::TaskNotCancelable => {
                let task = self.get(id).await?;
                task.status.state.is_terminal().then_some(task).ok_or(error)
            }
            outcome => outcome,
        }
    }
}

/// Our own HTTP server has admitted the caller already; a transport of the user's has not.
async fn caller_of(host: &RequestContext<RoleServer>, access: &Access) -> Result<Context> {
    let head = host.extensions.get::<Parts>().ok_or_else(|| {
        let message = "this bridge requires credentials, which only HTTP can carry";
        Error::new(ErrorKind::Unauthenticated, message)
    })?;
    match head.extensions.get::<crate::listen::Admitted>() {
        Some(admitted) => Ok(admitted.0.clone()),
        None => access.admit(head).await,
    }
}
