//! Telling other replicas which tasks have changed. Whatever is lost here, their polling finds.
//!
//! A notice is its sender's random name and the tasks' digests, in hexadecimal, between spaces.

use std::collections::HashSet;
use std::time::Duration;

use a2akit_store::sql::database::{Digest, Feed};
use sqlx::postgres::{PgListener, PgPoolOptions};
use sqlx::{PgPool, query};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::pool::{SHORT, rows};

const CHANNEL: &str = "a2akit";
/// A notice must be under 8,000 bytes.
const TASKS_IN_A_NOTICE: usize = 200;
const BACKLOG: usize = 4096;
/// Notices are at least this far apart, since each wakes every replica.
const PAUSE: Duration = Duration::from_millis(2);
/// After this much silence the listener checks its connection.
const SILENCE: Duration = Duration::from_secs(15);
const RECONNECT_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct Announcer {
    changed: mpsc::Sender<Digest>,
    _workers: JoinSet<()>,
}

impl Announcer {
    pub(crate) fn start(pool: &PgPool, feed: &Feed) -> Self {
        let name = format!("{:x}", fastrand::u64(..));
        let (changed, waiting) = mpsc::channel(BACKLOG);
        let mut workers = JoinSet::new();
        workers.spawn(send(pool.clone(), name.clone(), waiting));
        workers.spawn(keep_listening(pool.clone(), name, feed.clone()));
        Self {
            changed,
            _workers: workers,
        }
    }

    pub(crate) fn announce(&self, task: Digest) {
        let _ = self.changed.try_send(task);
    }
}

/// Apart from the commits: transactions that notify wait for the disk one at a time, those of the
/// database's other users included.
async fn send(pool: PgPool, name: String, mut waiting: mpsc::Receiver<Digest>) {
    let mut changed = Vec::new();
    while waiting.recv_many(&mut changed, TASKS_IN_A_NOTICE).await > 0 {
        let mut notice = name.clone();
        for task in changed.drain(..).collect::<HashSet<_>>() {
            notice += &format!(" {:x}", u128::from_be_bytes(task.0));
        }
        let notify = || {
            query("SELECT pg_notify($1, $2)")
                .bind(CHANNEL)
                .bind(&notice)
        };
        if let Err(error) = rows::<()>(&pool, SHORT, notify).await {
            tracing::debug!(?error, "cannot notify other replicas");
        }
        if waiting.len() < TASKS_IN_A_NOTICE {
            sleep(PAUSE).await;
        }
    }
}

async fn keep_listening(pool: PgPool, name: String, feed: Feed) {
    while !pool.is_closed() {
        let outcome = listen(&pool, &name, &feed).await;
        tracing::debug!(?outcome, "stopped hearing from other replicas");
        sleep(RECONNECT_AFTER).await;
    }
}

/// On a connection of its own, so that it takes none from a pool that is the user's.
async fn listen(pool: &PgPool, name: &str, feed: &Feed) -> sqlx::Result<()> {
    let own = (PgPoolOptions::new()
        .max_connections(1)
        .acquire_timeout(SHORT))
    .connect_lazy_with((*pool.connect_options()).clone());
    let mut listener = PgListener::connect_with(&own).await?;
    listener.eager_reconnect(false);
    listener.listen(CHANNEL).await?;
    loop {
        let Ok(notice) = timeout(SILENCE, listener.try_recv()).await else {
            let check = timeout(SHORT, query("SELECT").execute(&mut listener));
            check.await.map_err(std::io::Error::from)??;
            continue;
        };
        let Some(notice) = notice? else {
            return Ok(());
        };
        let mut words = notice.payload().split(' ');
        if words.next() != Some(name) {
            let digests = words.filter_map(|word| u128::from_str_radix(word, 16).ok());
            feed.changed(digests.map(|digest| Digest(digest.to_be_bytes())));
        }
    }
}
