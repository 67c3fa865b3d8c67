//! The PostgreSQL store, on real clusters.

mod opening;
mod outages;
#[path = "../../../store-sqlite/tests/it/served/mod.rs"]
mod served;
mod sharing;

use std::time::{Duration, Instant};

use a2akit_store::Scope;
use a2akit_store::suite::{self, Draft, Recorder};
use a2akit_store_postgres::SqlStore;
use a2akit_test_postgres::Cluster;

async fn connect(url: &str) -> a2akit_core::Result<SqlStore> {
    a2akit_store_postgres::connect(url, "").await
}

#[tokio::test]
async fn passes_the_suite() {
    let cluster = Cluster::start().unwrap();
    let open = async || {
        let url = cluster.create_database().unwrap();
        (connect(&url).await.unwrap(), connect(&url).await.unwrap())
    };
    suite::run(open).await;
    let url = cluster.create_database().unwrap();
    let store = connect(&url).await.unwrap();
    let other = a2akit_store_postgres::connect(&url, "other").await.unwrap();
    suite::check_separate(&store, &other).await;
    served::check_namespaces(&store).await;
}

#[tokio::test]
async fn any_replica_serves_any_task() {
    let cluster = Cluster::start().unwrap();
    served::replicas::run(async || connect(&cluster.url()).await.unwrap()).await;
}

/// The fixture is never made again.
#[tokio::test]
async fn opens_format_1() {
    let cluster = Cluster::start().unwrap();
    let dump = include_str!("../fixtures/format-1.sql");
    cluster.psql(&cluster.url(), dump).unwrap();
    served::format_1::check(connect(&cluster.url()).await.unwrap()).await;
}

#[tokio::test]
async fn a_commit_is_heard_sooner_than_polling_would_find_it_even_after_a_restart() {
    let cluster = Cluster::start().unwrap();
    let url = cluster.url();
    let (store, peer) = (connect(&url).await.unwrap(), connect(&url).await.unwrap());
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    let listener = Recorder::watch(&peer, &task.key);
    // Right after one commit is heard, the next poll is 400 ms away.
    let mut ten_in_a_row_are_quick = async || {
        let (mut quick, deadline) = (0, Instant::now() + Duration::from_secs(30));
        while quick < 10 {
            assert!(Instant::now() < deadline, "only polling finds commits");
            (task.commit(&store, task.append(vec![task.chunk("a")]))).await;
            let began = Instant::now();
            listener.hears(task.head).await;
            let is_quick = began.elapsed() < Duration::from_millis(100);
            quick = if is_quick { quick + 1 } else { 0 };
        }
    };
    ten_in_a_row_are_quick().await;
    cluster.halt().unwrap();
    cluster.resume().unwrap();
    ten_in_a_row_are_quick().await;
}
