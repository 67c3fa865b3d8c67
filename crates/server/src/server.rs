//! The runtime as a [`Handler`].

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use a2akit_core::{AgentCard, BoxFuture, Context, Handler, Request, Response, Result};
use a2akit_store::writers::RENEWAL;
use tokio::time::timeout;

use crate::observe::observe;
use crate::runtime::Runtime;
use crate::{Agent, ServerBuilder, operations};

/// An agent with its tasks. Clones are the same server.
///
/// Dropping the last clone lets running turns finish, and then stops the background work.
#[derive(Clone)]
pub struct Server(pub(crate) Arc<Runtime>);

impl Server {
    /// Starts to build a server for an agent.
    pub fn builder(card: AgentCard, agent: impl Agent) -> ServerBuilder {
        ServerBuilder::new(card, agent)
    }

    /// The card, with the capabilities that the server really has.
    pub fn card(&self) -> &AgentCard {
        &self.0.card
    }

    /// Refuses new messages, gives running turns `grace` to finish, and then ends every stream.
    ///
    /// A turn that is still running is stopped. Its task fails, or is left for another replica if
    /// the agent [may be run again](ServerBuilder::rerun_after_crash).
    pub async fn shutdown(&self, grace: Duration) {
        let runtime = &self.0;
        runtime.draining.store(true, Ordering::SeqCst);
        if timeout(grace, runtime.turns.until_empty()).await.is_err() {
            for turn in runtime.turns.members() {
                turn.shut_down(runtime.settings.reruns > 0);
            }
            // If the store is away, the leases run out instead.
            let _ = timeout(RENEWAL, runtime.turns.until_empty()).await;
        }
        for stream in runtime.streams.members() {
            stream.close();
        }
        if let Some(webhooks) = &runtime.webhooks {
            webhooks.drain().await;
        }
    }
}

impl Handler for Server {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        observe(&self.0.meter, request, context, |request, context| {
            operations::answer(&self.0, request, context)
        })
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Server").field("card", &self.0.card.name)).finish_non_exhaustive()
    }
}
