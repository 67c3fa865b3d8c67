//! The settings for one agent.

use std::fmt;
use std::path::PathBuf;

use a2akit::auth::{Credential, OAuthClient};
use a2akit::client::{CardRef, Connector};
use a2akit::jws::TrustStore;
use a2akit::{Caller, Origins, Result};
use http::HeaderName;
use http::header::AUTHORIZATION;

use crate::misconfigured;

/// An agent behind the gateway: where its card is, who vouches for it, who may call it, and what
/// it is told of them.
#[must_use]
pub struct Upstream {
    pub(crate) card: CardRef,
    pub(crate) trust: Trust,
    pub(crate) connector: Option<Connector>,
    pub(crate) identity: Identity,
    pub(crate) forwarded: Vec<HeaderName>,
    pub(crate) origins: Origins,
    pub(crate) isolates_callers: bool,
    pub(crate) required: bool,
    connector_has_credential: bool,
    callers: Option<Vec<String>>,
    scopes: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Trust {
    Unsigned,
    Store(TrustStore),
    File(PathBuf),
}

/// As whom the gateway calls the agent.
#[derive(Clone)]
pub(crate) enum Identity {
    Nobody,
    Own(Credential),
    Exchanged(OAuthClient),
}

impl Upstream {
    /// An agent that is admitted for as long as one of these publishers' keys verifies its card.
    pub fn verified(card: impl Into<CardRef>, publishers: impl Into<TrustStore>) -> Self {
        Self::new(card.into(), Trust::Store(publishers.into()))
    }

    /// Like [`verified`](Self::verified), with the keys of a JWK Set file. It is read at every
    /// check, so replacing it rotates the keys.
    pub fn verified_by_file(card: impl Into<CardRef>, jwks: impl Into<PathBuf>) -> Self {
        Self::new(card.into(), Trust::File(jwks.into()))
    }

    /// An agent whose card is taken on trust.
    pub fn unsigned(card: impl Into<CardRef>) -> Self {
        Self::new(card.into(), Trust::Unsigned)
    }

    /// Lets only the callers with these ids use the agent. By default all callers may.
    pub fn allow(mut self, callers: impl IntoIterator<Item: Into<String>>) -> Self {
        (self.callers.get_or_insert_default()).extend(callers.into_iter().map(Into::into));
        self
    }

    /// Lets only callers with all of these scopes use the agent.
    pub fn require_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Presents this credential on every caller's behalf, as the agent's card asks.
    pub fn credential(mut self, credential: Credential) -> Self {
        self.identity = Identity::Own(credential);
        self
    }

    /// Trades each caller's bearer token for one that is meant for the agent (RFC 8693), in place
    /// of a [`credential`](Self::credential).
    pub fn exchange_tokens(mut self, client: OAuthClient) -> Self {
        self.identity = Identity::Exchanged(client);
        self
    }

    /// Passes this header of callers on. By default only the protocol's extensions and the trace
    /// context go to the agent.
    pub fn forward_header(mut self, name: HeaderName) -> Self {
        if !self.forwarded.contains(&name) {
            self.forwarded.push(name);
        }
        self
    }

    /// Lets calls, credentials and forwarded headers go to interfaces at these origins. By default
    /// calls go only to the host of the card's URL, and the others only to its origin.
    pub fn share_with(mut self, origins: Origins) -> Self {
        self.origins = origins;
        self
    }

    /// Leaves it to the agent to keep callers apart, so that ids pass unchanged. The agent must
    /// get each caller's own token: [exchanged](Self::exchange_tokens), or in a
    /// [forwarded](Self::forward_header) `Authorization` header.
    pub fn isolates_callers_itself(mut self) -> Self {
        self.isolates_callers = true;
        self
    }

    /// Makes the gateway's start fail unless the agent is admitted.
    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }

    /// Reaches the agent through this connector, with its TLS settings and choice of binding. The
    /// gateway sets its retries and its check of cards. One that has a client certificate or
    /// another credential belongs in [`authenticated_connector`](Self::authenticated_connector).
    pub fn connector(mut self, connector: Connector) -> Self {
        self.connector = Some(connector);
        self
    }

    /// Like [`connector`](Self::connector), for one by which the agent knows the gateway. As with a
    /// [`credential`](Self::credential), anonymous callers do not get the gateway's view of the
    /// agent, and a card cannot lead it to another origin.
    pub fn authenticated_connector(mut self, connector: Connector) -> Self {
        self.connector_has_credential = true;
        self.connector(connector)
    }

    /// Whether the agent may let the gateway do more than it would let a stranger.
    pub(crate) fn has_credential(&self) -> bool {
        self.connector_has_credential || !matches!(self.identity, Identity::Nobody)
    }

    pub(crate) fn allows(&self, caller: Option<&Caller>) -> bool {
        let Some(caller) = caller else {
            return self.callers.is_none() && self.scopes.is_empty();
        };
        (self.callers.as_ref()).is_none_or(|ids| ids.iter().any(|id| **id == *caller.id))
            && (self.scopes.iter()).all(|scope| caller.scopes.contains(scope))
    }

    /// Whether the agent judges each caller's own token.
    pub(crate) fn sees_callers(&self) -> bool {
        match self.identity {
            Identity::Nobody => self.forwarded.contains(&AUTHORIZATION),
            Identity::Own(_) => false,
            Identity::Exchanged(_) => true,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.isolates_callers && !self.sees_callers() {
            return Err(misconfigured(
                "the agent cannot keep callers apart unless it gets their tokens: exchange them, \
                 or forward the Authorization header and give no credential",
            ));
        }
        Ok(())
    }

    fn new(card: CardRef, trust: Trust) -> Self {
        Self {
            card,
            trust,
            connector: None,
            identity: Identity::Nobody,
            forwarded: Vec::new(),
            origins: Origins::default(),
            isolates_callers: false,
            required: false,
            connector_has_credential: false,
            callers: None,
            scopes: Vec::new(),
        }
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upstream")
            .field("callers", &self.callers)
            .field("forwarded", &self.forwarded)
            .finish_non_exhaustive()
    }
}
