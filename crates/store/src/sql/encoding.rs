//! Tasks and events, to and from their stored form.

use std::time::Duration;

use a2akit_core::{
    Error, ErrorKind, Event, JsonWriter, Result, StreamResponse, Task, TaskSnapshot, TaskState,
    ToJson, from_json,
};

use super::database::{Batch, Birth, Change, KeyRow, Log, Name, Snapshot, TaskRow};
use super::{SqlStore, seal};
use crate::{Commit, Fence, Key, Record, Scope};

/// Both databases refuse a row or a statement of about twice this.
const MAX_CHANGE_BYTES: usize = 512 << 20;

impl SqlStore {
    pub(super) fn encode(&self, commit: &Commit) -> Result<Change> {
        let (task, scope) = (self.task(&commit.key), &commit.key.scope);
        let is_new = commit.fence == Fence::New;
        if is_new && (commit.snapshot.is_none() || commit.updated.is_none()) {
            return Err(Error::internal("a new task has no snapshot or no time"));
        }
        let hook = commit.hook.as_ref();
        let change = Change {
            task,
            birth: is_new.then(|| Birth {
                namespace: self.namespace.clone(),
                key: commit.key.clone(),
                scope: self.digest(scope, Name::Scope),
                context: self.digest(scope, Name::Context(&commit.context_id)),
            }),
            fence: commit.fence,
            epoch: commit.epoch as i64,
            state: commit.state.number(),
            updated: commit.updated,
            events: (!commit.events.is_empty()).then(|| batch(&commit.events)),
            snapshot: commit.snapshot.as_ref().map(snapshot),
            notes: commit.notes.clone(),
            due_in: commit.due_in.map(micros),
            hook: (hook.map(|hook| seal::close(&self.keys, task, hook))).transpose()?,
            message: (commit.message_id.as_ref()).map(|id| self.digest(scope, Name::Message(id))),
        };
        if change.size() > MAX_CHANGE_BYTES {
            let message = "the task is too large to store: the limit is 512 MiB";
            return Err(Error::new(ErrorKind::ResourceExhausted, message));
        }
        Ok(change)
    }
}

fn batch(events: &[Event]) -> Batch {
    let mut out = JsonWriter::with_capacity(256 * events.len());
    for event in events {
        if event.is_last() {
            out.raw("!");
        }
        event.write_json(&mut out);
        out.raw("\n");
    }
    let is_artifact = |event: &Event| matches!(**event, StreamResponse::ArtifactUpdate(_));
    Batch {
        count: events.len() as i64,
        only_artifacts: events.iter().all(is_artifact),
        lines: out.into_vec(),
    }
}

fn snapshot(task: &TaskSnapshot) -> Snapshot {
    let (mut outline, mut artifacts) = (JsonWriter::with_capacity(512), JsonWriter::default());
    task.clone().without_artifacts().write_json(&mut outline);
    task.with_task(|task| {
        if !task.artifacts.is_empty() {
            task.artifacts.write_json(&mut artifacts);
        }
    });
    Snapshot {
        outline: outline.into_vec(),
        artifacts: artifacts.into_vec(),
    }
}

pub(super) fn record(row: TaskRow) -> Result<Record> {
    let mut task: Task = from_json(text(&row.snapshot.outline)?).map_err(damaged)?;
    if !row.snapshot.artifacts.is_empty() {
        task.artifacts = from_json(text(&row.snapshot.artifacts)?).map_err(damaged)?;
    }
    let lines = lines(&row.tail)?;
    Ok(Record {
        head: row.head,
        state: TaskState::from_number(row.state).ok_or_else(|| damaged("an unknown state"))?,
        snapshot: task.into(),
        tail: lines.into_iter().map(event).collect::<Result<_>>()?,
        notes: row.notes.into(),
    })
}

/// The first batch may begin earlier than was asked for.
pub(super) fn events_after(log: &Log, after: u64) -> Result<Vec<Event>> {
    if after >= log.head.seq {
        return Ok(Vec::new());
    }
    let (lines, wanted) = (lines(&log.batches)?, log.through.saturating_sub(after));
    let start = (lines.len().checked_sub(wanted as usize))
        .filter(|_| wanted > 0)
        .ok_or_else(|| damaged("a gap in the log"))?;
    lines[start..].iter().copied().map(event).collect()
}

fn lines(batches: &[Vec<u8>]) -> Result<Vec<&str>> {
    let mut lines = Vec::new();
    for batch in batches {
        lines.extend(text(batch)?.lines());
    }
    Ok(lines)
}

fn event(line: &str) -> Result<Event> {
    let last = line.strip_prefix('!');
    let value = from_json(last.unwrap_or(line)).map_err(damaged)?;
    Ok(Event::new(value, last.is_some()))
}

pub(super) fn key(row: &KeyRow) -> Result<Key> {
    Ok(Scope::new(text(&row.tenant)?, text(&row.owner)?).key(text(&row.id)?))
}

pub(super) fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(damaged)
}

/// A wait too long for the clock is as good as a century.
pub(super) fn micros(wait: Duration) -> i64 {
    wait.min(Duration::from_hours(100 * 365 * 24)).as_micros() as i64
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("a stored task is damaged: {cause}"))
}
