//! Posting a task's events to its webhooks: in order, at least once, and off the task's own path.

mod configs;
mod failing;
mod places;
mod sender;
mod target;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use a2akit_core::{Fetch, PushConfigId};
use a2akit_store::writers::{LEASE, RENEWAL, SWEEP};
use a2akit_store::{Key, Store};
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;

use self::failing::Failing;
use self::places::Places;
use self::target::Target;
use crate::Limits;
use crate::observe::Meter;
use crate::sync::lock;

/// Four for each [place](places), so that those which wait in vain do not hold up the queue.
const SENDERS: u32 = 4096;
const LEASED_AT_ONCE: usize = 128;

/// The webhooks of the tasks in a store: their configs, and their delivery.
pub struct Webhooks {
    store: Arc<dyn Store>,
    most_configs: usize,
    most_failing: usize,
    retry_time: Duration,
    draining: AtomicBool,
    fetch: Arc<dyn Fetch>,
    meter: Meter,
    wake: Arc<Notify>,
    senders: Arc<Semaphore>,
    places: Places,
    failing: Mutex<Failing>,
    /// Moves when a config is replaced or deleted here, so that its sender looks before it posts.
    changes: AtomicU64,
}

impl Webhooks {
    /// Starts to deliver through `fetch`, on the current Tokio runtime, until this is dropped.
    pub fn start(
        store: Arc<dyn Store>,
        fetch: Arc<dyn Fetch>,
        limits: &Limits,
        meter: &Meter,
    ) -> Arc<Self> {
        let webhooks = Arc::new(Self {
            store,
            most_configs: limits.push_configs_per_task,
            most_failing: limits.failing_webhooks,
            retry_time: limits.webhook_retry_time,
            draining: false.into(),
            fetch: meter.sender(fetch),
            meter: meter.clone(),
            wake: Arc::default(),
            senders: Arc::new(Semaphore::new(SENDERS as usize)),
            places: Places::default(),
            failing: Mutex::default(),
            changes: AtomicU64::new(0),
        });
        tokio::spawn(dispatch(Arc::downgrade(&webhooks)));
        webhooks
    }

    /// Some webhook may have new events.
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    fn config_changed(&self, key: &Key, id: &PushConfigId) {
        lock(&self.failing).remove(key, id);
        self.changes.fetch_add(1, Ordering::Relaxed);
        self.wake();
    }

    /// Sends what is due, for a few seconds at most, and then starts no more senders.
    pub async fn drain(self: &Arc<Self>) {
        self.draining.store(true, Ordering::SeqCst);
        let _ = timeout(RENEWAL, self.send_all()).await;
    }

    async fn send_all(self: &Arc<Self>) {
        loop {
            let started = self.start_senders().await;
            let busy = self.senders.available_permits() < SENDERS as usize;
            if started == 0 && !busy {
                return;
            }
            drop(self.senders.acquire_many(SENDERS).await);
        }
    }

    async fn start_senders(self: &Arc<Self>) -> usize {
        let room = self.senders.available_permits().min(LEASED_AT_ONCE);
        let Ok(mut permits) = self.senders.clone().try_acquire_many_owned(room as u32) else {
            return 0;
        };
        let token = fastrand::u64(..1 << 63);
        let due = self.store.lease_hooks(token, LEASE, room).await;
        let due = due.inspect_err(|error| tracing::debug!(?error, "could not look for webhooks"));
        let due = due.unwrap_or_default();
        let started = due.len();
        for delivery in due {
            let (webhooks, permit) = (self.clone(), permits.split(1));
            tokio::spawn(async move {
                let again_in = sender::deliver(&webhooks, delivery).await;
                drop(permit);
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

impl fmt::Debug for Webhooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhooks").finish_non_exhaustive()
    }
}

async fn dispatch(webhooks: Weak<Webhooks>) {
    let is_open = |webhooks: &Arc<Webhooks>| !webhooks.draining.load(Ordering::SeqCst);
    while let Some(webhooks) = webhooks.upgrade().filter(is_open) {
        if webhooks.start_senders().await == LEASED_AT_ONCE {
            continue;
        }
        lock(&webhooks.failing).tidy();
        let wake = webhooks.wake.clone();
        drop(webhooks);
        let _ = timeout(SWEEP, wake.notified()).await;
    }
}
