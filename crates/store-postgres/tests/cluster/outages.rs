//! A database that cannot be used for a while.

use a2akit_core::ErrorKind;
use a2akit_store::suite::Draft;
use a2akit_store::{Scope, Store};
use a2akit_store_postgres::SqlStore;
use a2akit_test_postgres::Cluster;
use sqlx::{Connection, Executor, PgConnection};

use crate::connect;

#[tokio::test]
async fn a_crash_loses_nothing_even_where_commits_are_set_not_to_wait() {
    let cluster = Cluster::start().unwrap();
    (cluster.configure("synchronous_commit = off\nwal_writer_delay = 10s")).unwrap();
    cluster.halt().unwrap();
    cluster.resume().unwrap();
    let store = connect(&cluster.url()).await.unwrap();
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    task.commit(&store, task.append(vec![task.chunk("a")]))
        .await;

    cluster.halt().unwrap();
    check_refuses(&store, &task, "the task database is unavailable").await;
    cluster.resume().unwrap();
    check_resumes(&store, &mut task).await;
}

/// A trigger gives the error of a full disk, after the task's row has been changed.
#[tokio::test]
async fn a_full_disk_is_named_and_loses_nothing() {
    let cluster = Cluster::start().unwrap();
    let psql = |script| cluster.psql(&cluster.url(), script).unwrap();
    let store = connect(&cluster.url()).await.unwrap();
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    psql(
        "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
         CREATE TRIGGER fill BEFORE INSERT ON a2akit.batches EXECUTE FUNCTION fill()",
    );
    check_refuses(&store, &task, "the task database is out of disk space").await;
    task.check(&store).await;
    psql("DROP FUNCTION fill CASCADE");
    check_resumes(&store, &mut task).await;
}

#[tokio::test]
async fn no_session_is_left_waiting_behind_a_long_lock() {
    let cluster = Cluster::start().unwrap();
    let url = cluster.url();
    let store = connect(&url).await.unwrap();
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    let mut other = PgConnection::connect(&url).await.unwrap();
    other.execute("BEGIN; LOCK a2akit.tasks").await.unwrap();
    let commit = task.append(vec![task.chunk("lost")]);
    let error = store.commit(&commit).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    let none_waits = "SELECT NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted)";
    let is_clear = async || cluster.psql(&url, none_waits).unwrap() == "t";
    crate::served::until("no session waited", is_clear).await;
    other.close().await.unwrap();
    check_resumes(&store, &mut task).await;
}

/// Sessions that begin read-only stay so, as those on a former primary do.
#[tokio::test]
async fn connections_that_cannot_write_are_replaced() {
    let cluster = Cluster::start().unwrap();
    let url = cluster.create_database().unwrap();
    let earlier = connect(&url).await.unwrap();
    let mut task = Draft::stored(&earlier, &Scope::default(), "task").await;
    let name = url.rsplit('/').next().unwrap();
    let set_read_only = |value: &str| {
        let script = format!("ALTER DATABASE {name} SET default_transaction_read_only = {value}");
        cluster.psql(&cluster.url(), &script).unwrap();
    };
    set_read_only("on");
    let store = connect(&url).await.unwrap();
    check_refuses(&store, &task, "the task database is unavailable").await;
    set_read_only("off");
    check_resumes(&store, &mut task).await;
}

async fn check_refuses(store: &SqlStore, task: &Draft, message: &str) {
    let error = (store.commit(&task.append(vec![task.chunk("lost")])).await).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_eq!(error.message(), message);
}

async fn check_resumes(store: &SqlStore, task: &mut Draft) {
    task.commit(store, task.append(vec![task.chunk("b")])).await;
    task.check(store).await;
    store.check_room().unwrap();
}
