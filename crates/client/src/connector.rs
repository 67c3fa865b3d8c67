//! From a card reference to a client.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    AgentCard, AgentInterface, Error, ErrorKind, Fetch, Handler, Origin, Origins, Result, Version,
    from_json,
};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Uri};

use crate::card::Cards;
use crate::dispatch::{Agent, Policy};
use crate::negotiate::{Negotiator, Transport};
use crate::{CardRef, Client};

/// Makes clients. Clones share a cache of cards, which follows RFC 9111, so that connecting again
/// is cheap and finds the agent's current card.
#[derive(Clone)]
#[must_use]
pub struct Connector {
    cards: Cards,
    negotiator: Negotiator,
    access: Access,
    policy: Policy,
}

/// An interface that a client is about to use, as a [wrapper](Connector::wrap) sees it.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Route<'a> {
    /// The agent's card.
    pub card: &'a AgentCard,
    /// The URL that the caller gave, before any redirect; `None` for a file or a value.
    pub card_url: Option<&'a Uri>,
    /// The interface.
    pub interface: &'a AgentInterface,
}

/// Where requests may go, and where the caller's headers may go with them.
#[derive(Clone, Default)]
pub(crate) struct Access {
    pub(crate) headers: HeaderMap,
    pub(crate) allowed: Option<Origins>,
    shared_with: Origins,
    pub(crate) baggage_for: Origins,
}

impl Connector {
    /// A connector that gets cards with `fetch`, and speaks no binding until it is given a
    /// [`transport`](Self::transport).
    pub fn new(fetch: impl Fetch) -> Self {
        Self {
            cards: Cards::new(Arc::new(fetch), Arc::new(|text| from_json(text))),
            negotiator: Negotiator::default(),
            access: Access::default(),
            policy: Policy::default(),
        }
    }

    /// Gets the card, and makes a client for the highest protocol version that both sides have.
    /// Nothing is sent to the agent's interfaces until the first call.
    pub async fn connect(&self, card: impl Into<CardRef>) -> Result<Client> {
        let reference = card.into().locate()?;
        let card = self
            .cards
            .card(&reference, &self.access, self.policy)
            .await?;
        self.client_at(card, reference.url())
    }

    /// Makes a client for a card that you got from `source` and have read, verified or narrowed
    /// yourself. Where calls and headers may go is judged by `source`, as in
    /// [`connect`](Self::connect).
    pub fn client(&self, card: AgentCard, source: impl Into<CardRef>) -> Result<Client> {
        self.client_at(card, source.into().locate()?.url())
    }

    fn client_at(&self, card: AgentCard, card_url: Option<&Uri>) -> Result<Client> {
        let channels = (self.negotiator).channels(&card, card_url, &self.access)?;
        let agent = Agent::new(card, channels, self.policy);
        Ok(Client::of(agent, self.access.headers.clone()))
    }

    /// Gets a card, and verifies it if the connector [does so](Self::verify_cards_with).
    pub async fn card(&self, card: impl Into<CardRef>) -> Result<AgentCard> {
        let reference = card.into().locate()?;
        self.cards.card(&reference, &self.access, self.policy).await
    }

    /// Gets a card as it was published: neither read, verified nor cached.
    pub async fn card_bytes(&self, card: impl Into<CardRef>) -> Result<Bytes> {
        let reference = card.into().locate()?;
        self.cards
            .bytes(&reference, &self.access, self.policy)
            .await
    }

    /// Uses this binding only, such as [`AgentInterface::GRPC`].
    pub fn binding(mut self, binding: impl Into<String>) -> Self {
        self.negotiator.binding = Some(binding.into());
        self
    }

    /// Uses this protocol version only: an agent without it is an error, not a downgrade.
    pub fn version(mut self, version: Version) -> Self {
        self.negotiator.version = Some(version);
        self
    }

    /// Sends this header when fetching a card and with every call.
    ///
    /// It may be a credential, so it goes only to the origin of the URL that the caller gave: not
    /// after a redirect elsewhere, nor to an interface elsewhere. A card from a file or a value is
    /// the caller's own, and its interfaces get the header.
    pub fn header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        self.access.headers.insert(name, value);
        self
    }

    /// Lets the [headers](Self::header) go to these origins too.
    pub fn share_headers_with(mut self, origins: Origins) -> Self {
        self.access.shared_with = origins;
        self
    }

    /// Sends [W3C baggage](a2akit_trace::Lineage::with_baggage) to interfaces at these origins. By
    /// default none gets it, since it may be private.
    pub fn share_baggage_with(mut self, origins: Origins) -> Self {
        self.access.baggage_for = origins;
        self
    }

    /// Contacts only these origins, for cards, redirects and calls. Use it wherever strangers
    /// choose the agent.
    pub fn allow(mut self, origins: Origins) -> Self {
        self.access.allowed = Some(origins);
        self
    }

    /// How often a call is repeated after a passing failure, where that is safe. The default is 3.
    pub fn retries(mut self, retries: u32) -> Self {
        self.policy.retries = retries;
        self
    }

    /// How long a stream, a wait or a delegation keeps trying an agent that has gone away. The
    /// default is one minute.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.policy.patience = patience;
        self
    }

    /// Polls at this fixed interval. By default the pauses grow from 0.1 to 3 seconds.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.policy.poll_interval = Some(interval);
        self
    }

    /// Limits the memory of a task that a stream assembles. The default is 512 MiB.
    pub fn max_task_bytes(mut self, limit: usize) -> Self {
        self.policy.max_task_bytes = limit;
        self
    }

    /// Teaches the connector a binding in one protocol version.
    ///
    /// Interfaces are tried in the card's order. Before version 1.0 they are tried in the order of
    /// these calls, since translation is more faithful on some bindings than on others.
    pub fn transport<H: Handler>(
        mut self,
        binding: impl Into<String>,
        version: Version,
        open: impl Fn(&AgentInterface) -> Result<H> + Send + Sync + 'static,
    ) -> Self {
        self.negotiator.transports.push(Transport {
            binding: binding.into(),
            version,
            open: Arc::new(move |interface| Ok(Arc::new(open(interface)?))),
        });
        self
    }

    /// Wraps the handler of each interface, to add credentials or tracing. The wrapper sees every
    /// attempt of a call. An error leaves that interface out.
    pub fn wrap<W>(mut self, wrap: W) -> Self
    where
        W: Fn(Arc<dyn Handler>, &Route<'_>) -> Result<Arc<dyn Handler>> + Send + Sync + 'static,
    {
        self.negotiator.wrappers.push(Arc::new(wrap));
        self
    }

    /// Reads cards with this function, in place of the strict reading of protocol 1.0.
    pub fn read_cards_with(
        mut self,
        read: impl Fn(&str) -> Result<AgentCard> + Send + Sync + 'static,
    ) -> Self {
        self.cards.reader = Arc::new(read);
        self
    }

    /// Takes cards only from this function, which gets the bytes as they were received and the
    /// [URL that the caller gave](Route::card_url). It runs on every use of a card, cached or not.
    pub fn verify_cards_with<V, F>(mut self, verify: V) -> Self
    where
        V: Fn(Bytes, Option<Uri>) -> F + Send + Sync + 'static,
        F: Future<Output = Result<AgentCard>> + Send + 'static,
    {
        (self.cards).verify_with(Arc::new(move |bytes, url| Box::pin(verify(bytes, url))));
        self
    }
}

impl Access {
    /// Refuses an origin that a card from `home`, or a redirect of it, must not lead to.
    pub(crate) fn admit(&self, origin: &Origin, home: Option<&Origin>) -> Result<()> {
        let is_local = |origin: &Origin| {
            origin.is_loopback()
                || matches!(origin.host(), "0.0.0.0" | "[::]")
                || origin.host().ends_with(".localhost")
        };
        let problem = match &self.allowed {
            Some(allowed) if allowed.contains(origin) => return Ok(()),
            Some(_) => "is not on the allow-list",
            None if is_local(origin) && home.is_some_and(|home| !is_local(home)) => {
                "is on this machine, and the card is not; put it on the allow-list if that is meant"
            }
            None => return Ok(()),
        };
        let kind = ErrorKind::PermissionDenied;
        Err(Error::new(kind, format!("{origin} {problem}")).unsent())
    }

    pub(crate) fn shares_headers(&self, origin: &Origin, home: Option<&Origin>) -> bool {
        home.is_none_or(|home| home == origin) || self.shared_with.contains(origin)
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connector")
            .field("binding", &self.negotiator.binding)
            .field("version", &self.negotiator.version)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}

/// The card's URL is left out, since its query may hold a key.
impl fmt::Debug for Route<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Route").field("interface", self.interface)).finish_non_exhaustive()
    }
}
