//! Counting each caller's webhooks that are being retried, whether or not their tasks have ended.

use std::collections::HashMap;
use std::time::Duration;

use a2akit_core::PushConfigId;
use a2akit_store::Key;
use tokio::time::Instant;

use crate::ledger::Client;

/// A webhook that is this late for its retry has gone to another replica, or with its task.
const OVERDUE: Duration = Duration::from_mins(1);
const TIDYING: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Failing {
    hooks: HashMap<(Key, PushConfigId), Retry>,
    counts: HashMap<Client, usize>,
    tidy_at: Option<Instant>,
}

struct Retry {
    caller: Client,
    put_off_at: Instant,
    wait: Duration,
}

impl Failing {
    pub(super) fn count(&self, caller: &Client) -> usize {
        self.counts.get(caller).copied().unwrap_or(0)
    }

    pub(super) fn insert(&mut self, key: &Key, id: &PushConfigId, caller: Client, wait: Duration) {
        self.remove(key, id);
        *self.counts.entry(caller.clone()).or_default() += 1;
        let retry = Retry {
            caller,
            put_off_at: Instant::now(),
            wait,
        };
        self.hooks.insert((key.clone(), id.clone()), retry);
    }

    pub(super) fn remove(&mut self, key: &Key, id: &PushConfigId) {
        if let Some(retry) = self.hooks.remove(&(key.clone(), id.clone())) {
            retry.leave(&mut self.counts);
        }
    }

    /// Forgets those that are overdue. It may be called at any rate.
    pub(super) fn tidy(&mut self) {
        let now = Instant::now();
        if self.tidy_at.is_some_and(|at| now < at) {
            return;
        }
        self.tidy_at = Some(now + TIDYING);
        let is_overdue =
            |retry: &Retry| now - retry.put_off_at > retry.wait.saturating_add(OVERDUE);
        for (_, retry) in self.hooks.extract_if(|_, retry| is_overdue(retry)) {
            retry.leave(&mut self.counts);
        }
    }
}

impl Retry {
    fn leave(self, counts: &mut HashMap<Client, usize>) {
        match counts.get_mut(&self.caller) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(&self.caller)),
        }
    }
}
