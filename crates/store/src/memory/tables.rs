//! Changing rows, while keeping count of their bytes and their deadlines.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::{Duration, SystemTime};

use a2akit_core::{
    Error, ErrorKind, Event, MessageId, Result, StreamResponse, TaskId, TaskSnapshot,
};
use tokio::time::Instant;

use super::index::Index;
use super::row::{self, Row, Weighed};
use crate::{Commit, Committed, Delivery, Fence, Key, Lease, Purge, Scope};

/// Tasks up to this weight are freed on the spot.
const LIGHT: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Tables {
    pub(super) index: Index,
    capacity: usize,
    used: usize,
    used_by_unfinished: usize,
    /// Finished tasks with no log left, in the order in which they are dropped.
    done: VecDeque<usize>,
    /// Finished tasks whose log a reader or a webhook still needs. They are dropped last.
    lingering: BTreeSet<(i64, usize)>,
    due: BTreeSet<(Instant, usize)>,
    hooks_due: BTreeSet<(Instant, usize)>,
    messages: HashMap<(Scope, MessageId), usize>,
    garbage: Garbage,
}

/// What to free once the store is unlocked.
#[derive(Default)]
pub(super) struct Garbage {
    events: Vec<Event>,
    snapshots: Vec<TaskSnapshot>,
    rows: Vec<Row>,
}

/// What the tables have on their books for one row.
#[derive(Default)]
struct Entry {
    weight: usize,
    unfinished_weight: usize,
    done: bool,
    lingering: Option<i64>,
    due: Option<Instant>,
    hook_due: Option<Instant>,
}

impl Entry {
    fn of(row: &Row) -> Self {
        let (weight, finished) = (row.weight(), row.state.is_terminal());
        Self {
            weight,
            unfinished_weight: if finished { 0 } else { weight },
            done: finished && !row.has_log(),
            lingering: (finished && row.has_log()).then_some(row.updated),
            due: row.due(),
            hook_due: row.hook_due(),
        }
    }
}

impl Tables {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            ..Self::default()
        }
    }

    /// The last sixteenth is kept for tasks that have begun, so that they can finish.
    pub(super) fn is_full(&self) -> bool {
        self.used_by_unfinished >= self.capacity - self.capacity / 16
    }

    pub(super) fn take_garbage(&mut self) -> Garbage {
        std::mem::take(&mut self.garbage)
    }

    pub(super) fn row(&self, key: &Key) -> Option<&Row> {
        self.index.find(key).map(|slot| &self.index.rows[slot])
    }

    pub(super) fn sent(&self, scope: &Scope, message_id: &MessageId) -> Option<TaskId> {
        let slot = self.messages.get(&(scope.clone(), message_id.clone()))?;
        Some(self.index.rows[*slot].key().id)
    }

    pub(super) fn commit(
        &mut self,
        commit: &Commit,
        snapshot: Option<Weighed>,
        needed_after: u64,
    ) -> Result<Committed> {
        let slot = self.index.find(&commit.key);
        let current = slot.map(|slot| &self.index.rows[slot]);
        let fence_holds = match (commit.fence, current) {
            (Fence::New, None) => true,
            (Fence::At(head), Some(row)) => row.head == head,
            (Fence::Epoch(epoch), Some(row)) => row.head.epoch == epoch,
            _ => false,
        };
        if !fence_holds {
            return Ok(Committed::Conflict);
        }
        let message_id = commit.message_id.as_ref();
        if let Some(task) = message_id.and_then(|id| self.sent(&commit.key.scope, id)) {
            return Ok(Committed::Duplicate(task));
        }
        let ends_it = |event: &Event| matches!(**event, StreamResponse::StatusUpdate(_));
        let only_ends_it =
            current.is_some() && commit.state.is_terminal() && commit.events.iter().all(ends_it);
        if !only_ends_it {
            // Events that a snapshot covers are kept only while someone reads them.
            let growth = match &snapshot {
                Some(new) => new
                    .weight
                    .saturating_sub(current.map_or(0, Row::replaceable_weight)),
                None => row::weight(&commit.events),
            };
            self.check_fits(growth)?;
        }

        let (slot, before) = match (slot, snapshot) {
            (None, None) => return Err(Error::internal("a new task has no snapshot")),
            (None, Some(snapshot)) => (
                self.index.insert(Row::new(commit, snapshot)),
                Entry::default(),
            ),
            (Some(slot), snapshot) => {
                let before = Entry::of(&self.index.rows[slot]);
                let (row, events) = (&mut self.index.rows[slot], &mut self.garbage.events);
                let replaced = snapshot.map(|new| row.replace_snapshot(new, events));
                self.garbage.snapshots.extend(replaced);
                self.index.set_status(slot, commit.state, commit.updated);
                (slot, before)
            }
        };
        if let Some(id) = message_id {
            self.messages
                .insert((commit.key.scope.clone(), id.clone()), slot);
        }
        let row = &mut self.index.rows[slot];
        row.apply(commit);
        let (head, has_hooks) = (row.head, row.hooks().is_some());
        self.settle(slot, &before, needed_after);
        self.evict(slot);
        Ok(Committed::Done { head, has_hooks })
    }

    /// Changes a row's webhooks, or nothing, and drops the events that are no longer needed.
    pub(super) fn edit<T>(
        &mut self,
        key: &Key,
        needed_after: u64,
        change: impl FnOnce(&mut Row) -> T,
    ) -> Option<T> {
        let slot = self.index.find(key)?;
        let result = self.edit_slot(slot, needed_after, change);
        self.evict(slot);
        Some(result)
    }

    pub(super) fn check_fits(&self, growth: usize) -> Result<()> {
        if self.used_by_unfinished + growth > self.capacity {
            return Err(full());
        }
        Ok(())
    }

    pub(super) fn claim(&mut self, hold: Duration, limit: usize) -> Vec<Lease> {
        let overdue = self.due.range(..=(Instant::now(), usize::MAX));
        let slots: Vec<_> = overdue.take(limit).map(|(_, slot)| *slot).collect();
        let claim = |row: &mut Row| {
            row.extra().due = Some(row::after(hold));
            Lease {
                key: row.key(),
                epoch: row.head.epoch,
            }
        };
        (slots.into_iter().map(|slot| self.edit_slot(slot, 0, claim))).collect()
    }

    pub(super) fn renew(&mut self, lease: &Lease, hold: Duration) {
        self.edit(&lease.key, 0, |row| {
            if row.head.epoch == lease.epoch && row.due().is_some() {
                row.extra().due = Some(row::after(hold));
            }
        });
    }

    pub(super) fn lease_hooks(
        &mut self,
        token: u64,
        hold: Duration,
        limit: usize,
    ) -> Vec<Delivery> {
        let now = Instant::now();
        let lease = |row: &mut Row| {
            let (key, seq) = (row.key(), row.head.seq);
            row.extra().hooks.lease(key, seq, token, hold)
        };
        let next = || {
            let (_, slot) = *self.hooks_due.first().filter(|(due, _)| *due <= now)?;
            self.edit_slot(slot, 0, lease)
        };
        std::iter::from_fn(next).take(limit).collect()
    }

    pub(super) fn purge(&mut self, which: &Purge) -> Vec<Key> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let doomed = |row: &Row| match which {
            Purge::Owner(owner) => row.scope.owner() == owner,
            Purge::OlderThan(age) => {
                let ended_by = |latest: Duration| row.updated <= latest.as_micros() as i64;
                row.state.is_terminal()
                    && now.checked_sub(*age).is_some_and(ended_by)
                    && row.hook_due().is_none()
            }
        };
        let rows = self.index.rows.iter().filter(|(_, row)| doomed(row));
        let mut doomed: Vec<_> = rows
            .map(|(slot, row)| (row.updated, slot, row.key()))
            .collect();
        // Oldest first, where timelines give them up most cheaply.
        doomed.sort_unstable_by_key(|(updated, ..)| *updated);
        for (_, slot, _) in &doomed {
            self.remove(*slot);
        }
        self.done.retain(|slot| self.index.rows.contains(*slot));
        doomed.into_iter().map(|(.., key)| key).collect()
    }

    fn edit_slot<T>(
        &mut self,
        slot: usize,
        needed_after: u64,
        change: impl FnOnce(&mut Row) -> T,
    ) -> T {
        let before = Entry::of(&self.index.rows[slot]);
        let result = change(&mut self.index.rows[slot]);
        self.settle(slot, &before, needed_after);
        result
    }

    fn settle(&mut self, slot: usize, before: &Entry, needed_after: u64) {
        let row = &mut self.index.rows[slot];
        row.trim(needed_after, &mut self.garbage.events);
        let after = Entry::of(row);
        self.book(slot, before, &after);
    }

    fn book(&mut self, slot: usize, before: &Entry, after: &Entry) {
        self.used = self.used + after.weight - before.weight;
        self.used_by_unfinished =
            self.used_by_unfinished + after.unfinished_weight - before.unfinished_weight;
        if after.done && !before.done {
            self.done.push_back(slot);
        }
        move_in(&mut self.lingering, slot, before.lingering, after.lingering);
        move_in(&mut self.due, slot, before.due, after.due);
        move_in(&mut self.hooks_due, slot, before.hook_due, after.hook_due);
    }

    /// Drops finished tasks until the rest fit, sparing the one that has just changed.
    fn evict(&mut self, spared: usize) {
        while self.used > self.capacity {
            let done = self.done.iter().position(|slot| *slot != spared);
            let oldest = done.and_then(|place| self.done.remove(place)).or_else(|| {
                let mut lingering = self.lingering.iter().map(|(_, slot)| *slot);
                let slot = lingering.find(|slot| *slot != spared)?;
                tracing::warn!("the memory store is full: dropping a task with undelivered events");
                Some(slot)
            });
            match oldest {
                Some(slot) => self.remove(slot),
                None => return,
            }
        }
    }

    /// Leaves the slot in `done`, for the caller to take out.
    fn remove(&mut self, slot: usize) {
        let row = self.index.remove(slot);
        let entry = Entry::of(&row);
        self.book(slot, &entry, &Entry::default());
        for id in row.messages() {
            self.messages.remove(&(row.scope.clone(), id.clone()));
        }
        if entry.weight > LIGHT {
            self.garbage.rows.push(row);
        }
    }
}

fn move_in<T: Ord>(set: &mut BTreeSet<(T, usize)>, slot: usize, from: Option<T>, to: Option<T>) {
    if from == to {
        return;
    }
    if let Some(from) = from {
        set.remove(&(from, slot));
    }
    set.extend(to.map(|to| (to, slot)));
}

pub(super) fn full() -> Error {
    let message = "the server's memory for unfinished tasks is full";
    Error::new(ErrorKind::ResourceExhausted, message).with_retry_after(Duration::from_secs(5))
}
