//! A gateway's access log on stdout. A reader that stalls costs lines, and holds up no call.

use std::io::Write;
use std::sync::Once;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::time::Duration;

use a2akit_gateway::Access;

const QUEUED_LINES: usize = 16 << 10;
const LAST_LINES: Duration = Duration::from_secs(1);

/// Dropping it waits a moment for the lines that are queued.
pub(super) struct AccessLog {
    /// `None` ends the log.
    lines: SyncSender<Option<Access>>,
    ended: Receiver<()>,
}

impl AccessLog {
    pub(super) fn start() -> Self {
        let (lines, queued) = sync_channel(QUEUED_LINES);
        let (end, ended) = channel();
        std::thread::spawn(move || {
            while let Ok(Some(access)) = queued.recv() {
                let _ = writeln!(std::io::stdout(), "{access}");
            }
            drop(end);
        });
        Self { lines, ended }
    }

    pub(super) fn writer(&self) -> impl Fn(&Access) + Send + Sync + use<> {
        let (lines, warned) = (self.lines.clone(), Once::new());
        move |access| {
            if lines.try_send(Some(access.clone())).is_err() {
                warned.call_once(|| tracing::warn!("stdout is too slow: the access log has gaps"));
            }
        }
    }
}

impl Drop for AccessLog {
    fn drop(&mut self) {
        let _ = self.lines.try_send(None);
        let _ = self.ended.recv_timeout(LAST_LINES);
    }
}
