//! The work of the rows that measure a client library, written once for all of them.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use serde::de::DeserializeOwned;

use crate::{Chunks, Job, Sample, Tally, Work, measure, repeat, text_message};

/// A card of ordinary size with one ES256 signature.
pub const SIGNED_CARD: &str = include_str!("../card/card.json");

/// The key set that verifies [`SIGNED_CARD`].
pub const CARD_KEYS: &str = include_str!("../card/jwks.json");

/// A library's client, connected to the job's server.
#[expect(async_fn_in_trait, reason = "callers stay on one thread")]
pub trait Client: 'static {
    /// The library's type for a message.
    type Message: Clone + DeserializeOwned;

    /// Gives a message its id, and the task that it continues.
    fn address(message: &mut Self::Message, id: String, task_id: Option<String>);

    /// Sends a message and waits for its task to settle.
    async fn send(&self, message: Self::Message) -> Result<Outcome>;

    /// Sends a message, pushes each chunk's text, and says whether the task completed.
    async fn stream(&self, message: Self::Message, chunks: &mut Chunks) -> Result<bool>;
}

/// How a task settled.
#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// It completed with this many artifacts.
    Completed(usize),
    /// The task with this id needs input.
    Asked(String),
}

/// Runs the job's callers on one client.
pub async fn run<C: Client>(job: &'static Job, client: C) -> Result<Sample> {
    let message = match job.work {
        Work::Echo(payload) => payload.message(),
        Work::Stream(count, pace) => Chunks::message(count, pace),
        Work::Artifacts(count) => text_message(&format!("artifacts {count}")),
        Work::Conversation(_) => text_message("ask"),
        other => bail!("clients do not run {other:?}"),
    };
    let template: C::Message = serde_json::from_str(&message.to_string())?;
    let client = Rc::new(client);
    let callers =
        (0..job.callers).map(|index| caller(job, index, client.clone(), template.clone()));
    measure(job, callers).await
}

/// Measures `verify`, which takes a card from its bytes to a verified value.
pub async fn verify_cards(
    job: &'static Job,
    verify: impl Fn(&[u8]) -> Result<()> + 'static,
) -> Result<Sample> {
    let forged = SIGNED_CARD.replace("Travel", "Gravel");
    ensure!(verify(forged.as_bytes()).is_err(), "a forged card passed");
    let call = async move || verify(SIGNED_CARD.as_bytes()).map(|()| 1);
    measure(job, [repeat(job, call)]).await
}

async fn caller<C: Client>(
    job: &Job,
    index: usize,
    client: Rc<C>,
    template: C::Message,
) -> Result<Tally> {
    let (pid, mut sent) = (std::process::id(), 0);
    let mut message = |task_id| {
        let mut message = template.clone();
        sent += 1;
        C::address(&mut message, format!("{pid}-{index}-{sent}"), task_id);
        message
    };

    match job.work {
        Work::Stream(count, _) => {
            let mut chunks = Chunks::new(count);
            let call = async || {
                let completed = client.stream(message(None), &mut chunks).await?;
                chunks.finish(completed).map(|()| count)
            };
            repeat(job, call).await
        }
        Work::Conversation(turns) => {
            let call = async || {
                let mut task_id = None;
                for _ in 0..turns {
                    match client.send(message(task_id)).await? {
                        Outcome::Asked(id) => task_id = Some(id),
                        other => bail!("expected a question, got {other:?}"),
                    }
                }
                Ok(turns)
            };
            repeat(job, call).await
        }
        work => {
            let artifacts = if let Work::Artifacts(n) = work { n } else { 1 };
            let call = async || {
                let outcome = client.send(message(None)).await?;
                ensure!(outcome == Outcome::Completed(artifacts), "got {outcome:?}");
                Ok(artifacts)
            };
            repeat(job, call).await
        }
    }
}
