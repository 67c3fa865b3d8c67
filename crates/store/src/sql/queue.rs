//! Group commit: the changes that gather during one transaction make up the next.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use a2akit_core::{Error, ErrorKind, Event, Result};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::database::{Change, Database, Outage};
use super::feed::Feed;
use crate::Committed;

/// A transaction takes no more once it has this many changes or bytes. Larger ones save little,
/// and hold their locks for longer.
const GROUP_CHANGES: usize = 256;
const GROUP_BYTES: usize = 4 << 20;
/// A change that has not had its turn by then is refused, which bounds the wait behind a database
/// that has stopped answering.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// For this long after a transaction fails, no new work is begun.
const UNWELL_FOR: Duration = Duration::from_millis(500);

pub(super) struct Queue {
    jobs: mpsc::UnboundedSender<Job>,
    outage: Arc<LastOutage>,
}

/// When and why the last transaction failed, if it did.
#[derive(Default)]
struct LastOutage(Mutex<Option<(Instant, Error)>>);

struct Writer {
    database: Arc<dyn Database>,
    feed: Feed,
    jobs: tokio::sync::Mutex<mpsc::UnboundedReceiver<Job>>,
    outage: Arc<LastOutage>,
}

struct Job {
    change: Change,
    caller: Caller,
    queued: Instant,
}

struct Caller {
    events: Vec<Event>,
    reply: oneshot::Sender<Result<Committed>>,
}

impl Queue {
    pub(super) fn start(
        database: &Arc<dyn Database>,
        feed: &Feed,
        workers: &mut JoinSet<()>,
    ) -> Self {
        let (jobs, waiting) = mpsc::unbounded_channel();
        let writer = Arc::new(Writer {
            database: database.clone(),
            feed: feed.clone(),
            jobs: waiting.into(),
            outage: Arc::default(),
        });
        for _ in 0..database.writers() {
            workers.spawn(writer.clone().run());
        }
        let outage = writer.outage.clone();
        Self { jobs, outage }
    }

    /// If the future is dropped the change is still made, and listeners are told.
    pub(super) async fn commit(&self, change: Change, events: Vec<Event>) -> Result<Committed> {
        let (reply, outcome) = oneshot::channel();
        let job = Job {
            change,
            caller: Caller { events, reply },
            queued: Instant::now(),
        };
        // A job that cannot be sent drops its reply.
        let _ = self.jobs.send(job);
        (outcome.await).map_err(|_| Outage::Away.error("the store's runtime has stopped"))?
    }

    pub(super) fn check_health(&self) -> Result<()> {
        match &*self.outage.lock() {
            Some((at, error)) if at.elapsed() < UNWELL_FOR => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

impl Writer {
    async fn run(self: Arc<Self>) {
        while let Some(mut jobs) = self.gather().await {
            if jobs.is_empty() {
                continue;
            }
            jobs.sort_by_key(|job| job.change.task);
            let parts = jobs.into_iter().map(|job| (job.change, job.caller));
            let (changes, callers): (Vec<_>, Vec<_>) = parts.unzip();
            self.write(changes.into(), callers).await;
        }
    }

    async fn gather(&self) -> Option<Vec<Job>> {
        let mut waiting = self.jobs.lock().await;
        let mut next = Some(waiting.recv().await?);
        // Lets the callers that are ready to run join this group.
        tokio::task::yield_now().await;
        let (mut jobs, mut bytes, now) = (Vec::new(), 0, Instant::now());
        while let Some(job) = next.take() {
            if now.duration_since(job.queued) > LONGEST_WAIT {
                let late = Outage::Busy.error("a commit waited too long for its turn");
                let _ = job.caller.reply.send(Err(late));
            } else {
                bytes += job.change.size();
                jobs.push(job);
            }
            if jobs.len() < GROUP_CHANGES && bytes < GROUP_BYTES {
                next = waiting.try_recv().ok();
            }
        }
        Some(jobs)
    }

    async fn write(&self, changes: Arc<[Change]>, callers: Vec<Caller>) {
        let outcomes = self.database.commit(changes.clone()).await;
        *self.outage.lock() = (outcomes.as_ref().err())
            .filter(|error| error.kind() == ErrorKind::Unavailable)
            .map(|error| (Instant::now(), error.clone()));
        let outcomes = match outcomes {
            Ok(outcomes) => outcomes,
            Err(error) => return fail(callers, error),
        };
        for ((change, caller), outcome) in changes.iter().zip(callers).zip(outcomes) {
            if let Committed::Done { head, .. } = outcome {
                self.feed.committed(change.task, head, &caller.events);
                // Nobody elsewhere has a new task's id yet, and polling would find it.
                if change.birth.is_none() {
                    self.database.announce(change.task);
                }
            }
            let _ = caller.reply.send(Ok(outcome));
        }
    }
}

impl LastOutage {
    fn lock(&self) -> MutexGuard<'_, Option<(Instant, Error)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One change's fault must not be final for those that only shared its transaction.
fn fail(callers: Vec<Caller>, mut error: Error) {
    if callers.len() > 1 && error.kind() != ErrorKind::Unavailable {
        error = Outage::Away.error(error);
    }
    for caller in callers {
        let _ = caller.reply.send(Err(error.clone()));
    }
}
