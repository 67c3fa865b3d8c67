//! Counting what each caller holds.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::{Context, Error, ErrorKind, Result};
use a2akit_store::Key;
use tokio::time::Instant;

use crate::sync::lock;
use crate::{Limits, Rate};

/// Another replica may end a held task. The store is asked after this long, then twice as long.
const FIRST_RECHECK: Duration = Duration::from_mins(1);

/// What each caller holds, and how fast it has been calling.
#[derive(Debug)]
pub struct Ledger {
    limits: Limits,
    accounts: Mutex<HashMap<Client, Arc<Account>>>,
    tasks: Mutex<HashMap<Key, Held>>,
}

/// Whom limits are counted for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Client {
    Known(Arc<str>),
    Anonymous(Option<IpAddr>),
}

#[derive(Debug, Default)]
struct Account {
    held: [AtomicUsize; 2],
    /// When the caller will have paid off the calls that it has made.
    even_at: Mutex<Option<Instant>>,
}

/// What is counted.
#[derive(Clone, Copy, Debug)]
pub enum Resource {
    /// A task that has not ended.
    Task,
    /// An open stream.
    Stream,
}

/// One task or stream on a caller's account, until dropped.
#[derive(Debug)]
pub struct Permit {
    account: Arc<Account>,
    resource: Resource,
}

/// A task that has waited for an answer. Until then its turn has the permit.
#[derive(Debug)]
struct Held {
    _permit: Permit,
    since: Instant,
    recheck_after: Duration,
}

impl Ledger {
    /// An empty ledger, for limits that have been [checked](Limits::check).
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            accounts: Mutex::default(),
            tasks: Mutex::default(),
        }
    }

    /// Counts a call, or refuses it.
    pub fn check_rate(&self, context: &Context) -> Result<()> {
        let Some(Rate { per_second, burst }) = self.limits.rate else {
            return Ok(());
        };
        let (now, cost) = (Instant::now(), Duration::from_secs_f64(1.0 / per_second));
        let account = self.account(context);
        let mut even_at = lock(&account.even_at);
        let owed = even_at.map_or(Duration::ZERO, |even_at| even_at - now) + cost;
        let wait = owed.saturating_sub(cost.saturating_mul(burst));
        if !wait.is_zero() {
            let refusal = Error::new(ErrorKind::ResourceExhausted, "too many requests");
            return Err(refusal.with_retry_after(wait));
        }
        *even_at = Some(now + owed);
        Ok(())
    }

    /// Puts one more on the caller's account, or refuses it.
    pub fn acquire(&self, resource: Resource, context: &Context) -> Result<Permit> {
        let (limit, what) = match resource {
            Resource::Task => (self.limits.unfinished_tasks, "unfinished tasks"),
            Resource::Stream => (self.limits.streams, "open streams"),
        };
        let account = self.account(context);
        let held = account.held[resource as usize].fetch_add(1, Ordering::Relaxed);
        let permit = Permit { account, resource };
        if held >= limit {
            let message = format!("a caller may have at most {limit} {what}");
            let refusal = Error::new(ErrorKind::ResourceExhausted, message);
            return Err(refusal.with_retry_after(Duration::from_secs(5)));
        }
        Ok(permit)
    }

    /// Keeps a task on its caller's account while it waits for an answer.
    pub(crate) fn hold(&self, key: Key, permit: Permit) {
        let held = Held {
            _permit: permit,
            since: Instant::now(),
            recheck_after: FIRST_RECHECK,
        };
        lock(&self.tasks).insert(key, held);
    }

    pub(crate) fn release(&self, key: &Key) {
        lock(&self.tasks).remove(key);
    }

    /// Forgets idle callers, and gives the held tasks that are due to be looked up.
    pub fn tidy(&self) -> Vec<Key> {
        let now = Instant::now();
        lock(&self.accounts).retain(|_, account| {
            Arc::strong_count(account) > 1 || lock(&account.even_at).is_some_and(|at| at > now)
        });
        let mut tasks = lock(&self.tasks);
        let due = (tasks.iter_mut()).filter(|(_, task)| now - task.since >= task.recheck_after);
        let put_off = |(key, task): (&Key, &mut Held)| {
            task.recheck_after *= 2;
            key.clone()
        };
        due.map(put_off).collect()
    }

    fn account(&self, context: &Context) -> Arc<Account> {
        let client = Client::of(context);
        lock(&self.accounts).entry(client).or_default().clone()
    }
}

impl Client {
    pub(crate) fn of(context: &Context) -> Self {
        match &context.caller {
            Some(caller) => Self::Known(caller.id.clone()),
            None => Self::Anonymous(context.peer_network()),
        }
    }

    /// The owner of a task, who if anonymous called from `network`.
    pub(crate) fn owning(task: &Key, network: Option<IpAddr>) -> Self {
        match task.scope.owner() {
            "" => Self::Anonymous(network),
            owner => Self::Known(owner.into()),
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.account.held[self.resource as usize].fetch_sub(1, Ordering::Relaxed);
    }
}
