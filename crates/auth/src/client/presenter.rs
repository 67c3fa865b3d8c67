//! Putting the chosen credentials on each call.

use std::sync::Arc;

use a2akit_core::{BoxFuture, Context, Error, ErrorKind, Handler, Request, Response, Result};
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, Uri};

use super::choice::{Chosen, Place};
use super::credential::Secret;
use super::sensitive;
use super::tokens::Tokens;
use crate::misconfigured;

pub(super) struct Presenter {
    inner: Arc<dyn Handler>,
    headers: HeaderMap,
    /// `name=value` pairs, as they are sent.
    cookies: Vec<String>,
    query: Vec<String>,
    tokens: Option<Tokens>,
}

impl Presenter {
    pub(super) fn new(inner: Arc<dyn Handler>, chosen: Vec<Chosen<'_>>) -> Result<Self> {
        let (mut headers, mut tokens) = (HeaderMap::new(), None);
        let (mut cookies, mut query) = (Vec::new(), Vec::new());
        for Chosen {
            credential,
            place,
            scopes,
        } in chosen
        {
            let text = match &credential.secret {
                Secret::ApiKey(text) | Secret::Bearer(text) | Secret::Basic(text) => text,
                Secret::OAuth(source) => {
                    tokens = Some(source.tokens(scopes));
                    continue;
                }
            };
            let value = sensitive(text)?;
            match place {
                Place::Header(name) => drop(headers.insert(name, value)),
                Place::Cookie(_) if text.contains(';') => {
                    return Err(
                        misconfigured("a key with a semicolon cannot go in a cookie").unsent(),
                    );
                }
                Place::Cookie(name) => cookies.push(format!("{name}={text}")),
                Place::Query(name) => {
                    let mut pair = form_urlencoded::Serializer::new(String::new());
                    query.push(pair.append_pair(name, text).finish());
                }
            }
        }
        Ok(Self {
            inner,
            headers,
            cookies,
            query,
            tokens,
        })
    }

    /// What the context already has under the same names is replaced.
    fn add_fixed(&self, context: &mut Context) -> Result<()> {
        for (name, value) in &self.headers {
            context.headers.insert(name, value.clone());
        }
        if !self.cookies.is_empty() {
            let lines = context
                .headers
                .get_all(COOKIE)
                .iter()
                .filter_map(|line| line.to_str().ok());
            let cookies = merged(lines.flat_map(|line| line.split(';')), &self.cookies).join("; ");
            context.headers.insert(COOKIE, sensitive(&cookies)?);
        }
        if !self.query.is_empty() {
            let query = merged(
                context.uri.query().unwrap_or_default().split('&'),
                &self.query,
            );
            context.uri = format!("/?{}", query.join("&"))
                .parse::<Uri>()
                .map_err(Error::internal)?;
        }
        Ok(())
    }

    async fn call_with_token(
        &self,
        tokens: &Tokens,
        request: Request,
        mut context: Context,
    ) -> Result<Response> {
        let token = tokens.current().await?;
        context
            .headers
            .insert(AUTHORIZATION, token.authorization.clone());
        if token.is_new {
            return self.inner.call(request, context).await;
        }
        // A token from the cache may have been revoked. A refused call did nothing, so it is safe to repeat.
        match self.inner.call(request.clone(), context.clone()).await {
            Err(error) if error.kind() == ErrorKind::Unauthenticated => {
                context
                    .headers
                    .insert(AUTHORIZATION, tokens.replace(&token).await?.authorization);
                self.inner.call(request, context).await
            }
            answer => answer,
        }
    }
}

impl Handler for Presenter {
    fn call(&self, request: Request, mut context: Context) -> BoxFuture<'_, Result<Response>> {
        match (self.add_fixed(&mut context), &self.tokens) {
            (Ok(()), None) => self.inner.call(request, context),
            (Ok(()), Some(tokens)) => Box::pin(self.call_with_token(tokens, request, context)),
            (Err(error), _) => Box::pin(std::future::ready(Err(error))),
        }
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        self.inner.admit(context)
    }
}

/// The `name=value` pairs of both, with `ours` in place of any that has the same name.
fn merged<'a>(theirs: impl Iterator<Item = &'a str>, ours: &'a [String]) -> Vec<&'a str> {
    let name = |pair: &'a str| pair.split_once('=').map_or(pair, |(name, _)| name);
    let ours = ours.iter().map(String::as_str);
    (theirs.map(str::trim))
        .filter(|pair| !pair.is_empty() && !ours.clone().any(|own| name(own) == name(pair)))
        .chain(ours.clone())
        .collect()
}
