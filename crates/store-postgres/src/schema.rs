//! Bringing the schema `a2akit` to the current format.

use a2akit_core::{Error, ErrorKind, Result};
use a2akit_store::sql::database::too_new;
use sqlx::{Connection, PgConnection, query, query_as, query_scalar, raw_sql};

use crate::error::failed;

/// Entry `n` takes a database from format `n` to the next. A released one never changes.
const MIGRATIONS: &[&str] = &[concat!(
    include_str!("format-1/tables.sql"),
    include_str!("format-1/read.sql"),
    include_str!("format-1/commit.sql"),
    include_str!("format-1/hooks.sql"),
    include_str!("format-1/plans.sql"),
)];
/// The advisory lock that replicas take in turn: "a2akit" in ASCII.
const LOCK: i64 = 0x6132_616b_6974;
const OLDEST_SERVER: i32 = 14;

/// A database that is already current is only read, so its user needs no right to create anything.
pub(crate) async fn migrate(db: &mut PgConnection) -> Result<()> {
    // At a stricter level, the wait for the lock would hide what its holder did.
    let begin = db.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED");
    let mut db = begin.await.map_err(failed)?;
    let lock = query("SELECT pg_advisory_xact_lock($1)").bind(LOCK);
    lock.execute(&mut *db).await.map_err(failed)?;
    let format = format_of(&mut db).await?;
    if format.is_none() {
        (raw_sql("CREATE SCHEMA a2akit").execute(&mut *db).await).map_err(failed)?;
    }
    for (done, step) in MIGRATIONS.iter().enumerate().skip(format.unwrap_or(0)) {
        raw_sql(*step).execute(&mut *db).await.map_err(failed)?;
        let note = query("UPDATE a2akit.format SET version = $1").bind(done as i32 + 1);
        note.execute(&mut *db).await.map_err(failed)?;
    }
    db.commit().await.map_err(failed)
}

/// `None` if there is no schema, and zero for an empty one.
async fn format_of(db: &mut PgConnection) -> Result<Option<usize>> {
    let survey = query_as(
        "SELECT current_setting('server_version_num')::integer / 10000,
             (SELECT ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = n.oid)
              FROM pg_namespace n WHERE nspname = 'a2akit')",
    );
    let (server, relations): (i32, Option<Vec<String>>) =
        survey.fetch_one(&mut *db).await.map_err(failed)?;
    if server < OLDEST_SERVER {
        let message =
            format!("it is PostgreSQL {server}, and a2akit needs {OLDEST_SERVER} or later");
        return Err(Error::new(ErrorKind::Internal, message));
    }
    match relations {
        None => Ok(None),
        Some(names) if names.is_empty() => Ok(Some(0)),
        Some(names) if names.iter().any(|name| name == "format") => {
            let format = query_scalar("SELECT version FROM a2akit.format").fetch_one(db);
            let format: i32 = format.await.map_err(failed)?;
            let known = usize::try_from(format).ok();
            (known.filter(|format| *format <= MIGRATIONS.len()).map(Some))
                .ok_or_else(|| too_new(format.into(), MIGRATIONS.len()))
        }
        Some(_) => Err(Error::new(
            ErrorKind::Internal,
            "its schema a2akit holds another program's tables",
        )),
    }
}
