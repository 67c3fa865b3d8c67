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
///
/// # Mistakes that do not compile
///
/// Forgetting to finish gives "expected `Outcome`, found `()`". Return `Ok(task.complete())`.
///
/// ```compile_fail,E0308
/// # use a2akit_server::{AgentResult, Server, Turn};
/// async fn agent(turn: Turn) -> AgentResult {
///     let task = turn.start().await?;
///     task.artifact("result").await?;
///     Ok(())
/// }
/// ```
///
/// Finishing twice gives "use of moved value: `task`". Return the first outcome.
///
/// ```compile_fail,E0382
/// # use a2akit_server::{AgentResult, Server, Turn};
/// async fn agent(turn: Turn) -> AgentResult {
///     let task = turn.start().await?;
///     let _ = task.fail("no luck");
///     Ok(task.complete())
/// }
/// ```
///
/// Forgetting `.await` gives "consider `await`ing on the `Future`".
///
/// ```compile_fail,E0277
/// # use a2akit_server::{AgentResult, Server, Turn};
/// async fn agent(turn: Turn) -> AgentResult {
///     let task = turn.start()?;
///     Ok(task.complete())
/// }
/// ```
///
/// Without its `?` too, a write is not made, and the compiler only warns that "futures do nothing
/// unless you `.await` or poll them".
///
/// ```compile_fail
/// # use a2akit_server::{AgentResult, Server, Turn};
/// #[deny(unused_must_use)]
/// async fn agent(turn: Turn) -> AgentResult {
///     let task = turn.start().await?;
///     task.artifact("result");
///     Ok(task.complete())
/// }
/// ```
///
/// Taking anything but a `Turn` by value gives "type mismatch in function arguments".
///
/// ```compile_fail,E0631
/// # use a2akit_server::{AgentResult, Server, Turn};
/// async fn agent(turn: &Turn) -> AgentResult {
///     Err(turn.text().into())
/// }
/// Server::builder(Default::default(), agent);
/// ```
///
/// Another return type, or a function that is not `async`, gives "an agent must be `async` and
/// return `AgentResult`".
///
/// ```compile_fail,E0277
/// # use a2akit_server::{AgentResult, Server, Turn};
/// async fn agent(turn: Turn) -> String {
///     turn.text()
/// }
/// Server::builder(Default::default(), agent);
/// ```
///
/// ```compile_fail,E0277
/// # use a2akit_server::{AgentResult, Server, Turn};
/// fn agent(turn: Turn) -> AgentResult {
///     Ok(turn.reply("pong"))
/// }
/// Server::builder(Default::default(), agent);
/// ```
///
/// Holding an `Rc` or a `MutexGuard` across an `await` gives "future cannot be sent between threads
/// safely", and names the value.
///
/// ```compile_fail
/// # use a2akit_server::{AgentResult, Server, Turn};
/// async fn agent(turn: Turn) -> AgentResult {
///     let text = std::rc::Rc::new(turn.text());
///     let task = turn.start().await?;
///     Ok(task.complete_with(text.as_str()))
/// }
/// Server::builder(Default::default(), agent);
/// ```
///
/// With an `Arc` it compiles.
///
/// ```
/// # use a2akit_server::{AgentResult, Server, Turn};
/// async fn agent(turn: Turn) -> AgentResult {
///     let text = std::sync::Arc::new(turn.text());
///     let task = turn.start().await?;
///     Ok(task.complete_with(text.as_str()))
/// }
/// let builder = Server::builder(Default::default(), agent);
/// ```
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
    Run: AgentFuture + Send,
{
    fn run(&self, turn: Turn) -> impl Future<Output = AgentResult> + Send {
        self(turn)
    }
}

/// What calling an agent gives. It is a trait only so that the compiler can say what is wrong.
#[diagnostic::on_unimplemented(
    message = "an agent must be `async` and return `AgentResult`",
    label = "calling this gives `{Self}`",
    note = "write `async fn agent(turn: Turn) -> AgentResult`; `?` works in it on any error",
    note = "end it with `Ok(turn.reply(..))`, or after `turn.start()` with `Ok(task.complete())`"
)]
pub trait AgentFuture: Future<Output = AgentResult> {}

#[diagnostic::do_not_recommend]
impl<Run: Future<Output = AgentResult>> AgentFuture for Run {}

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
