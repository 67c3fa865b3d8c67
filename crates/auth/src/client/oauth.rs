//! Getting OAuth 2.0 access tokens, and keeping them until they are about to expire.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Fetch, Origin, Result};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode, Uri};
use serde_json::Value;
use tokio::time::Instant;

use super::{basic_authorization, sensitive};
use crate::misconfigured;

/// A token is renewed this long before it expires, or at half its life if that is later.
const RENEWAL_MARGIN: Duration = Duration::from_secs(30);
/// For a token whose life the issuer does not state.
const DEFAULT_LIFE: Duration = Duration::from_secs(5 * 60);
const MAX_LIFE: Duration = Duration::from_secs(24 * 60 * 60);
/// Calls that fail together cost the issuer one request, not one each.
const MIN_REQUEST_GAP: Duration = Duration::from_secs(1);
/// Cards choose the scopes, so the tokens kept for them are bounded.
const MAX_SCOPE_SETS: usize = 64;

/// A confidential client of an OAuth 2.0 authorization server.
///
/// The token URL is given here and never read from a card, since whoever wrote the card would get
/// the secret.
#[derive(Clone)]
pub struct OAuthClient {
    token_url: Uri,
    id: String,
    secret: String,
    secret_in_body: bool,
    scopes: Option<String>,
    parameters: Vec<(String, String)>,
    fetch: Arc<dyn Fetch>,
}

impl OAuthClient {
    /// A client that authenticates with HTTP basic, and asks for the scopes that a card requires.
    pub fn new(token_url: &str, id: &str, secret: &str, fetch: impl Fetch) -> Result<Self> {
        let is_web = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
        let url = token_url
            .parse()
            .ok()
            .filter(|url| is_web(url) && token_url.parse::<Origin>().is_ok());
        Ok(Self {
            token_url: url
                .ok_or_else(|| misconfigured("a token URL is http or https, with no user name"))?,
            id: id.into(),
            secret: secret.trim().into(),
            secret_in_body: false,
            scopes: None,
            parameters: Vec::new(),
            fetch: Arc::new(fetch),
        })
    }

    /// Asks for these scopes, whatever a card requires. Use it when the client is entitled to more
    /// than the agent should be handed.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.scopes = Some(
            scopes
                .into_iter()
                .map(Into::into)
                .collect::<Vec<_>>()
                .join(" "),
        );
        self
    }

    /// Adds a parameter to token requests, such as `audience` or `resource` (RFC 8707).
    #[must_use]
    pub fn with_parameter(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// Sends the id and secret in the request's body, for a server that does not take HTTP basic.
    #[must_use]
    pub fn with_secret_in_body(mut self) -> Self {
        self.secret_in_body = true;
        self
    }
}

impl fmt::Debug for OAuthClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("OAuthClient")
            .field("host", &self.token_url.host())
            .field("id", &self.id))
        .finish_non_exhaustive()
    }
}

/// One grant, with the tokens that it has given for each set of scopes.
pub(super) struct TokenSource {
    client: OAuthClient,
    /// The user's token, for an exchange.
    subject: Option<String>,
    by_scopes: Mutex<HashMap<String, Arc<tokio::sync::Mutex<State>>>>,
}

/// The tokens for one set of scopes.
pub(super) struct Tokens {
    source: Arc<TokenSource>,
    scopes: String,
    state: Arc<tokio::sync::Mutex<State>>,
}

#[derive(Clone)]
pub(super) struct Token {
    pub authorization: HeaderValue,
    /// Whether it was issued a moment ago, so that another would fare no better.
    pub is_new: bool,
    issued: Instant,
    life: Duration,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    failure: Option<(Error, Instant)>,
}

impl TokenSource {
    pub(super) fn new(client: &OAuthClient, subject: Option<&str>) -> Self {
        Self {
            client: client.clone(),
            subject: subject.map(Into::into),
            by_scopes: Mutex::default(),
        }
    }

    pub(super) fn tokens(self: &Arc<Self>, required: &[String]) -> Tokens {
        let scopes = self
            .client
            .scopes
            .clone()
            .unwrap_or_else(|| required.join(" "));
        let mut by_scopes = self
            .by_scopes
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if by_scopes.len() >= MAX_SCOPE_SETS {
            by_scopes.clear();
        }
        let state = Arc::clone(by_scopes.entry(scopes.clone()).or_default());
        Tokens {
            source: Arc::clone(self),
            scopes,
            state,
        }
    }

    async fn issue(&self, scopes: &str) -> Result<Token> {
        let issued = Instant::now();
        let reply = self
            .client
            .fetch
            .fetch(self.request(scopes)?)
            .await
            .map_err(|error| {
                let message = format!("no token could be requested: {error}");
                Error::new(ErrorKind::Unavailable, message).with_source(error)
            })?;
        let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        if !reply.status().is_success() {
            return Err(refusal(reply.status(), &body));
        }
        let is_bearer = body["token_type"]
            .as_str()
            .is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
        let token = body["access_token"]
            .as_str()
            .filter(|_| is_bearer)
            .ok_or_else(|| {
                Error::new(
                    ErrorKind::Unauthenticated,
                    "the token endpoint gave no bearer token",
                )
            })?;
        // Some servers quote the number.
        let seconds = body["expires_in"]
            .as_u64()
            .or_else(|| body["expires_in"].as_str()?.parse().ok());
        let life = seconds
            .map_or(DEFAULT_LIFE, Duration::from_secs)
            .min(MAX_LIFE);
        Ok(Token {
            authorization: sensitive(&format!("Bearer {token}"))?,
            is_new: true,
            issued,
            life,
        })
    }

    fn request(&self, scopes: &str) -> Result<http::Request<Bytes>> {
        let client = &self.client;
        let mut form = form_urlencoded::Serializer::new(String::new());
        match &self.subject {
            None => form.append_pair("grant_type", "client_credentials"),
            Some(token) => form.extend_pairs([
                (
                    "grant_type",
                    "urn:ietf:params:oauth:grant-type:token-exchange",
                ),
                (
                    "subject_token_type",
                    "urn:ietf:params:oauth:token-type:access_token",
                ),
                ("subject_token", token),
            ]),
        };
        form.extend_pairs((!scopes.is_empty()).then_some(("scope", scopes)));
        form.extend_pairs(&client.parameters);
        let mut request = http::Request::post(&client.token_url)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json");
        if client.secret_in_body {
            form.extend_pairs([("client_id", &client.id), ("client_secret", &client.secret)]);
        } else {
            // RFC 6749 §2.3.1 has both form-encoded before they are joined.
            let encode =
                |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            let basic = basic_authorization(&encode(&client.id), &encode(&client.secret));
            request = request.header(AUTHORIZATION, sensitive(&basic)?);
        }
        request.body(form.finish().into()).map_err(Error::internal)
    }
}

impl Tokens {
    pub(super) async fn current(&self) -> Result<Token> {
        self.other_than(None).await
    }

    /// A token in place of one that the agent refused. Calls that were refused together share it.
    pub(super) async fn replace(&self, refused: &Token) -> Result<Token> {
        self.other_than(Some(refused)).await
    }

    async fn other_than(&self, refused: Option<&Token>) -> Result<Token> {
        let mut state = self.state.lock().await;
        state.token.take_if(|token| {
            token.issued.elapsed() >= token.life
                || refused.is_some_and(|old| old.issued == token.issued)
        });
        if let Some(token) = state.token.as_ref().filter(|token| !token.is_due()) {
            return Ok(Token {
                is_new: token.issued.elapsed() < MIN_REQUEST_GAP,
                ..token.clone()
            });
        }
        let error = match state
            .failure
            .as_ref()
            .filter(|(_, at)| at.elapsed() < MIN_REQUEST_GAP)
        {
            Some((error, _)) => error.clone(),
            None => match self.source.issue(&self.scopes).await {
                Ok(token) => return Ok(state.token.insert(token).clone()),
                Err(error) => state
                    .failure
                    .insert((error.unsent(), Instant::now()))
                    .0
                    .clone(),
            },
        };
        // A renewal that fails does not matter while the old token lasts.
        state.token.clone().ok_or(error)
    }
}

impl Token {
    fn is_due(&self) -> bool {
        self.issued.elapsed() >= self.life - RENEWAL_MARGIN.min(self.life / 2)
    }
}

/// Only the error's code is repeated: a description may quote the request, secret and all.
fn refusal(status: StatusCode, body: &Value) -> Error {
    let is_code =
        |code: &&str| code.len() <= 40 && code.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    let code = body["error"]
        .as_str()
        .filter(is_code)
        .map(|code| format!(" ({code})"));
    let is_passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
    let kind = if is_passing {
        ErrorKind::Unavailable
    } else {
        ErrorKind::Unauthenticated
    };
    Error::new(
        kind,
        format!(
            "the token endpoint answered {status}{}",
            code.unwrap_or_default()
        ),
    )
}
