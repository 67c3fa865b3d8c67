//! Agents to chain, and ways to reach them.

use std::sync::{Arc, OnceLock};

use a2akit::client::Connector;
use a2akit::{
    AgentCard, AgentResult, Agents, Client, ListTasksRequest, Message, SendMessageConfiguration,
    SendMessageRequest, SendMessageResponse, Server, ServerBuilder, Task,
    TaskPushNotificationConfig, TaskState, Turn, Version,
};
use http::HeaderMap;
use tokio::sync::mpsc;

pub(super) use crate::http::support::{BINDINGS, until};

pub(super) const TRACE_ID: &str = "5d0c1a7e93b24f68a1c4e7f20b9d3856";
pub(super) const PARENT: &str = "00-5d0c1a7e93b24f68a1c4e7f20b9d3856-7c3e91a04fd25b68-01";

/// A connector for each binding in each protocol version.
pub(super) fn routes() -> impl Iterator<Item = Connector> {
    let both = |binding| {
        [Version::V1_0, Version::V0_3]
            .map(|version| a2akit::connector().binding(binding).version(version))
    };
    BINDINGS.into_iter().flat_map(both)
}

/// Serves for as long as the test's runtime lives, and gives the URL.
pub(super) async fn serve(agents: impl Into<Agents>) -> String {
    let serving = a2akit::serve("127.0.0.1:0", agents).shutdown_on(std::future::pending::<()>());
    let bound = serving.bind().await.unwrap();
    let url = bound.url();
    tokio::spawn(bound.run());
    url
}

pub(super) async fn start(agent: ServerBuilder) -> String {
    serve(agent.build().unwrap()).await
}

pub(super) async fn connect(url: &str) -> Client {
    a2akit::connect(url).await.unwrap()
}

/// A client of a server in this process.
pub(super) fn local(server: &Server) -> Client {
    Client::new(server.card().clone(), server.clone())
}

pub(super) fn with_headers(client: &Client, headers: &[(&'static str, &str)]) -> Client {
    headers
        .iter()
        .fold(client.clone(), |client, (name, value)| {
            client.with_header(name.parse().unwrap(), value.parse().unwrap())
        })
}

pub(super) fn card(name: &str) -> AgentCard {
    AgentCard::new(name, "An agent under test")
}

/// An agent that gives everything to the one at `next`.
pub(super) fn front(name: &str, next: &str, connector: Connector) -> ServerBuilder {
    front_of(name, Arc::new(OnceLock::from(next.to_owned()))).delegates(connector)
}

pub(super) fn front_of(name: &str, next: Arc<OnceLock<String>>) -> ServerBuilder {
    Server::builder(card(name), move |turn| hand_on(turn, next.clone()))
}

async fn hand_on(turn: Turn, next: Arc<OnceLock<String>>) -> AgentResult {
    let (task, reply) = if turn.answers_delegate() {
        turn.answer_delegate().await?
    } else {
        let message = turn.message().clone();
        let task = turn.start().await?;
        let reply = task.delegate(next.get().unwrap(), message).await?;
        (task, reply)
    };
    task.relay(reply).await
}

/// The demo agent, and the headers of each message that it gets.
pub(super) async fn witness() -> (String, mpsc::UnboundedReceiver<HeaderMap>) {
    let (tell, told) = mpsc::unbounded_channel();
    let agent = move |turn: Turn| {
        let _ = tell.send(turn.context().headers.clone());
        a2akit::demo::agent(turn)
    };
    let agent = Server::builder(a2akit::demo::card(), agent).allow_anonymous_listing();
    (start(agent).await, told)
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap())
}

pub(super) async fn task(client: &Client, request: impl Into<SendMessageRequest>) -> Task {
    match client.send_message(request).await.unwrap() {
        SendMessageResponse::Task(task) => task,
        reply => panic!("expected a task: {reply:?}"),
    }
}

pub(super) fn at_once(text: &str) -> SendMessageRequest {
    let mut request = SendMessageRequest::from(text);
    request
        .configuration
        .get_or_insert_default()
        .return_immediately = true;
    request
}

pub(super) fn answer(task: &Task, text: &str) -> Message {
    Message::user(text).with_task(&task.id)
}

pub(super) fn said(task: &Task) -> String {
    task.status.message.as_ref().unwrap().text()
}

pub(super) async fn tasks_at(url: &str) -> Vec<Task> {
    let page = connect(url)
        .await
        .list_tasks(ListTasksRequest::default())
        .await;
    page.unwrap().tasks
}

/// Waits until the agent's tasks are exactly in these states.
pub(super) async fn until_states(url: &str, states: &[TaskState]) {
    until(async || (tasks_at(url).await.iter().map(|task| &task.status.state)).eq(states)).await;
}

/// A webhook receiver's URL, and the headers of each post.
pub(super) fn receiver() -> (String, mpsc::UnboundedReceiver<HeaderMap>) {
    let listener = a2akit::http::server::Listener::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/", listener.local_addr());
    let (tell, told) = mpsc::unbounded_channel();
    tokio::spawn(listener.serve(
        move |post, _| {
            let _ = tell.send(post.headers().clone());
            std::future::ready(a2akit::http::server::Reply::default())
        },
        std::future::pending(),
    ));
    (url, told)
}

pub(super) fn posting(agent: ServerBuilder) -> ServerBuilder {
    agent.webhooks(a2akit::webhooks::sender_allowing(["127.0.0.1"]).unwrap())
}

pub(super) fn with_webhook(text: &str, url: &str) -> SendMessageRequest {
    let config = TaskPushNotificationConfig {
        url: url.to_owned(),
        token: "SECRET-token".into(),
        ..Default::default()
    };
    SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            task_push_notification_config: Some(config),
            ..Default::default()
        }),
        ..text.into()
    }
}
