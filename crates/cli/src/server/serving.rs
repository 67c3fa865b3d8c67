//! The flags of every command that serves agents.

use std::io::Write;
use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::time::Duration;

use a2akit::client::{Connector, HttpClient};
use a2akit::jws::SigningKey;
use a2akit::serve::{ConnectionLimits, Serve};
use a2akit::{Agents, Limits, Mount, Rate, Server, ServerBuilder};
use a2akit_gateway::{Gateway, GatewayBuilder};

use super::Admission;
use super::store::StoreArgs;
use crate::failure::Result;
use crate::files;
use crate::names::{Binding, Flavor};

#[derive(clap::Args)]
#[command(next_help_heading = "Serving")]
pub(crate) struct Serving {
    /// The address for the card and all bindings; port 0 takes any free port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,

    /// The URL at which callers reach this server, for its card
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,

    /// Serve only this binding; repeatable, preferred first [default: all]
    #[arg(long, value_name = "BINDING", ignore_case = true)]
    transport: Vec<Binding>,

    /// Serve protocol 1.0 alone
    #[arg(long)]
    no_v03: bool,

    /// Whose reading of protocol 0.3 to follow on REST and gRPC
    #[arg(long, value_name = "SDK", default_value = "auto")]
    v03_flavor: Flavor,

    #[command(flatten)]
    pub(super) store: StoreArgs,

    /// Answer a repeated messageId with the task that it first went to
    #[arg(long)]
    deduplicate: bool,

    /// Run a task again if its server stops or dies, up to this many times, instead of failing it
    #[arg(long, value_name = "N", default_value_t = 0)]
    reruns: u32,

    /// How long running tasks get to finish at shutdown
    #[arg(long, value_name = "DURATION", default_value = "20s")]
    #[arg(value_parser = crate::names::duration)]
    grace: Duration,

    #[command(flatten)]
    security: Security,

    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Security")]
struct Security {
    #[command(flatten)]
    admission: Admission,

    /// Sign the card with this private key
    #[arg(long, value_name = "PEM")]
    sign_key: Option<PathBuf>,

    /// The id of --sign-key [default: its thumbprint]
    #[arg(long, value_name = "ID", requires = "sign_key")]
    sign_kid: Option<String>,

    /// Let webhooks go to loopback and private addresses
    #[arg(long)]
    allow_private_webhooks: bool,

    /// Let webhooks go to this private host or network; repeatable
    #[arg(long, value_name = "HOST|CIDR")]
    allow_webhooks_to: Vec<String>,

    /// Let web pages of this origin call the agent; repeatable
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,

    /// Take the card's host from Forwarded headers; only behind a proxy that sets them
    #[arg(long)]
    trust_forwarded: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// Calls a second for each caller, in bursts of twice as many [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate_limit: Option<u32>,

    /// Unfinished tasks for each caller
    #[arg(long, value_name = "N", default_value_t = Limits::default().unfinished_tasks)]
    max_tasks: usize,

    /// Open streams for each caller
    #[arg(long, value_name = "N", default_value_t = Limits::default().streams)]
    max_streams: usize,

    /// Open connections
    #[arg(long, value_name = "N", default_value_t = ConnectionLimits::default().max_connections)]
    max_connections: usize,

    /// The size of the largest request
    #[arg(long, value_name = "BYTES", default_value_t = a2akit::DEFAULT_MAX_MESSAGE_BYTES)]
    max_message_bytes: usize,
}

impl Serving {
    /// Builds an agent's runtime with the store, the webhooks and the limits.
    pub(crate) async fn build(&self, mut builder: ServerBuilder) -> Result<Server> {
        if self.deduplicate {
            builder = builder.deduplicate();
        }
        let builder = (builder.shared_store(self.store.open("").await?))
            .webhooks(self.webhook_sender()?)
            .rerun_after_crash(self.reruns)
            .limits(self.limits());
        Ok(builder.build()?)
    }

    fn webhook_sender(&self) -> Result<HttpClient> {
        let allowed = self.security.allow_webhooks_to.iter().map(String::as_str);
        let private =
            (PRIVATE_NETWORKS.into_iter()).filter(|_| self.security.allow_private_webhooks);
        Ok(a2akit::webhooks::sender_allowing(allowed.chain(private))?)
    }

    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.unfinished_tasks = self.limits.max_tasks;
        limits.streams = self.limits.max_streams;
        limits.rate = self.limits.rate_limit.map(|calls| Rate {
            per_second: calls.into(),
            burst: calls.saturating_mul(2),
        });
        limits
    }

    /// Puts the check of callers in front of an agent, and has its card signed.
    pub(crate) fn secure(&self, mut agent: Mount) -> Result<Mount> {
        if let Some(auth) = self.security.admission.auth()? {
            agent = agent.auth(auth);
        }
        Ok(self.signing_key()?.into_iter().fold(agent, Mount::sign))
    }

    /// A gateway with the callers, the signing key, the store, the webhooks and the limits.
    pub(crate) async fn gateway(&self) -> Result<GatewayBuilder> {
        let store = self.store.open(super::proxy::STORE_NAMESPACE).await?;
        let gateway = (Gateway::builder().store(store))
            .webhooks(self.webhook_sender()?)
            .limits(self.limits());
        let gateway =
            (self.security.admission.auth()?.into_iter()).fold(gateway, GatewayBuilder::auth);
        Ok((self.signing_key()?.into_iter()).fold(gateway, GatewayBuilder::sign))
    }

    /// Whether anyone who can reach this machine, or a proxy in front of it, may call.
    pub(crate) fn is_open_to_all(&self) -> Result<bool> {
        let mut addresses = self.listen.to_socket_addrs().into_iter().flatten();
        let is_exposed = self.public_url.is_some()
            || addresses.any(|address| !address.ip().to_canonical().is_loopback());
        Ok(is_exposed && self.security.admission.auth()?.is_none())
    }

    /// A connector for the agent behind a gateway.
    pub(crate) fn connector(&self) -> Connector {
        a2akit::v03::connector_with(HttpClient::default(), self.v03_flavor.into())
    }

    fn signing_key(&self) -> Result<Option<SigningKey>> {
        let read = |path| files::read_signing_key(path, self.security.sign_kid.as_deref());
        self.security.sign_key.as_deref().map(read).transpose()
    }

    /// A server for the agents, to [`run`].
    pub(crate) fn serve(&self, agents: impl Into<Agents>) -> Result<Serve> {
        let mut connections = ConnectionLimits::default();
        connections.max_connections = self.limits.max_connections;
        let mut serve = a2akit::serve(&self.listen, agents)
            .v03_flavor(self.v03_flavor.into())
            .connection_limits(connections)
            .max_message_bytes(self.limits.max_message_bytes)
            .grace(self.grace);
        if self.no_v03 {
            serve = serve.without_v03();
        }
        if !self.transport.is_empty() {
            serve = serve.bindings(self.transport.iter().map(|binding| binding.name()));
        }
        if let Some(url) = &self.public_url {
            serve = serve.public_url(url);
        }
        if self.security.trust_forwarded {
            serve = serve.trust_forwarded_headers();
        }
        if let Some(tls) = self.security.admission.tls()? {
            serve = serve.tls(tls);
        }
        Ok((self.security.allow_origin.iter()).fold(serve, Serve::allow_origin))
    }
}

/// Takes the port, prints the URL, and serves until a signal comes.
pub(crate) async fn run(serve: Serve) -> Result<()> {
    let bound = serve.bind().await?;
    // A server goes on when nobody reads what it prints.
    let _ = writeln!(std::io::stdout(), "URL: {}", bound.url());
    bound.run().await;
    Ok(())
}

/// Link-local addresses stay closed: clouds hand out their credentials there.
const PRIVATE_NETWORKS: [&str; 7] = [
    "127.0.0.0/8",
    "10.0.0.0/8",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "100.64.0.0/10",
    "::1",
    "fc00::/7",
];
