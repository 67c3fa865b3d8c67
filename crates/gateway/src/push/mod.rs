//! Webhooks, which the gateway keeps and delivers itself.
//!
//! A task that has any is followed at its agent and mirrored in the gateway's store. The server
//! crate's sender posts from there, as it does for an agent's own tasks.

mod calls;
mod follower;
mod mirror;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use a2akit::gateway_support::{Ledger, Meter, Webhooks};
use a2akit::store::writers::{LEASE, RENEWAL, SWEEP};
use a2akit::store::{Key, Lease, Store};
use a2akit::{Fetch, Limits, Result};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::admission::Slots;
pub(crate) use calls::Pushing;
use follower::Follower;

const CLAIMED_AT_ONCE: usize = 256;

pub(crate) struct Push {
    store: Arc<dyn Store>,
    webhooks: Arc<Webhooks>,
    slots: Slots,
    ledger: Arc<Ledger>,
    /// How long a task is followed while its agent gives only errors.
    patience: Duration,
    task_bytes: usize,
    /// The tasks that this process follows, with the epoch at which it holds each.
    held: Mutex<HashMap<Key, u64>>,
    draining: AtomicBool,
}

impl Push {
    pub(crate) fn start(
        store: Arc<dyn Store>,
        sender: Arc<dyn Fetch>,
        limits: &Limits,
        slots: Slots,
        ledger: Arc<Ledger>,
    ) -> Arc<Self> {
        let meter = Meter::new("gateway");
        let store = meter.store(store);
        let webhooks = Webhooks::start(store.clone(), sender, limits, &meter);
        let push = Arc::new(Self {
            store,
            webhooks,
            slots,
            ledger,
            patience: limits.waiting_time,
            task_bytes: limits.task_bytes,
            held: Mutex::default(),
            draining: false.into(),
        });
        tokio::spawn(keep_leases(Arc::downgrade(&push)));
        push
    }

    /// Leaves the tasks to whichever replica asks next, and posts what is due.
    pub(crate) async fn drain(&self) {
        self.draining.store(true, Ordering::SeqCst);
        let leases = self.leases();
        // If the store is away, the leases run out instead.
        let _ = timeout(RENEWAL, self.store.renew(&leases, Duration::ZERO)).await;
        self.webhooks.drain().await;
    }

    fn is_draining(&self) -> bool {
        self.draining.load(Ordering::SeqCst)
    }

    fn leases(&self) -> Vec<Lease> {
        let lease = |(key, epoch): (&Key, &u64)| Lease {
            key: key.clone(),
            epoch: *epoch,
        };
        self.held.lock().iter().map(lease).collect()
    }

    async fn sweep(self: &Arc<Self>, renew_at: &mut Instant) -> Result<()> {
        if Instant::now() >= *renew_at {
            let leases = self.leases();
            metrics::gauge!("a2a_gateway_followed_tasks").set(leases.len() as f64);
            self.store.renew(&leases, LEASE).await?;
            *renew_at = Instant::now() + RENEWAL;
        }
        for lease in self.store.claim(LEASE, CLAIMED_AT_ONCE).await? {
            if self.held.lock().get(&lease.key) != Some(&lease.epoch) {
                tokio::spawn(Follower::recover(self.clone(), lease.key));
            }
        }
        Ok(())
    }
}

async fn keep_leases(push: Weak<Push>) {
    let mut renew_at = Instant::now();
    loop {
        sleep(SWEEP).await;
        let Some(push) = push.upgrade().filter(|push| !push.is_draining()) else {
            return;
        };
        if let Err(error) = push.sweep(&mut renew_at).await {
            tracing::warn!(?error, "could not reach the store");
        }
    }
}
