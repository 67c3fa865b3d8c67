//! Creating and changing tasks.

use a2akit_store::sql::database::{Birth, Change, head, now};
use a2akit_store::{Committed, Fence};
use rusqlite::{Connection, Result, params};

use crate::counts::Tally;
use crate::hooks;
use crate::read::{self, Current};

pub(crate) fn all(db: &Connection, changes: &[Change]) -> Result<Vec<Committed>> {
    let (mut tally, now) = (Tally::default(), now());
    let outcomes = changes
        .iter()
        .map(|change| one(db, change, now, &mut tally));
    let outcomes = outcomes.collect::<Result<_>>()?;
    tally.save(db)?;
    Ok(outcomes)
}

fn one(db: &Connection, change: &Change, now: i64, tally: &mut Tally) -> Result<Committed> {
    let current = read::current(db, change.task)?;
    let fence_holds = match (change.fence, &current) {
        (Fence::New, None) => true,
        (Fence::At(head), Some(current)) => current.head == head,
        (Fence::Epoch(epoch), Some(current)) => current.head.epoch == epoch,
        _ => false,
    };
    if !fence_holds {
        return Ok(Committed::Conflict);
    }
    if let Some(message) = change.message
        && let Some(id) = read::sent(db, message)?
    {
        return Ok(Committed::Duplicate((*String::from_utf8_lossy(&id)).into()));
    }

    let old_seq = current.as_ref().map_or(0, |task| task.head.seq as i64);
    let seq = old_seq + change.events.as_ref().map_or(0, |batch| batch.count);
    let due = change.due_in.map(|wait| now + wait);
    let task = match (&current, &change.birth) {
        (Some(current), _) => update(db, change, current, seq, due, tally)?,
        (None, Some(birth)) => insert(db, change, birth, seq, due, tally)?,
        (None, None) => return Ok(Committed::Conflict),
    };
    write_contents(db, change, task, seq)?;
    if let Some(hook) = &change.hook {
        hooks::put(db, task, hook, old_seq)?;
    }
    let has_hooks = change.hook.is_some() || current.is_some_and(|task| task.has_hooks);
    if has_hooks && seq > old_seq {
        db.prepare_cached(
            "UPDATE hooks SET behind = delivered < ?2 WHERE task = ?1 AND NOT behind",
        )?
        .execute([task, seq])?;
    }
    let head = head(change.epoch, seq);
    Ok(Committed::Done { head, has_hooks })
}

fn insert(
    db: &Connection,
    change: &Change,
    birth: &Birth,
    seq: i64,
    due: Option<i64>,
    tally: &mut Tally,
) -> Result<i64> {
    let updated = change.updated.unwrap_or_default();
    tally.add(birth.scope, change.state, updated, 1);
    db.prepare_cached(
        "INSERT INTO tasks (digest, epoch, seq, snapshot_seq, state, updated, due, scope, context,
                            namespace, tenant, owner, id)
         VALUES (?1, ?2, ?3, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
    )?
    .insert(params![
        change.task.0,
        change.epoch,
        seq,
        change.state,
        updated,
        due,
        birth.scope.0,
        birth.context.0,
        birth.namespace.as_bytes(),
        birth.key.scope.tenant().as_bytes(),
        birth.key.scope.owner().as_bytes(),
        birth.key.id.as_bytes(),
    ])
}

fn update(
    db: &Connection,
    change: &Change,
    current: &Current,
    seq: i64,
    due: Option<i64>,
    tally: &mut Tally,
) -> Result<i64> {
    db.prepare_cached(
        "UPDATE tasks SET epoch = ?2, seq = ?3, due = ?4, snapshot_seq = iif(?5, ?3, snapshot_seq)
         WHERE task = ?1",
    )?
    .execute((
        current.task,
        change.epoch,
        seq,
        due,
        change.snapshot.is_some(),
    ))?;
    // Apart, since naming a column rewrites its indexes even if its value stays.
    let updated = change.updated.unwrap_or(current.updated);
    if (change.state, updated) != (current.state, current.updated) {
        tally.add(current.scope, current.state, current.updated, -1);
        tally.add(current.scope, change.state, updated, 1);
        db.prepare_cached("UPDATE tasks SET state = ?2, updated = ?3 WHERE task = ?1")?
            .execute((current.task, change.state, updated))?;
    }
    Ok(current.task)
}

fn write_contents(db: &Connection, change: &Change, task: i64, seq: i64) -> Result<()> {
    if let Some(batch) = &change.events {
        db.prepare_cached("INSERT INTO batches VALUES (?, ?, ?, ?)")?
            .execute((task, seq, batch.only_artifacts, &batch.lines))?;
    }
    if let Some(snapshot) = &change.snapshot {
        db.prepare_cached("REPLACE INTO snapshots VALUES (?, ?, ?)")?
            .execute((task, &snapshot.outline, &snapshot.artifacts))?;
    }
    match change.notes.as_deref() {
        None => 0,
        Some([]) => (db.prepare_cached("DELETE FROM notes WHERE task = ?")?).execute([task])?,
        Some(notes) => {
            (db.prepare_cached("REPLACE INTO notes VALUES (?, ?)")?).execute((task, notes))?
        }
    };
    if let Some(message) = change.message {
        db.prepare_cached("INSERT INTO messages VALUES (?, ?)")?
            .execute((message.0, task))?;
    }
    Ok(())
}
