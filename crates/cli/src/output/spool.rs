//! A server's logs. A reader that stalls costs lines, and holds up neither a call nor the exit.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};

/// Enough for a reader's pause, and a few megabytes at the usual length.
const QUEUED_LINES: usize = 16 << 10;
const LAST_LINES: Duration = Duration::from_secs(1);

/// Lines on their way to a thread that writes them. Dropping it waits a moment for the last ones.
pub(crate) struct Spool {
    writer: NonBlocking,
    worker: Option<WorkerGuard>,
}

impl Spool {
    pub(crate) fn new(out: impl Write + Send + 'static) -> Self {
        let queue = NonBlockingBuilder::default().buffered_lines_limit(QUEUED_LINES);
        let (writer, worker) = queue.lossy(true).finish(out);
        let worker = Some(worker);
        Self { writer, worker }
    }

    /// Each write is queued or dropped whole.
    pub(crate) fn writer(&self) -> NonBlocking {
        self.writer.clone()
    }
}

/// A guard that finds the queue full complains on stdout, which may be stalled, or carry MCP.
impl Drop for Spool {
    fn drop(&mut self) {
        let (worker, lost) = (self.worker.take(), self.writer.error_counter());
        let before = lost.dropped_lines();
        let _ = self.writer.write(&[]);
        if lost.dropped_lines() > before {
            return std::mem::forget(worker);
        }
        let (end, ended) = mpsc::channel::<()>();
        std::thread::spawn(move || drop((worker, end)));
        let _ = ended.recv_timeout(LAST_LINES);
    }
}
