//! The bridge, and its face as an MCP server.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_auth::Auth;
use a2akit_client::Client;
use a2akit_core::{Error, ErrorKind, Result};
use a2akit_http::server::Listener;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CancelTaskParams, ErrorCode, GetTaskParams,
    GetTaskResult, Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, UpdateTaskParams,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::HttpServer;
use crate::access::Access;
use crate::catalog::Catalog;
use crate::pipes::Pipes;
use crate::visit::Visit;

/// Keeps a deadline within what a clock can hold.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// An MCP server whose tools are the skills of A2A agents. Clones are cheap.
///
/// It is an [`rmcp::ServerHandler`], so it also runs on any transport that `rmcp` has.
#[derive(Clone)]
pub struct Bridge {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) wait: Duration,
    pub(crate) access: Option<Arc<Access>>,
    /// Ends every wait early, so that hosts learn their tasks' ids before the bridge stops.
    pub(crate) closing: CancellationToken,
}

impl Bridge {
    /// How long a call may take unless [`with_wait`](Self::with_wait) says otherwise. Many hosts
    /// give a call up after a minute.
    pub const DEFAULT_WAIT: Duration = Duration::from_secs(45);

    /// A bridge to one agent or more. [`Client::new`] makes a client of any handler.
    pub fn new(agents: impl IntoIterator<Item = Client>) -> Result<Self> {
        Ok(Self {
            catalog: Arc::new(Catalog::new(agents.into_iter().collect())?),
            wait: Self::DEFAULT_WAIT,
            access: None,
            closing: CancellationToken::new(),
        })
    }

    /// Sets how long a call may take, up to a day. A task that takes longer goes on, and the host
    /// gets its id.
    #[must_use]
    pub fn with_wait(mut self, wait: Duration) -> Self {
        self.wait = wait.min(LONGEST_WAIT);
        self
    }

    /// Admits only the HTTP callers that `auth` admits, and keeps their tasks apart, even though
    /// the agents see one credential for all of them.
    ///
    /// Each id that a caller gets is signed for that caller with `secret`: 16 or more random bytes
    /// that no caller knows. Ids hold across restarts and replicas that have the same secret.
    pub fn with_auth(mut self, auth: Auth, secret: impl AsRef<[u8]>) -> Result<Self> {
        self.access = Some(Arc::new(Access::new(auth, secret.as_ref())?));
        Ok(self)
    }

    /// Serves the host at the other end of standard input and output, until it closes the input.
    pub async fn serve_stdio(self) -> Result<()> {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        self.serve_pipes(input, output).await
    }

    /// Like [`serve_stdio`](Self::serve_stdio), on any pair of byte streams.
    pub async fn serve_pipes(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<()> {
        match self.serve(Pipes::new(input, output)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::internal),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => {
                let message = "the host did not open an MCP connection";
                Err(Error::new(ErrorKind::InvalidRequest, message).with_source(cause))
            }
        }
    }

    /// Prepares to serve streamable HTTP at `/mcp`.
    ///
    /// The bridge lends its agents' credentials to whoever it admits, so it refuses a listener
    /// that is not on loopback unless it [has authentication](Self::with_auth).
    pub fn listen(self, listener: Listener) -> Result<HttpServer> {
        HttpServer::new(self, listener)
    }

    /// The tasks extension does not exist in older revisions, whatever a host declares.
    async fn visit_for_tasks(
        &self,
        host: RequestContext<RoleServer>,
    ) -> Result<Visit<'_>, ErrorData> {
        let visit = Visit::begin(self, host).await.map_err(protocol_error)?;
        if !visit.is_current() {
            let message = "tasks need revision 2026-07-28";
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None));
        }
        Ok(visit)
    }
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tasks();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("a2akit", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!(
                "These tools give jobs to agents. A call returns within {:?}. If the agent is still \
                 working then, or has a question, the result says how to go on.",
                self.wait
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        host: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Visit::begin(self, host).await.map_err(protocol_error)?;
        Ok(ListToolsResult::with_all_items(self.catalog.tools.clone()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        host: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let visit = Visit::begin(self, host).await.map_err(protocol_error)?;
        let unknown =
            || ErrorData::invalid_params(format!("no tool is named {:?}", call.name), None);
        let action = self.catalog.action(&call.name).ok_or_else(unknown)?;
        let response = async { Ok(visit.call_tool(action, call).await) };
        visit.traced(response).await.map_err(protocol_error)
    }

    async fn get_task(
        &self,
        request: GetTaskParams,
        host: RequestContext<RoleServer>,
    ) -> Result<GetTaskResult, ErrorData> {
        let visit = self.visit_for_tasks(host).await?;
        let task = visit.traced(visit.get_task(&request.task_id)).await;
        task.map(GetTaskResult::new).map_err(protocol_error)
    }

    async fn update_task(
        &self,
        request: UpdateTaskParams,
        host: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let visit = self.visit_for_tasks(host).await?;
        let update = visit.update_task(&request.task_id, request.input_responses);
        visit.traced(update).await.map_err(protocol_error)
    }

    async fn cancel_task(
        &self,
        request: CancelTaskParams,
        host: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let visit = self.visit_for_tasks(host).await?;
        let cancel = visit.cancel_task(&request.task_id);
        visit.traced(cancel).await.map_err(protocol_error)
    }
}

fn protocol_error(error: Error) -> ErrorData {
    let message = crate::report::explain(&error);
    match error.kind() {
        ErrorKind::TaskNotFound | ErrorKind::InvalidParams => {
            ErrorData::invalid_params(message, None)
        }
        ErrorKind::InvalidRequest | ErrorKind::Unauthenticated | ErrorKind::PermissionDenied => {
            ErrorData::invalid_request(message, None)
        }
        _ => ErrorData::internal_error(message, None),
    }
}

impl fmt::Debug for Bridge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = self.catalog.tools.iter().map(|tool| &tool.name);
        f.debug_struct("Bridge")
            .field("tools", &tools.collect::<Vec<_>>())
            .field("wait", &self.wait)
            .finish_non_exhaustive()
    }
}
