//! Canceling the delegates of a task that has ended.

use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{ErrorKind, Result};
use a2akit_store::Key;
use a2akit_trace::Lineage;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use super::Find;
use super::roster::Delegate;
use crate::notes::Notes;
use crate::runtime::Runtime;
use crate::turn::journal::Journal;

/// How long a delegate that is away is tried.
const PATIENCE: Duration = Duration::from_mins(1);
const PAUSE: Duration = Duration::from_secs(2);

/// Delegates that nobody will be waiting for.
pub(crate) struct Orphans {
    delegates: Vec<Delegate>,
    lineage: Lineage,
    find: Arc<Find>,
}

/// Ending a task from outside its turn wipes its notes, so they are read first. A delegate that is
/// recorded later than this has a live turn, which cancels it.
pub(crate) async fn before_ending(runtime: &Runtime, key: &Key) -> Result<Option<Orphans>> {
    if runtime.settings.find_delegate.is_none() {
        return Ok(None);
    }
    Ok(Orphans::of(
        runtime,
        &Notes::read(&runtime.load(key).await?.notes)?,
    ))
}

/// A turn also ends when its task waits, or passes to another turn, and then the delegates go on.
pub(crate) async fn after_turn(runtime: &Runtime, journal: &Journal) {
    let Some(orphans) = journal.with_notes(|notes| Orphans::of(runtime, notes)) else {
        return;
    };
    if let Ok(record) = runtime.store.load(&journal.key).await
        && record.is_none_or(|record| record.state.is_terminal())
    {
        orphans.cancel().await;
    }
}

impl Orphans {
    fn of(runtime: &Runtime, notes: &Notes) -> Option<Self> {
        let find = runtime.settings.find_delegate.as_ref()?;
        let delegates = notes.delegates.unfinished();
        (!delegates.is_empty()).then(|| Self {
            delegates,
            lineage: notes.lineage.clone(),
            find: find.clone(),
        })
    }

    pub(crate) async fn cancel(self) {
        let start = |delegate| {
            let canceling = cancel(self.find.clone(), delegate);
            self.lineage.clone().scope(canceling).in_current_span()
        };
        let canceling: JoinSet<_> = self.delegates.into_iter().map(start).collect();
        canceling.join_all().await;
    }
}

async fn cancel(find: Arc<Find>, delegate: Delegate) {
    let persist = async {
        loop {
            let attempt = async {
                let client = find(delegate.agent.clone()).await?;
                client.cancel_task(&delegate.task).await
            };
            match attempt.await.map_err(|error| error.kind()) {
                Ok(_) | Err(ErrorKind::TaskNotCancelable | ErrorKind::TaskNotFound) => {
                    return Ok(());
                }
                Err(
                    ErrorKind::Unavailable
                    | ErrorKind::DeadlineExceeded
                    | ErrorKind::ResourceExhausted,
                ) => sleep(PAUSE).await,
                Err(kind) => return Err(kind),
            }
        }
    };
    if let Err(kind) = (timeout(PATIENCE, persist).await).unwrap_or(Err(ErrorKind::Unavailable)) {
        let (delegate_task_id, error) = (delegate.task.as_str(), kind.reason());
        tracing::warn!(delegate_task_id, error, "could not cancel a delegate");
    }
}
