//! An `[agents.NAME]` table.

use std::ops::Range;
use std::path::PathBuf;

use a2akit::auth::{Credential, OAuthClient};
use a2akit::client::{CardRef, HttpClient};
use a2akit::jws::{Publisher, RemoteKeySet};
use a2akit::v03::Flavor;
use a2akit::{Origins, Result};
use serde::Deserialize;
use toml::Spanned;

use super::source::{Secret, Source};
use crate::Upstream;
use crate::admission::read_keys;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Agent {
    card: Spanned<String>,
    jwks: Option<Spanned<String>>,
    #[serde(default)]
    unsigned: bool,
    pub(super) allow: Option<Vec<Spanned<String>>>,
    pub(super) scopes: Option<Spanned<Vec<String>>>,
    api_key: Option<Spanned<Secret>>,
    bearer: Option<Spanned<Secret>>,
    oauth: Option<Spanned<OAuth>>,
    #[serde(default)]
    forward_headers: Vec<Spanned<String>>,
    origins: Option<Spanned<Vec<String>>>,
    isolates_callers: Option<Spanned<bool>>,
    ca_cert: Option<Spanned<PathBuf>>,
    client_cert: Option<Spanned<PathBuf>>,
    client_key: Option<Spanned<PathBuf>>,
    v03_flavor: Option<Sdk>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OAuth {
    token_url: Spanned<String>,
    client_id: String,
    client_secret: Spanned<Secret>,
    scopes: Option<Vec<String>>,
    audience: Option<String>,
    #[serde(default)]
    exchange: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Sdk {
    Python,
    JavaScript,
}

impl Agent {
    /// The table's name is `at` in the source.
    pub(super) fn upstream(&self, source: &Source, at: Range<usize>) -> Result<Upstream> {
        let http = self.http(source, at.clone())?;
        let mut upstream = self.identify(self.trusted(source, &http, at)?, source, &http)?;
        if let Some(callers) = &self.allow {
            upstream = upstream.allow(callers.iter().map(Spanned::get_ref));
        }
        if let Some(scopes) = &self.scopes {
            upstream = upstream.require_scopes(scopes.get_ref());
        }
        for name in &self.forward_headers {
            let problem = "forward_headers takes names of headers, such as \"X-Request-Id\"";
            let name = source.take(name, |name| name.parse().map_err(|_| problem))?;
            upstream = upstream.forward_header(name);
        }
        if let Some(origins) = &self.origins {
            upstream = upstream.share_with(source.take(origins, Origins::parse)?);
        }
        if let Some(isolates) = self.isolates_callers.as_ref().filter(|it| *it.get_ref()) {
            upstream = upstream.isolates_callers_itself();
            source.take(isolates, |_| upstream.check())?;
        }
        let flavor = match self.v03_flavor {
            None => Flavor::Auto,
            Some(Sdk::Python) => Flavor::Python,
            Some(Sdk::JavaScript) => Flavor::JavaScript,
        };
        let connector = a2akit::v03::connector_with(http, flavor);
        Ok(match self.client_cert {
            Some(_) => upstream.authenticated_connector(connector),
            None => upstream.connector(connector),
        })
    }

    fn trusted(&self, source: &Source, http: &HttpClient, at: Range<usize>) -> Result<Upstream> {
        let problem =
            "card must be a URL, such as \"https://agent.example.com\", or a file that exists";
        let card = source.take(&self.card, |card| {
            let reference = match source.path(card) {
                _ if card.contains("://") => a2akit::http_url(card).ok().map(|_| card.into()),
                file => file.is_file().then(|| CardRef::from(file)),
            };
            reference.ok_or(problem)
        })?;
        match (&self.jwks, self.unsigned) {
            (None, true) => Ok(Upstream::unsigned(card)),
            (None, false) => Err(source.mistake(
                at,
                "nothing verifies this agent's card: add jwks = \"FILE or URL\" with its \
                 publisher's keys, or unsigned = true to take it on trust",
            )),
            (Some(jwks), true) => Err(source.mistake(
                jwks.span(),
                "jwks and unsigned exclude each other: remove one",
            )),
            (Some(url), false) if url.get_ref().contains("://") => {
                let keys = remote_keys(source, url, http)?;
                let publisher = Publisher::of_any_origin("the key set").with_remote_keys(keys);
                Ok(Upstream::verified(card, publisher))
            }
            (Some(file), false) => {
                let path = source.path(file.get_ref());
                source.take(file, |_| read_keys(&path))?;
                Ok(Upstream::verified_by_file(card, path))
            }
        }
    }

    fn identify(&self, upstream: Upstream, source: &Source, http: &HttpClient) -> Result<Upstream> {
        let one = "give only one of api_key, bearer and oauth";
        let oauth = match (&self.api_key, &self.bearer, &self.oauth) {
            (None, None, None) => return Ok(upstream),
            (Some(key), None, None) => {
                return Ok(upstream.credential(Credential::api_key(&source.secret(key)?)));
            }
            (None, Some(token), None) => {
                return Ok(upstream.credential(Credential::bearer(&source.secret(token)?)));
            }
            (None, None, Some(oauth)) => oauth.get_ref(),
            (_, Some(extra), _) | (Some(extra), ..) => {
                return Err(source.mistake(extra.span(), one));
            }
        };
        let secret = source.secret(&oauth.client_secret)?;
        let mut client = source.take(&oauth.token_url, |url| {
            OAuthClient::new(url, &oauth.client_id, &secret, http.clone())
        })?;
        if let Some(scopes) = &oauth.scopes {
            client = client.with_scopes(scopes);
        }
        if let Some(audience) = &oauth.audience {
            client = client.with_parameter("audience", audience);
        }
        Ok(match oauth.exchange {
            true => upstream.exchange_tokens(client),
            false => upstream.credential(Credential::client_credentials(&client)),
        })
    }

    /// Each agent has connections of its own, so that one cannot use up another's.
    fn http(&self, source: &Source, at: Range<usize>) -> Result<HttpClient> {
        let mut http = HttpClient::builder();
        if let Some(roots) = &self.ca_cert {
            http = http.root_certificates(source.file(roots)?);
        }
        match (&self.client_cert, &self.client_key) {
            (Some(chain), Some(key)) => {
                http = http.identity(source.file(chain)?, source.file(key)?);
            }
            (Some(one), None) | (None, Some(one)) => {
                return Err(source.mistake(one.span(), "give both client_cert and client_key"));
            }
            (None, None) => {}
        }
        http.build().map_err(|error| source.mistake(at, error))
    }
}

pub(super) fn remote_keys(
    source: &Source,
    url: &Spanned<String>,
    http: &HttpClient,
) -> Result<RemoteKeySet> {
    source.take(url, |url| RemoteKeySet::new(url, http.clone()))
}
