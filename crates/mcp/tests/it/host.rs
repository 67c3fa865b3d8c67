//! A host whose person gives scripted answers, and agents for it to call.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_client::Client;
use a2akit_core::{AgentCard, AgentSkill, ListTasksRequest, Task, TaskState};
use a2akit_mcp::Bridge;
use a2akit_server::{Agent, AgentResult, Server, Turn, demo};
use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, RunningService};
use rmcp::transport::IntoTransport;
use rmcp::{ClientHandler, ClientLifecycleMode, ClientServiceExt, RoleClient};
use serde_json::{Value, json};

pub(crate) const CURRENT: ProtocolVersion = ProtocolVersion::V_2026_07_28;
pub(crate) const OLDEST: ProtocolVersion = ProtocolVersion::V_2025_06_18;
pub(crate) const REVISIONS: [ProtocolVersion; 3] = [OLDEST, ProtocolVersion::V_2025_11_25, CURRENT];

pub(crate) type Connection = RunningService<RoleClient, Host>;

#[derive(Clone)]
pub(crate) struct Host {
    config: ClientConfig,
    /// With no response left, the person leaves the form open.
    responses: Arc<Mutex<VecDeque<ElicitResult>>>,
    pub(crate) forms: Arc<Mutex<Vec<Value>>>,
    pub(crate) progress: Arc<Mutex<Vec<(f64, String)>>>,
}

impl Host {
    pub(crate) fn on(revision: ProtocolVersion) -> Self {
        Self {
            config: ClientConfig::default().with_protocol_version(revision),
            responses: Arc::default(),
            forms: Arc::default(),
            progress: Arc::default(),
        }
    }

    pub(crate) fn with_tasks(mut self) -> Self {
        self.config.capabilities = ClientCapabilities::builder().enable_tasks().build();
        self.with_forms([])
    }

    pub(crate) fn with_forms(mut self, responses: impl IntoIterator<Item = ElicitResult>) -> Self {
        self.config.capabilities.elicitation = Some(ElicitationCapability::new());
        self.responses.lock().unwrap().extend(responses);
        self
    }

    /// Connects to a bridge in this process, with the framing of stdio.
    pub(crate) async fn join(self, bridge: Bridge) -> Connection {
        let (near, far) = tokio::io::duplex(1 << 16);
        let (input, output) = tokio::io::split(far);
        tokio::spawn(bridge.serve_pipes(input, output));
        self.connect(near).await.unwrap()
    }

    pub(crate) async fn connect<E, A>(
        self,
        transport: impl IntoTransport<RoleClient, E, A>,
    ) -> Result<Connection, String>
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        let lifecycle = match self.config.protocol_version.has_initialize() {
            true => ClientLifecycleMode::Initialize,
            false => ClientLifecycleMode::Discover {
                preferred_versions: vec![CURRENT],
            },
        };
        let connection = self.serve_with_lifecycle(transport, lifecycle).await;
        connection.map_err(|error| error.to_string())
    }
}

impl ClientHandler for Host {
    fn get_info(&self) -> ClientConfig {
        self.config.clone()
    }

    async fn create_elicitation(
        &self,
        form: ElicitRequestParams,
        request: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        self.forms.lock().unwrap().push(json!(form));
        if let Some(response) = self.responses.lock().unwrap().pop_front() {
            return Ok(response);
        }
        request.ct.cancelled().await;
        self.forms.lock().unwrap().push(json!("taken down"));
        Ok(ElicitResult::new(ElicitationAction::Cancel))
    }

    async fn on_progress(
        &self,
        told: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        (self.progress.lock().unwrap()).push((told.progress, told.message.unwrap()));
    }
}

pub(crate) fn typed(text: &str) -> ElicitResult {
    ElicitResult::new(ElicitationAction::Accept).with_content(json!({"text": text}))
}

pub(crate) fn request(tool: &str, arguments: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool.to_owned()).with_arguments(object(arguments))
}

/// The result as it was on the wire.
pub(crate) async fn call(host: &Connection, tool: &str, arguments: Value) -> Value {
    json!(host.call_tool(request(tool, arguments)).await.unwrap())
}

pub(crate) async fn say(host: &Connection, text: &str) -> Value {
    call(host, "demo", json!({"text": text})).await
}

/// Starts a call that the test can take back.
pub(crate) async fn begin(
    host: &Connection,
    tool: &str,
    arguments: Value,
) -> rmcp::service::RequestHandle<RoleClient> {
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(request(tool, arguments)));
    let sent = host.send_cancellable_request(request, Default::default());
    sent.await.unwrap()
}

pub(crate) fn first_text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

pub(crate) fn state(result: &Value) -> &str {
    result["structuredContent"]["state"].as_str().unwrap()
}

pub(crate) fn task_id(result: &Value) -> &str {
    result["structuredContent"]["taskId"].as_str().unwrap()
}

pub(crate) fn bridge(agent: &Client) -> Bridge {
    Bridge::new([agent.clone()]).unwrap()
}

pub(crate) fn demo() -> Client {
    agent(demo::card(), demo::agent)
}

pub(crate) fn agent(card: AgentCard, agent: impl Agent) -> Client {
    let server = Server::builder(card, agent).allow_anonymous_listing();
    let server = server.build().unwrap();
    Client::new(server.card().clone(), server)
}

pub(crate) fn card(name: &str, skills: &[&str]) -> AgentCard {
    let card = AgentCard::new(name, "For tests");
    (skills.iter()).fold(card, |card, id| {
        card.with_skill(AgentSkill::new(*id, "A skill"))
    })
}

/// Its skill `demo` asks for a first and a last name, and gives both.
pub(crate) fn interviewer() -> Client {
    async fn interview(turn: Turn) -> AgentResult {
        let (text, is_answer) = (turn.text(), turn.is_answer());
        let first_name = turn.checkpoint::<String>()?;
        let task = turn.start().await?;
        match first_name {
            None if !is_answer => Ok(task.ask("First name?")),
            None => task.ask("Last name?").remember(&text),
            Some(first_name) => {
                task.artifact(format!("{first_name} {text}")).await?;
                Ok(task.complete())
            }
        }
    }
    agent(card("Interviewer", &["demo"]), interview)
}

/// Waits until the agent has a task in this state.
pub(crate) async fn task_in(agent: &Client, state: TaskState) -> Task {
    let request = ListTasksRequest {
        status: Some(state),
        ..ListTasksRequest::default()
    };
    for _ in 0..2000 {
        if let Some(task) = agent.list_tasks(request.clone()).await.unwrap().tasks.pop() {
            return task;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("no task became {state}");
}
