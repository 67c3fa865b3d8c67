//! Webhooks.

use a2akit_store::HookAdded;
use a2akit_store::sql::database::{Digest, HookRow, LeasedHook, Settlement, now};
use rusqlite::{Connection, Result, params};

use crate::read;

pub(crate) fn add(db: &Connection, task: Digest, hook: &HookRow, most: i64) -> Result<HookAdded> {
    let Some(current) = read::current(db, task)? else {
        return Ok(HookAdded::NoTask);
    };
    let sql = "SELECT count(*) < ?3 OR total(id = ?2) > 0 FROM hooks WHERE task = ?1";
    let has_room = |row: &rusqlite::Row<'_>| row.get::<_, bool>(0);
    if !(db.prepare_cached(sql)?).query_row((current.task, &hook.id, most), has_room)? {
        return Ok(HookAdded::TooMany);
    }
    put(db, current.task, hook, current.head.seq as i64)?;
    Ok(HookAdded::Done)
}

/// A new webhook starts after event `delivered`, and a replaced one stays where it is.
pub(crate) fn put(db: &Connection, task: i64, hook: &HookRow, delivered: i64) -> Result<()> {
    db.prepare_cached(
        "INSERT INTO hooks (task, id, namespace, delivered, behind, waited, due, settings)
         VALUES (?1, ?2, (SELECT namespace FROM tasks WHERE task = ?1), ?3, FALSE, 0, ?4, ?5)
         ON CONFLICT DO UPDATE SET waited = 0, due = ?4, token = NULL, settings = ?5",
    )?
    .execute((task, &hook.id, delivered, now(), &hook.settings))
    .map(drop)
}

pub(crate) fn all(db: &Connection, task: Digest) -> Result<Option<Vec<HookRow>>> {
    let Some(current) = read::current(db, task)? else {
        return Ok(None);
    };
    db.prepare_cached("SELECT id, settings FROM hooks WHERE task = ? ORDER BY id")?
        .query_map([current.task], |row| {
            let (id, settings) = row.try_into()?;
            Ok(HookRow { id, settings })
        })?
        .collect::<Result<_>>()
        .map(Some)
}

pub(crate) fn remove(db: &Connection, task: Digest, id: &[u8]) -> Result<bool> {
    let Some(current) = read::current(db, task)? else {
        return Ok(false);
    };
    db.prepare_cached("DELETE FROM hooks WHERE task = ? AND id = ?")?
        .execute((current.task, id))?;
    Ok(true)
}

pub(crate) fn lease(
    db: &Connection,
    namespace: &str,
    token: i64,
    hold: i64,
    limit: i64,
) -> Result<Vec<LeasedHook>> {
    let mut key = db.prepare_cached("SELECT tenant, owner, id FROM tasks WHERE task = ?")?;
    db.prepare_cached(
        "UPDATE hooks SET token = ?2, due = ?3 + ?4
         WHERE rowid IN (SELECT rowid FROM hooks WHERE behind AND namespace = ?1 AND due <= ?3
                         ORDER BY due LIMIT ?5)
         RETURNING task, id, settings, delivered, waited",
    )?
    .query_map((namespace.as_bytes(), token, now(), hold, limit), |row| {
        let (task, id, settings, delivered, waited) = row.try_into()?;
        Ok(LeasedHook {
            key: key.query_row::<_, [i64; 1], _>([task], read::key)?,
            hook: HookRow { id, settings },
            delivered,
            waited,
        })
    })?
    .collect()
}

pub(crate) fn settle(db: &Connection, progress: &Settlement) -> Result<Option<u64>> {
    let Some(current) = read::current(db, progress.task)? else {
        return Ok(None);
    };
    let settled = db
        .prepare_cached(
            "UPDATE hooks SET delivered = ?4, behind = ?4 < ?5, waited = ?6, due = ?7,
                              token = iif(?8, NULL, token)
             WHERE task = ?1 AND id = ?2 AND token = ?3",
        )?
        .execute(params![
            current.task,
            progress.id,
            progress.token,
            progress.delivered,
            current.head.seq as i64,
            progress.waited,
            now() + progress.due_in,
            progress.release,
        ])?;
    Ok((settled > 0).then_some(current.head.seq))
}
