//! How a turn ends.

use std::fmt;

use a2akit_core::{Message, TaskState};
use serde::Serialize;

use crate::AgentResult;

/// The end of a turn. It takes effect when the agent returns it.
///
/// Only [`Turn::reply`](crate::Turn::reply) and the methods that consume a
/// [`RunningTask`](crate::RunningTask) make one, so an agent cannot forget to finish, or finish twice.
#[must_use = "return the outcome from the agent to end the turn"]
pub struct Outcome {
    pub(crate) state: TaskState,
    pub(crate) message: Option<Message>,
    pub(crate) checkpoint: Option<String>,
}

impl Outcome {
    pub(crate) fn new(state: TaskState, message: Option<Message>) -> Self {
        Self {
            state,
            message,
            checkpoint: None,
        }
    }

    /// Stores private state together with a question. The turn that gets the answer, on any
    /// replica, reads it with [`Turn::checkpoint`](crate::Turn::checkpoint).
    pub fn remember(mut self, checkpoint: &impl Serialize) -> AgentResult {
        self.checkpoint = Some(serde_json::to_string(checkpoint)?);
        Ok(self)
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Outcome").field("state", &self.state)).finish_non_exhaustive()
    }
}
