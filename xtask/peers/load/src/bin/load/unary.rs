//! Work made of calls with one reply.

use anyhow::{Context, Result, ensure};
use bench_harness::{Filter, Job, Payload, Sample, Tally, repeat, text_message};
use serde::Deserialize;
use serde_json::json;

use crate::call::{Call, Method};
use crate::connection::Connection;
use crate::measure_each;
use crate::reply::{Event, Message, Page, State, Task};

const PAGE_SIZE: usize = 50;

/// A seeded store's oldest tasks, this many, are rejected and share [`CONTEXT`].
const FILTERED_TASKS: usize = 100;
const CONTEXT: &str = "9b1c7c52-5d0e-4f6a-8a3b-2f4e6d8c0a11";

/// About how many of the seeded tasks are kept for getting.
const KEPT_IDS: usize = 1000;

type Connections = Vec<Connection>;

pub async fn echo(job: &'static Job, all: Connections, payload: Payload) -> Result<Sample> {
    let (call, sent) = (Call::send(job, payload.message())?, expected(payload)?);
    measure_each(job, all, |_, mut connection| {
        let mut call = call.clone();
        repeat(job, async move || {
            connection
                .send(&mut call)
                .await?
                .check_echo(sent)
                .map(|()| 1)
        })
    })
    .await
}

pub async fn ping(job: &'static Job, all: Connections) -> Result<Sample> {
    let call = Call::send(job, text_message("ping"))?;
    measure_each(job, all, |_, mut connection| {
        let mut call = call.clone();
        repeat(job, async move || {
            let reply: Event = connection.unary(&mut call).await?;
            let parts = reply.message.context("the reply is not a message")?.parts;
            ensure!(
                matches!(&parts[..], [part] if part.text == "pong"),
                "the reply is not pong"
            );
            Ok(1)
        })
    })
    .await
}

pub async fn get(job: &'static Job, all: Connections) -> Result<Sample> {
    ensure!(
        job.task_ids.len() >= job.callers,
        "too few tasks were seeded"
    );
    let sent = expected(Payload::Small)?;
    measure_each(job, all, |index, mut connection| async move {
        let ids = job.task_ids.iter().skip(index).step_by(job.callers);
        let calls = ids.map(|id| Ok((id, Call::new(job, Method::GetTask, json!({"id": id}))?)));
        let mut calls = calls.collect::<Result<Vec<_>>>()?;
        let mut turn = 0;
        let get = async || {
            turn = (turn + 1) % calls.len();
            let (id, call) = &mut calls[turn];
            let task: Task = connection.unary(call).await?;
            ensure!(task.id == **id, "got another task");
            task.check_echo(sent).map(|()| 1)
        };
        repeat(job, get).await
    })
    .await
}

pub async fn list(job: &'static Job, all: Connections, filter: Filter) -> Result<Sample> {
    let mut params = json!({"pageSize": PAGE_SIZE});
    match filter {
        Filter::None => {}
        Filter::Context => params["contextId"] = CONTEXT.into(),
        Filter::Status => params["status"] = "TASK_STATE_REJECTED".into(),
    }
    let call = Call::new(job, Method::ListTasks, params)?;
    measure_each(job, all, |_, mut connection| {
        let mut call = call.clone();
        repeat(job, async move || {
            let Page { tasks } = connection.unary(&mut call).await?;
            ensure!(tasks.len() == PAGE_SIZE, "a page has {} tasks", tasks.len());
            if !matches!(filter, Filter::None) {
                tasks
                    .iter()
                    .try_for_each(|task| task.check_state(State::Rejected))?;
            }
            Ok(1)
        })
    })
    .await
}

pub async fn artifacts(job: &'static Job, all: Connections, count: usize) -> Result<Sample> {
    let call = Call::send(job, text_message(&format!("artifacts {count}")))?;
    measure_each(job, all, |_, mut connection| {
        let mut call = call.clone();
        repeat(job, async move || {
            let task = connection.send(&mut call).await?;
            task.check_state(State::Completed)?;
            ensure!(
                task.artifacts.len() == count,
                "got {} artifacts",
                task.artifacts.len()
            );
            Ok(count)
        })
    })
    .await
}

pub async fn conversation(job: &'static Job, all: Connections, turns: usize) -> Result<Sample> {
    // Not every library returns the history unless it is asked for.
    let ask = move |task_id: Option<&str>| {
        let mut params =
            json!({"message": text_message("ask"), "configuration": {"historyLength": 2 * turns}});
        if let Some(id) = task_id {
            params["message"]["taskId"] = id.into();
        }
        Call::new(job, Method::SendMessage, params)
    };
    measure_each(job, all, |_, mut connection| {
        repeat(job, async move || {
            let mut task = connection.send(&mut ask(None)?).await?;
            let mut answer = ask(Some(&task.id))?;
            for _ in 1..turns {
                task = connection.send(&mut answer).await?;
                task.check_state(State::InputRequired)?;
            }
            ensure!(
                task.history.len() >= turns,
                "the history has {} messages",
                task.history.len()
            );
            Ok(turns)
        })
    })
    .await
}

pub async fn seed(job: &'static Job, mut all: Connections, count: usize) -> Result<Sample> {
    let mut message = text_message("reject");
    message["contextId"] = CONTEXT.into();
    let mut reject = Call::send(job, message)?;
    for _ in 0..FILTERED_TASKS {
        all[0]
            .send(&mut reject)
            .await?
            .check_state(State::Rejected)?;
    }
    let (call, sent) = (
        Call::send(job, Payload::Small.message())?,
        expected(Payload::Small)?,
    );
    measure_each(job, all, |index, mut connection| {
        let mut call = call.clone();
        async move {
            let mut tally = Tally::default();
            for _ in (FILTERED_TASKS + index..count).step_by(job.callers) {
                let task = connection.send(&mut call).await?;
                task.check_echo(sent)?;
                if tally.units.is_multiple_of(count.div_ceil(KEPT_IDS) as u64) {
                    tally.task_ids.push(task.id);
                }
                tally.units += 1;
            }
            Ok(tally)
        }
    })
    .await
}

/// The message that an echo must return the parts of.
pub fn expected(payload: Payload) -> Result<&'static Message> {
    Ok(Box::leak(Box::new(Message::deserialize(
        &payload.message(),
    )?)))
}
