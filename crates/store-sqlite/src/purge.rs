//! Deleting tasks.

use a2akit_store::sql::database::{Digest, Doomed};
use rusqlite::{Connection, OptionalExtension, Result};

use crate::counts::{Tally, state_bits};

/// One step looks at about this many tasks, and deletes at most that many.
const SEARCHED: i64 = 50_000;
const DELETED: usize = 500;

const IS_DOOMED: &str = "namespace = ?1 AND (
    owner = ?2
    OR updated <= ?3 AND (?4 >> state) & 1
       AND NOT EXISTS (SELECT 1 FROM hooks WHERE hooks.task = tasks.task AND behind))";

/// The next doomed rows, and where to go on from.
pub(crate) fn find(
    db: &Connection,
    doomed: &Doomed,
    after: &[u8],
) -> Result<(Vec<i64>, Option<Vec<u8>>)> {
    let after = after.try_into().map_or(0, i64::from_be_bytes);
    let (namespace, owner, ended_by, states) = conditions(doomed);
    let until = after + SEARCHED;
    let sql = format!(
        "SELECT task FROM tasks WHERE {IS_DOOMED} AND task > ?5 AND task <= ?6 ORDER BY task"
    );
    let rows: Vec<i64> = (db.prepare_cached(&sql)?)
        .query_map((namespace, owner, ended_by, states, after, until), |row| {
            row.get(0)
        })?
        .take(DELETED)
        .collect::<Result<_>>()?;
    let reached = rows.get(DELETED - 1).copied().unwrap_or(until);
    let sql = "SELECT min(task) - 1 FROM tasks WHERE task > ?";
    let next: Option<i64> = db.query_row(sql, [reached], |row| row.get(0))?;
    Ok((rows, next.map(|task| task.to_be_bytes().to_vec())))
}

/// Deletes those of `rows` that are still doomed.
pub(crate) fn delete(db: &Connection, doomed: &Doomed, rows: &[i64]) -> Result<Vec<Digest>> {
    let (namespace, owner, ended_by, states) = conditions(doomed);
    let mut delete_task = db.prepare_cached(&format!(
        "DELETE FROM tasks WHERE {IS_DOOMED} AND task = ?5 RETURNING digest, scope, state, updated"
    ))?;
    let mut delete_rest = ["snapshots", "notes", "batches", "hooks", "messages"]
        .iter()
        .map(|table| db.prepare_cached(&format!("DELETE FROM {table} WHERE task = ?")))
        .collect::<Result<Vec<_>>>()?;
    let (mut deleted, mut tally) = (Vec::new(), Tally::default());
    for task in rows {
        let conditions = (namespace, owner, ended_by, states, task);
        let row = delete_task.query_row(conditions, |row| row.try_into());
        let Some((digest, scope, state, updated)) = row.optional()? else {
            continue;
        };
        for delete in &mut delete_rest {
            delete.execute([task])?;
        }
        tally.add(Digest(scope), state, updated, -1);
        deleted.push(Digest(digest));
    }
    tally.save(db)?;
    Ok(deleted)
}

fn conditions(doomed: &Doomed) -> (&[u8], Option<&[u8]>, Option<i64>, i64) {
    let owner = doomed.owner.as_deref().map(str::as_bytes);
    let states = state_bits(&Doomed::final_states());
    (doomed.namespace.as_bytes(), owner, doomed.ended_by, states)
}
