//! The memory store: the suite, and its bound on bytes.

use std::time::Duration;

use a2akit_core::{ErrorKind, TaskId, TaskState};
use a2akit_store::suite::{self, Draft, Recorder};
use a2akit_store::{Commit, Key, MemoryStore, Purge, Query, Scope, Store};

const CAPACITY: usize = 1 << 20;
const TASK_BYTES: usize = 10_000;

#[tokio::test(start_paused = true)]
async fn passes_the_suite() {
    suite::run(async || {
        let store = MemoryStore::default();
        (store.clone(), store)
    })
    .await;
    suite::check_separate(&MemoryStore::default(), &MemoryStore::default()).await;
}

#[tokio::test]
async fn keeps_a_hundred_thousand_small_tasks_by_default() {
    let store = MemoryStore::default();
    for updated in 0..100_000 {
        let mut task = Draft::new(&Scope::default(), &TaskId::random());
        task.task.artifacts.push("Hello".into());
        task.task.status.state = TaskState::Completed;
        let (updated, commit) = (Some(updated), task.create());
        store.commit(&Commit { updated, ..commit }).await.unwrap();
    }
    assert_eq!(total(&store).await, 100_000);
}

#[tokio::test]
async fn drops_the_tasks_that_finished_first_and_no_unfinished_one() {
    let store = MemoryStore::with_capacity(CAPACITY);
    let mut waiting = heavy(&store, "waiting").await;
    (waiting.commit(&store, waiting.end(TaskState::InputRequired))).await;
    let working = heavy(&store, "working").await;
    let mut finishes_last = heavy(&store, "begun early").await;
    let mut finished = finish_many(&store, 0..300).await;
    (finishes_last.commit(&store, finishes_last.end(TaskState::Failed))).await;
    finished.push(finishes_last.key);
    finished.extend(finish_many(&store, 300..310).await);

    waiting.check(&store).await;
    working.check(&store).await;
    let kept = total(&store).await - 2;
    let most = CAPACITY / TASK_BYTES;
    assert!((most * 3 / 4..most).contains(&kept), "{kept} were kept");
    for (age, key) in finished.iter().rev().enumerate() {
        assert_eq!(store.load(key).await.unwrap().is_some(), age < kept);
    }
}

#[tokio::test]
async fn refuses_new_work_when_full_and_lets_begun_work_end() {
    let store = MemoryStore::with_capacity(CAPACITY);
    let mut tasks = Vec::new();
    while store.check_room().is_ok() {
        tasks.push(heavy(&store, &tasks.len().to_string()).await);
        assert!(tasks.len() <= CAPACITY / TASK_BYTES);
    }
    let too_much = tasks[0].append(vec![tasks[0].chunk("x".repeat(CAPACITY / 8))]);
    for error in [
        store.check_room().err(),
        store.commit(&too_much).await.err(),
    ] {
        let error = error.unwrap();
        assert_eq!(error.kind(), ErrorKind::ResourceExhausted);
        assert!(error.message().contains("is full"));
    }
    for task in &mut tasks {
        task.check(&store).await;
        task.commit(&store, task.end(TaskState::Canceled)).await;
    }
    store.check_room().unwrap();
}

#[tokio::test]
async fn drops_a_task_last_while_someone_reads_its_log() {
    let store = MemoryStore::with_capacity(CAPACITY);
    let mut read = heavy(&store, "read").await;
    let reader = Recorder::watch(&store, &read.key);
    read.commit(&store, read.end(TaskState::Completed)).await;
    finish_many(&store, 0..200).await;
    assert_eq!(store.read(&read.key, 1).await.unwrap().unwrap().len(), 1);

    drop(reader);
    finish_many(&store, 200..400).await;
    assert!(store.load(&read.key).await.unwrap().is_none());
}

#[tokio::test]
async fn a_purge_gives_its_room_back() {
    let store = MemoryStore::with_capacity(CAPACITY);
    finish_many(&store, 100..300).await;
    let kept = total(&store).await;
    let purged = store.purge(&Purge::OlderThan(Duration::ZERO)).await;
    assert_eq!(purged.unwrap() as usize, kept);
    finish_many(&store, 300..500).await;
    assert_eq!(total(&store).await, kept);
}

async fn heavy(store: &MemoryStore, id: &str) -> Draft {
    let mut task = Draft::stored(store, &Scope::default(), id).await;
    let chunk = task.chunk("x".repeat(TASK_BYTES));
    task.commit(store, task.save(vec![chunk])).await;
    task
}

async fn finish_many(store: &MemoryStore, ids: std::ops::Range<u32>) -> Vec<Key> {
    let mut keys = Vec::new();
    for id in ids {
        let mut task = heavy(store, &id.to_string()).await;
        task.commit(store, task.end(TaskState::Completed)).await;
        keys.push(task.key);
    }
    keys
}

async fn total(store: &MemoryStore) -> usize {
    let query = Query {
        limit: 1,
        ..Query::default()
    };
    store.list(&Scope::default(), &query).await.unwrap().total as usize
}
