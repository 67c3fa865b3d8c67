//! Totals for listings, kept by the second, by about nine minutes and by about three days.
//!
//! The tasks from some moment on are those in the rest of its second, which are counted one by one,
//! plus the later buckets of each size that share the next larger bucket with it.

use std::collections::BTreeMap;

use a2akit_store::sql::database::{Digest, Listing};
use rusqlite::{Connection, Result};

/// Part of the stored format.
const SHIFTS: [u32; 3] = [20, 29, 38];

/// Changes to the counts, summed so that a transaction writes each once.
#[derive(Default)]
pub(crate) struct Tally(BTreeMap<(Digest, u32, i64, i32), i64>);

impl Tally {
    pub(crate) fn add(&mut self, scope: Digest, state: i32, updated: i64, tasks: i64) {
        for shift in SHIFTS {
            let bucket = (scope, shift, updated >> shift, state);
            *self.0.entry(bucket).or_default() += tasks;
        }
    }

    pub(crate) fn save(self, db: &Connection) -> Result<()> {
        let mut add = db.prepare_cached(
            "INSERT INTO counts VALUES (?, ?, ?, ?, ?)
             ON CONFLICT DO UPDATE SET tasks = tasks + excluded.tasks",
        )?;
        let mut drop_if_empty = db.prepare_cached(
            "DELETE FROM counts
             WHERE scope = ? AND shift = ? AND bucket = ? AND state = ? AND tasks = 0",
        )?;
        for ((scope, shift, bucket, state), tasks) in self.0 {
            if tasks != 0 {
                add.execute((scope.0, shift, bucket, state, tasks))?;
            }
            if tasks < 0 {
                drop_if_empty.execute((scope.0, shift, bucket, state))?;
            }
        }
        Ok(())
    }
}

pub(crate) fn total(db: &Connection, listing: &Listing) -> Result<i64> {
    let from = listing.updated_from;
    if let Some(context) = listing.context {
        let sql = "SELECT count(*) FROM tasks
                   WHERE context = ? AND state = ? AND updated BETWEEN ? AND ?";
        return count_rows(db, sql, context, listing, i64::MAX);
    }
    let sql =
        "SELECT count(*) FROM tasks WHERE scope = ? AND state = ? AND updated BETWEEN ? AND ?";
    let mut total = count_rows(
        db,
        sql,
        listing.scope,
        listing,
        last_in_bucket(from, SHIFTS[0]),
    )?;
    let mut sum = db.prepare_cached(
        "SELECT coalesce(sum(tasks), 0) FROM counts
         WHERE scope = ? AND shift = ? AND bucket > ? AND bucket <= ? AND (? >> state) & 1",
    )?;
    let states = state_bits(&listing.states);
    for (level, shift) in SHIFTS.into_iter().enumerate() {
        let until = (SHIFTS.get(level + 1)).map_or(i64::MAX, |next| last_in_bucket(from, *next));
        let buckets = (
            listing.scope.0,
            shift,
            from >> shift,
            until >> shift,
            states,
        );
        total += sum.query_row(buckets, |row| row.get::<_, i64>(0))?;
    }
    Ok(total)
}

/// A set of states as one parameter.
pub(crate) fn state_bits(states: &[i32]) -> i64 {
    states.iter().map(|state| 1 << state).sum()
}

fn count_rows(
    db: &Connection,
    sql: &str,
    of: Digest,
    listing: &Listing,
    until: i64,
) -> Result<i64> {
    let mut count = db.prepare_cached(sql)?;
    let in_state = |state: &i32| {
        let range = (of.0, state, listing.updated_from, until);
        count.query_row(range, |row| row.get::<_, i64>(0))
    };
    listing.states.iter().map(in_state).sum()
}

fn last_in_bucket(time: i64, shift: u32) -> i64 {
    time | ((1 << shift) - 1)
}
