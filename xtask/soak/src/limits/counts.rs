//! The limits on how much is held at once.

use std::net::SocketAddr;

use a2akit::serve::ConnectionLimits;
use a2akit::store::MemoryStore;
use a2akit::{Client, ErrorKind, Limits, Message, Request, TaskId, TaskState};
use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::calls::{LONG_JOB, at_once, begin, closed_port, eventually, open, task, webhook};

/// Three times the memory store.
pub(super) const MOST_MEBIBYTES: u64 = 3 * (MemoryStore::DEFAULT_BYTES as u64 >> 20);
/// How many more are asked for once the limit is reached.
const OVER: usize = 2000;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Count {
    Connections,
    Streams,
    Tasks,
    PushConfigs,
    FullStore,
    /// An agent that streams without end, to a caller that does not read.
    Endless,
}

impl Count {
    pub(super) async fn try_on(self, client: &Client, address: SocketAddr) -> Result<()> {
        let limits = Limits::default();
        match self {
            Self::Connections => connections(address).await,
            Self::Streams => {
                let id = task(client, at_once(LONG_JOB, None)).await?.id;
                let subscribe = |_| open(client, Request::SubscribeToTask((&id).into()));
                drop(fill(limits.streams, subscribe).await?);
                eventually(async || Ok(subscribe(0).await.map(drop)?)).await
            }
            Self::Tasks => {
                let ask = async |_| Ok(task(client, "ask").await?.id);
                cancel(client, &fill(limits.unfinished_tasks, ask).await?[..1]).await
            }
            Self::PushConfigs => push_configs(client, &limits).await,
            Self::FullStore => full_store(client).await,
            Self::Endless => endless(client).await,
        }
    }
}

/// Exactly `limit` attempts must succeed, and those that follow be refused.
async fn fill<T>(
    limit: usize,
    attempt: impl AsyncFn(usize) -> a2akit::Result<T>,
) -> Result<Vec<T>> {
    let attempts = |numbers| stream::iter(numbers).map(|n| attempt(n)).buffered(32);
    let held = attempts(0..limit).try_collect().await?;
    let over: Vec<_> = attempts(limit..limit + OVER).collect().await;
    over.into_iter().try_for_each(check_refused)?;
    Ok(held)
}

fn check_refused<T>(result: a2akit::Result<T>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::ResourceExhausted => Ok(()),
        Err(error) => bail!(error),
        Ok(_) => bail!("one too many was accepted"),
    }
}

async fn cancel(client: &Client, tasks: &[TaskId]) -> Result<()> {
    for id in tasks {
        client.cancel_task(id).await?;
    }
    Ok(())
}

async fn connections(address: SocketAddr) -> Result<()> {
    let request =
        format!("GET /tasks/none HTTP/1.1\r\nHost: {address}\r\nA2A-Version: 1.0\r\n\r\n");
    let visit = async |expected: &str| {
        let (mut stream, mut status) = (TcpStream::connect(address).await?, [0; 12]);
        stream.write_all(request.as_bytes()).await?;
        stream.read_exact(&mut status).await?;
        let status = String::from_utf8_lossy(&status);
        ensure!(status.ends_with(expected), "got {status}, not {expected}");
        Ok(stream)
    };
    // The client has one, from getting the card.
    let under = stream::iter(1..ConnectionLimits::default().max_connections - 1);
    let mut held: Vec<_> = under
        .map(|_| visit("404"))
        .buffered(32)
        .try_collect()
        .await?;
    held.extend(visit("404").await);
    held.extend(visit("404").await);
    for _ in 0..OVER {
        visit("503").await?;
    }
    drop(held);
    eventually(async || visit("404").await.map(drop)).await
}

async fn push_configs(client: &Client, limits: &Limits) -> Result<()> {
    let port = closed_port()?;
    let address = port.local_addr()?;
    let add = async |task: &TaskId| {
        let mut config = webhook(address);
        config.task_id = task.clone();
        client.create_push_config(config).await.map(drop)
    };
    let each = limits.push_configs_per_task;
    let mut tasks = Vec::new();
    for _ in 0..(limits.push_configs + OVER).div_ceil(each) {
        tasks.push(task(client, "ask").await?.id);
    }
    fill(each, |_| add(&tasks[0])).await?;
    fill(limits.push_configs - each, |n| add(&tasks[1 + n / each])).await?;
    cancel(client, &tasks[..1]).await?;
    eventually(async || Ok(add(&tasks[tasks.len() - 1]).await?)).await
}

async fn full_store(client: &Client) -> Result<()> {
    let question = || Message::user(vec!["ask".into(), "x".repeat(1 << 20).into()]);
    let (capacity, mut held) = (MemoryStore::DEFAULT_BYTES >> 20, Vec::new());
    while let Ok(task) = task(client, question()).await {
        held.push(task.id);
        ensure!(held.len() <= capacity, "the store has no end");
    }
    ensure!(held.len() > capacity * 3 / 4, "it held only {}", held.len());
    for _ in 0..capacity {
        check_refused(task(client, question()).await)?;
    }
    // None of them has been dropped to make room.
    cancel(client, &held).await
}

async fn endless(client: &Client) -> Result<()> {
    let (task, _unread) = begin(client, &format!("stream {}", u64::MAX)).await?;
    // Getting the task would ask for all its chunks.
    let list = |status| a2akit::ListTasksRequest {
        status: Some(status),
        context_id: Some(task.context_id.clone()),
        ..Default::default()
    };
    eventually(async || {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let page = client.list_tasks(list(TaskState::Failed)).await?;
        ensure!(page.total_size == 1, "it is still streaming");
        Ok(())
    })
    .await
}
