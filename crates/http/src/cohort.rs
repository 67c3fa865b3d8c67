//! Letting a busy thread do one stage of many exchanges before the next stage of any.
//!
//! One exchange runs more code, in the kernel and out of it, than the processor's instruction cache
//! and branch predictor hold. When exchanges give way to each other before they write, each stage
//! finds its code still there, and the peer is woken once for a run of writes. No timer is involved,
//! and an exchange on a quiet thread never waits.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

/// Writes that are further apart are too few, or follow too much work, to gain from this.
const CROWDED_GAP: Duration = Duration::from_micros(50);
/// Each cohort begins with a long gap, so it takes this many in a row to show a quiet thread.
const LONG_GAPS: u8 = 2;

thread_local! {
    static LATEST_WRITE: Cell<Option<Instant>> = const { Cell::new(None) };
    static GAPS_TO_QUIET: Cell<u8> = const { Cell::new(0) };
}

/// Notes that an exchange on this thread has something to write.
pub(crate) fn note_write() {
    let now = Instant::now();
    match LATEST_WRITE.replace(Some(now)) {
        Some(then) if now - then < CROWDED_GAP => GAPS_TO_QUIET.set(LONG_GAPS),
        _ => GAPS_TO_QUIET.set(GAPS_TO_QUIET.get().saturating_sub(1)),
    }
}

/// Whether other exchanges are likely to be waiting for this thread.
pub(crate) fn is_crowded() -> bool {
    GAPS_TO_QUIET.get() > 0
}

/// Goes to the back of the queue. Tokio's yield would also wait for a look at the sockets.
pub(crate) fn give_way() -> impl Future<Output = ()> {
    let mut has_waited = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
}
