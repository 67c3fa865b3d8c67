//! Schemes in which the caller sends a secret that the server knows.

use std::borrow::Cow;
use std::sync::Arc;

use a2akit_core::{
    ApiKeySecurityScheme, BoxFuture, Caller, Context, HttpAuthSecurityScheme, Result,
    SecurityScheme,
};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use http::HeaderName;
use http::header::COOKIE;

use super::headers::{at_most_one, authorization, header};
use super::owners::Secrets;
use super::{Authenticator, unauthenticated};
use crate::misconfigured;

/// A key in a header, a query parameter or a cookie.
#[derive(Debug)]
pub struct ApiKey {
    name: String,
    place: Place,
    keys: Secrets,
}

/// An opaque token in `Authorization: Bearer`. For signed tokens there is [`Jwt`](crate::Jwt).
#[derive(Debug, Default)]
pub struct Bearer(Secrets);

/// A user name and password in `Authorization: Basic`.
#[derive(Debug, Default)]
pub struct Basic(Secrets);

#[derive(Debug)]
enum Place {
    /// `None` if the name is not one that a header can have.
    Header(Option<HeaderName>),
    Query,
    Cookie,
}

impl ApiKey {
    /// A key in this header, or gRPC metadata entry.
    pub fn header(name: impl Into<String>) -> Self {
        let name = name.into();
        Self {
            place: Place::Header(name.parse().ok()),
            name,
            keys: Secrets::default(),
        }
    }

    /// A key in this query parameter. URLs end up in logs, and gRPC has no query.
    pub fn query(name: impl Into<String>) -> Self {
        Self {
            place: Place::Query,
            name: name.into(),
            keys: Secrets::default(),
        }
    }

    /// A key in this cookie.
    pub fn cookie(name: impl Into<String>) -> Self {
        Self {
            place: Place::Cookie,
            name: name.into(),
            keys: Secrets::default(),
        }
    }

    /// Admits `caller`, a name or a [`Caller`], with `key`. White space around the key is dropped.
    #[must_use]
    pub fn caller(mut self, caller: impl Into<Caller>, key: &str) -> Self {
        self.keys.add(caller.into(), key.trim());
        self
    }

    /// Asks `find`, such as a database query, whose key it is when no listed caller has it.
    #[must_use]
    pub fn lookup<F>(mut self, find: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Caller>>> + Send + 'static,
    {
        self.keys.lookup = Some(Box::new(move |key| Box::pin(find(key))));
        self
    }

    fn presented<'c>(&self, context: &'c Context) -> Result<Option<Cow<'c, str>>> {
        match &self.place {
            Place::Header(None) => Ok(None),
            Place::Header(Some(name)) => Ok(header(&context.headers, name)?.map(Cow::Borrowed)),
            Place::Query => at_most_one(
                form_urlencoded::parse(context.uri.query().unwrap_or_default().as_bytes())
                    .filter(|(name, _)| *name == self.name)
                    .map(|(_, key)| key),
            ),
            Place::Cookie => at_most_one(
                (context.headers.get_all(COOKIE).iter())
                    .filter_map(|cookies| str::from_utf8(cookies.as_bytes()).ok())
                    .flat_map(|cookies| cookies.split(';'))
                    .filter_map(|cookie| cookie.trim().split_once('='))
                    .filter(|(name, _)| *name == self.name)
                    .map(|(_, key)| Cow::Borrowed(key)),
            ),
        }
    }
}

impl Bearer {
    /// Admits nobody yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Admits `caller`, a name or a [`Caller`], with `token`. White space around it is dropped.
    #[must_use]
    pub fn caller(mut self, caller: impl Into<Caller>, token: &str) -> Self {
        self.0.add(caller.into(), token.trim());
        self
    }

    /// Asks `find`, such as token introspection, whose token it is when no listed caller has it.
    #[must_use]
    pub fn lookup<F>(mut self, find: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Caller>>> + Send + 'static,
    {
        self.0.lookup = Some(Box::new(move |token| Box::pin(find(token))));
        self
    }
}

impl Basic {
    /// Admits nobody yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Admits `user`, a name or a [`Caller`], with `password`.
    #[must_use]
    pub fn caller(mut self, user: impl Into<Caller>, password: &str) -> Self {
        let user = user.into();
        if password.is_empty() || user.id.contains(':') {
            self.0.mistake = Some(format!(
                "{:?} needs a password, and no colon in its name",
                user.id
            ));
        }
        let pair = format!("{}:{password}", user.id);
        self.0.add(user, &pair);
        self
    }

    /// Asks `check` about a user name and password that no listed caller has.
    #[must_use]
    pub fn lookup<F>(mut self, check: impl Fn(String, String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Caller>>> + Send + 'static,
    {
        self.0.lookup = Some(Box::new(move |pair| match pair.split_once(':') {
            Some((user, password)) => Box::pin(check(user.into(), password.into())),
            None => Box::pin(std::future::ready(Ok(None))),
        }));
        self
    }
}

impl Authenticator for ApiKey {
    fn scheme(&self) -> Result<Option<SecurityScheme>> {
        let location = match self.place {
            Place::Header(_) => "header",
            Place::Query => "query",
            Place::Cookie => "cookie",
        };
        // Cookie names follow the same rule as header names, and parameters are held to it too.
        if self.name.parse::<HeaderName>().is_err() {
            return Err(misconfigured(format!(
                "{:?} is not a name for a {location}",
                self.name
            )));
        }
        let (location, name) = (location.into(), self.name.clone());
        self.keys.declare(ApiKeySecurityScheme {
            location,
            name,
            ..Default::default()
        })
    }

    fn authenticate<'a>(
        &'a self,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Option<Arc<Caller>>>> {
        Box::pin(async {
            match self.presented(context)? {
                Some(key) => self.keys.owner(&key, key.len(), context).await,
                None => Ok(None),
            }
        })
    }
}

impl Authenticator for Bearer {
    fn scheme(&self) -> Result<Option<SecurityScheme>> {
        self.0.declare(HttpAuthSecurityScheme {
            scheme: "Bearer".into(),
            ..Default::default()
        })
    }

    fn authenticate<'a>(
        &'a self,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Option<Arc<Caller>>>> {
        Box::pin(async {
            match authorization(&context.headers, "Bearer")? {
                Some(token) => self.0.owner(token, token.len(), context).await,
                None => Ok(None),
            }
        })
    }
}

impl Authenticator for Basic {
    fn scheme(&self) -> Result<Option<SecurityScheme>> {
        self.0.declare(HttpAuthSecurityScheme {
            scheme: "Basic".into(),
            ..Default::default()
        })
    }

    fn authenticate<'a>(
        &'a self,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Option<Arc<Caller>>>> {
        Box::pin(async {
            let Some(encoded) = authorization(&context.headers, "Basic")? else {
                return Ok(None);
            };
            let pair = (STANDARD_PAD_INDIFFERENT.decode(encoded).ok())
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .ok_or_else(|| unauthenticated("the credential is not UTF-8 in base64"))?;
            let password = pair.split_once(':').map_or("", |(_, password)| password);
            self.0.owner(&pair, password.len(), context).await
        })
    }
}
