//! The limits on how much is held at once.

use std::future::{pending, ready};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use a2akit::http::server::{Listener, refusal};
use a2akit::serve::ConnectionLimits;
use a2akit::store::MemoryStore;
use a2akit::{Client, Error, ErrorKind, Limits, Message, Request, TaskId, TaskState};
use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::io::AsyncReadExt;

use super::crowds;
use super::waits::{dial, get};
use crate::calls::{LONG_JOB, at_once, begin, closed_port, eventually, open, task, webhook};

/// Calls a second. The command allows a burst of twice as many.
pub(super) const RATE: usize = 50;
/// How many more are asked for once the limit is reached.
const OVER: usize = 2000;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Count {
    Connections,
    Http2Streams,
    UnreadReplies,
    Rate,
    Streams,
    Tasks,
    PushConfigs,
    FailingWebhooks,
    SilentWebhooks,
    FullStore,
    /// An agent that streams without end, to a caller that does not read.
    Endless,
}

impl Count {
    pub(super) async fn try_on(self, client: &Client, address: SocketAddr) -> Result<()> {
        let limits = Limits::default();
        match self {
            Self::Connections => connections(address).await,
            Self::Http2Streams => crowds::http2_streams(client, address).await,
            Self::UnreadReplies => crowds::unread_replies(client, address).await,
            Self::Rate => rate(client).await,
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
            Self::FailingWebhooks => failing_webhooks(client, limits.failing_webhooks).await,
            Self::SilentWebhooks => silent_webhooks(client).await,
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
    let request = get(address, "none") + "\r\n";
    let visit = async |expected: &str| {
        let (mut stream, mut status) = (dial(address, &request).await?, [0; 12]);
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

async fn rate(client: &Client) -> Result<()> {
    let began = Instant::now();
    let pings = |count| {
        stream::iter(0..count)
            .map(|_| client.send_message("ping"))
            .buffered(32)
    };
    pings(2 * RATE).try_collect::<Vec<_>>().await?;
    let over: Vec<_> = pings(OVER).collect().await;
    let (passed, refused): (Vec<_>, _) = over.into_iter().partition(Result::is_ok);
    let earned = (began.elapsed().as_secs_f64() * RATE as f64) as usize;
    ensure!(
        passed.len() <= earned && !refused.is_empty(),
        "{} passed",
        passed.len()
    );
    refused.into_iter().try_for_each(check_refused)
}

async fn push_configs(client: &Client, limits: &Limits) -> Result<()> {
    let port = closed_port()?;
    let mut config = webhook(port.local_addr()?);
    config.task_id = task(client, "ask").await?.id;
    let add = |_| client.create_push_config(config.clone());
    let added = fill(limits.push_configs_per_task, add).await?;
    client
        .delete_push_config(&config.task_id, &added[0].id)
        .await?;
    Ok(add(0).await.map(drop)?)
}

/// A webhook counts once its first post has failed, so some more than the limit get in.
async fn failing_webhooks(client: &Client, limit: usize) -> Result<()> {
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let mut config = webhook(listener.local_addr());
    config.id = "hook".into();
    let away = Error::new(ErrorKind::Unavailable, "away").with_retry_after(Duration::from_hours(1));
    tokio::spawn(listener.serve(move |_, _| ready(refusal(&away)), pending()));

    let send = |_| task(client, at_once("hi", Some(config.clone())));
    let sends = |count| stream::iter(0..count).map(send).buffered(8);
    let mut tasks: Vec<_> = sends(limit).map_ok(|task| task.id).try_collect().await?;
    while let Ok(task) = send(0).await {
        tasks.push(task.id);
        ensure!(tasks.len() < limit + limit / 2, "there is no end of them");
    }
    (sends(OVER).collect::<Vec<_>>().await.into_iter()).try_for_each(check_refused)?;
    for id in &tasks[limit - 1..] {
        client.delete_push_config(id, &config.id).await?;
    }
    Ok(send(0).await.map(drop)?)
}

async fn silent_webhooks(client: &Client) -> Result<()> {
    let mut silent = Vec::new();
    for _ in 0..8 {
        let port = closed_port()?.listen(1024)?;
        for _ in 0..OVER / 4 {
            task(client, at_once("hi", Some(webhook(port.local_addr()?)))).await?;
        }
        silent.push(port);
    }
    let (receiver, mut posts) = a2akit::webhooks::receiver("soak")?;
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let mut config = webhook(listener.local_addr());
    config.token = "soak".into();
    tokio::spawn(listener.serve(move |post, _| receiver.answer(post), pending()));
    for _ in 0..20 {
        let id = task(client, at_once("hi", Some(config.clone()))).await?.id;
        let heard = async {
            while posts
                .next()
                .await
                .is_some_and(|post| post.is_ok_and(|post| post.task_id() != Some(&id)))
            {
            }
        };
        // Well short of the time after which a silent receiver gives its place up.
        let late = tokio::time::timeout(Duration::from_secs(5), heard).await;
        ensure!(late.is_ok(), "a working receiver was kept waiting");
    }
    Ok(())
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
        tokio::time::sleep(Duration::from_secs(1)).await;
        let page = client.list_tasks(list(TaskState::Failed)).await?;
        ensure!(page.total_size == 1, "it is still streaming");
        Ok(())
    })
    .await
}
