//! A durable store, on top of a SQL database.
//!
//! `a2akit-store-sqlite` and `a2akit-store-postgres` each open a [`SqlStore`]. All that does not
//! depend on the database is here: the stored form of a task, gathering commits into one
//! transaction, encrypting webhooks, and following other processes' commits.

#[doc(hidden)]
pub mod database;
mod encoding;
mod feed;
mod outbox;
mod queue;
mod seal;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{BoxFuture, Event, MessageId, Result, TaskId, TaskState};
use tokio::task::JoinSet;

use self::database::{Database, Digest, Doomed, Feed, Listing, Name};
use self::encoding::{micros, text};
use self::queue::Queue;
pub use self::seal::WebhookKey;
use crate::{
    Commit, Committed, Key, Lease, Listener, Page, Position, Purge, Query, Record, Scope, Store,
    Watch,
};

/// About the most that one read returns, in bytes.
const READ_BYTES: i64 = 256 << 10;

/// Keeps tasks in a database. Clones share its connections, which close with the last of them.
///
/// A change is on disk before it is acknowledged or told to a listener. Nothing is deleted except
/// by [`purge`](Store::purge), so a task's whole log stays readable.
#[derive(Clone)]
pub struct SqlStore {
    shared: Arc<Shared>,
    namespace: Arc<str>,
    keys: Arc<[WebhookKey]>,
}

struct Shared {
    database: Arc<dyn Database>,
    feed: Feed,
    queue: Queue,
    _workers: JoinSet<()>,
}

impl SqlStore {
    /// A store on an open database. `feed` is where that reports other processes' commits, if it
    /// hears of them. The store's background work runs on the current Tokio runtime.
    #[doc(hidden)]
    pub fn new(database: impl Database, feed: Feed) -> Self {
        let database: Arc<dyn Database> = Arc::new(database);
        let mut workers = JoinSet::new();
        workers.spawn(feed.clone().follow(database.clone()));
        let queue = Queue::start(&database, &feed, &mut workers);
        Self {
            shared: Arc::new(Shared {
                database,
                feed,
                queue,
                _workers: workers,
            }),
            namespace: "".into(),
            keys: Arc::new([]),
        }
    }

    /// The tasks of one agent, in a database that several share. Nothing crosses namespaces: no
    /// lookup, lease, webhook or purge. The default is the empty name.
    pub fn with_namespace(mut self, name: &str) -> Self {
        self.namespace = name.into();
        self
    }

    /// Encrypts webhooks from now on with the first of these keys, and reads them with any.
    /// Webhooks that were stored with no key stay as they are, and readable.
    pub fn with_webhook_keys(mut self, keys: impl IntoIterator<Item = WebhookKey>) -> Self {
        self.keys = keys.into_iter().collect();
        self
    }

    /// Every namespace of the database that holds a task, in order. To purge a caller from all the
    /// agents that share it, purge each of these.
    pub async fn namespaces(&self) -> Result<Vec<String>> {
        let mut names = self.database().namespaces().await?;
        names.sort_unstable();
        (names.iter().map(|name| text(name).map(str::to_owned))).collect()
    }

    fn database(&self) -> &dyn Database {
        &*self.shared.database
    }

    fn digest(&self, scope: &Scope, name: Name<'_>) -> Digest {
        Digest::of(&self.namespace, scope, name)
    }

    fn task(&self, key: &Key) -> Digest {
        self.digest(&key.scope, Name::Task(&key.id))
    }
}

impl Store for SqlStore {
    fn commit<'a>(&'a self, commit: &'a Commit) -> BoxFuture<'a, Result<Committed>> {
        Box::pin(async move {
            let change = self.encode(commit)?;
            (self.shared.queue.commit(change, commit.events.clone())).await
        })
    }

    fn load<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Option<Record>>> {
        Box::pin(async move {
            let task = self.task(key);
            let Some(row) = self.database().load(task).await? else {
                return Ok(None);
            };
            self.shared.feed.loaded(task, row.head);
            encoding::record(row).map(Some)
        })
    }

    fn read<'a>(&'a self, key: &'a Key, after: u64) -> BoxFuture<'a, Result<Option<Vec<Event>>>> {
        Box::pin(async move {
            let wanted = vec![(self.task(key), after.try_into().unwrap_or(i64::MAX))];
            let log = self.database().logs(wanted, READ_BYTES).await?.pop();
            log.map(|log| encoding::events_after(&log, after))
                .transpose()
        })
    }

    fn list<'a>(&'a self, scope: &'a Scope, query: &'a Query) -> BoxFuture<'a, Result<Page>> {
        Box::pin(async move {
            let wanted = |state: &&TaskState| query.state.is_none_or(|only| only == **state);
            let below = query.below.as_ref();
            let listing = Listing {
                scope: self.digest(scope, Name::Scope),
                context: (query.context_id.as_ref())
                    .map(|id| self.digest(scope, Name::Context(id))),
                states: (TaskState::ALL.iter().filter(wanted))
                    .map(|state| state.number())
                    .collect(),
                updated_from: query.updated_from.unwrap_or(i64::MIN),
                below_updated: below.map_or(i64::MAX, |below| below.updated),
                below_id: below.map_or_else(Vec::new, |below| below.id.as_bytes().to_vec()),
                limit: count(query.limit),
                artifacts: query.artifacts,
            };
            let found = self.database().list(listing).await?;
            let next = match found.rows.last().filter(|_| found.more) {
                Some(last) => Some(Position {
                    updated: last.updated,
                    id: text(&last.id)?.into(),
                }),
                None => None,
            };
            Ok(Page {
                records: (found.rows.into_iter().map(encoding::record)).collect::<Result<_>>()?,
                next,
                total: found.total,
            })
        })
    }

    fn watch(&self, key: &Key, listener: Arc<dyn Listener>) -> Watch {
        self.shared.feed.watch(self.task(key), listener)
    }

    fn claim(&self, hold: Duration, limit: usize) -> BoxFuture<'_, Result<Vec<Lease>>> {
        Box::pin(async move {
            let claim = self
                .database()
                .claim(self.namespace.clone(), micros(hold), count(limit));
            let lease = |(row, epoch)| encoding::key(&row).map(|key| Lease { key, epoch });
            claim.await?.into_iter().map(lease).collect()
        })
    }

    fn renew<'a>(&'a self, leases: &'a [Lease], hold: Duration) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let held = |lease: &Lease| (self.task(&lease.key), lease.epoch as i64);
            let mut held: Vec<_> = leases.iter().map(held).collect();
            if held.is_empty() {
                return Ok(());
            }
            held.sort_unstable();
            self.database().renew(held, micros(hold)).await
        })
    }

    fn sent<'a>(
        &'a self,
        scope: &'a Scope,
        message_id: &'a MessageId,
    ) -> BoxFuture<'a, Result<Option<TaskId>>> {
        Box::pin(async move {
            let message = self.digest(scope, Name::Message(message_id));
            let id = self.database().sent(message).await?;
            id.map(|id| text(&id).map(TaskId::from)).transpose()
        })
    }

    /// Works through the database a slice at a time, so that other writes go on. If it fails or is
    /// dropped midway, some of the tasks are gone and the others whole.
    fn purge<'a>(&'a self, which: &'a Purge) -> BoxFuture<'a, Result<u64>> {
        Box::pin(async move {
            let doomed = Doomed::new(self.namespace.clone(), which);
            let (mut purged, mut cursor) = (0, Some(Vec::new()));
            while let Some(after) = cursor {
                let slice = self.database().purge(doomed.clone(), after).await?;
                for task in &slice.tasks {
                    self.shared.feed.deleted(*task);
                    self.database().announce(*task);
                }
                purged += slice.tasks.len() as u64;
                cursor = slice.next;
            }
            Ok(purged)
        })
    }

    fn check_room(&self) -> Result<()> {
        self.shared.queue.check_health()
    }
}

impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("SqlStore"))
            .field("namespace", &self.namespace)
            .finish_non_exhaustive()
    }
}

/// A limit as a database takes it, with room to add to.
fn count(limit: usize) -> i64 {
    i32::try_from(limit).unwrap_or(i32::MAX).into()
}
