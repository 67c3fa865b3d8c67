//! `a2akit server --proxy`: a gateway to one agent.

use std::path::PathBuf;

use a2akit::Origins;
use a2akit::auth::Credential;
use a2akit::client::CardRef;
use a2akit_gateway::{Prometheus, Upstream};
use http::HeaderName;

use super::access_log;
use super::serving::{self, Serving};
use crate::failure::{Failure, Result};
use crate::files;

/// Keeps the gateway's copies of tasks apart from any agent's tasks in the same database.
pub(super) const STORE_NAMESPACE: &str = "gateway";

#[derive(clap::Args)]
#[group(id = "proxying")]
#[command(next_help_heading = "Gateway to one agent")]
pub(crate) struct Args {
    /// Serve a gateway to the agent with this card: a host, a URL or a file
    #[arg(long, value_name = "CARD", group = "agent")]
    #[arg(conflicts_with_all = ["deduplicate", "reruns"])]
    proxy: Option<String>,

    /// Serve the agent only while these keys verify its card [default: take the card on trust]
    #[arg(long, value_name = "FILE", requires = "proxy")]
    jwks: Option<PathBuf>,

    /// Present the API key in this file to the agent
    #[arg(long, value_name = "FILE", requires = "proxy")]
    upstream_key_file: Option<PathBuf>,

    /// Present the bearer token in this file to the agent
    #[arg(long, value_name = "FILE", requires = "proxy")]
    #[arg(conflicts_with = "upstream_key_file")]
    upstream_token_file: Option<PathBuf>,

    /// Pass this header of callers on to the agent; repeatable
    #[arg(long, value_name = "NAME", requires = "proxy")]
    forward_header: Vec<HeaderName>,

    /// Let the card lead calls, credentials and forwarded headers to this origin too; repeatable
    #[arg(long, value_name = "ORIGIN", requires = "proxy")]
    share_with: Vec<String>,

    /// Print a line of JSON for each call, without its content
    #[arg(long, requires = "proxy")]
    access_log: bool,

    /// Serve Prometheus metrics at /metrics
    #[arg(long, requires = "proxy")]
    metrics: bool,
}

impl Args {
    /// `None` without `--proxy`.
    pub(super) fn upstream(&self) -> Result<Option<Upstream>> {
        let mut upstream = match (self.proxy.as_deref().map(CardRef::or_file), &self.jwks) {
            (None, _) => return Ok(None),
            (Some(card), Some(keys)) => Upstream::verified_by_file(card, keys),
            (Some(card), None) => Upstream::unsigned(card),
        };
        if let Some(path) = &self.upstream_key_file {
            upstream = upstream.credential(Credential::api_key(&files::read_text(path)?));
        }
        if let Some(path) = &self.upstream_token_file {
            upstream = upstream.credential(Credential::bearer(&files::read_text(path)?));
        }
        upstream = upstream.share_with(Origins::parse(&self.share_with)?);
        let forwarded = self.forward_header.iter().cloned();
        Ok(Some(forwarded.fold(upstream, Upstream::forward_header)))
    }

    pub(super) async fn run(&self, upstream: Upstream, serving: &Serving) -> Result<()> {
        let has_credential = self.upstream_key_file.is_some() || self.upstream_token_file.is_some();
        if has_credential && serving.is_open_to_all()? {
            let hint = "name the callers with --callers-file, --caller or --tls-client-ca, or run \
                        `a2akit gateway` with anonymous = true";
            return Err(Failure::usage("the proxy would lend its credential to anyone").hint(hint));
        }
        let upstream = upstream.connector(serving.connector()).required();
        let log = self.access_log.then(access_log::spool);
        let gateway = serving.gateway().await?.agent("", upstream);
        let mut gateway = access_log::add(gateway, log.as_ref());
        if self.metrics {
            gateway = gateway.metrics(Prometheus::install()?);
        }
        let gateway = gateway.start().await?;
        serving::run(gateway.serve_with(|agents| serving.serve(agents))?).await
    }
}
