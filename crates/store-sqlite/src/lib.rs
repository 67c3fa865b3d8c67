//! Keeps an A2A server's tasks in one SQLite file. SQLite is compiled in, and needs no set-up.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> a2akit_core::Result<()> {
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("tasks.db");
//! let store = a2akit_store_sqlite::open(path).await?;
//! # Ok(())
//! # }
//! ```

mod commit;
mod counts;
mod error;
mod file;
mod hooks;
mod leases;
mod purge;
mod read;
mod readers;
mod writer;

use std::path::Path;
use std::sync::Arc;

use a2akit_core::{BoxFuture, Error, Result};
use a2akit_store::sql::database::{
    Change, Database, Digest, Doomed, Feed, Found, HookRow, KeyRow, LeasedHook, Listing, Log,
    Settlement, Slice, TaskRow,
};
pub use a2akit_store::sql::{SqlStore, WebhookKey};
use a2akit_store::{Committed, HookAdded};

use self::readers::Readers;
use self::writer::Writer;

/// Opens the store in this file, or makes one that only its owner can read.
///
/// The file must be on a local disk. Other processes on the machine may have it open too, and hear
/// of each other's commits within a second. A file that is another program's database, or that a
/// newer version has written, is refused and left as it is.
pub async fn open(path: impl AsRef<Path>) -> Result<SqlStore> {
    let path = path.as_ref().to_owned();
    let opened = tokio::task::spawn_blocking(move || Sqlite::open(&path)).await;
    let database = opened.map_err(Error::internal)??;
    Ok(SqlStore::new(database, Feed::default()))
}

struct Sqlite {
    readers: Readers,
    writer: Writer,
}

impl Sqlite {
    fn open(path: &Path) -> Result<Self> {
        let open = || {
            // Made absolute, no name has a special meaning to SQLite.
            let path = std::path::absolute(path).map_err(error::refused)?;
            let writer = Writer::start(file::open(&path)?)?;
            let readers = Readers::open(&path)?;
            Ok(Self { readers, writer })
        };
        open().map_err(|error| error::opening(path, error))
    }
}

impl Database for Sqlite {
    fn commit(&self, changes: Arc<[Change]>) -> BoxFuture<'_, Result<Vec<Committed>>> {
        self.writer.run(move |db| commit::all(db, &changes))
    }

    fn load(&self, task: Digest) -> BoxFuture<'_, Result<Option<TaskRow>>> {
        self.readers.run(move |db| read::load(db, task))
    }

    fn logs(&self, after: Vec<(Digest, i64)>, bytes: i64) -> BoxFuture<'_, Result<Vec<Log>>> {
        self.readers.run(move |db| read::logs(db, &after, bytes))
    }

    fn list(&self, listing: Listing) -> BoxFuture<'_, Result<Found>> {
        self.readers.run(move |db| read::list(db, &listing))
    }

    fn claim(
        &self,
        namespace: Arc<str>,
        hold: i64,
        limit: i64,
    ) -> BoxFuture<'_, Result<Vec<(KeyRow, u64)>>> {
        (self.writer).run(move |db| leases::claim(db, &namespace, hold, limit))
    }

    fn renew(&self, held: Vec<(Digest, i64)>, hold: i64) -> BoxFuture<'_, Result<()>> {
        self.writer.run(move |db| leases::renew(db, &held, hold))
    }

    fn sent(&self, message: Digest) -> BoxFuture<'_, Result<Option<Vec<u8>>>> {
        self.readers.run(move |db| read::sent(db, message))
    }

    fn purge(&self, doomed: Doomed, after: Vec<u8>) -> BoxFuture<'_, Result<Slice>> {
        Box::pin(async move {
            // A reader does the searching, so that writes wait only for the deleting.
            let wanted = doomed.clone();
            let search = self.readers.run(move |db| purge::find(db, &wanted, &after));
            let (rows, next) = search.await?;
            let delete = self.writer.run(move |db| purge::delete(db, &doomed, &rows));
            let tasks = delete.await?;
            Ok(Slice { tasks, next })
        })
    }

    fn namespaces(&self) -> BoxFuture<'_, Result<Vec<Vec<u8>>>> {
        self.readers.run(read::namespaces)
    }

    fn put_hook(&self, task: Digest, hook: HookRow, most: i64) -> BoxFuture<'_, Result<HookAdded>> {
        self.writer.run(move |db| hooks::add(db, task, &hook, most))
    }

    fn hooks(&self, task: Digest) -> BoxFuture<'_, Result<Option<Vec<HookRow>>>> {
        self.readers.run(move |db| hooks::all(db, task))
    }

    fn remove_hook(&self, task: Digest, id: Vec<u8>) -> BoxFuture<'_, Result<bool>> {
        self.writer.run(move |db| hooks::remove(db, task, &id))
    }

    fn lease_hooks(
        &self,
        namespace: Arc<str>,
        token: i64,
        hold: i64,
        limit: i64,
    ) -> BoxFuture<'_, Result<Vec<LeasedHook>>> {
        (self.writer).run(move |db| hooks::lease(db, &namespace, token, hold, limit))
    }

    fn settle_hook(&self, settlement: Settlement) -> BoxFuture<'_, Result<Option<u64>>> {
        self.writer.run(move |db| hooks::settle(db, &settlement))
    }
}

#[cfg(test)]
mod tests {
    use a2akit_core::ErrorKind;
    use a2akit_store::suite::Draft;
    use a2akit_store::{Scope, Store};

    use super::*;

    /// A page limit gives the error of a full disk, and belongs to the writer's own connection.
    #[tokio::test]
    async fn a_full_disk_is_named_and_loses_nothing() {
        let directory = tempfile::tempdir().unwrap();
        let database = Sqlite::open(&directory.path().join("tasks.db")).unwrap();
        let writer = database.writer.clone();
        let limit =
            |pages: i64| writer.run(move |db| db.pragma_update(None, "max_page_count", pages));
        let store = SqlStore::new(database, Feed::default());
        let mut task = Draft::new(&Scope::default(), "task");
        task.commit(&store, task.create()).await;

        limit(1).await.unwrap();
        let large = task.append(vec![task.chunk("x".repeat(100_000))]);
        let error = store.commit(&large).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert_eq!(error.message(), "the task database is out of disk space");
        assert!(store.check_room().is_err());
        let kept = store.load(&task.key).await.unwrap().unwrap();
        assert_eq!(kept.head, task.head);

        limit(1 << 20).await.unwrap();
        task.commit(&store, large).await;
        store.check_room().unwrap();
    }
}
