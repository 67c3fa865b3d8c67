//! A task as its turn sees it: with the changes that are not stored yet.

use a2akit_core::{
    Assembly, Error, ErrorKind, Event, Result, StreamResponse, Task, TaskEncoding, TaskSnapshot,
    TaskState,
};
use bytes::Bytes;

use crate::notes::{Notes, Standing};

/// A writer waits once this much has gathered. It is enough to make a commit and a system call
/// cheap for each event, and little enough to stay in the processor's cache.
const BATCH_EVENTS: usize = 256;
const BATCH_WEIGHT: usize = 1 << 20;
/// A tail is folded into a snapshot once it weighs this much, and four times the last snapshot, so
/// that snapshots cost a constant for each event.
const TAIL_WEIGHT: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Draft {
    /// `None` before the task starts, and once its last batch has been taken.
    pub(super) assembly: Option<Assembly>,
    pub(super) notes: Notes,
    pub(super) notes_changed: bool,
    /// When the status changed, if it has since the last batch.
    pub(super) updated: Option<i64>,
    /// Whether events are kept. Before a task's first commit, most have no reader.
    logged: bool,
    encoding: Option<&'static TaskEncoding>,
    events: Vec<Event>,
    events_weight: usize,
    tail_weight: usize,
    /// `None` until the task has a stored snapshot.
    snapshot_weight: Option<usize>,
    most_weight: usize,
    /// What the task last weighed, and all the events since. Weighing it takes as long as it is.
    weight_bound: usize,
}

/// What one commit stores.
pub(crate) struct Batch {
    pub(super) events: Vec<Event>,
    pub(super) state: TaskState,
    pub(super) updated: Option<i64>,
    pub(super) snapshot: Option<TaskSnapshot>,
    pub(super) notes: Option<Bytes>,
    /// How the turn leaves the task, if this is its last batch.
    pub(super) ending: Option<Standing>,
}

/// How a turn's task is kept.
#[derive(Clone, Copy)]
pub(crate) struct Keeping {
    /// Whether anything will read its first events.
    pub(crate) logged: bool,
    pub(crate) encoding: Option<&'static TaskEncoding>,
    pub(crate) most_weight: usize,
}

impl Draft {
    #[inline]
    pub(super) fn new(notes: Notes, keeping: Keeping) -> Self {
        Self {
            notes_changed: notes.asked.is_some(),
            notes,
            logged: keeping.logged,
            encoding: keeping.encoding,
            most_weight: keeping.most_weight,
            ..Self::default()
        }
    }

    /// Goes on with a stored task, and gives its weight.
    pub(super) fn resume(&mut self, assembly: Assembly) -> usize {
        let weight = assembly.task().weight();
        self.snapshot_weight = Some(weight);
        self.assembly = Some(assembly);
        weight
    }

    /// Counts what a resumed task weighed against the limit.
    pub(super) fn count_stored(&mut self, weight: usize) {
        self.weight_bound += weight;
    }

    pub(super) fn begin(&mut self, task: Task) {
        if self.logged {
            self.log(Event::new(task.clone().into(), false));
        }
        self.assembly = Some(Assembly::new(task));
    }

    pub(super) fn apply(&mut self, change: StreamResponse, last: bool) -> Result<()> {
        let no_task = || Error::internal("the turn has no task");
        let assembly = self.assembly.as_mut().ok_or_else(no_task)?;
        let ends_it = || (change.status()).is_some_and(|status| status.state.is_terminal());
        if self.weight_bound > self.most_weight && !ends_it() {
            let (weight, most) = (assembly.task().weight(), self.most_weight);
            if weight > most {
                let message = format!("the task has grown past the limit of {most} bytes");
                return Err(Error::new(ErrorKind::PayloadTooLarge, message));
            }
            // Near the limit, a task would otherwise be weighed anew for every event.
            self.weight_bound = weight.min(most - most / 8);
        }
        assembly.apply(&change)?;
        if self.logged {
            self.log(Event::new(change, last));
        }
        Ok(())
    }

    pub(super) fn is_full(&self) -> bool {
        self.events.len() >= BATCH_EVENTS || self.events_weight >= BATCH_WEIGHT
    }

    /// Takes what has gathered. `shown` says whether a caller is waiting to see the task in the
    /// state that it has now.
    pub(super) fn take(
        &mut self,
        ends_turn: bool,
        shown: impl FnOnce(TaskState) -> bool,
    ) -> Option<Batch> {
        let task = self.assembly.as_ref()?.task();
        let state = task.status.state;
        let outgrown = |weight: usize| self.tail_weight > TAIL_WEIGHT.max(4 * weight);
        let snapshot = if ends_turn {
            self.assembly.take().map(Assembly::into_task)
        } else if self.snapshot_weight.is_none_or(outgrown) || shown(state) {
            self.weight_bound = task.weight();
            self.snapshot_weight = Some(self.weight_bound);
            self.tail_weight = 0;
            Some(task.clone())
        } else {
            None
        };
        let notes = if state.is_terminal() {
            Some(self.notes.write_for_ended())
        } else {
            std::mem::take(&mut self.notes_changed).then(|| self.notes.write())
        };
        self.logged = true;
        let room = if self.is_full() { BATCH_EVENTS } else { 0 };
        self.events_weight = 0;
        Some(Batch {
            events: std::mem::replace(&mut self.events, Vec::with_capacity(room)),
            state,
            updated: self.updated.take(),
            snapshot: snapshot.map(|task| TaskSnapshot::encoded(task, self.encoding)),
            notes,
            ending: ends_turn.then_some(self.notes.standing),
        })
    }

    fn log(&mut self, event: Event) {
        let weight = event.weight();
        self.events_weight += weight;
        self.weight_bound += weight;
        // A snapshot keeps all that a chunk adds, so it is less worth taking for a run of them.
        self.tail_weight += weight / if event.is_small_chunk() { 4 } else { 1 };
        self.events.push(event);
    }
}
