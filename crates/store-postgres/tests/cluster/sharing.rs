//! A database and a pool that the user's own tables share.

use a2akit_core::TaskState;
use a2akit_store::suite::Draft;
use a2akit_store::{Outbox, Query, Scope, Store};
use a2akit_store_postgres::with_pool;
use a2akit_test_postgres::Cluster;
use sqlx::postgres::PgPoolOptions;
use tokio::task::JoinSet;

use crate::connect;

#[tokio::test]
async fn a_pool_of_one_is_enough_and_is_left_as_it_was() {
    let cluster = Cluster::start().unwrap();
    let psql = |script| cluster.psql(&cluster.url(), script).unwrap();
    psql("CREATE TABLE tasks AS SELECT 'theirs' AS id");
    let url = cluster.url();
    let pool = PgPoolOptions::new().max_connections(1).connect(&url).await;
    let pool = pool.unwrap();
    let session = async || {
        let sql = "SELECT array_agg(name || setting) FROM pg_settings";
        let settings = sqlx::query_scalar::<_, Vec<String>>(sql).fetch_one(&pool);
        settings.await.unwrap()
    };
    sqlx::query("DO 'BEGIN END'").execute(&pool).await.unwrap();
    let before = session().await;

    let store = with_pool(pool.clone(), "agent").await.unwrap();
    let mut task = Draft::stored(&store, &Scope::default(), "task").await;
    task.commit(&store, task.end(TaskState::Completed)).await;
    store.lease_hooks(1, Default::default(), 9).await.unwrap();
    task.check(&store).await;
    assert_eq!(session().await, before);
    let public = "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace
                  UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
                  UNION ALL SELECT id FROM tasks";
    assert_eq!(psql(public), "tasks\ntheirs");
}

#[tokio::test]
async fn a_role_needs_only_the_schema_and_may_have_the_strictest_isolation() {
    let cluster = Cluster::start().unwrap();
    let script = "CREATE ROLE agent LOGIN PASSWORD 'word';
                  CREATE SCHEMA a2akit AUTHORIZATION agent;
                  ALTER ROLE agent SET default_transaction_isolation = serializable;
                  ALTER ROLE agent SET search_path = ''";
    cluster.psql(&cluster.url(), script).unwrap();
    let url = format!("{}?user=agent&password=word", cluster.url());
    let (one, other) = tokio::join!(connect(&url), connect(&url));
    let stores = [one.unwrap(), other.unwrap()];
    let run = |number: usize| {
        let store = stores[number % 2].clone();
        async move {
            let mut task = Draft::stored(&store, &Scope::default(), &number.to_string()).await;
            task.commit(&store, task.end(TaskState::Completed)).await;
        }
    };
    (0..200).map(run).collect::<JoinSet<_>>().join_all().await;
    let query = Query {
        limit: 1,
        ..Query::default()
    };
    let page = stores[0].list(&Scope::default(), &query).await.unwrap();
    assert_eq!(page.total, 200);
}
