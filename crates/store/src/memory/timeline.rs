//! Tasks in the order of their last status.

use std::collections::VecDeque;

use a2akit_core::TaskState;
use slab::Slab;

use super::row::Row;
use crate::Query;

/// One sorted list for each state. New statuses join at the back and old tasks leave at the front,
/// and any page and its total take a binary search in each list.
#[derive(Default)]
pub(super) struct Timeline(Vec<(TaskState, VecDeque<Entry>)>);

#[derive(Clone, Copy)]
struct Entry {
    updated: i64,
    slot: usize,
}

/// The slots on a page, latest first.
pub(super) struct Selection {
    pub(super) slots: Vec<usize>,
    pub(super) more: bool,
    pub(super) total: usize,
}

impl Timeline {
    pub(super) fn insert(&mut self, slot: usize, rows: &Slab<Row>) {
        let row = &rows[slot];
        let list = self.list_of(row.state);
        let entry = Entry {
            updated: row.updated,
            slot,
        };
        if list.back().is_none_or(|last| last.updated < row.updated) {
            list.push_back(entry);
        } else {
            list.insert(count_below(list, row.updated, row.id.bytes(), rows), entry);
        }
    }

    pub(super) fn remove(&mut self, slot: usize, rows: &Slab<Row>) {
        let row = &rows[slot];
        let list = self.list_of(row.state);
        if list.front().is_some_and(|first| first.slot == slot) {
            list.pop_front();
        } else {
            list.remove(count_below(list, row.updated, row.id.bytes(), rows));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, list)| list.is_empty())
    }

    pub(super) fn select(&self, query: &Query, rows: &Slab<Row>) -> Selection {
        let (mut total, mut ranges) = (0, Vec::new());
        for (state, list) in &self.0 {
            if query.state.is_some_and(|wanted| wanted != *state) {
                continue;
            }
            let start = (query.updated_from)
                .map_or(0, |from| list.partition_point(|entry| entry.updated < from));
            let end = query.below.as_ref().map_or(list.len(), |below| {
                count_below(list, below.updated, below.id.as_bytes(), rows)
            });
            total += list.len() - start;
            ranges.push(list.range(start..end.max(start)).rev().peekable());
        }
        let mut latest_first = std::iter::from_fn(|| {
            let heads = ranges
                .iter_mut()
                .filter_map(|range| Some((**range.peek()?, range)));
            let (_, latest) = heads.max_by(|(a, _), (b, _)| {
                let id = |entry: &Entry| rows[entry.slot].id.bytes();
                a.updated.cmp(&b.updated).then_with(|| id(a).cmp(id(b)))
            })?;
            latest.next().map(|entry| entry.slot)
        });
        let mut slots = Vec::with_capacity(query.limit.min(total));
        slots.extend(latest_first.by_ref().take(query.limit));
        Selection {
            slots,
            more: latest_first.next().is_some(),
            total,
        }
    }

    fn list_of(&mut self, state: TaskState) -> &mut VecDeque<Entry> {
        let known = self.0.iter().position(|(known, _)| *known == state);
        let place = known.unwrap_or_else(|| {
            self.0.push((state, VecDeque::new()));
            self.0.len() - 1
        });
        &mut self.0[place].1
    }
}

fn count_below(list: &VecDeque<Entry>, updated: i64, id: &[u8], rows: &Slab<Row>) -> usize {
    list.partition_point(|entry| {
        entry.updated < updated || entry.updated == updated && rows[entry.slot].id.bytes() < id
    })
}
