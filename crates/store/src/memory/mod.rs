//! The store that keeps tasks in this process.

mod hooks;
mod index;
mod row;
mod tables;
mod timeline;

use std::fmt;
use std::future::ready;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use a2akit_core::{BoxFuture, Event, MessageId, PushConfigId, Result, TaskId};

use self::tables::Tables;
use crate::{
    Commit, Committed, Delivery, Fence, Head, Hook, HookAdded, Key, Lease, Listener, Outbox, Page,
    Progress, Purge, Query, Record, Scope, Store, Watch, Watchers,
};

/// Keeps tasks in memory, up to a number of bytes. Clones share the same tasks.
///
/// To make room it drops the tasks that finished longest ago. It never drops an unfinished task:
/// when those fill it, new work is refused. A small task takes about 1 KiB.
#[derive(Clone)]
pub struct MemoryStore(Arc<Shared>);

struct Shared {
    tables: Mutex<Tables>,
    watchers: Watchers,
    /// Mirrors the tables, so that a send can look without taking the lock.
    full: AtomicBool,
}

impl MemoryStore {
    /// The default capacity, 256 MiB.
    pub const DEFAULT_BYTES: usize = 256 << 20;

    /// A store that holds about this many bytes.
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Arc::new(Shared {
            tables: Mutex::new(Tables::new(bytes)),
            watchers: Watchers::default(),
            full: AtomicBool::new(false),
        }))
    }

    fn with<T>(&self, change: impl FnOnce(&mut Tables) -> T) -> T {
        let mut tables = (self.0.tables.lock()).unwrap_or_else(PoisonError::into_inner);
        let result = change(&mut tables);
        self.0.full.store(tables.is_full(), Ordering::Relaxed);
        // Freeing a large task takes long enough to hold up everyone else.
        let garbage = tables.take_garbage();
        drop(tables);
        drop(garbage);
        result
    }

    fn answer<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut Tables) -> T,
    ) -> BoxFuture<'_, Result<T>> {
        Box::pin(ready(Ok(self.with(change))))
    }

    fn trim(&self, key: &Key) {
        self.with(|tables| tables.edit(key, self.needed_after(key), |_| ()));
    }

    /// Must be called under the lock: a listener that is added later then loads the newer task.
    fn needed_after(&self, key: &Key) -> u64 {
        (self.0.watchers.of(key)).map_or(u64::MAX, |audience| audience.needs_after())
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::with_capacity(Self::DEFAULT_BYTES)
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

impl Store for MemoryStore {
    fn commit<'a>(&'a self, commit: &'a Commit) -> BoxFuture<'a, Result<Committed>> {
        let snapshot = commit.snapshot.as_ref().map(row::Weighed::new);
        let (result, audience) = self.with(|tables| {
            let audience = self.0.watchers.of(&commit.key);
            let needed_after = audience.as_ref().map_or(u64::MAX, Listener::needs_after);
            (tables.commit(commit, snapshot, needed_after), audience)
        });
        if let (Ok(Committed::Done { head, .. }), Some(audience)) = (&result, audience) {
            audience.advanced(*head, &commit.events);
            // The next commit would drop the events that have been taken, but it may be hours away.
            if commit.fence == Fence::New && !commit.state.is_terminal() {
                self.trim(&commit.key);
            }
        }
        Box::pin(ready(result))
    }

    fn load<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Record>>> {
        self.answer(|tables| tables.row(key).map(|row| row.record(true)))
    }

    fn read<'a>(&'a self, key: &'a Key, after: u64) -> BoxFuture<'a, Result<Option<Vec<Event>>>> {
        let events = self.with(|tables| tables.row(key).map(|row| row.read(after)));
        Box::pin(ready(events.transpose()))
    }

    fn list<'a>(&'a self, scope: &'a Scope, query: &'a Query) -> BoxFuture<'a, Result<Page>> {
        self.answer(|tables| tables.index.list(scope, query))
    }

    fn watch(&self, key: &Key, listener: Arc<dyn Listener>) -> Watch {
        self.0.watchers.add(key, listener.clone());
        let (store, key) = (self.clone(), key.clone());
        Watch::new(move || {
            if store.0.watchers.remove(&key, &listener) {
                store.trim(&key);
            }
        })
    }

    fn claim(&self, hold: Duration, limit: usize) -> BoxFuture<'_, Result<Vec<Lease>>> {
        self.answer(|tables| tables.claim(hold, limit))
    }

    fn renew<'a>(&'a self, leases: &'a [Lease], hold: Duration) -> BoxFuture<'a, Result<()>> {
        self.answer(|tables| leases.iter().for_each(|lease| tables.renew(lease, hold)))
    }

    fn sent<'a>(
        &'a self,
        scope: &'a Scope,
        message_id: &'a MessageId,
    ) -> BoxFuture<'a, Result<Option<TaskId>>> {
        self.answer(|tables| tables.sent(scope, message_id))
    }

    fn purge<'a>(&'a self, which: &'a Purge) -> BoxFuture<'a, Result<u64>> {
        let gone = self.with(|tables| tables.purge(which));
        for audience in gone.iter().filter_map(|key| self.0.watchers.of(key)) {
            audience.advanced(Head::GONE, &[]);
        }
        Box::pin(ready(Ok(gone.len() as u64)))
    }

    fn check_room(&self) -> Result<()> {
        if self.0.full.load(Ordering::Relaxed) {
            return Err(tables::full());
        }
        Ok(())
    }
}

impl Outbox for MemoryStore {
    fn put_hook<'a>(
        &'a self,
        key: &'a Key,
        hook: &'a Hook,
        most: usize,
    ) -> BoxFuture<'a, Result<HookAdded>> {
        let added = self.with(|tables| {
            tables.check_fits(hook.settings.len())?;
            let put = |row: &mut row::Row| {
                let seq = row.head.seq;
                row.extra().hooks.put(hook, seq, most)
            };
            let added = tables.edit(key, self.needed_after(key), put);
            Ok(added.unwrap_or(HookAdded::NoTask))
        });
        Box::pin(ready(added))
    }

    fn hooks<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Vec<Hook>>>> {
        self.answer(|tables| {
            let hooks = tables.row(key)?.hooks();
            Some(hooks.map(hooks::Hooks::all).unwrap_or_default())
        })
    }

    fn remove_hook<'a>(
        &'a self,
        key: &'a Key,
        id: &'a PushConfigId,
    ) -> BoxFuture<'a, Result<bool>> {
        let remove = |row: &mut row::Row| row.extra().hooks.remove(id);
        self.answer(|tables| tables.edit(key, self.needed_after(key), remove).is_some())
    }

    fn lease_hooks(
        &self,
        token: u64,
        hold: Duration,
        limit: usize,
    ) -> BoxFuture<'_, Result<Vec<Delivery>>> {
        self.answer(|tables| tables.lease_hooks(token, hold, limit))
    }

    fn settle_hook<'a>(
        &'a self,
        delivery: &'a Delivery,
        progress: Progress,
    ) -> BoxFuture<'a, Result<Option<u64>>> {
        let settle = |row: &mut row::Row| {
            (row.extra().hooks.settle(delivery, progress)).then_some(row.head.seq)
        };
        let key = &delivery.key;
        self.answer(|tables| tables.edit(key, self.needed_after(key), settle).flatten())
    }
}
