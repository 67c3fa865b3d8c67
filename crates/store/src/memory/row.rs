//! One stored task.

use std::collections::VecDeque;
use std::time::Duration;

use a2akit_core::{Error, Event, MessageId, Result, StreamResponse, TaskSnapshot, TaskState};
use bytes::Bytes;
use tokio::time::Instant;

use super::hooks::Hooks;
use crate::{Commit, Head, Key, Record, Scope};

/// A row's share of the hash tables and timelines that point to it.
const INDEX_OVERHEAD: usize = 80;
/// A remembered message id, with its entry in the table of those.
const MESSAGE_OVERHEAD: usize = 160;
/// About the most that one read returns.
const READ_WEIGHT: usize = 256 << 10;

pub(super) struct Row {
    pub(super) scope: Scope,
    pub(super) id: Name,
    pub(super) context: Name,
    pub(super) head: Head,
    pub(super) state: TaskState,
    pub(super) updated: i64,
    snapshot: Weighed,
    /// Most finished tasks have none of this.
    extra: Option<Box<Extra>>,
}

#[derive(Default)]
pub(super) struct Extra {
    /// The latest events, ending with the head.
    log: VecDeque<Event>,
    log_weight: usize,
    /// How many of them follow the snapshot.
    tail_len: usize,
    /// What follows the snapshot and has left the log. Runs of chunks are joined, which keeps a
    /// quarter of their memory.
    folded: Vec<Event>,
    folded_weight: usize,
    notes: Bytes,
    pub(super) due: Option<Instant>,
    pub(super) hooks: Hooks,
    pub(super) messages: Vec<MessageId>,
}

/// A snapshot in its smallest form, weighed before the store is locked.
pub(super) struct Weighed {
    task: TaskSnapshot,
    pub(super) weight: usize,
}

/// An id. One as long as a UUID, which nearly all are, takes no allocation.
pub(super) enum Name {
    Inline([u8; 36]),
    Boxed(Box<[u8]>),
}

impl Row {
    /// A task as its first commit describes it, before [`Self::apply`] adds the rest.
    pub(super) fn new(commit: &Commit, snapshot: Weighed) -> Self {
        Self {
            scope: commit.key.scope.clone(),
            id: Name::new(&commit.key.id),
            context: Name::new(&commit.context_id),
            head: Head::default(),
            state: commit.state,
            updated: commit.updated.unwrap_or_default(),
            snapshot,
            extra: None,
        }
    }

    /// Makes a commit's changes, except those to the state and time, which are indexed.
    pub(super) fn apply(&mut self, commit: &Commit) {
        let first_seq = self.head.seq;
        self.head = Head {
            epoch: commit.epoch,
            seq: first_seq + commit.events.len() as u64,
        };
        let leaves_only_a_snapshot = commit.events.is_empty()
            && commit.notes.as_ref().is_none_or(Bytes::is_empty)
            && commit.due_in.is_none()
            && commit.hook.is_none()
            && commit.message_id.is_none();
        if leaves_only_a_snapshot && self.extra.is_none() {
            return;
        }
        let extra = self.extra();
        extra.log.extend(commit.events.iter().cloned());
        extra.log_weight += weight(&commit.events);
        extra.tail_len = match commit.snapshot {
            Some(_) => 0,
            None => extra.tail_len + commit.events.len(),
        };
        if let Some(notes) = &commit.notes {
            extra.notes = notes.clone();
        }
        extra.due = commit.due_in.map(after);
        if let Some(hook) = &commit.hook {
            extra.hooks.put(hook, first_seq, usize::MAX);
        }
        extra.messages.extend(commit.message_id.clone());
    }

    /// Gives the old snapshot, and moves the events that followed it to `garbage`.
    pub(super) fn replace_snapshot(
        &mut self,
        snapshot: Weighed,
        garbage: &mut Vec<Event>,
    ) -> TaskSnapshot {
        if let Some(extra) = &mut self.extra {
            garbage.extend(std::mem::take(&mut extra.folded));
            extra.folded_weight = 0;
        }
        std::mem::replace(&mut self.snapshot, snapshot).task
    }

    /// Takes the events that nobody can ask for any more out of the log.
    pub(super) fn trim(&mut self, needed_after: u64, garbage: &mut Vec<Event>) {
        let Some(extra) = &mut self.extra else { return };
        let needed_after = needed_after.min(extra.hooks.needs_after());
        let needed = self.head.seq.saturating_sub(needed_after) as usize;
        while extra.log.len() > needed {
            let is_in_tail = extra.log.len() <= extra.tail_len;
            // Folding an event that a reader still holds would copy it, so that waits.
            let may_leave = |event: &mut Event| !(is_in_tail && event.is_shared());
            let Some(event) = extra.log.pop_front_if(may_leave) else {
                break;
            };
            extra.log_weight -= event.weight();
            if is_in_tail {
                extra.tail_len -= 1;
                extra.fold(event);
            } else {
                garbage.push(event);
            }
        }
        if !extra.log.is_empty() {
            return;
        }
        extra.log.shrink_to_fit();
        if extra.folded.is_empty()
            && extra.notes.is_empty()
            && extra.due.is_none()
            && extra.hooks.is_empty()
            && extra.messages.is_empty()
        {
            self.extra = None;
        }
    }

    pub(super) fn record(&self, artifacts: bool) -> Record {
        let (mut tail, mut notes) = (Vec::new(), Bytes::new());
        if let Some(extra) = &self.extra {
            let wanted = |event: &&Event| {
                artifacts || !matches!(***event, StreamResponse::ArtifactUpdate(_))
            };
            let events = extra.log.range(extra.log.len() - extra.tail_len..);
            tail.extend(extra.folded.iter().chain(events).filter(wanted).cloned());
            notes = extra.notes.clone();
        }
        Record {
            head: self.head,
            state: self.state,
            snapshot: self.snapshot.task.clone(),
            tail,
            notes,
        }
    }

    pub(super) fn read(&self, after: u64) -> Result<Vec<Event>> {
        let wanted = self.head.seq.saturating_sub(after) as usize;
        let empty = VecDeque::new();
        let log = self.extra.as_ref().map_or(&empty, |extra| &extra.log);
        let start = (log.len().checked_sub(wanted))
            .ok_or_else(|| Error::internal("events were read that nothing had asked to keep"))?;
        let mut weight = 0;
        let within_batch = |event: &&Event| {
            let fits = weight < READ_WEIGHT;
            weight += event.weight();
            fits
        };
        Ok(log
            .range(start..)
            .take_while(within_batch)
            .cloned()
            .collect())
    }

    pub(super) fn key(&self) -> Key {
        self.scope.key(&*String::from_utf8_lossy(self.id.bytes()))
    }

    pub(super) fn extra(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    pub(super) fn hooks(&self) -> Option<&Hooks> {
        let hooks = self.extra.as_ref().map(|extra| &extra.hooks);
        hooks.filter(|hooks| !hooks.is_empty())
    }

    pub(super) fn messages(&self) -> &[MessageId] {
        self.extra.as_ref().map_or(&[], |extra| &extra.messages)
    }

    pub(super) fn due(&self) -> Option<Instant> {
        self.extra.as_ref()?.due
    }

    pub(super) fn hook_due(&self) -> Option<Instant> {
        self.hooks()?.due(self.head.seq)
    }

    pub(super) fn has_log(&self) -> bool {
        (self.extra.as_ref()).is_some_and(|extra| !extra.log.is_empty())
    }

    /// What a new snapshot would free.
    pub(super) fn replaceable_weight(&self) -> usize {
        self.snapshot.weight + self.extra.as_ref().map_or(0, |extra| extra.folded_weight)
    }

    pub(super) fn weight(&self) -> usize {
        let extra = self.extra.as_ref().map_or(0, |extra| {
            size_of::<Extra>()
                + extra.log_weight
                + extra.folded_weight
                + extra.notes.len()
                + extra.hooks.weight()
                + extra.messages.len() * MESSAGE_OVERHEAD
        });
        let names = self.id.heap_bytes() + self.context.heap_bytes();
        size_of::<Self>() + INDEX_OVERHEAD + names + self.snapshot.weight + extra
    }
}

impl Extra {
    fn fold(&mut self, event: Event) {
        let unjoined = match self.folded.last_mut() {
            Some(last) => {
                let before = last.weight();
                let unjoined = last.absorb(event);
                self.folded_weight += last.weight() - before;
                unjoined
            }
            None => Some(event),
        };
        if let Some(event) = unjoined {
            self.folded_weight += event.weight();
            self.folded.push(event);
        }
    }
}

impl Weighed {
    pub(super) fn new(snapshot: &TaskSnapshot) -> Self {
        let task = snapshot.compact();
        Self {
            weight: task.weight(),
            task,
        }
    }
}

impl Name {
    fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        (bytes.try_into()).map_or_else(|_| Self::Boxed(bytes.into()), Self::Inline)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Inline(bytes) => bytes,
            Self::Boxed(bytes) => bytes,
        }
    }

    fn heap_bytes(&self) -> usize {
        match self {
            Self::Inline(_) => 0,
            Self::Boxed(bytes) => bytes.len(),
        }
    }
}

pub(super) fn weight(events: &[Event]) -> usize {
    events.iter().map(Event::weight).sum()
}

/// The instant after a wait, where a wait too long for the clock is as good as a century.
pub(super) fn after(wait: Duration) -> Instant {
    Instant::now() + wait.min(Duration::from_hours(100 * 365 * 24))
}
