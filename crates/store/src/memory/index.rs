//! Finding rows: by key, by scope and by context.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};

use a2akit_core::TaskState;
use hashbrown::HashTable;
use slab::Slab;

use super::row::Row;
use super::timeline::Timeline;
use crate::{Key, Page, Position, Query, Scope};

#[derive(Default)]
pub(super) struct Index {
    pub(super) rows: Slab<Row>,
    /// Keyed at random, since callers choose context ids.
    hasher: RandomState,
    by_id: HashTable<Pointer>,
    /// A context with one task, as most have, points straight at its row.
    lone_contexts: HashTable<Pointer>,
    shared_contexts: HashMap<(Scope, Box<[u8]>), Timeline>,
    scopes: HashMap<Scope, Timeline>,
}

/// A slot with its hash, so that a growing table never has to visit the rows.
#[derive(Clone, Copy)]
struct Pointer {
    hash: u32,
    slot: u32,
}

impl Index {
    pub(super) fn find(&self, key: &Key) -> Option<usize> {
        let id = key.id.as_bytes();
        let is_it = |row: &Row| row.id.bytes() == id && row.scope == key.scope;
        self.find_in(&self.by_id, self.hash(&key.scope, id), is_it)
    }

    pub(super) fn insert(&mut self, mut row: Row) -> usize {
        let scope = self.scopes.entry(row.scope.clone());
        // Rows share one copy of their scope.
        row.scope = scope.key().clone();
        let slot = self.rows.insert(row);
        scope.or_default().insert(slot, &self.rows);

        let row = &self.rows[slot];
        point(self.hash(&row.scope, row.id.bytes()), slot, &mut self.by_id);
        let context_hash = self.hash(&row.scope, row.context.bytes());
        if let Some(sibling) = self.lone_task(context_hash, &row.scope, row.context.bytes()) {
            unpoint(context_hash, sibling, &mut self.lone_contexts);
            let mut timeline = Timeline::default();
            timeline.insert(sibling, &self.rows);
            self.shared_contexts.insert(context_key(row), timeline);
        }
        match shared_context(&mut self.shared_contexts, row) {
            Some(timeline) => timeline.insert(slot, &self.rows),
            None => point(context_hash, slot, &mut self.lone_contexts),
        }
        slot
    }

    pub(super) fn remove(&mut self, slot: usize) -> Row {
        let row = &self.rows[slot];
        unpoint(self.hash(&row.scope, row.id.bytes()), slot, &mut self.by_id);
        let context_hash = self.hash(&row.scope, row.context.bytes());
        if !unpoint(context_hash, slot, &mut self.lone_contexts)
            && let Some(timeline) = shared_context(&mut self.shared_contexts, row)
        {
            timeline.remove(slot, &self.rows);
            if timeline.is_empty() {
                self.shared_contexts.remove(&context_key(row));
            }
        }
        if let Some(timeline) = self.scopes.get_mut(&row.scope) {
            timeline.remove(slot, &self.rows);
            if timeline.is_empty() {
                self.scopes.remove(&row.scope);
            }
        }
        self.rows.remove(slot)
    }

    pub(super) fn set_status(&mut self, slot: usize, state: TaskState, updated: Option<i64>) {
        let row = &self.rows[slot];
        let updated = updated.unwrap_or(row.updated);
        if (state, updated) == (row.state, row.updated) {
            return;
        }
        let context = shared_context(&mut self.shared_contexts, row);
        let mut timelines = [self.scopes.get_mut(&row.scope), context];
        for timeline in timelines.iter_mut().flatten() {
            timeline.remove(slot, &self.rows);
        }
        self.rows[slot].state = state;
        self.rows[slot].updated = updated;
        for timeline in timelines.iter_mut().flatten() {
            timeline.insert(slot, &self.rows);
        }
    }

    pub(super) fn list(&self, scope: &Scope, query: &Query) -> Page {
        let mut lone = Timeline::default();
        let timeline = match query.context_id.as_ref().map(|id| id.as_bytes()) {
            None => self.scopes.get(scope),
            Some(context) => {
                if let Some(slot) = self.lone_task(self.hash(scope, context), scope, context) {
                    lone.insert(slot, &self.rows);
                }
                self.shared_contexts.get(&(scope.clone(), context.into()))
            }
        };
        let selection = timeline.unwrap_or(&lone).select(query, &self.rows);
        let rows = selection.slots.iter().map(|slot| &self.rows[*slot]);
        let last = rows.clone().next_back().filter(|_| selection.more);
        Page {
            records: rows.map(|row| row.record(query.artifacts)).collect(),
            next: last.map(|row| Position {
                updated: row.updated,
                id: row.key().id,
            }),
            total: selection.total as u64,
        }
    }

    fn lone_task(&self, hash: u32, scope: &Scope, context: &[u8]) -> Option<usize> {
        let is_it = |row: &Row| row.context.bytes() == context && row.scope == *scope;
        self.find_in(&self.lone_contexts, hash, is_it)
    }

    fn find_in(
        &self,
        table: &HashTable<Pointer>,
        hash: u32,
        is_it: impl Fn(&Row) -> bool,
    ) -> Option<usize> {
        let matches =
            |known: &Pointer| known.hash == hash && is_it(&self.rows[known.slot as usize]);
        (table.find(widen(hash), matches)).map(|found| found.slot as usize)
    }

    fn hash(&self, scope: &Scope, name: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        if *scope != Scope::default() {
            scope.hash(&mut hasher);
        }
        hasher.finish() as u32
    }
}

fn point(hash: u32, slot: usize, table: &mut HashTable<Pointer>) {
    let slot = slot as u32;
    table.insert_unique(widen(hash), Pointer { hash, slot }, |known| {
        widen(known.hash)
    });
}

fn unpoint(hash: u32, slot: usize, table: &mut HashTable<Pointer>) -> bool {
    let entry = table.find_entry(widen(hash), |known| known.slot as usize == slot);
    entry.map(|found| found.remove()).is_ok()
}

/// The table takes its bucket from the low bits of a hash and its tag from the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

fn context_key(row: &Row) -> (Scope, Box<[u8]>) {
    (row.scope.clone(), row.context.bytes().into())
}

fn shared_context<'a>(
    contexts: &'a mut HashMap<(Scope, Box<[u8]>), Timeline>,
    row: &Row,
) -> Option<&'a mut Timeline> {
    if contexts.is_empty() {
        return None;
    }
    contexts.get_mut(&context_key(row))
}
