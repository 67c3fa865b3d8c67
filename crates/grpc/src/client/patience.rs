//! The two time-outs of a call, on one timer.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use tokio::time::{Instant, Sleep, sleep_until};

use super::Transport;

pub(super) struct Patience {
    pub(super) idle_timeout: Option<Duration>,
    deadline: Option<Instant>,
    timer: Option<Pin<Box<Sleep>>>,
    /// Whether the timer is set for the present wait. Time spent by a slow reader is not silence.
    waiting: bool,
}

impl Patience {
    pub(super) fn new(idle_timeout: Option<Duration>, total: Option<Duration>) -> Self {
        Self {
            idle_timeout,
            deadline: total.and_then(from_now),
            timer: None,
            waiting: false,
        }
    }

    pub(super) async fn wait<T>(
        &mut self,
        work: impl Future<Output = Result<T>>,
        transport: &dyn Transport,
    ) -> Result<T> {
        let mut work = pin!(work);
        poll_fn(|cx| self.bound(work.as_mut().poll(cx), transport, cx)).await
    }

    /// Turns a wait that has lasted too long into an error.
    pub(super) fn bound<T>(
        &mut self,
        progress: Poll<Result<T>>,
        transport: &dyn Transport,
        cx: &mut Context<'_>,
    ) -> Poll<Result<T>> {
        if progress.is_ready() {
            self.waiting = false;
            return progress;
        }
        if !std::mem::replace(&mut self.waiting, true) {
            let silence = self.idle_timeout.and_then(from_now);
            match (
                silence.into_iter().chain(self.deadline).min(),
                &mut self.timer,
            ) {
                (Some(end), Some(timer)) => timer.as_mut().reset(end),
                (end, timer) => *timer = end.map(|end| Box::pin(sleep_until(end))),
            }
        }
        let Some(timer) = &mut self.timer else {
            return Poll::Pending;
        };
        ready!(timer.as_mut().poll(cx));
        if self.deadline == Some(timer.deadline()) {
            return Poll::Ready(Err(too_late()));
        }
        transport.suspect();
        let silence = self.idle_timeout.unwrap_or_default();
        let message = format!("the agent sent nothing for {silence:?}");
        Poll::Ready(Err(
            Error::new(ErrorKind::DeadlineExceeded, message).outbound()
        ))
    }
}

pub(super) fn too_late() -> Error {
    Error::new(ErrorKind::DeadlineExceeded, "the call timed out").outbound()
}

fn from_now(wait: Duration) -> Option<Instant> {
    Instant::now().checked_add(wait)
}
