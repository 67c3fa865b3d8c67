//! Connections that read, which never wait for the writer.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use a2akit_core::{BoxFuture, Error, Result};
use a2akit_store::sql::database::Outage;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use crate::error::failed;
use crate::file;

/// Enough that a few large reads do not hold up the small ones.
const READERS: usize = 4;

pub(crate) struct Readers {
    idle: Arc<Idle>,
    /// One for each idle connection.
    permits: Arc<Semaphore>,
}

struct Idle(Mutex<Vec<Connection>>);

impl Readers {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let connections = (0..READERS).map(|_| file::connect(path));
        Ok(Self {
            idle: Arc::new(Idle(Mutex::new(connections.collect::<Result<_>>()?))),
            permits: Arc::new(Semaphore::new(READERS)),
        })
    }

    /// Runs `read` on the database as of one moment.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        Box::pin(async move {
            let permit = self.permits.clone().acquire_owned().await;
            let idle = self.idle.clone();
            let done = tokio::task::spawn_blocking(move || {
                let _permit = permit;
                let mut db =
                    (idle.lock().pop()).ok_or_else(|| Error::internal("no reader is left"))?;
                let output = db.transaction().and_then(|moment| read(&moment));
                idle.lock().push(db);
                output.map_err(failed)
            });
            done.await.map_err(|cause| Outage::Away.error(cause))?
        })
    }
}

impl Idle {
    fn lock(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
