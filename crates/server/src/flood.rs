//! Letting a run of events gather before its reader gets any.
//!
//! A binding writes whatever is ready, so an agent that yields between chunks would otherwise cost
//! a system call for each. No timer is involved, and a lone event never waits.

use std::time::Duration;

use tokio::time::Instant;

/// Events that follow the last ones this closely are a flood, and gather for at most this long.
const GAP: Duration = Duration::from_millis(1);
/// About 128 small chunks, over which the cost of a write is spread thinly.
const ENOUGH_WEIGHT: usize = 64 << 10;
/// A flood has paused once this many polls in a row find nothing new. The agent may need two turns
/// of the scheduler, and hyper polls a body twice in each.
const QUIET_POLLS: u8 = 5;

#[derive(Default)]
pub(crate) struct Flood {
    /// When events were last handed over, or began to gather.
    since: Option<Instant>,
    /// Zero unless events are gathering.
    weight_seen: usize,
    quiet_polls: u8,
}

impl Flood {
    /// Whether to let the agent run again before handing over events that weigh this much.
    pub(crate) fn expects_more(&mut self, weight: usize) -> bool {
        let now = Instant::now();
        let seen = std::mem::replace(&mut self.weight_seen, weight);
        self.quiet_polls = if weight > seen {
            0
        } else {
            self.quiet_polls + 1
        };
        let waits = self.since.is_some_and(|since| now - since < GAP)
            && weight < ENOUGH_WEIGHT
            && self.quiet_polls < QUIET_POLLS;
        if !waits {
            self.weight_seen = 0;
        }
        if !waits || seen == 0 {
            self.since = Some(now);
        }
        waits
    }
}
