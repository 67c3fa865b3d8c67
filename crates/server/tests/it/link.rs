//! One replica's way to a shared store, with everything that can go wrong on it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::{BoxFuture, Error, ErrorKind, Event, MessageId, PushConfigId, Result, TaskId};
use a2akit_store::{
    Commit, Committed, Delivery, Head, Hook, HookAdded, Key, Lease, Listener, MemoryStore, Outbox,
    Page, Progress, Purge, Query, Record, Scope, Store, Watch,
};
use fastrand::Rng;
use tokio::time::{Instant, sleep, sleep_until};

/// A store, and every event that was ever committed to it.
#[derive(Clone, Default)]
pub(crate) struct Database {
    pub(crate) store: MemoryStore,
    pub(crate) logs: Arc<Mutex<HashMap<TaskId, Vec<Event>>>>,
    /// When each event of a log was committed.
    pub(crate) times: Arc<Mutex<HashMap<TaskId, Vec<Instant>>>>,
    outage: Arc<Mutex<Outage>>,
}

#[derive(Default)]
struct Outage {
    after_next_commit: Option<Duration>,
    until: Option<Instant>,
}

#[derive(Clone)]
pub(crate) struct Link {
    database: Database,
    faults: Arc<Mutex<Faults>>,
}

struct Faults {
    /// There is one if calls are delayed, lost or left unacknowledged at random.
    dice: Option<Rng>,
    frozen_until: Instant,
    refusing_until: Instant,
    full_until: Instant,
}

impl Database {
    pub(crate) fn link(&self) -> Link {
        let faults = Faults {
            dice: None,
            frozen_until: Instant::now(),
            refusing_until: Instant::now(),
            full_until: Instant::now(),
        };
        Link {
            database: self.clone(),
            faults: Arc::new(Mutex::new(faults)),
        }
    }

    /// The next commit is made, and then the store is away before it can say so.
    pub(crate) fn crash_after_next_commit(&self, time: Duration) {
        self.outage.lock().unwrap().after_next_commit = Some(time);
    }

    fn record(&self, commit: &Commit) {
        let (id, now) = (&commit.key.id, Instant::now());
        let (mut logs, mut times) = (self.logs.lock().unwrap(), self.times.lock().unwrap());
        let log = logs.entry(id.clone()).or_default();
        log.extend(commit.events.iter().cloned());
        times.entry(id.clone()).or_default().resize(log.len(), now);
        let mut outage = self.outage.lock().unwrap();
        if let Some(time) = outage.after_next_commit.take() {
            outage.until = Some(now + time);
        }
    }
}

impl Link {
    pub(crate) fn flaky(self, seed: u64) -> Self {
        self.faults.lock().unwrap().dice = Some(Rng::with_seed(seed));
        self
    }

    /// To the other replicas, this is a process that has stalled.
    pub(crate) fn freeze(&self, time: Duration) {
        let mut faults = self.faults.lock().unwrap();
        faults.frozen_until = faults.frozen_until.max(Instant::now() + time);
    }

    pub(crate) fn crash(&self) {
        self.freeze(Duration::from_hours(24 * 365));
    }

    pub(crate) fn refuse(&self, time: Duration) {
        self.faults.lock().unwrap().refusing_until = Instant::now() + time;
    }

    /// As on a full disk, commits fail, and so do claims and renewals that have something to write.
    pub(crate) fn fill(&self, time: Duration) {
        self.faults.lock().unwrap().full_until = Instant::now() + time;
    }

    fn check_space(&self, writes: bool) -> Result<()> {
        if writes && self.faults.lock().unwrap().full_until > Instant::now() {
            return Err(Error::new(ErrorKind::Unavailable, "the disk is full"));
        }
        Ok(())
    }

    fn roll(&self, sides: u64) -> Option<u64> {
        let dice = &mut self.faults.lock().unwrap().dice;
        dice.as_mut().map(|dice| dice.u64(..sides))
    }

    /// One direction of a call.
    async fn travel(&self) -> Result<()> {
        if let Some(millis) = self.roll(20) {
            sleep(Duration::from_millis(millis)).await;
        }
        let frozen_until = self.faults.lock().unwrap().frozen_until;
        if frozen_until > Instant::now() {
            sleep_until(frozen_until).await;
        }
        let refused = self.faults.lock().unwrap().refusing_until > Instant::now();
        let down = self.database.outage.lock().unwrap().until > Some(Instant::now());
        if refused || down || self.roll(60) == Some(0) {
            return Err(Error::new(ErrorKind::Unavailable, "the store is away"));
        }
        Ok(())
    }

    fn cross<'a, T: Send, F: Future<Output = Result<T>> + Send>(
        &'a self,
        call: impl FnOnce(&'a MemoryStore) -> F + Send + 'a,
    ) -> BoxFuture<'a, Result<T>> {
        Box::pin(async move {
            self.travel().await?;
            let answer = call(&self.database.store).await;
            self.travel().await?;
            answer
        })
    }
}

impl Store for Link {
    fn commit<'a>(&'a self, commit: &'a Commit) -> BoxFuture<'a, Result<Committed>> {
        self.cross(move |store| async move {
            self.check_space(true)?;
            let committed = store.commit(commit).await?;
            if let Committed::Done { .. } = committed {
                self.database.record(commit);
            }
            Ok(committed)
        })
    }

    fn load<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Record>>> {
        self.cross(|store| store.load(key))
    }

    fn read<'a>(&'a self, key: &'a Key, after: u64) -> BoxFuture<'a, Result<Option<Vec<Event>>>> {
        self.cross(move |store| store.read(key, after))
    }

    fn list<'a>(&'a self, scope: &'a Scope, query: &'a Query) -> BoxFuture<'a, Result<Page>> {
        self.cross(|store| store.list(scope, query))
    }

    fn watch(&self, key: &Key, listener: Arc<dyn Listener>) -> Watch {
        let link = self.clone();
        (self.database.store).watch(key, Arc::new(Unreliable { link, listener }))
    }

    fn claim(&self, hold: Duration, limit: usize) -> BoxFuture<'_, Result<Vec<Lease>>> {
        self.cross(move |store| async move {
            if let Err(full) = self.check_space(true) {
                let due = store.claim(Duration::ZERO, limit).await?;
                return if due.is_empty() { Ok(due) } else { Err(full) };
            }
            store.claim(hold, limit).await
        })
    }

    fn renew<'a>(&'a self, leases: &'a [Lease], hold: Duration) -> BoxFuture<'a, Result<()>> {
        self.cross(move |store| async move {
            self.check_space(!leases.is_empty())?;
            store.renew(leases, hold).await
        })
    }

    fn sent<'a>(
        &'a self,
        scope: &'a Scope,
        message_id: &'a MessageId,
    ) -> BoxFuture<'a, Result<Option<TaskId>>> {
        self.cross(|store| store.sent(scope, message_id))
    }

    fn purge<'a>(&'a self, which: &'a Purge) -> BoxFuture<'a, Result<u64>> {
        self.cross(|store| store.purge(which))
    }
}

impl Outbox for Link {
    fn put_hook<'a>(
        &'a self,
        key: &'a Key,
        hook: &'a Hook,
        most: usize,
    ) -> BoxFuture<'a, Result<HookAdded>> {
        self.cross(move |store| store.put_hook(key, hook, most))
    }

    fn hooks<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Vec<Hook>>>> {
        self.cross(|store| store.hooks(key))
    }

    fn remove_hook<'a>(
        &'a self,
        key: &'a Key,
        id: &'a PushConfigId,
    ) -> BoxFuture<'a, Result<bool>> {
        self.cross(|store| store.remove_hook(key, id))
    }

    fn lease_hooks(
        &self,
        token: u64,
        hold: Duration,
        limit: usize,
    ) -> BoxFuture<'_, Result<Vec<Delivery>>> {
        self.cross(move |store| store.lease_hooks(token, hold, limit))
    }

    fn settle_hook<'a>(
        &'a self,
        delivery: &'a Delivery,
        progress: Progress,
    ) -> BoxFuture<'a, Result<Option<u64>>> {
        self.cross(move |store| store.settle_hook(delivery, progress))
    }
}

/// Loses wake-ups, as a database does, so that only a later poll finds the new head.
struct Unreliable {
    link: Link,
    listener: Arc<dyn Listener>,
}

impl Listener for Unreliable {
    fn advanced(&self, head: Head, events: &[Event]) {
        let frozen_until = self.link.faults.lock().unwrap().frozen_until;
        if frozen_until <= Instant::now() && self.link.roll(3) != Some(0) {
            return self.listener.advanced(head, events);
        }
        let polled = Instant::now() + Duration::from_millis(self.link.roll(1000).unwrap_or(0));
        let listener = self.listener.clone();
        tokio::spawn(async move {
            sleep_until(polled.max(frozen_until)).await;
            listener.advanced(head, &[]);
        });
    }

    fn needs_after(&self) -> u64 {
        self.listener.needs_after()
    }
}
