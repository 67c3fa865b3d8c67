//! A running gateway, and what its agents share.

use std::fmt;
use std::net::ToSocketAddrs;
use std::sync::Arc;
use std::time::Duration;

use a2akit::auth::Guard;
use a2akit::gateway_support::Ledger;
use a2akit::jws::Signer;
use a2akit::serve::Serve;
use a2akit::store::Store;
use a2akit::{AgentCard, Agents};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use crate::access::Log;
use crate::admission::Slots;
use crate::push::Push;
use crate::{GatewayBuilder, Prometheus, routes};

/// Until then the Prometheus recorder keeps every sample of a histogram.
const TIDYING: Duration = Duration::from_secs(2);

/// Agents behind one front door. Their cards are checked for as long as this, a clone of it or its
/// server lives.
#[derive(Clone)]
pub struct Gateway {
    pub(crate) shared: Arc<Shared>,
    agents: Agents,
    _background: Arc<JoinSet<()>>,
}

pub(crate) struct Shared {
    pub(crate) slots: Slots,
    pub(crate) guard: Option<Guard>,
    /// A card with nothing but the schemes and requirements that the guard enforces.
    pub(crate) security: AgentCard,
    pub(crate) signer: Option<Signer>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) push: Option<Arc<Push>>,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) log: Option<Log>,
    pub(crate) prometheus: Option<Prometheus>,
    pub(crate) metrics_readers: Option<Vec<String>>,
    /// The calls and streams under way. It is closed when the drain begins.
    pub(crate) calls: TaskTracker,
}

impl Gateway {
    /// Starts to build a gateway.
    pub fn builder() -> GatewayBuilder {
        GatewayBuilder::new()
    }

    /// A server for the agents and for `/agents`, `/healthz` and `/readyz`. Await it to run it,
    /// after changing any of its settings.
    pub fn serve(&self, address: impl ToSocketAddrs) -> Serve {
        routes::add(self, a2akit::serve(address, self.agents.clone()))
    }

    /// Like [`serve`](Self::serve), for a program that has its own way to make a server.
    pub fn serve_with<E>(
        &self,
        serve: impl FnOnce(Agents) -> Result<Serve, E>,
    ) -> Result<Serve, E> {
        Ok(routes::add(self, serve(self.agents.clone())?))
    }

    pub(crate) fn new(shared: Arc<Shared>, agents: Agents, background: JoinSet<()>) -> Self {
        Self {
            shared,
            agents,
            _background: Arc::new(background),
        }
    }
}

impl Shared {
    pub(crate) fn is_draining(&self) -> bool {
        self.calls.is_closed()
    }

    /// Gives calls `grace` to finish, ends the streams that are left, and leaves the tasks that
    /// have webhooks to another replica. Every agent's mount calls this, and the first does it.
    pub(crate) async fn drain(self: Arc<Self>, grace: Duration) {
        if !self.calls.close() {
            return;
        }
        let gates = || self.slots.values().filter_map(|slot| slot.gate());
        gates().for_each(|gate| gate.close_to_waiting());
        let _ = timeout(grace, self.calls.wait()).await;
        gates().for_each(|gate| gate.close());
        if let Some(push) = &self.push {
            push.drain().await;
        }
    }

    pub(crate) async fn tidy(self: Arc<Self>) {
        loop {
            sleep(TIDYING).await;
            self.ledger.tidy();
            self.prometheus.iter().for_each(Prometheus::tidy);
        }
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Gateway").field("agents", &self.agents)).finish_non_exhaustive()
    }
}
