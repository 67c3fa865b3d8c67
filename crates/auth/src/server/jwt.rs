//! OAuth 2.0 and OpenID Connect access tokens.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use a2akit_core::{
    BoxFuture, Caller, ClientCertificates, Context, Error, ErrorKind, Fetch,
    HttpAuthSecurityScheme, OAuth2SecurityScheme, OAuthFlows, OpenIdConnectSecurityScheme, Result,
    SecurityScheme,
};
use a2akit_jws::{KeySet, RemoteKeySet, Token, VerifyError};
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Map, Value};

use super::cache::{Accepted, Fingerprint};
use super::headers::authorization;
use super::{Authenticator, unauthenticated};
use crate::misconfigured;

/// How far the issuer's clock may be from ours, in seconds.
const CLOCK_SKEW: f64 = 30.0;

/// A signed token in `Authorization: Bearer`, from one issuer and for one audience.
///
/// The token needs `iss`, `aud`, `exp` and a `sub` (or `client_id`). The caller's id is
/// `{iss}#{sub}`, so that no issuer can speak for another's users. Its scopes come from `scope` or
/// `scp`. A token that is bound to a client certificate (RFC 8705) is good only with it.
pub struct Jwt {
    issuer: String,
    audience: String,
    keys: IssuerKeys,
    scheme: SecurityScheme,
    accepted: Accepted,
}

/// Where an issuer's keys come from.
#[derive(Debug)]
#[non_exhaustive]
pub enum IssuerKeys {
    /// Keys that never change.
    Given(Arc<KeySet>),
    /// Keys that are fetched, and fetched again when the issuer rotates them.
    Remote(Box<RemoteKeySet>),
}

impl Jwt {
    /// Tokens from an OpenID Connect provider, whose keys are discovered on first use. The card
    /// declares an OpenID Connect scheme.
    pub fn open_id_connect(issuer: &str, audience: &str, fetch: impl Fetch) -> Result<Self> {
        let url = format!(
            "{}/.well-known/openid-configuration",
            issuer.trim_end_matches('/')
        );
        let keys = RemoteKeySet::discovered(&url, issuer, fetch)
            .map_err(|error| misconfigured(format!("the issuer cannot be used: {error}")))?;
        let scheme = OpenIdConnectSecurityScheme {
            open_id_connect_url: url,
            ..Default::default()
        };
        Ok(Self {
            scheme: scheme.into(),
            ..Self::new(issuer, audience, keys)
        })
    }

    /// Tokens that one of `keys` signed: a [`KeySet`] or a [`RemoteKeySet`]. The card declares an
    /// HTTP bearer scheme.
    pub fn new(issuer: &str, audience: &str, keys: impl Into<IssuerKeys>) -> Self {
        let (scheme, bearer_format) = ("Bearer".into(), "JWT".into());
        Self {
            issuer: issuer.into(),
            audience: audience.into(),
            keys: keys.into(),
            scheme: HttpAuthSecurityScheme {
                scheme,
                bearer_format,
                ..Default::default()
            }
            .into(),
            accepted: Accepted::default(),
        }
    }

    /// Has the card declare an OAuth 2.0 scheme instead, with the flow by which callers get a token.
    #[must_use]
    pub fn oauth2(mut self, flow: impl Into<OAuthFlows>) -> Self {
        self.scheme = OAuth2SecurityScheme {
            flows: flow.into(),
            ..Default::default()
        }
        .into();
        self
    }

    async fn check(&self, text: &str, context: &Context) -> Result<Arc<Caller>> {
        let fingerprint = Fingerprint::of(text);
        if let Some(caller) = self.accepted.get(fingerprint) {
            return Ok(caller);
        }
        let token = Token::parse(text).map_err(refusal)?;
        let claims: Value = serde_json::from_slice(token.unverified_payload())
            .map_err(|_| unauthenticated("the token's claims are not JSON"))?;
        // First, so that another issuer's token neither waits for this one's keys nor fetches them.
        if claims["iss"] != *self.issuer {
            return Err(unauthenticated("the token is from another issuer"));
        }
        if token.media_type().is_some_and(is_for_another_purpose) {
            return Err(unauthenticated("the token's typ is not an access token's"));
        }
        let keys = match &self.keys {
            IssuerKeys::Given(keys) => Arc::clone(keys),
            IssuerKeys::Remote(remote) => remote.keys(token.key_id()).await.map_err(refusal)?,
        };
        token.verify(&keys).map_err(refusal)?;

        if !values(&claims["aud"]).any(|audience| audience == self.audience) {
            return Err(unauthenticated("the token is for another audience"));
        }
        let mut life = time_left(&claims)?;
        if !claims["cnf"].is_null() {
            check_holder(&claims["cnf"], context)?;
            // The next request may come over another connection.
            life = Duration::ZERO;
        }
        Ok(self.accepted.put(fingerprint, self.caller(claims)?, life))
    }

    fn caller(&self, claims: Value) -> Result<Caller> {
        let subject = (claims["sub"].as_str().or(claims["client_id"].as_str()))
            .filter(|subject| !subject.is_empty())
            .ok_or_else(|| unauthenticated("the token has no subject"))?;
        let mut caller = Caller::new(format!("{}#{subject}", self.issuer));
        let scopes = values(&claims["scope"]).chain(values(&claims["scp"]));
        caller.scopes = scopes
            .flat_map(str::split_ascii_whitespace)
            .map(Into::into)
            .collect();
        caller.claims = serde_json::from_value::<Map<String, Value>>(claims)
            .ok()
            .map(Into::into);
        Ok(caller)
    }
}

impl Authenticator for Jwt {
    fn scheme(&self) -> Result<Option<SecurityScheme>> {
        if self.issuer.is_empty() || self.audience.is_empty() {
            return Err(misconfigured("tokens need an issuer and an audience"));
        }
        Ok(Some(self.scheme.clone()))
    }

    fn authenticate<'a>(
        &'a self,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Option<Arc<Caller>>>> {
        Box::pin(async {
            match authorization(&context.headers, "Bearer")? {
                Some(token) => self.check(token, context).await.map(Some),
                None => Ok(None),
            }
        })
    }
}

impl fmt::Debug for Jwt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Jwt")
            .field("issuer", &self.issuer)
            .field("audience", &self.audience))
        .finish_non_exhaustive()
    }
}

impl From<KeySet> for IssuerKeys {
    fn from(keys: KeySet) -> Self {
        Self::Given(Arc::new(keys))
    }
}

impl From<RemoteKeySet> for IssuerKeys {
    fn from(keys: RemoteKeySet) -> Self {
        Self::Remote(Box::new(keys))
    }
}

/// An issuer signs logout tokens and the like with the same keys, and marks them as `logout+jwt` does.
/// RFC 9068 admits only `at+jwt`, but most issuers mark their access tokens `JWT`.
fn is_for_another_purpose(media_type: &str) -> bool {
    let media_type = media_type.to_ascii_lowercase();
    media_type.ends_with("+jwt") && media_type.trim_start_matches("application/") != "at+jwt"
}

/// The strings of a claim that may be one string or a list.
fn values(claim: &Value) -> impl Iterator<Item = &str> {
    let list = claim
        .as_array()
        .map_or(std::slice::from_ref(claim), Vec::as_slice);
    list.iter().filter_map(Value::as_str)
}

fn time_left(claims: &Value) -> Result<Duration> {
    let now = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs_f64();
    let expiry = claims["exp"]
        .as_f64()
        .ok_or_else(|| unauthenticated("the token has no expiry"))?;
    let start = &claims["nbf"];
    if !start.is_null() && start.as_f64().is_none_or(|start| start > now + CLOCK_SKEW) {
        return Err(unauthenticated("the token is not valid yet"));
    }
    if expiry + CLOCK_SKEW <= now {
        return Err(unauthenticated("the token has expired"));
    }
    Ok(Duration::try_from_secs_f64(expiry + CLOCK_SKEW - now).unwrap_or(Duration::MAX))
}

/// A token with `cnf` is for one holder. A binding that cannot be checked here, such as DPoP's, must
/// not pass as a plain bearer token.
fn check_holder(confirmation: &Value, context: &Context) -> Result<()> {
    let certificate = context
        .extensions
        .get()
        .and_then(|ClientCertificates(chain)| chain.first());
    let thumbprint = certificate.map(|der| URL_SAFE_NO_PAD.encode(digest(&SHA256, der)));
    match thumbprint {
        Some(thumbprint) if confirmation["x5t#S256"] == thumbprint => Ok(()),
        _ => Err(unauthenticated(
            "the token is bound to a key that the caller has not shown",
        )),
    }
}

fn refusal(error: VerifyError) -> Error {
    match error {
        VerifyError::KeysUnavailable(_) => Error::new(
            ErrorKind::Unavailable,
            "tokens cannot be checked at the moment",
        )
        .with_retry_after(Duration::from_secs(2)),
        _ => unauthenticated("the token is not signed by the issuer"),
    }
    .with_source(error)
}
