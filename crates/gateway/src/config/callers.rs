//! Who may call: `[callers]`, `[jwt]` and `[tls]`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use a2akit::Result;
use a2akit::auth::{ApiKey, Authenticator, Jwt};
use a2akit::client::HttpClient;
use a2akit::serve::Tls;
use serde::Deserialize;
use toml::Spanned;

use super::agent::remote_keys;
use super::source::{Secret, Source};
use crate::admission::read_keys;

pub(super) type Callers = BTreeMap<String, Spanned<Secret>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Issuer {
    issuer: Spanned<String>,
    audience: Spanned<String>,
    jwks: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Certificates {
    cert: Spanned<PathBuf>,
    key: Spanned<PathBuf>,
    pub(super) client_ca: Option<Spanned<PathBuf>>,
}

pub(super) fn api_keys(callers: &Callers, source: &Source) -> Result<ApiKey> {
    let (mut scheme, mut owners) = (ApiKey::header("X-API-Key"), BTreeMap::new());
    for (name, secret) in callers {
        let key = source.secret(secret)?;
        source.take(secret, |_| {
            ApiKey::header("X-API-Key").caller(&**name, &key).scheme()
        })?;
        scheme = scheme.caller(&**name, &key);
        if let Some(other) = owners.insert(key, name) {
            let problem = format!("{name:?} has the key of {other:?}: give each caller its own");
            return Err(source.mistake(secret.span(), problem));
        }
    }
    Ok(scheme)
}

impl Issuer {
    pub(super) fn scheme(&self, source: &Source) -> Result<Jwt> {
        let (issuer, audience) = (self.issuer.get_ref(), self.audience.get_ref());
        let mut needed = [&self.issuer, &self.audience].into_iter();
        if let Some(empty) = needed.find(|text| text.get_ref().is_empty()) {
            return Err(source.mistake(empty.span(), "give the value that tokens must have"));
        }
        let http = HttpClient::default();
        match &self.jwks {
            None => source.take(&self.issuer, |issuer| {
                Jwt::open_id_connect(issuer, audience, http)
            }),
            Some(url) if url.get_ref().contains("://") => {
                Ok(Jwt::new(issuer, audience, remote_keys(source, url, &http)?))
            }
            Some(file) => {
                let keys = source.take(file, |file| read_keys(&source.path(file)))?;
                Ok(Jwt::new(issuer, audience, keys))
            }
        }
    }
}

impl Certificates {
    pub(super) fn tls(&self, source: &Source) -> Result<Tls> {
        let (chain, key) = (source.file(&self.cert)?, source.file(&self.key)?);
        let roots = self.client_ca.as_ref().map(|roots| source.file(roots));
        let tls = match roots.transpose()? {
            Some(roots) => Tls::mutual_from_pem(chain, key, roots),
            None => Tls::from_pem(chain, key),
        };
        source.take(&self.cert, |_| tls)
    }
}
