//! Opening the file, and bringing it to the current format.

use std::fs::OpenOptions;
use std::io::ErrorKind::AlreadyExists;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use a2akit_core::Result;
use a2akit_store::sql::database::too_new;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::error::{failed, refused};

/// How long to wait for another process's lock.
pub(crate) const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// "a2ak", in the file's header.
const APPLICATION_ID: i32 = 0x6132_616b;
/// Entry `n` takes a database from format `n` to the next. A released one never changes.
const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];

/// `fullfsync` is for macOS, whose plain `fsync` stops at the drive's cache. Checkpoints are rarer
/// than by default, so that a page which many commits change is copied once.
const WRITER_SETTINGS: &str = "
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA cache_size = -32768;
    PRAGMA wal_autocheckpoint = 8192;
    PRAGMA journal_size_limit = 67108864;
";

/// The connection that writes.
pub(crate) fn open(path: &Path) -> Result<Connection> {
    create_private(path)?;
    let mut db = connect(path)?;
    let format = format_of(&db)?;
    db.execute_batch(WRITER_SETTINGS).map_err(failed)?;
    use_write_ahead_log(&db)?;
    if format < MIGRATIONS.len() {
        migrate(&mut db)?;
    }
    Ok(db)
}

pub(crate) fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let db = Connection::open_with_flags(path, flags).map_err(failed)?;
    db.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

/// SQLite gives its log and shared memory the permissions of this file.
fn create_private(path: &Path) -> Result<()> {
    // Closing a file drops the whole process's locks on it, so no other thread may have taken any.
    static CREATING: Mutex<()> = Mutex::new(());
    let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path).map(drop) {
        Err(error) if error.kind() != AlreadyExists => Err(refused(error)),
        _ if path.is_dir() => Err(refused("it is a directory")),
        _ => Ok(()),
    }
}

/// Zero for an empty database.
fn format_of(db: &Connection) -> Result<usize> {
    let sql = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let header: (i32, i64, bool) = (db.query_row(sql, [], |row| row.try_into())).map_err(failed)?;
    match header {
        (0, 0, false) => Ok(0),
        (APPLICATION_ID, format, _) => (usize::try_from(format).ok())
            .filter(|format| *format <= MIGRATIONS.len())
            .ok_or_else(|| too_new(format, MIGRATIONS.len())),
        _ => Err(refused(
            "it is another program's database; give a2akit a file of its own",
        )),
    }
}

/// When two connections switch at once, SQLite fails one of them without waiting.
fn use_write_ahead_log(db: &Connection) -> Result<()> {
    let deadline = Instant::now() + BUSY_TIMEOUT;
    loop {
        let mode = db.query_row("PRAGMA journal_mode = WAL", [], |row| {
            row.get::<_, String>(0)
        });
        match mode {
            Ok(mode) if mode == "wal" => return Ok(()),
            Ok(_) => return Err(refused("its file system cannot hold a write-ahead log")),
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(10));
            }
            Err(error) => return Err(failed(error)),
        }
    }
}

fn migrate(db: &mut Connection) -> Result<()> {
    let db = (db.transaction_with_behavior(TransactionBehavior::Immediate)).map_err(failed)?;
    // Another process may have been first.
    let steps = MIGRATIONS[format_of(&db)?..].concat();
    let format = MIGRATIONS.len();
    let script = format!(
        "{steps} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {format};"
    );
    (db.execute_batch(&script).and_then(|()| db.commit())).map_err(failed)
}
