//! What one caller may take of a server, and how long things may wait.

use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};

/// A server's limits. Those on a caller are counted in each process. An anonymous caller is its
/// peer address, or for IPv6 its /64.
///
/// ```
/// use a2akit_server::{Limits, Rate};
///
/// let mut limits = Limits::default();
/// limits.rate = Some(Rate { per_second: 50.0, burst: 100 });
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Limits {
    /// Running and waiting tasks for each caller. The default is 50,000.
    pub unfinished_tasks: usize,
    /// Open streams for each caller. The default is 10,000.
    pub streams: usize,
    /// A caller with this many webhooks that are being retried, on tasks that are finished or not,
    /// can add no more. The default is 50,000.
    pub failing_webhooks: usize,
    /// Webhooks on each task, finished or not. The default is 16.
    pub push_configs_per_task: usize,
    /// Calls for each caller. The default is no limit.
    pub rate: Option<Rate>,
    /// About how much memory one task's history and artifacts may take, on any store. Past it the
    /// agent can write no more, and can only end the task. The default is 256 MiB.
    pub task_bytes: usize,
    /// A task that waits this long for an answer or an authorization fails. The default is 7 days.
    pub waiting_time: Duration,
    /// How long a webhook is tried before its undelivered events are given up. The default is 24 hours.
    pub webhook_retry_time: Duration,
}

/// A sustained rate, and how far a caller may run ahead of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    /// Calls a second.
    pub per_second: f64,
    /// Calls that may come at once.
    pub burst: u32,
}

impl Limits {
    /// Refuses a rate that would let no call through.
    pub fn check(&self) -> Result<()> {
        let slowest = 1.0 / Duration::from_hours(365 * 24).as_secs_f64();
        let usable = |rate: Rate| rate.per_second >= slowest && rate.burst > 0;
        if !self.rate.is_none_or(usable) {
            let message = "a rate limit needs a rate and a burst above zero";
            return Err(Error::new(ErrorKind::InvalidParams, message));
        }
        Ok(())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            unfinished_tasks: 50_000,
            streams: 10_000,
            failing_webhooks: 50_000,
            push_configs_per_task: 16,
            rate: None,
            task_bytes: 256 << 20,
            waiting_time: Duration::from_hours(7 * 24),
            webhook_retry_time: Duration::from_hours(24),
        }
    }
}
