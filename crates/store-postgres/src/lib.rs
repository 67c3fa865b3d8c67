//! Keeps an A2A server's tasks in PostgreSQL 14 or later, where any number of replicas share them.
//!
//! ```no_run
//! # async fn open() -> a2akit_core::Result<()> {
//! let url = "postgres://agent@db.example.com/app";
//! let store = a2akit_store_postgres::connect(url, "billing").await?;
//! # Ok(())
//! # }
//! ```
//!
//! All that it makes is in the schema `a2akit`, and it changes no setting beyond one transaction.

mod commit;
mod database;
mod error;
mod notify;
mod pool;
mod schema;
mod url;

use a2akit_core::Result;
use a2akit_store::sql::database::{Feed, Outage};
pub use a2akit_store::sql::{SqlStore, WebhookKey};
pub use sqlx::PgPool;
use sqlx::{Connection, PgConnection};
use tokio::time::timeout;

use self::database::Postgres;
use self::error::{connecting, failed, opening};
use self::notify::Announcer;

/// Opens the store in the database at this URL, with up to eleven connections.
///
/// `agent` is its [namespace](SqlStore::with_namespace). Servers that give the same name share their
/// tasks as replicas, so each agent in a database needs a name of its own, and keeps it for good.
///
/// The URL is as libpq takes it, with `sslmode`, `sslrootcert`, `sslcert` and `sslkey`. What it
/// leaves out comes from the `PG*` variables and `~/.pgpass`. Unlike libpq's, the default
/// `sslmode` is `verify-full`, except on loopback and Unix sockets.
///
/// The schema is made or brought up to date, which is safe when replicas start together. One that is
/// another program's, or that a newer version has written, is refused and left as it is.
pub async fn connect(url: &str, agent: &str) -> Result<SqlStore> {
    let options = url::options(url)?;
    // A pool would keep trying, and then not say what was wrong.
    let first = timeout(2 * pool::SHORT, PgConnection::connect_with(&options)).await;
    let first = first.map_err(|_| opening(Outage::Away.error("it did not answer in time")))?;
    let mut db = first.map_err(connecting)?;
    schema::migrate(&mut db).await.map_err(opening)?;
    let _ = db.close().await;
    Ok(start(pool::options().connect_lazy_with(options), agent))
}

/// Like [`connect`], on a pool that the program also uses for its own tables.
///
/// The store borrows a connection for one statement at a time. It opens one more, with the pool's
/// options, to hear of other replicas' commits. TLS is as those options say.
pub async fn with_pool(pool: PgPool, agent: &str) -> Result<SqlStore> {
    let mut db = pool.acquire().await.map_err(failed).map_err(opening)?;
    schema::migrate(&mut db).await.map_err(opening)?;
    Ok(start(pool, agent))
}

fn start(pool: PgPool, agent: &str) -> SqlStore {
    let feed = Feed::default();
    let announcer = Announcer::start(&pool, &feed);
    SqlStore::new(Postgres { pool, announcer }, feed).with_namespace(agent)
}
