//! Setting a gateway up.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit::auth::Auth;
use a2akit::gateway_support::Ledger;
use a2akit::jws::Signer;
use a2akit::store::{MemoryStore, Store};
use a2akit::{AgentCard, Agents, Fetch, Limits, Result};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::access::Log;
use crate::admission::{Admission, Slot};
use crate::gateway::Shared;
use crate::push::Push;
use crate::{Access, Gateway, Prometheus, Upstream, misconfigured, routes};

/// How long the start waits for agents that are not required. The slower ones join later.
const FIRST_CHECKS: Duration = Duration::from_secs(3);

/// Builds a [`Gateway`]. Start with [`Gateway::builder`].
#[must_use]
pub struct GatewayBuilder {
    agents: Vec<(String, Upstream)>,
    auth: Option<Auth>,
    signer: Option<Signer>,
    store: Option<Arc<dyn Store>>,
    sender: Option<Arc<dyn Fetch>>,
    limits: Limits,
    log: Option<Log>,
    prometheus: Option<Prometheus>,
    metrics_readers: Option<Vec<String>>,
    check_every: Duration,
}

impl GatewayBuilder {
    pub(crate) fn new() -> Self {
        Self {
            agents: Vec::new(),
            auth: None,
            signer: None,
            store: None,
            sender: None,
            limits: Limits::default(),
            log: None,
            prometheus: None,
            metrics_readers: None,
            check_every: Duration::from_secs(2),
        }
    }

    /// Adds an agent. Its name is its path and its tenant, as in [`Agents`]; the empty name is the
    /// root.
    pub fn agent(mut self, name: impl Into<String>, upstream: Upstream) -> Self {
        self.agents.push((name.into(), upstream));
        self
    }

    /// Authenticates callers, and puts these schemes in every card. Without it all callers are one.
    pub fn auth(mut self, auth: Auth) -> Self {
        self.auth = Some(auth);
        self
    }

    /// Signs every card, and serves the public keys at `/.well-known/jwks.json`.
    pub fn sign(mut self, signer: impl Into<Signer>) -> Self {
        self.signer = Some(signer.into());
        self
    }

    /// Lets callers register webhooks, which are posted through `sender`, such as
    /// [`a2akit::webhooks::sender`]. Callers choose the URLs, so it must refuse private addresses.
    pub fn webhooks(mut self, sender: impl Fetch) -> Self {
        self.sender = Some(Arc::new(sender));
        self
    }

    /// Where webhooks are kept, with the tasks that have any, and the owners of ids that an agent
    /// chose itself; in memory by default. Replicas of the gateway share one store, and no agent
    /// may use it.
    pub fn store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Replaces the default limits. They count a caller's use of all agents together, and its
    /// unfinished tasks are those that have webhooks.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Tells `log` of each call once it is over.
    pub fn access_log(mut self, log: impl Fn(&Access) + Send + Sync + 'static) -> Self {
        self.log = Some(Arc::new(log));
        self
    }

    /// Serves these metrics at `/metrics`. They tell of every agent, so they are for the callers that
    /// may use every agent, unless [readers](Self::metrics_readers) are named.
    pub fn metrics(mut self, prometheus: Prometheus) -> Self {
        self.prometheus = Some(prometheus);
        self
    }

    /// Lets only the callers with these ids read the [metrics](Self::metrics).
    pub fn metrics_readers(mut self, callers: impl IntoIterator<Item: Into<String>>) -> Self {
        self.metrics_readers = Some(callers.into_iter().map(Into::into).collect());
        self
    }

    /// Sets how often each card is verified; every 2 seconds by default. Cards and key sets are
    /// fetched again only when they have expired.
    pub fn check_every(mut self, interval: Duration) -> Self {
        self.check_every = interval;
        self
    }

    /// Checks the settings and the agents' cards. An agent that is refused is logged and tried
    /// again, unless it is [required](Upstream::required).
    pub async fn start(self) -> Result<Gateway> {
        self.limits.check()?;
        let mut slots = BTreeMap::new();
        for (name, upstream) in self.agents {
            routes::check_name(&name)?;
            upstream.check()?;
            let slot = Arc::new(Slot::new(name.clone(), upstream));
            if slots.insert(name.clone(), slot).is_some() {
                return Err(misconfigured(format!("two agents are named {name:?}")));
            }
        }
        let (slots, mut security) = (Arc::new(slots), AgentCard::default());
        let guard = self.auth.map(|auth| auth.declare(&mut security));
        let ledger = Arc::new(Ledger::new(self.limits.clone()));
        let store = (self.store).unwrap_or_else(|| Arc::new(MemoryStore::default()));
        let push = |sender| {
            Push::start(
                store.clone(),
                sender,
                &self.limits,
                slots.clone(),
                ledger.clone(),
            )
        };
        let shared = Arc::new(Shared {
            guard: guard.transpose()?,
            security,
            signer: self.signer,
            push: self.sender.map(push),
            store,
            slots,
            ledger,
            log: self.log,
            prometheus: self.prometheus,
            metrics_readers: self.metrics_readers,
            calls: Default::default(),
        });

        let (agents, mut background) = (Agents::new(), JoinSet::new());
        let mut first_checks = Vec::new();
        for slot in shared.slots.values() {
            let (checked, outcome) = tokio::sync::oneshot::channel();
            let admission = Admission::new(shared.clone(), slot.clone(), agents.clone());
            background.spawn(admission.run(self.check_every, checked));
            first_checks.push((slot.upstream.required, outcome));
        }
        let deadline = Instant::now() + FIRST_CHECKS;
        for (required, outcome) in first_checks {
            match required {
                true => outcome.await.map_err(a2akit::Error::internal)??,
                false => drop(timeout_at(deadline, outcome).await),
            }
        }
        background.spawn(shared.clone().tidy());
        Ok(Gateway::new(shared, agents, background))
    }
}

impl fmt::Debug for GatewayBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("GatewayBuilder")
            .field("agents", &self.agents))
        .finish_non_exhaustive()
    }
}
