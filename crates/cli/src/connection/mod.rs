//! The flags of every command that calls an agent, and the way from them to a client.

mod access;
mod card;
pub(crate) mod login;
mod tap;

use std::sync::Arc;
use std::time::Duration;

use a2akit::client::{CardRef, Connector, HttpClient, HttpClientBuilder};
use a2akit::{AgentCard, AgentInterface, Client, ErrorKind, Origin, Version};
use tokio::time::Instant;

use crate::failure::{Code, Failure, Result};
use crate::names::{self, Binding, Flavor};
use crate::output::warn;
use access::{Access, Presenter};
pub(crate) use card::{Received, Signature};
pub(crate) use tap::Presented;
use tap::{Contact, Tap};

#[derive(clap::Args)]
#[command(next_help_heading = "Agent")]
pub(crate) struct Connection {
    /// The agent: a host, a base URL, or the URL or file of its card
    #[arg(short, long, value_name = "CARD", action = clap::ArgAction::Set)]
    agent_card: Vec<String>,

    /// Call this interface without reading a card; needs one --transport
    #[arg(short, long, value_name = "URL", conflicts_with_all = ["agent_card", "jwks"])]
    endpoint: Option<String>,

    /// The binding to use if the card offers it; repeatable, preferred first [default: the card's
    /// first]
    #[arg(
        long,
        value_name = "BINDING",
        ignore_case = true,
        value_delimiter = ','
    )]
    transport: Vec<Binding>,

    /// The protocol version: 1.0, 0.3, or any for the highest that the agent has [default: 1.0]
    #[arg(long, value_name = "VERSION")]
    a2a_version: Option<Wanted>,

    /// Whose reading of protocol 0.3 the agent follows on REST and gRPC
    #[arg(long, value_name = "SDK", default_value = "auto")]
    v03_flavor: Flavor,

    /// Ask for this protocol extension; repeatable
    #[arg(long, value_name = "URI", value_delimiter = ',')]
    extension: Vec<String>,

    /// Stop waiting after this long, such as 30s; the task goes on [default: never]
    #[arg(long, value_name = "DURATION", value_parser = names::duration)]
    timeout: Option<Duration>,

    /// How often to poll an agent that cannot stream [default: from 0.1s, growing to 3s]
    #[arg(long, value_name = "DURATION", value_parser = names::interval)]
    poll_interval: Option<Duration>,

    #[command(flatten)]
    access: Access,
}

/// The protocol version to speak.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Only(Version),
    Any,
}

/// A client, and what the command knows beside it.
pub(crate) struct Agent {
    pub(crate) client: Client,
    contact: Arc<Contact>,
}

/// An agent's address, with the means to reach it.
pub(crate) struct Target<'a> {
    flags: &'a Connection,
    pub(crate) http: HttpClient,
    /// For another client that trusts the same certificates.
    pub(crate) http_settings: HttpClientBuilder,
    connector: Connector,
    reference: CardRef,
    deadline: Option<Instant>,
}

impl Connection {
    /// Gets the card, and makes a client that has the credentials for it.
    pub(crate) async fn connect(&self) -> Result<Agent> {
        let target = self.target()?;
        let card = target.card().await?.card;
        target.connect(card).await
    }

    /// As [`connect`](Self::connect), for a command that lets `-a` repeat.
    pub(crate) async fn connect_each(&self) -> Result<Vec<Client>> {
        if self.agent_card.len() < 2 {
            return Ok(vec![self.connect().await?.client]);
        }
        let references = Vec::from_iter(self.agent_card.iter().map(|it| CardRef::or_file(it)));
        let origin = references[0].origin();
        let is_one_origin = origin.is_some() && references.iter().all(|it| it.origin() == origin);
        if self.access.has_secrets() && !is_one_origin {
            let problem =
                "--bearer, --api-key and --svc-param would go to every one of these agents";
            let hint = "run one command for each origin, or sign in with `a2akit auth login`";
            return Err(Failure::usage(problem).hint(hint));
        }
        let mut clients = Vec::new();
        for reference in references {
            let target = self.target_at(reference)?;
            clients.push(target.connect(target.card().await?.card).await?.client);
        }
        Ok(clients)
    }

    /// Lets an agent that has no 1.0 be called in 0.3, unless a version was asked for.
    pub(crate) fn or_any_version(mut self) -> Self {
        self.a2a_version.get_or_insert(Wanted::Any);
        self
    }

    /// Checks the flags. Nothing is sent.
    pub(crate) fn target(&self) -> Result<Target<'_>> {
        let reference = match (self.agent_card.first(), &self.endpoint) {
            (Some(card), _) => CardRef::or_file(card),
            (None, Some(url)) => self.card_for_endpoint(url)?.into(),
            (None, None) => {
                let hint = "give -a HOST, -a URL or -a FILE, or set A2ACLI_AGENT_CARD";
                return Err(Failure::usage("no agent is named").hint(hint));
            }
        };
        self.target_at(reference)
    }

    fn target_at(&self, reference: CardRef) -> Result<Target<'_>> {
        let http_settings = self.access.http()?;
        let http = http_settings.clone().build()?;
        let mut connector = a2akit::v03::connector_with(http.clone(), self.v03_flavor.into());
        if let Some(interval) = self.poll_interval {
            connector = connector.poll_interval(interval);
        }
        Ok(Target {
            flags: self,
            http_settings,
            http,
            connector: self.access.add_parameters(connector)?,
            reference,
            deadline: (self.timeout).and_then(|limit| Instant::now().checked_add(limit)),
        })
    }

    /// As [`target`](Self::target), for a command that is about the card itself.
    pub(crate) fn published(&self) -> Result<Target<'_>> {
        match self.endpoint {
            Some(_) => Err(Failure::usage(
                "this needs a card: give -a in place of --endpoint",
            )),
            None => self.target(),
        }
    }

    fn version(&self) -> Option<Version> {
        match self.a2a_version {
            None => Some(Version::V1_0),
            Some(Wanted::Only(version)) => Some(version),
            Some(Wanted::Any) => None,
        }
    }

    /// Stands in for the card that is not read. It claims everything, so that the agent decides.
    fn card_for_endpoint(&self, url: &str) -> Result<AgentCard> {
        let [binding] = self.transport[..] else {
            return Err(Failure::usage("--endpoint needs exactly one --transport"));
        };
        let origin: Origin = url.parse()?;
        let url = match url.contains("://") || binding == Binding::Grpc {
            true => url.to_owned(),
            false if origin.is_loopback() => format!("http://{url}"),
            false => format!("https://{url}"),
        };
        let mut card = AgentCard::new(origin.to_string(), "");
        card.supported_interfaces.push(AgentInterface {
            protocol_version: self.version().unwrap_or(Version::V1_0).to_string(),
            ..AgentInterface::new(binding.name(), url)
        });
        card.capabilities.streaming = Some(true);
        card.capabilities.push_notifications = Some(true);
        card.capabilities.extended_agent_card = Some(true);
        card.security_schemes = access::usual_schemes();
        Ok(card)
    }
}

impl Target<'_> {
    /// Makes a client for the interfaces of `card` that the flags prefer.
    pub(crate) async fn connect(&self, card: AgentCard) -> Result<Agent> {
        let presenter = self.presenter(&card).await?;
        self.connect_with(card, presenter)
    }

    /// As [`connect`](Self::connect), but a token is not offered to a card that has no scheme.
    pub(crate) async fn connect_as_declared(&self, card: AgentCard) -> Result<Agent> {
        let presenter = self.presenter(&card).await?;
        match card.security_schemes.is_empty() {
            true => self.connect_with(card, presenter.without_credentials()),
            false => self.connect_with(card, presenter),
        }
    }

    async fn presenter(&self, card: &AgentCard) -> Result<Presenter> {
        let source = self.reference.origin();
        self.flags.access.presenter(card, source, &self.http).await
    }

    fn connect_with(&self, card: AgentCard, presenter: Presenter) -> Result<Agent> {
        let (flags, contact) = (self.flags, Arc::new(Contact::default()));
        let is_anonymous = presenter.is_anonymous();
        let shared = contact.clone();
        let mut connector = self.connector.clone().wrap(move |handler, route| {
            let tap = Tap::new(handler, route, shared.clone(), is_anonymous);
            presenter.present(Arc::new(tap), route)
        });
        if let Some(version) = flags.version() {
            connector = connector.version(version);
        }
        let mut client = self.negotiate(&connector, card)?;
        for uri in &flags.extension {
            client = client.with_extension(uri)?;
        }
        if let Some(deadline) = self.deadline {
            client = client.with_timeout(deadline.saturating_duration_since(Instant::now()));
        }
        Ok(Agent { client, contact })
    }

    /// The origin that a sign-in for this agent is saved under.
    pub(crate) async fn home(&self) -> Result<Origin> {
        let origin = match self.reference.origin() {
            Some(origin) => Some(origin),
            None => access::home(&self.card().await?.card, None),
        };
        origin.ok_or_else(|| Failure::new(Code::CardInvalid, "the card names no endpoint"))
    }

    /// Gives up on `work` when `--timeout` has passed.
    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let Some(deadline) = self.deadline else {
            return Ok(work.await);
        };
        (tokio::time::timeout_at(deadline, work).await)
            .map_err(|_| Failure::new(Code::Timeout, "--timeout has passed"))
    }

    /// Whether `--transport` and `--a2a-version`, where they are given, name this interface.
    pub(crate) fn selects(&self, interface: &AgentInterface) -> bool {
        let preferred = &self.flags.transport;
        let is_named = |it: &Binding| it.name().eq_ignore_ascii_case(&interface.protocol_binding);
        let version = self.flags.version();
        (preferred.is_empty() || preferred.iter().any(is_named))
            && (version.is_none() || interface.protocol_version.parse().ok() == version)
    }

    fn negotiate(&self, connector: &Connector, card: AgentCard) -> Result<Client> {
        let client = |connector: Connector| connector.client(card.clone(), self.reference.clone());
        let is_not_offered = |error: &a2akit::Error| {
            matches!(
                error.kind(),
                ErrorKind::UnsupportedOperation | ErrorKind::VersionNotSupported
            )
        };
        let preferred = (self.flags.transport.iter())
            .map(|binding| client(connector.clone().binding(binding.name())))
            .find(|outcome| !outcome.as_ref().is_err_and(is_not_offered));
        let outcome = preferred.unwrap_or_else(|| {
            client(connector.clone()).inspect(|client| {
                if !self.flags.transport.is_empty() {
                    let used = &client.interface().protocol_binding;
                    warn(format!(
                        "the card offers no binding of --transport; using {used}"
                    ));
                }
            })
        });
        outcome.map_err(|error| {
            if let Some(origin) = error.metadata().get(access::FOREIGN_ORIGIN) {
                let hint = format!("if you trust it, add --share-with {origin}");
                return Failure::from(error).hint(hint);
            }
            let has_older = (card.supported_interfaces.iter())
                .any(|interface| interface.protocol_version.starts_with("0."));
            match Failure::from(error) {
                failure if failure.code != Code::Protocol(ErrorKind::VersionNotSupported) => {
                    failure
                }
                failure if has_older && self.flags.a2a_version.is_none() => failure.hint(
                    "to speak protocol 0.3, add --a2a-version 0.3, or set A2ACLI_A2A_VERSION=any",
                ),
                failure => failure.hint("choose one of the agent's versions with --a2a-version"),
            }
        })
    }
}

impl Agent {
    /// Fails if the agent has never been reached. A client waits long for an agent to come back,
    /// which suits a running task and not a mistyped address.
    pub(crate) fn check_contact(&self) -> Result<()> {
        Ok(self.contact.check()?)
    }

    /// The headers and the query that the last call went with.
    pub(crate) fn presented(&self) -> Presented {
        self.contact.presented()
    }

    /// Refuses an operation whose capability the card does not claim.
    pub(crate) fn require(&self, claim: Option<bool>, what: &str, kind: ErrorKind) -> Result<()> {
        let name = &self.client.card().name;
        let refusal = || Failure::new(Code::Protocol(kind), format!("{name} has no {what}"));
        (claim == Some(true)).then_some(()).ok_or_else(refusal)
    }
}

impl std::str::FromStr for Wanted {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "any" => Ok(Self::Any),
            _ => (text.parse().map(Self::Only)).map_err(|_| "expected 1.0, 0.3 or any"),
        }
    }
}
