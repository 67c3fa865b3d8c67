//! Posting a task's events to its webhooks: in order, at least once, and off the task's own path.

mod sender;
mod target;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use a2akit_core::{Error, Fetch, Result};
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;

pub(crate) use self::target::Target;
use crate::runtime::{LEASE, Runtime, SWEEP};

/// Each takes a connection. A dead receiver gives its place up at every failure.
const SENDERS: u32 = 1024;
const LEASED_AT_ONCE: usize = 128;

pub(crate) struct Webhooks {
    fetch: Arc<dyn Fetch>,
    wake: Arc<Notify>,
    senders: Arc<Semaphore>,
    /// Moves when a config is replaced or deleted here, so that its sender looks before it posts.
    changes: AtomicU64,
}

impl Webhooks {
    pub(crate) fn new(fetch: Arc<dyn Fetch>) -> Self {
        Self {
            fetch,
            wake: Arc::default(),
            senders: Arc::new(Semaphore::new(SENDERS as usize)),
            changes: AtomicU64::new(0),
        }
    }

    /// Refuses a config that could never be delivered. It is at `path` in the request.
    pub(crate) fn check(&self, target: &Target, path: &str) -> Result<()> {
        target.whole_task_writer()?;
        let request = target.request(path)?;
        (self.fetch.permits(request.uri()))
            .map_err(|refusal| Error::invalid_field(format!("{path}url"), refusal.message()))
    }

    /// Some webhook may have new events.
    pub(crate) fn wake(&self) {
        self.wake.notify_one();
    }

    pub(crate) fn configs_changed(&self) {
        self.changes.fetch_add(1, Ordering::Relaxed);
        self.wake();
    }

    /// Sends what is due, until nothing is.
    pub(crate) async fn drain(&self, runtime: &Arc<Runtime>) {
        loop {
            let started = self.start_senders(runtime).await;
            let busy = self.senders.available_permits() < SENDERS as usize;
            if started == 0 && !busy {
                return;
            }
            drop(self.senders.acquire_many(SENDERS).await);
        }
    }

    async fn start_senders(&self, runtime: &Arc<Runtime>) -> usize {
        let room = self.senders.available_permits().min(LEASED_AT_ONCE);
        let Ok(mut places) = self.senders.clone().try_acquire_many_owned(room as u32) else {
            return 0;
        };
        let token = fastrand::u64(..1 << 63);
        let due = runtime.store.lease_hooks(token, LEASE, room).await;
        let due = due.inspect_err(|error| tracing::debug!(?error, "could not look for webhooks"));
        let due = due.unwrap_or_default();
        let started = due.len();
        for delivery in due {
            let (runtime, place) = (runtime.clone(), places.split(1));
            tokio::spawn(async move {
                let again_in = sender::deliver(&runtime, delivery).await;
                drop(place);
                let Some(webhooks) = &runtime.webhooks else {
                    return;
                };
                // The sweep would be up to a second late, which only short waits would notice.
                if let Some(wait) = again_in.filter(|wait| *wait < LEASE) {
                    tokio::time::sleep(wait).await;
                    webhooks.wake();
                } else if webhooks.senders.available_permits() == 1 {
                    webhooks.wake();
                }
            });
        }
        started
    }
}

pub(crate) async fn dispatch(runtime: Weak<Runtime>) {
    while let Some(runtime) = runtime.upgrade().filter(|runtime| !runtime.is_draining()) {
        let Some(webhooks) = &runtime.webhooks else {
            return;
        };
        if webhooks.start_senders(&runtime).await == LEASED_AT_ONCE {
            continue;
        }
        let wake = webhooks.wake.clone();
        drop(runtime);
        let _ = timeout(SWEEP, wake.notified()).await;
    }
}
