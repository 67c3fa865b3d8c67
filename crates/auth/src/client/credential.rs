//! Secrets, and the origins that they may be sent to.

use std::fmt;
use std::sync::Arc;

use a2akit_core::{AgentCard, AgentInterface, Handler, Origin, Origins, Result};

use super::oauth::OAuthClient;
use super::presenter::Presenter;
use super::tokens::TokenSource;
use super::{basic_authorization, choice};

/// The credentials that a client holds, each tied to the origins that it is for.
///
/// A card says which of them to present and how. It cannot say where: an interface at any other
/// origin gets none of them.
///
/// ```
/// use a2akit_auth::{Credential, Credentials};
///
/// let credentials = Credentials::new()
///     .with("https://ledger.example.com", Credential::api_key("its key"))?
///     .with("https://*.agents.example.com", Credential::bearer("their token"))?;
/// assert!(!format!("{credentials:?}").contains("its key"));
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Credentials(Vec<(Origins, Credential)>);

/// One secret. `Debug` shows only its kind. Clones share their OAuth tokens.
///
/// A client certificate is not one of these: it belongs to the HTTP client's TLS settings.
#[derive(Clone)]
pub struct Credential {
    pub(super) secret: Secret,
    pub(super) scheme: Option<String>,
}

#[derive(Clone)]
pub(super) enum Secret {
    ApiKey(String),
    /// The whole value of the `Authorization` header.
    Bearer(String),
    Basic(String),
    OAuth(Arc<TokenSource>),
}

impl Credentials {
    /// No credentials.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a credential for an origin, such as `https://agent.example.com`, or for a pattern, such
    /// as `https://*.example.com`.
    pub fn with(mut self, origin: &str, credential: Credential) -> Result<Self> {
        self.0.push((Origins::parse([origin])?, credential));
        Ok(self)
    }

    /// Wraps the client half for `interface`, so that its calls carry what `card` asks for.
    ///
    /// It fails if the credentials for that origin meet none of the card's requirements. A client
    /// certificate is assumed to be there.
    pub fn present(
        &self,
        handler: Arc<dyn Handler>,
        card: &AgentCard,
        interface: &AgentInterface,
    ) -> Result<Arc<dyn Handler>> {
        let origin: Origin = interface.url.parse()?;
        let held = self
            .0
            .iter()
            .filter(|(origins, _)| origins.contains(&origin));
        let held: Vec<_> = held.map(|(_, credential)| credential).collect();
        let chosen = choice::choose(&held, card, interface, &origin)?;
        if chosen.is_empty() {
            return Ok(handler);
        }
        Ok(Arc::new(Presenter::new(handler, chosen)?))
    }
}

impl Credential {
    /// A key, sent in the header, query parameter or cookie that the card names. White space around
    /// it is dropped.
    pub fn api_key(key: &str) -> Self {
        Self::of(Secret::ApiKey(key.trim().into()))
    }

    /// A token for an HTTP bearer, OAuth 2.0 or OpenID Connect scheme. White space around it is
    /// dropped.
    pub fn bearer(token: &str) -> Self {
        Self::of(Secret::Bearer(format!("Bearer {}", token.trim())))
    }

    /// A user name and password for an HTTP basic scheme.
    pub fn basic(user: &str, password: &str) -> Self {
        Self::of(Secret::Basic(basic_authorization(user, password)))
    }

    /// Tokens from the OAuth 2.0 client credentials grant, renewed before they expire.
    pub fn client_credentials(client: &OAuthClient) -> Self {
        Self::of(Secret::OAuth(Arc::new(TokenSource::new(client, None))))
    }

    /// Tokens that act on a user's behalf, in exchange for the user's access token (RFC 8693).
    pub fn on_behalf_of(client: &OAuthClient, access_token: &str) -> Self {
        Self::of(Secret::OAuth(Arc::new(TokenSource::new(
            client,
            Some(access_token),
        ))))
    }

    /// Uses the credential only for the card's scheme of this name, for a card with several of a kind.
    #[must_use]
    pub fn for_scheme(mut self, name: impl Into<String>) -> Self {
        self.scheme = Some(name.into());
        self
    }

    fn of(secret: Secret) -> Self {
        Self {
            secret,
            scheme: None,
        }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.secret {
            Secret::ApiKey(_) => "API key",
            Secret::Bearer(_) => "bearer",
            Secret::Basic(_) => "basic",
            Secret::OAuth(_) => "OAuth",
        };
        (f.debug_struct("Credential")
            .field("kind", &kind)
            .field("scheme", &self.scheme))
        .finish_non_exhaustive()
    }
}
