//! Asking an OAuth 2.0 authorization server for tokens.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use a2akit_core::{Error, ErrorKind, Fetch, Result, confidential_url};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{StatusCode, Uri};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{basic_authorization, sensitive};

/// A card can name the server, and its answer takes many times its size once it is parsed.
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// A client of an OAuth 2.0 authorization server.
///
/// The token URL is given here and never read from a card, since whoever wrote the card would get
/// the secret. It must be HTTPS unless it is on loopback.
#[derive(Clone)]
pub struct OAuthClient {
    token_url: Uri,
    id: String,
    /// `None` for a public client.
    secret: Option<String>,
    secret_in_body: bool,
    pub(super) scopes: Option<String>,
    parameters: Vec<(String, String)>,
    fetch: Arc<dyn Fetch>,
}

/// What an authorization server issued. Its serde form holds the tokens, and `Debug` does not.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OAuthToken {
    /// The bearer token.
    pub access_token: String,
    /// The token that [`OAuthClient::refresh`] trades for a new one.
    pub refresh_token: Option<String>,
    /// When the access token expires, in seconds since 1970, if the server said.
    pub expires_at: Option<u64>,
}

impl OAuthClient {
    /// A client with a secret, which it sends by HTTP basic.
    pub fn new(token_url: &str, id: &str, secret: &str, fetch: impl Fetch) -> Result<Self> {
        Ok(Self {
            secret: Some(secret.trim().into()),
            ..Self::public(token_url, id, fetch)?
        })
    }

    /// A client that can keep no secret, such as a command on a user's computer.
    pub fn public(token_url: &str, id: &str, fetch: impl Fetch) -> Result<Self> {
        Ok(Self {
            token_url: confidential_url(token_url)?,
            id: id.into(),
            secret: None,
            secret_in_body: false,
            scopes: None,
            parameters: Vec::new(),
            fetch: Arc::new(fetch),
        })
    }

    /// Asks for these scopes in place of those that a card requires. Use it when the client is
    /// entitled to more than the agent should be handed.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.scopes = Some(Vec::from_iter(scopes.into_iter().map(Into::into)).join(" "));
        self
    }

    /// Adds a parameter to every request, such as `audience` or `resource` (RFC 8707).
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

    /// One token from the client credentials grant. To have tokens renewed as calls need them, use
    /// [`Credential::client_credentials`](crate::Credential::client_credentials).
    pub async fn client_credentials(&self) -> Result<OAuthToken> {
        self.own_or_exchanged(None, self.scopes.as_deref().unwrap_or_default())
            .await
    }

    /// Trades a token's refresh token for a new token, which replaces it.
    pub async fn refresh(&self, token: &OAuthToken) -> Result<OAuthToken> {
        let refresh_token = token.refresh_token.as_deref().ok_or_else(|| {
            Error::new(ErrorKind::Unauthenticated, "the token cannot be refreshed").unsent()
        })?;
        let form = [
            ("grant_type", "refresh_token"),
            ("refresh_token", refresh_token),
        ];
        let mut new = self.grant(&form).await?;
        new.refresh_token
            .get_or_insert_with(|| refresh_token.into());
        Ok(new)
    }

    /// The client's own token or, given a user's, one that acts for that user.
    pub(super) async fn own_or_exchanged(
        &self,
        user: Option<&str>,
        scopes: &str,
    ) -> Result<OAuthToken> {
        let Some(user) = user else {
            return self
                .grant(&[("grant_type", "client_credentials"), ("scope", scopes)])
                .await;
        };
        let form = [
            (
                "grant_type",
                "urn:ietf:params:oauth:grant-type:token-exchange",
            ),
            (
                "subject_token_type",
                "urn:ietf:params:oauth:token-type:access_token",
            ),
            ("subject_token", user),
            ("scope", scopes),
        ];
        self.grant(&form).await
    }

    pub(super) async fn grant(&self, form: &[(&str, &str)]) -> Result<OAuthToken> {
        let body = self.post(&self.token_url, form).await?;
        let is_bearer = body["token_type"]
            .as_str()
            .is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
        let access_token = body["access_token"].as_str().filter(|_| is_bearer);
        Ok(OAuthToken {
            access_token: access_token
                .ok_or_else(|| lacking("a bearer token"))?
                .into(),
            refresh_token: body["refresh_token"].as_str().map(Into::into),
            expires_at: seconds(&body["expires_in"]).map(|life| unix_now().saturating_add(life)),
        })
    }

    /// Sends the form's parameters that have a value, as this client.
    pub(super) async fn post(&self, url: &Uri, form: &[(&str, &str)]) -> Result<Value> {
        let mut request =
            http::Request::post(url).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut identity = Vec::new();
        match &self.secret {
            None => identity.push(("client_id", &self.id)),
            Some(secret) if self.secret_in_body => {
                identity.extend([("client_id", &self.id), ("client_secret", secret)]);
            }
            Some(secret) => {
                // RFC 6749 §2.3.1 has both form-encoded before they are joined.
                let encode = |text: &str| {
                    String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()))
                };
                let basic = basic_authorization(&encode(&self.id), &encode(secret));
                request = request.header(AUTHORIZATION, sensitive(&basic)?);
            }
        }
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(form.iter().filter(|(_, value)| !value.is_empty()))
            .extend_pairs(&self.parameters)
            .extend_pairs(identity)
            .finish();
        exchange(&self.fetch, request, body.into()).await
    }
}

impl OAuthToken {
    /// Whether the access token has expired, or will within the time that a call may take to arrive.
    pub fn is_expiring(&self) -> bool {
        self.seconds_left()
            .is_some_and(|left| left <= super::tokens::RENEWAL_MARGIN.as_secs())
    }

    pub(super) fn seconds_left(&self) -> Option<u64> {
        self.expires_at
            .map(|expiry| expiry.saturating_sub(unix_now()))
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

impl fmt::Debug for OAuthToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuthToken")
            .field("expires_at", &self.expires_at)
            .finish_non_exhaustive()
    }
}

/// The key in an error's metadata under which the server's error code is.
pub(super) const ERROR_CODE: &str = "oauthError";

/// A number of seconds, which some servers quote.
pub(super) fn seconds(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

pub(super) fn lacking(what: &str) -> Error {
    let message = format!("the authorization server's answer lacks {what}");
    Error::new(ErrorKind::Unauthenticated, message).unsent()
}

/// Errors are marked unsent, as the call to the agent that needed the token is.
pub(super) async fn exchange(
    fetch: &impl Fetch,
    head: http::request::Builder,
    body: Bytes,
) -> Result<Value> {
    let request = head
        .header(ACCEPT, "application/json")
        .body(body)
        .map_err(Error::internal)?;
    let reply = fetch.fetch(request).await.map_err(|error| {
        let message = format!("the authorization server cannot be reached: {error}");
        Error::new(ErrorKind::Unavailable, message)
            .with_source(error)
            .unsent()
    })?;
    if reply.body().len() > MAX_ANSWER_BYTES {
        let message = "the authorization server's answer is larger than 1 MiB";
        return Err(Error::new(ErrorKind::PayloadTooLarge, message).unsent());
    }
    let body: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
    if reply.status().is_success() && body["error"].is_null() {
        return Ok(body);
    }
    Err(refusal(reply.status(), &body).unsent())
}

/// Only the error's code is repeated: a description may quote the request, secret and all.
fn refusal(status: StatusCode, body: &Value) -> Error {
    let is_passing = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
    let kind = if is_passing {
        ErrorKind::Unavailable
    } else {
        ErrorKind::Unauthenticated
    };
    let message = format!("the authorization server answered {status}");
    let is_code =
        |code: &&str| code.len() <= 40 && code.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    match body["error"].as_str().filter(is_code) {
        Some(code) => {
            Error::new(kind, format!("{message} ({code})")).with_metadata(ERROR_CODE, code)
        }
        None => Error::new(kind, message),
    }
}

fn unix_now() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}
