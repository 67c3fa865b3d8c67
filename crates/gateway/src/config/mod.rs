//! A gateway's settings in TOML.

mod agent;
mod callers;
mod source;

use std::collections::BTreeMap;
use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use a2akit::auth::{Auth, MutualTls, Requirement};
use a2akit::jws::SigningKey;
use a2akit::serve::{Serve, Tls};
use a2akit::{Limits, Rate, Result};
use serde::Deserialize;
use toml::Spanned;

use crate::{Gateway, GatewayBuilder, routes};
use agent::Agent;
use callers::{Callers, Certificates, Issuer};
use source::{Secret, Source};

const DEFAULT_ADDRESS: ([u8; 4], u16) = ([127, 0, 0, 1], 8080);

/// What a config file says, checked as far as can be done without the network.
pub struct Config {
    gateway: GatewayBuilder,
    addresses: Vec<SocketAddr>,
    public_url: Option<String>,
    tls: Option<Tls>,
    grace: Option<Duration>,
    store: Option<String>,
    access_log: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    listen: Option<Spanned<String>>,
    public_url: Option<Spanned<String>>,
    store: Option<Spanned<Secret>>,
    sign_key: Option<Spanned<PathBuf>>,
    sign_kid: Option<String>,
    #[serde(default)]
    anonymous: bool,
    access_log: Option<bool>,
    metrics_readers: Option<Vec<Spanned<String>>>,
    grace_seconds: Option<u32>,
    allow_webhooks_to: Option<Spanned<Vec<String>>>,
    tls: Option<Certificates>,
    limits: Option<LimitTable>,
    #[serde(default)]
    callers: Callers,
    jwt: Option<Issuer>,
    #[serde(default)]
    agents: BTreeMap<Spanned<String>, Agent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitTable {
    rate: Option<Spanned<f64>>,
    burst: Option<Spanned<u32>>,
    streams: Option<usize>,
    tasks: Option<usize>,
}

impl Config {
    /// Reads a file, and the keys and secrets that it names. Its paths start at its own folder. An
    /// error names the line and the fix.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let source = &Source::open(path.as_ref())?;
        let file: File = source.parse()?;
        let addresses = file.addresses(source)?;
        let public_url = file.public_url.as_ref().map(|url| {
            let is_plain =
                |url: &&String| a2akit::http_url(url).is_ok() && !url.contains(['?', '#']);
            let problem = "public_url must be like \"https://agents.example.com\"";
            source.take(url, |url| {
                Some(url).filter(is_plain).cloned().ok_or(problem)
            })
        });
        Ok(Self {
            gateway: file.gateway(source, &addresses)?,
            addresses,
            public_url: public_url.transpose()?,
            tls: file.tls.as_ref().map(|it| it.tls(source)).transpose()?,
            grace: (file.grace_seconds).map(|seconds| Duration::from_secs(seconds.into())),
            store: file
                .store
                .as_ref()
                .map(|it| store(it, source))
                .transpose()?,
            access_log: file.access_log.unwrap_or(true),
        })
    }

    /// The file's `store`, if it has one: `memory`, `sqlite:PATH` or `postgres://…`. This crate
    /// links no database, so it is the caller's to open, and to give to [`start`](Self::start).
    pub fn store(&self) -> Option<&str> {
        self.store.as_deref()
    }

    /// Whether the file wants an [access log](GatewayBuilder::access_log).
    pub fn wants_access_log(&self) -> bool {
        self.access_log
    }

    /// Starts the gateway, once `finish` has added the store, the log and the metrics. Await the
    /// result to serve it.
    pub async fn start(
        self,
        finish: impl FnOnce(GatewayBuilder) -> GatewayBuilder,
    ) -> Result<Serve> {
        let serve = (finish(self.gateway).start().await?).serve(self.addresses.as_slice());
        let serve = self.public_url.into_iter().fold(serve, Serve::public_url);
        let serve = self.tls.into_iter().fold(serve, Serve::tls);
        Ok(self.grace.into_iter().fold(serve, Serve::grace))
    }
}

impl File {
    fn addresses(&self, source: &Source) -> Result<Vec<SocketAddr>> {
        let Some(listen) = &self.listen else {
            return Ok(vec![DEFAULT_ADDRESS.into()]);
        };
        let problem = "listen must be an address with a port, such as \"127.0.0.1:8080\"";
        let addresses = source.take(listen, |address| {
            address.to_socket_addrs().map_err(|_| problem)
        });
        Ok(addresses?.collect())
    }

    fn gateway(&self, source: &Source, addresses: &[SocketAddr]) -> Result<GatewayBuilder> {
        let sender = match &self.allow_webhooks_to {
            Some(private) => source.take(private, a2akit::webhooks::sender_allowing)?,
            None => a2akit::webhooks::sender(),
        };
        let mut gateway = Gateway::builder().webhooks(sender);
        if let Some(limits) = &self.limits {
            gateway = gateway.limits(limits.limits(source)?);
        }
        if let Some(readers) = &self.metrics_readers {
            self.check_callers(readers, source)?;
            gateway = gateway.metrics_readers(readers.iter().map(Spanned::get_ref));
        }
        if let Some(path) = &self.sign_key {
            if self.public_url.is_none() && addresses.iter().any(|it| it.ip().is_unspecified()) {
                let problem = "signed cards need a fixed address: add public_url";
                return Err(source.mistake(path.span(), problem));
            }
            let pem = source.file(path)?;
            let key = source.take(path, |_| SigningKey::from_pem(pem))?;
            gateway = gateway.sign(self.sign_kid.iter().fold(key, SigningKey::with_id));
        }
        if self.agents.is_empty() {
            return Err(source.mistake(0..0, "there is no agent: add an [agents.NAME] table"));
        }
        for (name, agent) in &self.agents {
            source.take(name, |name| routes::check_name(name))?;
            self.check_audience(agent, source)?;
            gateway = gateway.agent(name.get_ref(), agent.upstream(source, name.span())?);
        }
        Ok((self.auth(source)?.into_iter()).fold(gateway, GatewayBuilder::auth))
    }

    fn auth(&self, source: &Source) -> Result<Option<Auth>> {
        if self.callers.is_empty() && self.jwt.is_none() && !self.asks_for_certificates() {
            let problem =
                "nobody may call: add [callers] or [jwt], or put anonymous = true at the top";
            return self
                .anonymous
                .then_some(None)
                .ok_or_else(|| source.mistake(0..0, problem));
        }
        let (mut auth, mut naming) = (Auth::new(), Vec::new());
        if !self.callers.is_empty() {
            auth = auth.scheme("apiKey", callers::api_keys(&self.callers, source)?);
            naming.push("apiKey");
        }
        if let Some(issuer) = &self.jwt {
            auth = auth.scheme("token", issuer.scheme(source)?);
            naming.push("token");
        }
        // A caller without a certificate gets through the handshake, so it is refused here.
        if self.asks_for_certificates() {
            auth = auth.scheme("certificate", MutualTls::new());
            for scheme in naming {
                auth = auth.require(Requirement::of(scheme).and("certificate"));
            }
        }
        Ok(Some(if self.anonymous {
            auth.allow_anonymous()
        } else {
            auth
        }))
    }

    fn asks_for_certificates(&self) -> bool {
        self.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some())
    }

    /// Beside keys or tokens a certificate is required and names nobody, since many may share it.
    fn certificates_name_callers(&self) -> bool {
        self.asks_for_certificates() && self.callers.is_empty() && self.jwt.is_none()
    }

    /// Refuses an `allow` or `scopes` that no caller could meet.
    fn check_audience(&self, agent: &Agent, source: &Source) -> Result<()> {
        if let Some(scopes) = agent.scopes.as_ref().filter(|_| self.jwt.is_none()) {
            return Err(source.mistake(scopes.span(), "only tokens have scopes: add [jwt]"));
        }
        self.check_callers(agent.allow.as_deref().unwrap_or_default(), source)
    }

    fn check_callers(&self, ids: &[Spanned<String>], source: &Source) -> Result<()> {
        let could_call = |id: &str| {
            self.callers.contains_key(id)
                || (self.jwt.is_some() && id.contains('#'))
                || (self.certificates_name_callers() && id.starts_with("x509:"))
        };
        let unknown = ids.iter().find(|id| !could_call(id.get_ref()));
        unknown.map_or(Ok(()), |id| {
            let problem = format!(
                "there is no caller {:?}: add it to [callers], or write a token's as \"ISSUER#SUBJECT\"",
                id.get_ref()
            );
            Err(source.mistake(id.span(), problem))
        })
    }
}

impl LimitTable {
    fn limits(&self, source: &Source) -> Result<Limits> {
        let mut limits = Limits::default();
        limits.streams = self.streams.unwrap_or(limits.streams);
        limits.unfinished_tasks = self.tasks.unwrap_or(limits.unfinished_tasks);
        match (&self.rate, &self.burst) {
            (Some(rate), burst) => {
                let per_second = *rate.get_ref();
                let burst =
                    (burst.as_ref()).map_or((2.0 * per_second).ceil() as u32, |it| *it.get_ref());
                limits.rate = Some(Rate { per_second, burst });
                source.take(rate, |_| limits.check())?;
            }
            (None, Some(burst)) => {
                return Err(source.mistake(
                    burst.span(),
                    "a burst needs a rate: add one, in calls a second",
                ));
            }
            (None, None) => {}
        }
        Ok(limits)
    }
}

fn store(named: &Spanned<Secret>, source: &Source) -> Result<String> {
    let store = source.secret(named)?;
    match store.split_once(':') {
        None if store == "memory" => Ok(store),
        Some(("postgres" | "postgresql", _)) => Ok(store),
        Some(("sqlite", path)) if !matches!(path, "" | ":memory:") => {
            let path = source.path(path.strip_prefix("//").unwrap_or(path));
            Ok(format!("sqlite:{}", path.display()))
        }
        _ => {
            let problem = "store must be \"memory\", \"sqlite:PATH\" or \"postgres://…\"";
            Err(source.mistake(named.span(), problem))
        }
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("addresses", &self.addresses)
            .field("gateway", &self.gateway)
            .finish_non_exhaustive()
    }
}
