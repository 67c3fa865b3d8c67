//! Tasks that fall due.

use a2akit_store::sql::database::{Digest, KeyRow, now};
use rusqlite::{Connection, Result};

use crate::read;

pub(crate) fn claim(
    db: &Connection,
    namespace: &str,
    hold: i64,
    limit: i64,
) -> Result<Vec<(KeyRow, u64)>> {
    db.prepare_cached(
        "UPDATE tasks SET due = ?2 + ?3
         WHERE task IN (SELECT task FROM tasks WHERE namespace = ?1 AND due <= ?2
                        ORDER BY due LIMIT ?4)
         RETURNING tenant, owner, id, epoch",
    )?
    .query_map((namespace.as_bytes(), now(), hold, limit), |row| {
        Ok((read::key(row)?, row.get::<_, i64>(3)? as u64))
    })?
    .collect()
}

pub(crate) fn renew(db: &Connection, held: &[(Digest, i64)], hold: i64) -> Result<()> {
    let sql = "UPDATE tasks SET due = ? WHERE digest = ? AND epoch = ? AND due IS NOT NULL";
    let (mut renew, due) = (db.prepare_cached(sql)?, now() + hold);
    for (task, epoch) in held {
        renew.execute((due, task.0, epoch))?;
    }
    Ok(())
}
