//! Listeners.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::{Event, TaskState};
use futures_util::FutureExt;
use tokio::time::{Instant, sleep};

use super::Draft;
use crate::{Commit, Committed, Head, Key, Listener, Scope, Store, Watch};

/// The promised second, and as much again for a busy machine.
const PATIENCE: Duration = Duration::from_secs(2);

/// Notes what a store tells of one task, and has it keep the whole log, until it is dropped.
#[derive(Debug)]
pub struct Recorder {
    heard: Arc<Heard>,
    _watch: Watch,
}

#[derive(Debug, Default)]
struct Heard(Mutex<(Head, BTreeMap<u64, Event>)>);

impl Recorder {
    /// Starts to listen.
    pub fn watch(store: &dyn Store, key: &Key) -> Self {
        let heard = Arc::new(Heard::default());
        let _watch = store.watch(key, heard.clone());
        Self { heard, _watch }
    }

    /// The latest head that it has been told.
    pub fn head(&self) -> Head {
        self.heard.0.lock().unwrap().0
    }

    /// The events that it has been handed, by number.
    pub fn events(&self) -> BTreeMap<u64, Event> {
        self.heard.0.lock().unwrap().1.clone()
    }

    /// Waits to be told this head, and panics if that takes too long.
    pub async fn hears(&self, head: Head) {
        let deadline = Instant::now() + PATIENCE;
        while self.head() != head {
            assert!(Instant::now() < deadline, "no listener was told {head:?}");
            sleep(Duration::from_millis(1)).await;
        }
    }
}

impl Listener for Heard {
    fn advanced(&self, head: Head, events: &[Event]) {
        let (latest, handed) = &mut *self.0.lock().unwrap();
        *latest = head.max(*latest);
        handed.extend((0..=head.seq).rev().zip(events.iter().rev().cloned()));
    }

    fn needs_after(&self) -> u64 {
        0
    }
}

pub(super) async fn listeners_hear_of_their_task_until_they_stop(store: &dyn Store, _: &dyn Store) {
    let mut task = Draft::new(&Scope::default(), "task");
    let [stays, leaves] = [(); 2].map(|()| Recorder::watch(store, &task.key));
    let stranger = Recorder::watch(store, &Scope::new("", "other").key("task"));
    task.commit(store, task.create()).await;
    task.commit(store, task.append(vec![task.chunk("a")])).await;
    stays.hears(task.head).await;
    leaves.hears(task.head).await;

    let (left_at, heard) = (task.head, leaves.heard.clone());
    drop(leaves);
    task.commit(store, task.end(TaskState::Completed)).await;
    stays.hears(task.head).await;
    check_handed(
        &stays,
        &[task.chunk("a"), task.status(TaskState::Completed)],
    );
    assert_eq!(heard.0.lock().unwrap().0, left_at);
    assert_eq!(stranger.head(), Head::default());
}

pub(super) async fn listeners_hear_of_another_process(store: &dyn Store, peer: &dyn Store) {
    let mut task = Draft::new(&Scope::default(), "task");
    let listener = Recorder::watch(peer, &task.key);
    task.commit(store, task.create()).await;
    listener.hears(task.head).await;

    let log: Vec<_> = (0..20).map(|n| task.chunk(n.to_string())).collect();
    for events in log.chunks(3) {
        task.commit(store, task.append(events.to_vec())).await;
    }
    listener.hears(task.head).await;
    check_handed(&listener, &log);

    let takeover = Commit {
        epoch: task.head.epoch + 1,
        ..task.append(Vec::new())
    };
    task.commit(store, takeover).await;
    listener.hears(task.head).await;
}

pub(super) async fn a_dropped_commit_is_whole_and_told_or_not_made(
    store: &dyn Store,
    _: &dyn Store,
) {
    let task = Draft::stored(store, &Scope::default(), "task").await;
    let listener = Recorder::watch(store, &task.key);
    let commit = task.append(vec![task.chunk("a"), task.chunk("b")]);
    drop(store.commit(&commit).now_or_never());
    let again = store.commit(&commit).await.unwrap();
    assert!(matches!(
        again,
        Committed::Done { .. } | Committed::Conflict
    ));
    let record = store.load(&task.key).await.unwrap().unwrap();
    listener.hears(record.head).await;
    assert_eq!(record.assemble().unwrap().task().text(), "ab");
}

/// A store need not hand over any events, but those that it does must have the right numbers.
fn check_handed(listener: &Recorder, log: &[Event]) {
    for (seq, event) in listener.events() {
        assert_eq!(event, log[seq as usize - 1]);
    }
}
