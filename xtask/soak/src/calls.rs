//! Calls that are never repeated or resumed, so that the client hides no fault of the server's.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use a2akit::{
    Client, Context, EventStream, Handler, Message, Payload, Request, SendMessageConfiguration,
    SendMessageRequest, SendMessageResponse, Task, TaskId, TaskPushNotificationConfig, Version,
};
use anyhow::{Result, bail};
use tokio::net::TcpSocket;
use tokio::time::{Instant, sleep};

/// How long anything may take on a busy machine before it counts as stuck.
pub(crate) const PATIENCE: Duration = Duration::from_secs(180);

/// A task that runs until it is canceled.
pub(crate) const LONG_JOB: &str = "sleep 3600000";

pub(crate) async fn connect(to: SocketAddr, binding: &str, version: Version) -> Result<Client> {
    let connector = a2akit::connector().binding(binding).version(version);
    Ok(connector.retries(0).connect(format!("http://{to}")).await?)
}

pub(crate) async fn task(
    client: &Client,
    request: impl Into<SendMessageRequest>,
) -> a2akit::Result<Task> {
    match client.send_message(request).await? {
        SendMessageResponse::Task(task) => Ok(task),
        SendMessageResponse::Message(_) => Err(a2akit::Error::internal("the reply is no task")),
    }
}

pub(crate) async fn open(client: &Client, request: Request) -> a2akit::Result<EventStream> {
    match client.call(request, Context::default()).await?.payload {
        Payload::Stream(events) => Ok(events),
        _ => Err(a2akit::Error::internal("the reply is no stream")),
    }
}

/// Opens a stream, and reads no further than its task's id.
pub(crate) async fn begin(client: &Client, text: &str) -> Result<(Task, EventStream)> {
    let mut events = open(client, Request::SendStreamingMessage(text.into())).await?;
    match events.next().await.transpose()?.map(|it| it.into_inner()) {
        Some(a2akit::StreamResponse::Task(task)) => Ok((task, events)),
        other => bail!("a stream began with {other:?}"),
    }
}

/// Polls a task until it has ended.
pub(crate) async fn ended(client: &Client, id: &TaskId) -> Result<Task> {
    loop {
        let task = client.get_task(id).await?;
        if task.status.state.is_terminal() {
            return Ok(task);
        }
        sleep(Duration::from_millis(20 + task.weight() as u64 / 1000)).await;
    }
}

/// A request that is answered as soon as its task exists.
pub(crate) fn at_once(
    text: &str,
    webhook: Option<TaskPushNotificationConfig>,
) -> SendMessageRequest {
    SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            return_immediately: true,
            task_push_notification_config: webhook,
            ..Default::default()
        }),
        ..Message::user(text).into()
    }
}

pub(crate) fn webhook(address: SocketAddr) -> TaskPushNotificationConfig {
    TaskPushNotificationConfig {
        url: format!("http://{address}/hook"),
        ..Default::default()
    }
}

/// A port that refuses connections, and that no other program can take meanwhile.
pub(crate) fn closed_port() -> Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    Ok(socket)
}

/// Tries until it succeeds, and gives the last error if it never does.
pub(crate) async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let began = Instant::now();
    loop {
        match attempt().await {
            Err(_) if began.elapsed() < PATIENCE => sleep(Duration::from_millis(100)).await,
            outcome => return outcome,
        }
    }
}
