//! The one thread that writes. The jobs that gather during a transaction share the next.

use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use a2akit_core::{BoxFuture, Error, ErrorKind, Result};
use a2akit_store::sql::database::Outage;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use crate::error::{failed, refused};
use crate::file::BUSY_TIMEOUT;

/// SQLite restarts its log only at a moment when no reader is using it. If readers leave it no such
/// moment and it grows past this, the writer waits briefly for them.
const LONG_LOG_BYTES: u64 = 128 << 20;
const LOG_CHECK_EVERY: Duration = Duration::from_secs(1);
const WAIT_FOR_READERS: Duration = Duration::from_millis(100);

/// Dropping the last clone waits for the thread to close its connection. That folds the log into
/// the file, which a process that is about to exit would otherwise leave undone.
#[derive(Clone)]
pub(crate) struct Writer {
    jobs: mpsc::Sender<Box<dyn Job>>,
    _thread: Arc<Joined>,
}

struct Joined(Option<JoinHandle<()>>);

trait Job: Send {
    fn work(&mut self, db: &Connection) -> rusqlite::Result<()>;

    /// Answers the caller, given what became of the transaction.
    fn finish(self: Box<Self>, committed: Result<()>);
}

struct Call<F, T> {
    work: F,
    output: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl Writer {
    pub(crate) fn start(db: Connection) -> Result<Self> {
        let (jobs, waiting) = mpsc::channel();
        let thread = std::thread::Builder::new().name("a2akit-sqlite".into());
        let thread = thread.spawn(move || serve(db, &waiting)).map_err(refused)?;
        let _thread = Arc::new(Joined(Some(thread)));
        Ok(Self { jobs, _thread })
    }

    /// Gives the output of `work` once its changes are on disk.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        work: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> BoxFuture<'_, Result<T>> {
        Box::pin(async move {
            let (reply, outcome) = oneshot::channel();
            // A job that cannot be sent drops its reply.
            let _ = self.jobs.send(Box::new(Call {
                work,
                output: None,
                reply,
            }));
            (outcome.await).map_err(|_| Outage::Away.error("the writer has stopped"))?
        })
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}

impl<F: Fn(&Connection) -> rusqlite::Result<T> + Send, T: Send> Job for Call<F, T> {
    fn work(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.output = Some((self.work)(db)?);
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        let Self { output, reply, .. } = *self;
        let output = output.ok_or_else(|| Error::internal("a write was skipped"));
        let _ = reply.send(committed.and(output));
    }
}

fn serve(mut db: Connection, waiting: &mpsc::Receiver<Box<dyn Job>>) {
    let mut log_checked = Instant::now();
    while let Ok(first) = waiting.recv() {
        let mut jobs = vec![first];
        jobs.extend(waiting.try_iter());
        write(&mut db, jobs);
        if log_checked.elapsed() > LOG_CHECK_EVERY {
            // A failure leaves the log long, until the next check.
            let _ = shorten_log(&db);
            log_checked = Instant::now();
        }
    }
}

fn write(db: &mut Connection, mut jobs: Vec<Box<dyn Job>>) {
    let committed = transact(db, &mut jobs).map_err(failed);
    let is_a_fault = |error: &Error| error.kind() != ErrorKind::Unavailable;
    if jobs.len() > 1 && committed.as_ref().is_err_and(is_a_fault) {
        // Only the job at fault should fail.
        return jobs.into_iter().for_each(|job| write(db, vec![job]));
    }
    for job in jobs {
        job.finish(committed.clone());
    }
}

/// A transaction that changes nothing writes nothing.
fn transact(db: &mut Connection, jobs: &mut [Box<dyn Job>]) -> rusqlite::Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    jobs.iter_mut().try_for_each(|job| job.work(&transaction))?;
    transaction.commit()
}

fn shorten_log(db: &Connection) -> rusqlite::Result<()> {
    let log = (db.path()).and_then(|path| std::fs::metadata(format!("{path}-wal")).ok());
    if log.is_none_or(|log| log.len() < LONG_LOG_BYTES) {
        return Ok(());
    }
    db.busy_timeout(WAIT_FOR_READERS)?;
    let shortened = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    db.busy_timeout(BUSY_TIMEOUT).and(shortened)
}
