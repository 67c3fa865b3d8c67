//! Delivering one webhook's backlog.

use std::sync::atomic::Ordering;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Event, JsonWriter, Result, ToJson};
use a2akit_store::writers::{LEASE, RENEWAL};
use a2akit_store::{Delivery, Progress, Record};
use bytes::Bytes;
use http::Request;
use tokio::time::{Instant, timeout};

use super::target::WriteTask;
use super::{Target, Webhooks};
use crate::ledger::Client;
use crate::observe::Metric;
use crate::runtime::current;
use crate::subscription::is_published;
use crate::sync::lock;

/// How long a receiver has to answer.
const POST_TIME: Duration = Duration::from_secs(15);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_mins(10);
/// Progress is stored this often, which bounds both the repeats after a crash and the posts after
/// a deletion on another replica.
const RECORDING: Duration = Duration::from_millis(250);

const SMALL_BODY_BYTES: usize = 1024;

struct Sender<'a> {
    webhooks: &'a Webhooks,
    delivery: Delivery,
    recorded_at: Instant,
    changes_seen: u64,
}

enum Halt {
    /// The webhook has been deleted, replaced or taken over.
    NotOurs,
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Posts until the webhook has caught up or fails, and says when it is next due, if it is.
pub(super) async fn deliver(webhooks: &Webhooks, delivery: Delivery) -> Option<Duration> {
    let is_retry = !delivery.waited.is_zero();
    let mut sender = Sender {
        webhooks,
        delivery,
        recorded_at: Instant::now(),
        changes_seen: webhooks.changes.load(Ordering::Relaxed),
    };
    let target = Target::read(&sender.delivery.hook);
    let network = target.as_ref().ok().and_then(|target| target.network);
    let caller = Client::owning(&sender.delivery.key, network);
    let wait = match sender.catch_up(target, &caller).await {
        Ok(()) => Some(Duration::ZERO),
        Err(Halt::NotOurs) => None,
        Err(Halt::Failed(error)) => sender.put_off(&error).await,
    };
    let (key, id) = (&sender.delivery.key, &sender.delivery.hook.id);
    match wait.filter(|wait| !wait.is_zero()) {
        Some(wait) => lock(&webhooks.failing).insert(key, id, caller, wait),
        None if is_retry => lock(&webhooks.failing).remove(key, id),
        None => {}
    }
    let wait = wait?;
    let seq = sender.record(wait, true).await.ok()?;
    (seq > sender.delivery.delivered).then_some(wait)
}

fn weigh(record: &Record) -> usize {
    record.snapshot.weight() + record.tail.iter().map(Event::weight).sum::<usize>()
}

impl Sender<'_> {
    async fn catch_up(&mut self, target: Result<Target>, caller: &Client) -> Result<(), Halt> {
        let (target, places) = (target?, &self.webhooks.places);
        let request = target.request("")?;
        let _place = places.take(caller, request.uri()).await?;
        if let Some(write) = target.whole_task_writer()? {
            return self.post_whole_task(&request, write, caller).await;
        }
        let (key, after) = (&self.delivery.key, self.delivery.delivered);
        let events = self.webhooks.store.read(key, after).await?;
        for event in events.ok_or(Halt::NotOurs)? {
            if is_published(&event) {
                let _bulk = places.take_bulk(caller, event.weight()).await?;
                let mut body = JsonWriter::with_capacity(SMALL_BODY_BYTES);
                event.write_json(&mut body);
                self.post(&request, body.into_vec().into()).await?;
            }
            self.delivery.delivered += 1;
        }
        Ok(())
    }

    async fn post_whole_task(
        &mut self,
        request: &Request<Bytes>,
        write: WriteTask,
        caller: &Client,
    ) -> Result<(), Halt> {
        let (webhooks, key) = (self.webhooks, &self.delivery.key);
        // Room comes first, so that a sender which waits for it holds no copy of the task.
        let weight = weigh(&webhooks.store.load(key).await?.ok_or(Halt::NotOurs)?);
        let _bulk = webhooks.places.take_bulk(caller, weight).await?;
        let record = webhooks.store.load(key).await?.ok_or(Halt::NotOurs)?;
        let seq = record.head.seq;
        let mut body = JsonWriter::default();
        current(record)?.with_task(|task| write(task, &mut body));
        self.post(request, body.into_vec().into()).await?;
        self.delivery.delivered = seq;
        Ok(())
    }

    async fn post(&mut self, request: &Request<Bytes>, body: Bytes) -> Result<(), Halt> {
        let changes = self.webhooks.changes.load(Ordering::Relaxed);
        let changed = std::mem::replace(&mut self.changes_seen, changes) != changes;
        if changed || self.recorded_at.elapsed() >= RECORDING {
            self.record(LEASE, false).await?;
        }
        let mut posting = self.webhooks.fetch.fetch(request.clone().map(|_| body));
        let began = Instant::now();
        let response = loop {
            match timeout(RENEWAL, &mut posting).await {
                Ok(response) => break response?,
                Err(_) if began.elapsed() >= POST_TIME => {
                    let message = "the receiver did not answer in time";
                    return Err(Error::new(ErrorKind::DeadlineExceeded, message).into());
                }
                Err(_) => self.record(LEASE, false).await?,
            };
        };
        if response.status().is_success() {
            self.delivery.waited = Duration::ZERO;
            return Ok(());
        }
        let message = format!("the receiver answered {}", response.status());
        let refusal = Error::new(ErrorKind::Unavailable, message);
        let refusal = refusal.with_reply_head(response.status(), response.headers());
        Err(refusal.into())
    }

    /// How long to wait after a failure. Waiting as long as has been waited so far doubles it.
    async fn put_off(&mut self, error: &Error) -> Option<Duration> {
        let task_id = self.delivery.key.id.clone();
        let patience = self.webhooks.retry_time;
        let left = patience.saturating_sub(self.delivery.waited);
        if left.is_zero() {
            tracing::warn!(task_id = task_id.as_str(), %error, "giving up on a webhook's backlog");
            self.webhooks.meter.count(Metric::DroppedBacklogs, &[]);
            self.delivery.delivered = self.record(LEASE, false).await.ok()?;
            self.delivery.waited = Duration::ZERO;
            return Some(Duration::ZERO);
        }
        tracing::debug!(task_id = task_id.as_str(), %error, "a webhook failed");
        let backoff = self.delivery.waited.clamp(FIRST_RETRY, LONGEST_RETRY);
        let jittered = backoff.mul_f64(0.8 + 0.4 * fastrand::f64());
        let wait = jittered.max(error.retry_after().unwrap_or_default().min(left));
        self.delivery.waited += wait;
        Some(wait)
    }

    /// Stores the progress, and gives the number of the task's last event.
    async fn record(&mut self, due_in: Duration, release: bool) -> Result<u64, Halt> {
        let progress = Progress {
            delivered: self.delivery.delivered,
            waited: self.delivery.waited,
            due_in,
            release,
        };
        self.recorded_at = Instant::now();
        let seq = self
            .webhooks
            .store
            .settle_hook(&self.delivery, progress)
            .await?;
        seq.ok_or(Halt::NotOurs)
    }
}
