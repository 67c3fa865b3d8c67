//! Setting a server up.

use std::fmt;
use std::sync::Arc;

use a2akit_core::{
    AgentCard, AgentExtension, Caller, DEDUPLICATION_EXTENSION, Error, ErrorKind, Fetch, Result,
};
use a2akit_store::{MemoryStore, Store};

use crate::agent::BoxedAgent;
use crate::ledger::Ledger;
use crate::observe::Meter;
use crate::runtime::{Runtime, Settings};
use crate::sync::Registry;
use crate::webhooks::Webhooks;
use crate::{Agent, Limits, Server, recovery};

/// Builds a [`Server`]. Start with [`Server::builder`].
#[must_use]
pub struct ServerBuilder {
    card: AgentCard,
    agent: Box<dyn BoxedAgent>,
    store: Option<Arc<dyn Store>>,
    sender: Option<Arc<dyn Fetch>>,
    pub(crate) settings: Settings,
}

impl ServerBuilder {
    pub(crate) fn new(card: AgentCard, agent: impl Agent) -> Self {
        Self {
            card,
            agent: Box::new(agent),
            store: None,
            sender: None,
            settings: Settings::default(),
        }
    }

    /// Where tasks live. The default is a [`MemoryStore`]. Servers that share a store are replicas,
    /// and must run the same agent.
    pub fn store(self, store: impl Store) -> Self {
        self.shared_store(Arc::new(store))
    }

    /// Like [`store`](Self::store), for one that is chosen at run time or used elsewhere too.
    pub fn shared_store(mut self, store: Arc<dyn Store>) -> Self {
        self.store = Some(store);
        self
    }

    /// Lets callers register webhooks, which are posted through `sender`. Callers choose the URLs,
    /// so the sender must refuse private addresses.
    pub fn webhooks(mut self, sender: impl Fetch) -> Self {
        self.sender = Some(Arc::new(sender));
        self
    }

    /// Offers authenticated callers an extended card, made from the public one.
    pub fn extended_card(
        mut self,
        extend: impl Fn(AgentCard, &Caller) -> AgentCard + Send + Sync + 'static,
    ) -> Self {
        self.settings.extend_card = Some(Box::new(extend));
        self
    }

    /// Replaces the default [`Limits`].
    pub fn limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Lets anonymous callers list tasks without naming a context, or in one with a short id. They
    /// all share one scope, so each will see the others' tasks.
    pub fn allow_anonymous_listing(mut self) -> Self {
        self.settings.anonymous_listing = true;
        self
    }

    /// Answers a caller's repeated `messageId` with the task that it first went to, and says so in
    /// the card. A direct reply leaves no record and is made again, so an agent with side effects
    /// starts a task before it has them.
    pub fn deduplicate(mut self) -> Self {
        self.settings.deduplicate = true;
        self
    }

    /// Runs a turn again when its process has died, up to `times` times, instead of failing the
    /// task. The agent gets the same message, its last [checkpoint](crate::Turn::checkpoint), and
    /// the task with all that it had sent.
    pub fn rerun_after_crash(mut self, times: u32) -> Self {
        self.settings.reruns = times;
        self
    }

    /// Checks the settings, and starts the server's background work on the current Tokio runtime.
    pub fn build(mut self) -> Result<Server> {
        let executor = tokio::runtime::Handle::try_current()
            .map_err(|_| mistake("a server must be built inside a Tokio runtime"))?;
        self.check()?;
        self.describe_capabilities();
        let meter = Meter::new(&self.card.name);
        let store = meter.store((self.store).unwrap_or_else(|| Arc::new(MemoryStore::default())));
        let start = |sender| Webhooks::start(store.clone(), sender, &self.settings.limits, &meter);
        let runtime = Arc::new(Runtime {
            card: self.card,
            agent: self.agent,
            webhooks: self.sender.map(start),
            store,
            meter,
            ledger: Ledger::new(self.settings.limits.clone()),
            settings: self.settings,
            turns: Registry::new(),
            streams: Registry::new(),
            draining: false.into(),
        });
        executor.spawn(recovery::keep_leases(Arc::downgrade(&runtime)));
        executor.spawn(recovery::tidy_ledger(Arc::downgrade(&runtime)));
        Ok(Server(runtime))
    }

    fn check(&self) -> Result<()> {
        let claimed = &self.card.capabilities;
        if claimed.push_notifications == Some(true) && self.sender.is_none() {
            return Err(mistake(
                "the card claims push notifications: call `webhooks`, or drop the claim",
            ));
        }
        self.settings.limits.check()
    }

    fn describe_capabilities(&mut self) {
        let capabilities = &mut self.card.capabilities;
        capabilities.streaming.get_or_insert(true);
        capabilities.push_notifications = Some(self.sender.is_some());
        if self.settings.extend_card.is_some() {
            capabilities.extended_agent_card = Some(true);
        }
        let extensions = &mut capabilities.extensions;
        extensions.retain(|extension| extension.uri != DEDUPLICATION_EXTENSION);
        if self.settings.deduplicate {
            extensions.push(AgentExtension {
                uri: DEDUPLICATION_EXTENSION.to_owned(),
                description: "A repeated messageId gets the task that it first went to".to_owned(),
                ..AgentExtension::default()
            });
        }
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("ServerBuilder")
            .field("card", &self.card.name))
        .finish_non_exhaustive()
    }
}

fn mistake(message: &'static str) -> Error {
    Error::new(ErrorKind::InvalidParams, message)
}
