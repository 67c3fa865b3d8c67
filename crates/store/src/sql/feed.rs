//! Telling listeners of commits: this process's at once, and others' as the database shows them.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use a2akit_core::{Event, Result};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::database::{Database, Digest, Log};
use super::encoding::events_after;
use crate::{Audience, Head, Listener, Watch};

/// How often every watched task is looked at. It leaves time to spare in the promised second.
const POLL_EVERY: Duration = Duration::from_millis(400);
/// The most tasks in one query.
const TASKS_AT_ONCE: usize = 1024;
/// A task that has grown by more than this is told without its events, and each listener reads them
/// at its own pace.
const HANDED_OVER_BYTES: i64 = 1 << 20;

/// The tasks that this process listens to.
#[derive(Clone, Default)]
pub struct Feed(Arc<Shared>);

#[derive(Default)]
struct Shared {
    tasks: Mutex<Tasks>,
    wake: Notify,
}

#[derive(Default)]
struct Tasks {
    watched: HashMap<Digest, Watched>,
    changed: HashSet<Digest>,
}

#[derive(Default)]
struct Watched {
    audience: Audience,
    told: Option<Head>,
    /// The last event that a listener has been shown, once the task is known to exist.
    seen: Option<u64>,
}

/// A task, with its [`Watched::seen`] from before the database was asked.
type Question = (Digest, Option<u64>);

impl Feed {
    /// Another process has changed these tasks, so look at them now.
    pub fn changed(&self, changed: impl IntoIterator<Item = Digest>) {
        let tasks = &mut *self.lock();
        let is_watched = |task: &Digest| tasks.watched.contains_key(task);
        tasks.changed.extend(changed.into_iter().filter(is_watched));
        if !tasks.changed.is_empty() {
            self.0.wake.notify_one();
        }
    }

    pub(super) fn watch(&self, task: Digest, listener: Arc<dyn Listener>) -> Watch {
        (self.lock().watched.entry(task).or_default().audience).add(listener.clone());
        let feed = self.clone();
        Watch::new(move || {
            let watched = &mut feed.lock().watched;
            if (watched.get_mut(&task)).is_some_and(|one| one.audience.remove(&listener)) {
                watched.remove(&task);
            }
        })
    }

    pub(super) fn loaded(&self, task: Digest, head: Head) {
        if let Some(watched) = self.lock().watched.get_mut(&task) {
            watched.seen.get_or_insert(head.seq);
        }
    }

    pub(super) fn committed(&self, task: Digest, head: Head, events: &[Event]) {
        self.tell(task, head, events, |watched| {
            watched.told = watched.told.max(Some(head));
            watched.seen = watched.seen.max(Some(head.seq));
        });
    }

    pub(super) fn deleted(&self, task: Digest) {
        self.tell(task, Head::GONE, &[], |watched| {
            (watched.told, watched.seen) = (None, None);
        });
    }

    /// Looks at the tasks that are said to have changed, and now and then at all of them.
    pub(super) async fn follow(self, database: Arc<dyn Database>) {
        let mut next_poll = Instant::now() + POLL_EVERY;
        loop {
            let _ = timeout_at(next_poll, self.0.wake.notified()).await;
            let all = Instant::now() >= next_poll;
            if all {
                next_poll = Instant::now() + POLL_EVERY;
            }
            for questions in self.questions(all).chunks(TASKS_AT_ONCE) {
                if let Err(error) = self.look(&*database, questions).await {
                    tracing::debug!(?error, "cannot look for other processes' commits");
                    break;
                }
            }
        }
    }

    fn questions(&self, all: bool) -> Vec<Question> {
        let Tasks { watched, changed } = &mut *self.lock();
        let changed = std::mem::take(changed);
        let question = |(task, watched): (&Digest, &Watched)| (*task, watched.seen);
        if all {
            return watched.iter().map(question).collect();
        }
        let changed = changed.iter().filter_map(|one| watched.get_key_value(one));
        changed.map(question).collect()
    }

    async fn look(&self, database: &dyn Database, questions: &[Question]) -> Result<()> {
        let after = |&(task, seen): &Question| (task, seen.map_or(i64::MAX, |seq| seq as i64));
        let logs = database.logs(questions.iter().map(after).collect(), HANDED_OVER_BYTES);
        let logs: HashMap<_, _> = (logs.await?.into_iter().map(|log| (log.task, log))).collect();
        for &(task, seen) in questions {
            match logs.get(&task) {
                Some(log) => self.hand_over(log, seen),
                None if seen.is_some() => self.deleted(task),
                None => {}
            }
        }
        Ok(())
    }

    fn hand_over(&self, log: &Log, seen: Option<u64>) {
        let is_news = |watched: &Watched| watched.told < Some(log.head);
        if !self.lock().watched.get(&log.task).is_some_and(is_news) {
            return;
        }
        // If they are damaged, a listener learns that from its own read.
        let events = (seen.filter(|_| log.through == log.head.seq))
            .and_then(|after| events_after(log, after).ok());
        self.committed(log.task, log.head, &events.unwrap_or_default());
    }

    fn tell(&self, task: Digest, head: Head, events: &[Event], note: impl FnOnce(&mut Watched)) {
        let audience = self.lock().watched.get_mut(&task).map(|watched| {
            note(watched);
            watched.audience.clone()
        });
        if let Some(audience) = audience {
            audience.advanced(head, events);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Tasks> {
        self.0.tasks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").finish_non_exhaustive()
    }
}
