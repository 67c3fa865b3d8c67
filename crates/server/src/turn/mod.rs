//! Running one turn.
//!
//! The agent writes to a [`Journal`](journal::Journal). A [`Committer`] stores whatever has
//! gathered there as one batch, with no timer. Both run in one future, so an agent that finishes
//! without waiting costs one commit and no spawned task.

pub(crate) mod committer;
pub(crate) mod draft;
pub(crate) mod journal;

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use a2akit_core::BoxFuture;
use a2akit_trace::Lineage;
use tracing::Instrument;

use self::committer::Committer;
use crate::agent::turn::Origin;
use crate::observe::TurnWatch;
use crate::{AgentResult, Turn};

/// How long an agent may go on once its task has been taken from it.
const GRACE: Duration = Duration::from_secs(5);

/// Runs the turn as far as it goes at once, and the rest in a task of its own, where it outlives
/// the caller's connection.
pub(crate) fn launch(turn: Turn, committer: Committer) {
    let (runtime, journal) = (turn.runtime.clone(), turn.journal.clone());
    let span = runtime.meter.turn_span(&journal.key.id);
    let lineage = journal.with_notes(|notes| {
        if let Some(linked) = notes.lineage.link(&span) {
            notes.lineage = linked;
        }
        notes.lineage.clone()
    });
    let watch = runtime.meter.watch_turn(&span);
    let mut run = Box::pin(run(turn, committer, lineage, watch).instrument(span));
    // A spawned task is polled at once, which registers the waker that counts.
    if (run.as_mut().poll(&mut Context::from_waker(Waker::noop()))).is_pending() {
        let membership = runtime.turns.join(journal);
        tokio::spawn(async move {
            run.await;
            drop(membership);
        });
    }
}

/// An `async fn` would hold each of its arguments twice, for as long as the task runs.
fn run(
    turn: Turn,
    mut committer: Committer,
    mut lineage: Lineage,
    mut watch: TurnWatch,
) -> impl Future<Output = ()> {
    let (runtime, journal) = (turn.runtime.clone(), turn.journal.clone());
    async move {
        // A turn on an existing task may not begin until it has won the task.
        if !matches!(turn.origin, Origin::New { .. }) && !committer.step(&runtime, &journal).await {
            return;
        }
        let begin = AssertUnwindSafe(|| runtime.agent.run_boxed(turn));
        let mut agent = match lineage.in_scope(|| catch_unwind(begin)) {
            Ok(agent) => Some(agent),
            Err(_) => Some(Box::pin(async { panicked() }) as BoxFuture<'_, _>),
        };
        let mut commits = pin!(async { while committer.step(&runtime, &journal).await {} });
        poll_fn(|cx| {
            if let Some(running) = &mut agent {
                journal.committer_is_awake();
                if let Poll::Ready(result) = lineage.in_scope(|| poll_agent(running, cx)) {
                    agent = None;
                    watch.note(&result, &journal);
                    journal.end(result);
                }
            }
            commits.as_mut().poll(cx)
        })
        .await;
        if let Some(mut agent) = agent.filter(|_| !runtime.is_draining()) {
            let finish = poll_fn(|cx| lineage.in_scope(|| poll_agent(&mut agent, cx)));
            let _ = Box::pin(tokio::time::timeout(GRACE, finish)).await;
        }
        drop(watch);
        #[cfg(feature = "delegation")]
        if runtime.settings.find_delegate.is_some() {
            Box::pin(crate::delegates::after_turn(&runtime, &journal)).await;
        }
    }
}

fn poll_agent(agent: &mut BoxFuture<'_, AgentResult>, cx: &mut Context<'_>) -> Poll<AgentResult> {
    catch_unwind(AssertUnwindSafe(|| Pin::new(agent).poll(cx)))
        .unwrap_or_else(|_| Poll::Ready(panicked()))
}

fn panicked() -> AgentResult {
    Err("the agent panicked".into())
}
