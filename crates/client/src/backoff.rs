//! When to try again.

use std::time::Duration;

use a2akit_core::{Error, ErrorKind};
use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Short enough for a poll to find its connection still open.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// If a peer asks for a longer wait than this, a plain call leaves the decision to its caller.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(10);

/// Pauses that double, each shortened at random so that clients do not move in step.
#[derive(Clone, Copy, Default)]
pub(crate) struct Backoff {
    pauses: u32,
}

/// How many more failures to put up with.
pub(crate) struct Attempts {
    backoff: Backoff,
    limit: Limit,
    deadline: Option<Instant>,
}

#[derive(Clone, Copy)]
pub(crate) enum Limit {
    Retries(u32),
    /// For this long after the first failure.
    Time(Duration),
    Until(Instant),
}

impl Backoff {
    pub(crate) fn next(&mut self) -> Duration {
        let full = FIRST_PAUSE.saturating_mul(1 << self.pauses.min(16));
        self.pauses = self.pauses.saturating_add(1);
        full.min(LONGEST_PAUSE).mul_f32(0.5 + fastrand::f32() / 2.0)
    }
}

impl Attempts {
    pub(crate) fn new(limit: Limit, deadline: Option<Instant>) -> Self {
        Self {
            backoff: Backoff::default(),
            limit,
            deadline,
        }
    }

    /// Waits until it is time for another attempt, or gives the error back if there will be none.
    pub(crate) async fn after(&mut self, error: Error) -> Result<(), Error> {
        let now = Instant::now();
        if let Limit::Time(time) = self.limit {
            self.limit = (now.checked_add(time)).map_or(Limit::Retries(u32::MAX), Limit::Until);
        }
        let pause = (self.backoff.next()).max(error.retry_after().unwrap_or_default());
        let fits = |end: Instant| pause < end.saturating_duration_since(now);
        let allowed = match self.limit {
            Limit::Retries(most) => self.backoff.pauses <= most && pause <= LONGEST_RETRY_AFTER,
            Limit::Until(end) => fits(end),
            Limit::Time(_) => true,
        };
        if !(is_transient(&error) && allowed && self.deadline.is_none_or(fits)) {
            return Err(error);
        }
        tracing::debug!(%error, ?pause, "trying again");
        // Boxed, so that the future of every call does not carry a timer.
        Box::pin(sleep(pause)).await;
        Ok(())
    }
}

/// Whether the same call may well work later.
pub(crate) fn is_transient(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Unavailable | ErrorKind::ResourceExhausted | ErrorKind::DeadlineExceeded
    )
}

pub(crate) fn out_of_time() -> Error {
    Error::new(ErrorKind::DeadlineExceeded, "the call ran out of time").outbound()
}
