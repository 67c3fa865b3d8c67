//! What an agent's author writes against.

pub(crate) mod outcome;
pub(crate) mod task;
pub(crate) mod turn;

use std::fmt;

use a2akit_core::{BoxError, BoxFuture, Error};

use crate::{Outcome, Turn};

/// What an agent returns. `?` works on any error.
pub type AgentResult = Result<Outcome, AgentError>;

/// Handles one message at a time. Any `async fn(Turn) -> AgentResult` is an agent.
///
/// A turn outlives its caller's connection. If its task is canceled, writing to the task fails, and
/// the future is dropped five seconds later.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an agent",
    label = "expected `async fn(Turn) -> AgentResult`",
    note = "a closure that needs state can clone it into an `async move` block"
)]
pub trait Agent: Send + Sync + 'static {
    /// Runs one turn.
    fn run(&self, turn: Turn) -> impl Future<Output = AgentResult> + Send;
}

impl<F, Run> Agent for F
where
    F: Fn(Turn) -> Run + Send + Sync + 'static,
    Run: Future<Output = AgentResult> + Send,
{
    fn run(&self, turn: Turn) -> impl Future<Output = AgentResult> + Send {
        self(turn)
    }
}

pub(crate) trait BoxedAgent: Send + Sync {
    fn run_boxed(&self, turn: Turn) -> BoxFuture<'_, AgentResult>;
}

impl<A: Agent> BoxedAgent for A {
    fn run_boxed(&self, turn: Turn) -> BoxFuture<'_, AgentResult> {
        Box::pin(self.run(turn))
    }
}

/// Why a turn broke off. It is logged, and the task fails with a neutral message.
///
/// Before there is a task, an [`Error`] that the agent made goes to the caller as it is, and
/// anything else is an internal error.
pub struct AgentError(BoxError);

impl AgentError {
    pub(crate) fn for_caller(self) -> Error {
        match self.0.downcast::<Error>() {
            Ok(error) if !error.is_outbound() => *error,
            Ok(error) => Error::internal(*error),
            Err(other) => Error::internal(other),
        }
    }
}

impl<E: Into<BoxError>> From<E> for AgentError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl fmt::Debug for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}
