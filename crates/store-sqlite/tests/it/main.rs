//! The SQLite store, on real files.

mod file;
mod keys;
mod served;

use std::path::PathBuf;
use std::time::Duration;

use a2akit_core::ErrorKind;
use a2akit_store::suite::{self, Draft, Recorder};
use a2akit_store::{Commit, Outbox, Scope, Store};
use a2akit_store_sqlite::open;
use rusqlite::Connection;
use tempfile::TempDir;

#[tokio::test]
async fn passes_the_suite() {
    let (directory, _) = scratch();
    let mut paths = (0..).map(|n| directory.path().join(format!("{n}.db")));
    suite::run(async || {
        let path = paths.next().unwrap();
        (open(&path).await.unwrap(), open(&path).await.unwrap())
    })
    .await;
}

#[tokio::test]
async fn any_replica_serves_any_task() {
    let (_directory, path) = scratch();
    served::replicas::run(async || open(&path).await.unwrap()).await;
}

/// The fixture is never made again.
#[tokio::test]
async fn opens_format_1() {
    let (_directory, path) = scratch();
    std::fs::write(&path, include_bytes!("../fixtures/format-1.db")).unwrap();
    served::format_1::check(open(&path).await.unwrap()).await;
}

#[tokio::test]
async fn namespaces_share_nothing() {
    let (_directory, path) = scratch();
    let store = open(&path).await.unwrap();
    suite::check_separate(&store, &store.clone().with_namespace("other")).await;
    served::check_namespaces(&store).await;
}

#[tokio::test]
async fn listeners_are_handed_local_and_other_processes_events() {
    let (_directory, path) = scratch();
    let (store, peer) = (open(&path).await.unwrap(), open(&path).await.unwrap());
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    let listeners = [&store, &peer].map(|store| Recorder::watch(store, &task.key));
    task.check(&peer).await;
    for text in ["a", "b"] {
        task.commit(&store, task.append(vec![task.chunk(text)]))
            .await;
    }
    for listener in listeners {
        listener.hears(task.head).await;
        assert_eq!(
            listener.events(),
            [(1, task.chunk("a")), (2, task.chunk("b"))].into()
        );
    }
}

#[tokio::test]
async fn an_idle_sweep_writes_nothing() {
    let (_directory, path) = scratch();
    let store = open(&path).await.unwrap();
    let (mut task, hold) = (
        Draft::new(&Scope::default(), "task"),
        Duration::from_hours(1),
    );
    let commit = Commit {
        due_in: Some(hold),
        hook: Some(Draft::hook("hook", "")),
        ..task.create()
    };
    task.commit(&store, commit).await;
    let log = || std::fs::read(path.with_extension("db-wal")).unwrap();
    let before = log();
    assert!(store.claim(hold, 9).await.unwrap().is_empty());
    assert!(store.lease_hooks(1, hold, 9).await.unwrap().is_empty());
    assert!(log() == before);
}

#[tokio::test]
async fn a_lock_that_is_held_stops_writes_for_a_while_and_reads_not_at_all() {
    let (_directory, path) = scratch();
    let store = open(&path).await.unwrap();
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();

    let commit = task.append(vec![task.chunk("a")]);
    let read = tokio::time::timeout(Duration::from_secs(3), task.check(&store));
    let (written, read) = tokio::join!(store.commit(&commit), read);
    read.unwrap();
    let error = written.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_eq!(error.message(), "the task database is busy");

    drop(other);
    task.commit(&store, commit).await;
}

#[tokio::test]
async fn a_damaged_row_is_an_error() {
    let (_directory, path) = scratch();
    let store = open(&path).await.unwrap();
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    task.commit(&store, task.save(vec![task.chunk("a")])).await;
    let damage = "UPDATE snapshots SET outline = x'7b'; DELETE FROM batches";
    Connection::open(&path)
        .unwrap()
        .execute_batch(damage)
        .unwrap();
    let errors = [
        store.load(&task.key).await.err(),
        store.read(&task.key, 0).await.err(),
    ];
    for error in errors {
        assert!(format!("{error:?}").contains("a stored task is damaged"));
    }
}

fn scratch() -> (TempDir, PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("tasks.db");
    (directory, path)
}
