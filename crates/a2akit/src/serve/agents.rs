//! What is served: handlers with their cards, under names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use a2akit_core::{AgentCard, BoxFuture, Handler, MAX_ID_BYTES, Result};
use a2akit_http::server::CardService;
use a2akit_server::Server;

use super::misconfigured;
use super::security::Security;

/// The first segments of the paths that the agent at the root answers.
const RESERVED: [&str; 4] = ["tasks", "extendedAgentCard", "v1", ".well-known"];

type Sign = Box<dyn Fn(&mut AgentCard) -> Result<()> + Send + Sync>;
type ShutDown = Box<dyn Fn(Duration) -> BoxFuture<'static, ()> + Send + Sync>;
pub(super) type Table = BTreeMap<String, Arc<Mount>>;

/// Any [`Handler`] with its card, ready to be [served](super::serve).
pub struct Mount {
    pub(super) handler: Arc<dyn Handler>,
    pub(super) card: AgentCard,
    pub(super) label: Option<String>,
    pub(super) security: Security,
    pub(super) sign: Option<Sign>,
    pub(super) shut_down: Option<ShutDown>,
    /// The card as it was served lately, by the URL that it names.
    pub(super) published: Mutex<Vec<(String, CardService)>>,
}

impl Mount {
    /// The card's interfaces are replaced by those that are served, and its signatures, which
    /// would no longer verify, are dropped. The same goes for the handler's extended card.
    pub fn new(handler: impl Handler, card: AgentCard) -> Self {
        Self {
            handler: Arc::new(handler),
            card,
            security: Security::default(),
            label: None,
            sign: None,
            shut_down: None,
            published: Mutex::default(),
        }
    }

    /// Has `sign` add signatures to the card and the extended card once their interfaces are in.
    ///
    /// A signed card names the public URL or the bound address, never a host from a request.
    pub fn sign_with(
        mut self,
        sign: impl Fn(&mut AgentCard) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.sign = Some(Box::new(sign));
        self
    }

    /// Names the agent in metrics and spans, in place of its card, which a stranger may have written.
    pub fn observed_as(mut self, name: impl Into<String>) -> Self {
        self.label = Some(name.into());
        self
    }

    /// Has the server wait for `shut_down`, which gets the grace period, when it stops.
    pub fn on_shutdown<F>(
        mut self,
        shut_down: impl Fn(Duration) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.shut_down = Some(Box::new(move |grace| Box::pin(shut_down(grace))));
        self
    }
}

/// An agent with its own card, whose turns are drained at shutdown.
impl From<Server> for Mount {
    fn from(server: Server) -> Self {
        Self::new(server.clone(), server.card().clone()).on_shutdown(move |grace| {
            let server = server.clone();
            async move { server.shutdown(grace).await }
        })
    }
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Mount").field("name", &self.card.name)).finish_non_exhaustive()
    }
}

/// Several agents on one port. Clones share the table, which may change while it is served.
///
/// An agent's name is both its path and its tenant. The agent `billing` has its card and its HTTP
/// bindings under `/billing`, and also gets every call that names the tenant `billing`, which is how
/// gRPC reaches it. Its handler sees that tenant either way. The agent with the empty name is at the
/// root, and gets all other calls.
#[derive(Clone, Debug, Default)]
pub struct Agents(Arc<RwLock<Table>>);

impl Agents {
    /// An empty table.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an agent, or replaces the one of that name. Calls under way keep the one they have.
    ///
    /// A name is made of letters, digits and `-._~`, with `/` between segments.
    pub fn insert(&self, name: &str, agent: impl Into<Mount>) -> Result<()> {
        let name = name.trim_matches('/');
        check_name(name)?;
        let mount = agent.into().secured(name);
        mount.check_security()?;
        let _replaced = self.write().insert(name.to_owned(), Arc::new(mount));
        Ok(())
    }

    /// Stops routing to an agent, and says whether it was there. Its turns go on.
    pub fn remove(&self, name: &str) -> bool {
        let removed = self.write().remove(name.trim_matches('/'));
        removed.is_some()
    }

    pub(super) fn read(&self) -> RwLockReadGuard<'_, Table> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The agent at the root, if there is no other and nobody else could add one.
    pub(super) fn sole(&self) -> Option<Arc<Mount>> {
        let is_final = Arc::strong_count(&self.0) == 1;
        let table = self.read();
        table
            .get("")
            .filter(|_| is_final && table.len() == 1)
            .cloned()
    }

    fn write(&self) -> RwLockWriteGuard<'_, Table> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One agent, at the root.
impl<T: Into<Mount>> From<T> for Agents {
    fn from(agent: T) -> Self {
        let agents = Self::new();
        let mount = Arc::new(agent.into().secured(""));
        agents.write().insert(String::new(), mount);
        agents
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_segment = |segment: &str| {
        !matches!(segment, "" | "." | "..")
            && (segment.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
    };
    if name.len() > MAX_ID_BYTES || !(name.is_empty() || name.split('/').all(is_segment)) {
        return Err(misconfigured(format!(
            "the agent name {name:?} must be at most {MAX_ID_BYTES} letters, digits and -._~, \
             with / between segments"
        )));
    }
    match name
        .split('/')
        .next()
        .filter(|first| RESERVED.contains(first))
    {
        Some(first) => Err(misconfigured(format!(
            "an agent's name cannot start with {first:?}, which is a path of the protocol"
        ))),
        None => Ok(()),
    }
}
