//! Reading tasks and their logs.

use std::collections::HashSet;
use std::ops::Range;

use a2akit_store::Head;
use a2akit_store::sql::database::{Digest, Found, KeyRow, Listing, Log, Snapshot, TaskRow, head};
use rusqlite::{Connection, OptionalExtension, Result, Row};

use crate::counts;

/// What a write needs to know of a task.
pub(crate) struct Current {
    pub(crate) task: i64,
    pub(crate) head: Head,
    pub(crate) scope: Digest,
    pub(crate) state: i32,
    pub(crate) updated: i64,
    pub(crate) has_hooks: bool,
}

pub(crate) fn current(db: &Connection, task: Digest) -> Result<Option<Current>> {
    db.prepare_cached(
        "SELECT task, epoch, seq, scope, state, updated,
                EXISTS (SELECT 1 FROM hooks WHERE hooks.task = tasks.task)
         FROM tasks WHERE digest = ?",
    )?
    .query_row([task.0], |row| {
        Ok(Current {
            task: row.get(0)?,
            head: head(row.get(1)?, row.get(2)?),
            scope: Digest(row.get(3)?),
            state: row.get(4)?,
            updated: row.get(5)?,
            has_hooks: row.get(6)?,
        })
    })
    .optional()
}

pub(crate) fn load(db: &Connection, task: Digest) -> Result<Option<TaskRow>> {
    let sql = "SELECT task, notes FROM tasks LEFT JOIN notes USING (task) WHERE digest = ?";
    let found = (db.prepare_cached(sql)?).query_row([task.0], |row| row.try_into());
    let Some((task, notes)): Option<(i64, Option<Vec<u8>>)> = found.optional()? else {
        return Ok(None);
    };
    Ok(Some(TaskRow {
        notes: notes.unwrap_or_default(),
        ..task_row(db, task, true)?
    }))
}

pub(crate) fn logs(db: &Connection, after: &[(Digest, i64)], bytes: i64) -> Result<Vec<Log>> {
    let mut find = db.prepare_cached("SELECT task, epoch, seq FROM tasks WHERE digest = ?")?;
    let mut batches = db
        .prepare_cached("SELECT seq, lines FROM batches WHERE task = ? AND seq > ? ORDER BY seq")?;
    let mut logs = Vec::with_capacity(after.len());
    for &(digest, after) in after {
        let found = find.query_row([digest.0], |row| row.try_into());
        let Some((task, epoch, seq)) = found.optional()? else {
            continue;
        };
        let mut log = Log {
            task: digest,
            head: head(epoch, seq),
            batches: Vec::new(),
            through: 0,
        };
        if seq > after {
            let (mut rows, mut room) = (batches.query([task, after])?, bytes);
            while room > 0
                && let Some(row) = rows.next()?
            {
                let lines: Vec<u8> = row.get(1)?;
                room -= lines.len() as i64;
                log.through = row.get::<_, i64>(0)? as u64;
                log.batches.push(lines);
            }
        }
        logs.push(log);
    }
    Ok(logs)
}

/// An index has each state's tasks in order, so a page is the latest of each state's latest.
pub(crate) fn list(db: &Connection, listing: &Listing) -> Result<Found> {
    let (column, within) = match listing.context {
        Some(context) => ("context", context),
        None => ("scope", listing.scope),
    };
    let mut latest = db.prepare_cached(&format!(
        "SELECT updated, id, task FROM tasks
         WHERE {column} = ? AND state = ? AND updated >= ? AND (updated, id) < (?, ?)
         ORDER BY updated DESC, id DESC"
    ))?;
    let limit = listing.limit as usize;
    let mut places: Vec<(i64, Vec<u8>, i64)> = Vec::new();
    for state in &listing.states {
        let (from, below, below_id) = (
            listing.updated_from,
            listing.below_updated,
            &listing.below_id,
        );
        let range = (within.0, state, from, below, below_id);
        for place in latest
            .query_map(range, |row| row.try_into())?
            .take(limit + 1)
        {
            places.push(place?);
        }
    }
    places.sort_by(|one, other| other.cmp(one));
    let rows = places.iter().take(limit);
    Ok(Found {
        rows: (rows.map(|(.., task)| task_row(db, *task, listing.artifacts)))
            .collect::<Result<_>>()?,
        more: places.len() > limit,
        total: counts::total(db, listing)? as u64,
    })
}

pub(crate) fn sent(db: &Connection, message: Digest) -> Result<Option<Vec<u8>>> {
    db.prepare_cached("SELECT id FROM messages JOIN tasks USING (task) WHERE messages.digest = ?")?
        .query_row([message.0], |row| row.get(0))
        .optional()
}

/// A scope lies in one namespace, so this hops along the index from each scope to the next.
pub(crate) fn namespaces(db: &Connection) -> Result<Vec<Vec<u8>>> {
    let sql = "SELECT scope, namespace FROM tasks WHERE scope > ? ORDER BY scope LIMIT 1";
    let mut next = db.prepare(sql)?;
    let (mut names, mut after) = (HashSet::new(), Vec::<u8>::new());
    while let Some((scope, name)) = next.query_row([&after], |row| row.try_into()).optional()? {
        names.insert(name);
        after = scope;
    }
    Ok(names.into_iter().collect())
}

/// The first three columns: tenant, owner and id.
pub(crate) fn key(row: &Row<'_>) -> Result<KeyRow> {
    let (tenant, owner, id) = row.try_into()?;
    Ok(KeyRow { tenant, owner, id })
}

fn task_row(db: &Connection, task: i64, artifacts: bool) -> Result<TaskRow> {
    let mut find = db.prepare_cached(
        "SELECT id, epoch, seq, state, updated, outline, CASE WHEN ?2 THEN artifacts ELSE x'' END,
                snapshot_seq
         FROM tasks JOIN snapshots USING (task) WHERE task = ?1",
    )?;
    let (id, epoch, seq, state, updated, outline, artifact_list, snapshot_seq) =
        find.query_row((task, artifacts), |row| row.try_into())?;
    Ok(TaskRow {
        id,
        head: head(epoch, seq),
        state,
        updated,
        snapshot: Snapshot {
            outline,
            artifacts: artifact_list,
        },
        tail: tail(db, task, snapshot_seq..seq, artifacts)?,
        notes: Vec::new(),
    })
}

fn tail(db: &Connection, task: i64, seqs: Range<i64>, artifacts: bool) -> Result<Vec<Vec<u8>>> {
    if seqs.is_empty() {
        return Ok(Vec::new());
    }
    db.prepare_cached(
        "SELECT lines FROM batches WHERE task = ? AND seq > ? AND (? OR NOT only_artifacts)
         ORDER BY seq",
    )?
    .query_map((task, seqs.start, artifacts), |row| row.get(0))?
    .collect()
}
