//! Serving an agent for as long as its card verifies, and no longer.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use a2akit::client::Connector;
use a2akit::jws::{KeySet, Publisher, TrustStore, verified_card};
use a2akit::{AgentCard, Agents, Error, ErrorKind, Handler, Result};
use bytes::Bytes;
use http::Uri;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::front::Front;
use crate::gateway::Shared;
use crate::isolation::{Claims, Isolated};
use crate::link::{Gate, Link};
use crate::upstream::Trust;
use crate::{Upstream, credentials, misconfigured};

/// The pause after a refusal doubles, up to this many times the usual one.
const SLOWEST_RETRY: u32 = 8;

/// The places of all agents, by name.
pub(crate) type Slots = Arc<BTreeMap<String, Arc<Slot>>>;

/// An agent's place, which is empty while the agent is not admitted.
pub(crate) struct Slot {
    pub(crate) name: String,
    pub(crate) upstream: Upstream,
    admitted: Mutex<Option<Arc<Admitted>>>,
}

/// An agent under one version of its card.
pub(crate) struct Admitted {
    /// As far as it is verified.
    pub(crate) card: AgentCard,
    /// Shows each caller its own tasks.
    pub(crate) handler: Box<dyn Handler>,
    gate: Arc<Gate>,
}

/// Keeps one slot up to date.
pub(crate) struct Admission {
    shared: Arc<Shared>,
    slot: Arc<Slot>,
    agents: Agents,
    connector: Connector,
    /// Whether the connector has met a card that does not verify.
    refused: Arc<AtomicBool>,
}

impl Slot {
    pub(crate) fn new(name: String, upstream: Upstream) -> Self {
        Self {
            name,
            upstream,
            admitted: Mutex::default(),
        }
    }

    pub(crate) fn admitted(&self) -> Option<Arc<Admitted>> {
        self.admitted.lock().clone()
    }

    pub(crate) fn gate(&self) -> Option<Arc<Gate>> {
        self.admitted().map(|agent| agent.gate.clone())
    }
}

impl Admission {
    pub(crate) fn new(shared: Arc<Shared>, slot: Arc<Slot>, agents: Agents) -> Self {
        let upstream = &slot.upstream;
        // Callers repeat their own calls, and retries at every hop would multiply.
        let connector = (upstream.connector.clone()).unwrap_or_else(a2akit::connector);
        let mut admission = Self {
            connector: credentials::attach(connector.retries(0), upstream),
            refused: Arc::default(),
            shared,
            slot,
            agents,
        };
        admission.verify_afresh();
        admission
    }

    pub(crate) async fn run(mut self, every: Duration, first: oneshot::Sender<Result<()>>) {
        let (mut first, mut pause) = (Some(first), every);
        let mut logged = String::new();
        let agent = self.slot.name.clone();
        while !self.shared.is_draining() {
            let outcome = self.check().await;
            let verdict = match &outcome {
                Ok(()) => "admitted",
                Err(error) if error.kind() == ErrorKind::PermissionDenied => "untrusted",
                Err(_) => "unusable",
            };
            let labels = [("agent", agent.clone()), ("outcome", verdict.to_owned())];
            metrics::counter!("a2a_gateway_card_checks_total", &labels).increment(1);
            metrics::gauge!("a2a_gateway_agent_admitted", "agent" => agent.clone())
                .set(u8::from(outcome.is_ok()));
            match &outcome {
                Ok(()) => (pause, logged) = (every, String::new()),
                Err(error) => {
                    self.withdraw();
                    pause = pause
                        .saturating_mul(2)
                        .min(every.saturating_mul(SLOWEST_RETRY));
                    let fails_the_start = first.is_some() && self.slot.upstream.required;
                    if logged != error.message() && !fails_the_start {
                        tracing::warn!(agent, %error, "not serving an agent");
                        logged = error.message().to_owned();
                    }
                }
            }
            if let Some(first) = first.take() {
                let _ = first.send(outcome);
            }
            tokio::time::sleep(pause).await;
        }
    }

    async fn check(&mut self) -> Result<()> {
        let reference = self.slot.upstream.card.clone();
        let mut client = self.connector.connect(reference.clone()).await;
        // A connector falls back on its cached card, where the agent's current one must decide.
        if self.refused.swap(false, Ordering::Relaxed) && client.is_ok() {
            self.verify_afresh();
            client = self.connector.connect(reference).await;
        }
        let (client, earlier) = (client?, self.slot.admitted());
        if (earlier.as_ref()).is_some_and(|earlier| earlier.card == *client.card()) {
            return Ok(());
        }
        let (card, upstream) = (client.card().clone(), &self.slot.upstream);
        let gate = earlier.map_or_else(Arc::default, |earlier| earlier.gate.clone());
        let isolates = self.shared.guard.is_some() || upstream.has_credential();
        let link = Link::new(client, &self.slot.name, upstream, gate.clone(), isolates);
        let claims = Claims {
            store: self.shared.store.clone(),
            agent: self.slot.name.clone(),
        };
        let handler: Box<dyn Handler> = match isolates && !upstream.isolates_callers {
            true => Box::new(Isolated::new(link, &card, claims)?),
            false => Box::new(link),
        };
        let agent = Arc::new(Admitted {
            card,
            handler,
            gate,
        });
        let mount = Front::mount(&self.shared, &self.slot, agent.clone())?;
        self.agents.insert(&self.slot.name, mount)?;
        *self.slot.admitted.lock() = Some(agent);
        tracing::info!(agent = self.slot.name, "serving an agent");
        Ok(())
    }

    fn withdraw(&self) {
        self.agents.remove(&self.slot.name);
        let withdrawn = self.slot.admitted.lock().take();
        withdrawn.inspect(|agent| agent.gate.close());
    }

    /// Has the connector verify cards, starting from an empty cache.
    fn verify_afresh(&mut self) {
        let (trust, refused) = (self.slot.upstream.trust.clone(), self.refused.clone());
        if let Trust::Unsigned = trust {
            return;
        }
        self.connector = self.connector.clone().verify_cards_with(move |card, url| {
            let (trust, refused) = (trust.clone(), refused.clone());
            async move {
                (trust.verify(card, url).await)
                    .inspect_err(|_| refused.store(true, Ordering::Relaxed))
            }
        });
    }
}

impl Trust {
    /// The part of a card that the keys of this moment vouch for.
    pub(crate) async fn verify(&self, card: Bytes, url: Option<Uri>) -> Result<AgentCard> {
        let store = match self {
            Self::Unsigned => TrustStore::new(),
            Self::Store(store) => store.clone(),
            Self::File(path) => {
                let path = path.clone();
                let reading = tokio::task::spawn_blocking(move || read_keys(&path));
                let keys = reading.await.map_err(Error::internal)??;
                Publisher::of_any_origin("the key file")
                    .with_keys(keys)
                    .into()
            }
        };
        verified_card(&store, &card, url.map(|url| url.to_string()).as_deref()).await
    }
}

pub(crate) fn read_keys(path: &Path) -> Result<KeySet> {
    let unusable = |cause: &dyn std::fmt::Display| {
        misconfigured(format!(
            "cannot use the keys in {}: {cause}",
            path.display()
        ))
    };
    let json = std::fs::read(path).map_err(|cause| unusable(&cause))?;
    KeySet::from_jwks(json).map_err(|cause| unusable(&cause))
}
