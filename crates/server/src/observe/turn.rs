//! One span and one count for each turn.

use a2akit_core::{TaskId, TaskState};
use tracing::Span;
use tracing::field::Empty;

use super::meter::Stopwatch;
use super::{Meter, Metric};
use crate::AgentResult;
use crate::turn::journal::Journal;

/// A turn counts as running until this is dropped.
pub(crate) struct TurnWatch {
    span: Span,
    stopwatch: Option<Box<Stopwatch>>,
}

impl Meter {
    pub(crate) fn turn_span(&self, task_id: &TaskId) -> Span {
        tracing::info_span!(
            "a2a.turn",
            agent = self.agent(),
            task_id = task_id.as_str(),
            trace_id = Empty,
            outcome = Empty,
        )
    }

    pub(crate) fn watch_turn(&self, span: &Span) -> TurnWatch {
        let stopwatch = self.start(Metric::Turns, Metric::TurnTime, None);
        if stopwatch.is_some() {
            self.shift(Metric::ActiveTurns, 1.0);
        }
        TurnWatch {
            span: span.clone(),
            stopwatch: stopwatch.map(Box::new),
        }
    }
}

impl TurnWatch {
    /// What the agent returned, which counts only if the task is still its own.
    pub(crate) fn note(&mut self, result: &AgentResult, journal: &Journal) {
        if (self.span.is_disabled() && self.stopwatch.is_none()) || journal.check_open().is_err() {
            return;
        }
        let outcome = match result.as_ref().map(|outcome| outcome.state) {
            Ok(TaskState::Completed) => "COMPLETED",
            Ok(TaskState::InputRequired) => "INPUT_REQUIRED",
            Ok(TaskState::AuthRequired) => "AUTH_REQUIRED",
            Ok(TaskState::Rejected) => "REJECTED",
            Ok(_) => "FAILED",
            Err(_) => "ERROR",
        };
        self.span.record("outcome", outcome);
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.end_as(outcome);
        }
    }
}

impl Drop for TurnWatch {
    fn drop(&mut self) {
        if let Some(stopwatch) = &self.stopwatch {
            stopwatch.meter().shift(Metric::ActiveTurns, -1.0);
        }
    }
}
