//! Work made of streams.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bench_harness::{Binding, Chunks, Job, Pace, Sample, Tally, measure, repeat, text_message};
use futures_util::FutureExt;
use memchr::memmem::Finder;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::call::{Call, Method};
use crate::connection::Connection;
use crate::measure_each;
use crate::reply::{Event, State};

/// The pace of a model's tokens: each chunk can leave before the next exists.
const TOKEN_PACE: Pace = Pace::Every(5);
const TOKENS: usize = 100;

/// How many idle streams are opened at once, so that a queue of requests is not measured as their size.
const OPENING_AT_ONCE: usize = 32;

type Connections = Vec<Connection>;

pub async fn stream(
    job: &'static Job,
    all: Connections,
    count: usize,
    pace: Pace,
) -> Result<Sample> {
    let call = Call::stream(job, Chunks::message(count, pace))?;
    measure_each(job, all, |_, mut connection| {
        let (mut call, mut chunks) = (call.clone(), Chunks::new(count));
        repeat(job, async move || {
            connection.start(&mut call).await?;
            follow(&mut connection, &mut chunks, |_| {})
                .await
                .map(|()| count)
        })
    })
    .await
}

pub async fn lone_chunk(job: &'static Job, all: Connections) -> Result<Sample> {
    measure_each(job, all, |_, mut connection| async move {
        let mut call = Call::stream(job, Chunks::message(2, TOKEN_PACE))?;
        let (mut chunks, mut latencies) = (Chunks::new(2), Vec::new());
        let time_first_chunk = async || {
            let mut sent = Some(Instant::now());
            connection.start(&mut call).await?;
            let on_chunk = |_| latencies.extend(sent.take().map(|sent| sent.elapsed()));
            follow(&mut connection, &mut chunks, on_chunk)
                .await
                .map(|()| 1)
        };
        let tally = repeat(job, time_first_chunk).await?;
        Ok(Tally { latencies, ..tally })
    })
    .await
}

pub async fn subscribe(job: &'static Job, mut all: Connections) -> Result<Sample> {
    let call = start_tokens(job, &mut all[0]).await?;
    measure_each(job, all, |_, mut connection| {
        let mut call = call.clone();
        async move {
            let mut tally = Tally::default();
            connection.start(&mut call).await?;
            follow(&mut connection, &mut Chunks::new(TOKENS), |_| {
                tally.units += 1
            })
            .await?;
            Ok(tally)
        }
    })
    .await
}

pub async fn replica_lag(job: &'static Job, all: Connections) -> Result<Sample> {
    let replica = job.replica.context("the job has no replica")?;
    let callers = all.into_iter().map(|mut near| async move {
        let mut far = Connection::open(job, replica).await?;
        let call = start_tokens(job, &mut near).await?;
        let arrivals = async |connection: &mut Connection| {
            let mut times = Vec::new();
            connection.start(&mut call.clone()).await?;
            let on_chunk = |received| times.push((received, Instant::now()));
            follow(connection, &mut Chunks::new(TOKENS), on_chunk)
                .await
                .map(|()| times)
        };
        let (near, far) = tokio::try_join!(arrivals(&mut near), arrivals(&mut far))?;
        let lags = near.iter().filter_map(|(received, first)| {
            let (_, second) = far
                .iter()
                .find(|(far_received, _)| far_received == received)?;
            Some(second.saturating_duration_since(*first))
        });
        let latencies: Vec<_> = lags.collect();
        Ok(Tally {
            units: latencies.len() as u64,
            latencies,
            ..Tally::default()
        })
    });
    measure(job, callers).await
}

/// Connects only once the measuring has begun, because a stream's size includes its connection's.
pub async fn idle(job: &'static Job) -> Result<Sample> {
    let call = Call::stream(job, text_message("sleep 600000"))?;
    let opening = Rc::new(Semaphore::new(OPENING_AT_ONCE));
    let open = Rc::new(RefCell::new(Vec::new()));
    let callers = (0..job.callers).map(|_| {
        let (mut call, opening, open) = (call.clone(), opening.clone(), open.clone());
        async move {
            let _permit = opening.acquire().await?;
            let mut connection = Connection::open(job, job.address).await?;
            connection.start(&mut call).await?;
            loop {
                let event = connection.next().await?.context("a stream was cut")?;
                if connection.decode::<Event>(event)?.state() == Some(State::Working) {
                    open.borrow_mut().push(connection);
                    return Ok(Tally {
                        units: 1,
                        ..Tally::default()
                    });
                }
            }
        }
    });
    let sample = measure(job, callers).await?;
    for mut connection in open.take() {
        while let Some(event) = tokio::task::unconstrained(connection.next()).now_or_never() {
            ensure!(event?.is_some(), "an idle stream was closed");
        }
    }
    Ok(sample)
}

/// Starts a task that streams tokens, and returns the call that subscribes to it.
async fn start_tokens(job: &Job, connection: &mut Connection) -> Result<Call> {
    let params = json!({
        "message": Chunks::message(TOKENS, TOKEN_PACE),
        "configuration": {"returnImmediately": true},
    });
    let task = connection
        .send(&mut Call::new(job, Method::SendMessage, params)?)
        .await?;
    Call::new(job, Method::SubscribeToTask, json!({"id": task.id}))
}

/// Reads a stream to its end, and checks that it is whole.
///
/// After each artifact update, `on_chunk` gets the number of the artifact's bytes so far.
async fn follow(
    connection: &mut Connection,
    chunks: &mut Chunks,
    mut on_chunk: impl FnMut(usize),
) -> Result<()> {
    let mut state = None;
    while let Some(message) = connection.next().await? {
        if connection.binding != Binding::Grpc
            && let Some(text) = text_of_json_chunk(&message)
        {
            chunks.push(text)?;
            on_chunk(chunks.received());
            continue;
        }
        let event: Event = connection.decode(message)?;
        event
            .parts()
            .try_for_each(|part| chunks.push(part.text.as_bytes()))?;
        if event.artifact_update.is_some() {
            on_chunk(chunks.received());
        }
        state = event.state().or(state);
    }
    chunks.finish(state == Some(State::Completed))
}

/// The text of a compact artifact update with one part. Parsing each chunk in full would cost
/// more than a fast server spends making it.
fn text_of_json_chunk(event: &[u8]) -> Option<&[u8]> {
    static MARKERS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| [r#""artifactUpdate":"#, r#""parts":[{"text":""#].map(Finder::new));
    let rest = MARKERS.iter().try_fold(event, |rest, marker| {
        Some(&rest[marker.find(rest)? + marker.needle().len()..])
    })?;
    let (text, after) = rest.split_at(memchr::memchr(b'"', rest)?);
    after.starts_with(br#""}]"#).then_some(text)
}
