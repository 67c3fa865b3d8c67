//! Running one statement within a bounded time.

use std::time::Duration;

use a2akit_core::Result;
use a2akit_store::sql::database::Outage;
use sqlx::postgres::{PgArguments, PgPoolOptions, PgRow};
use sqlx::{Connection, FromRow, PgPool, Postgres};
use tokio::time::timeout;

use crate::error::{failed, lost_race};

/// For a statement of bounded size. It is well within a lease, so that a connection which has gone
/// silent does not cost a replica its tasks.
pub(crate) const SHORT: Duration = Duration::from_secs(5);
/// For a statement that may move whole tasks.
pub(crate) const LONG: Duration = Duration::from_secs(60);
const CONNECTIONS: u32 = 10;
/// Races are lost mostly where a database's default isolation is stricter than PostgreSQL's.
const RACES: usize = 16;

pub(crate) type Statement = sqlx::query::Query<'static, Postgres, PgArguments>;

/// A connection that was in use a moment ago is not worth a round trip to check.
pub(crate) fn options() -> PgPoolOptions {
    PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(SHORT)
        .test_before_acquire(false)
        .before_acquire(|db, known| {
            Box::pin(async move {
                let fresh = known.idle_for < Duration::from_millis(100);
                Ok(fresh || matches!(timeout(SHORT / 5, db.ping()).await, Ok(Ok(()))))
            })
        })
}

pub(crate) async fn rows<T: for<'r> FromRow<'r, PgRow>>(
    pool: &PgPool,
    patience: Duration,
    statement: impl Fn() -> Statement,
) -> Result<Vec<T>> {
    let mut db = pool.acquire().await.map_err(failed)?;
    let mut races = 0;
    let error = loop {
        match timeout(patience, statement().fetch_all(&mut *db)).await {
            Ok(Ok(rows)) => {
                let rows: sqlx::Result<_> = rows.iter().map(T::from_row).collect();
                return rows.map_err(failed);
            }
            Ok(Err(cause)) if lost_race(&cause) && races < RACES => races += 1,
            Ok(Err(cause)) => break failed(cause),
            Err(_) => break Outage::Away.error("the database did not answer in time"),
        }
    };
    // It may lead to a server that has gone, or has become a standby.
    db.close_on_drop();
    Err(error)
}
