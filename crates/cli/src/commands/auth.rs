//! `a2akit auth`.

use a2akit::auth::{OAuthEndpoints, OAuthToken};
use a2akit::client::HttpClient;
use a2akit::{AgentCard, ErrorKind, OAuthFlows, Origin, SecurityScheme};
use serde_json::json;

use crate::connection::login::{self, Grant, Login};
use crate::connection::{Connection, Target};
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::output::{self, Console};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sign in with OAuth 2.0 or OpenID Connect, as the agent's card says
    ///
    /// With a client secret it signs in as that client; without one it shows a page and a code, for
    /// you to approve in a browser. The tokens and the secret are saved in a file that only you can
    /// read. Later commands renew the token, and send it to that agent's origin alone.
    Login(Box<LoginArgs>),
    /// Forget the sign-in for an agent
    Logout(Box<Connection>),
}

#[derive(clap::Args)]
pub(crate) struct LoginArgs {
    #[command(flatten)]
    client: ClientArgs,

    /// How to sign in [default: client-credentials if there is a secret]
    #[arg(long)]
    flow: Option<Flow>,

    /// A scope to ask for; repeatable [default: those that the card requires]
    #[arg(long)]
    scope: Vec<String>,

    /// The authorization server's metadata document, in place of what the card says
    #[arg(long, value_name = "URL")]
    discovery_url: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub(crate) struct ClientArgs {
    /// Your OAuth client's id
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,

    /// Its secret; prefer A2ACLI_CLIENT_SECRET, since flags show in `ps` and in shell history
    #[arg(long, value_name = "SECRET", allow_hyphen_values = true)]
    client_secret: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Flow {
    #[value(alias = "device-code")]
    Device,
    ClientCredentials,
}

/// A way to sign in that the card offers.
struct Offer {
    token_url: String,
    /// Where a person's sign-in starts; `None` for the client's own.
    device_url: Option<String>,
    scopes: Vec<String>,
}

pub(crate) async fn run(command: Command, console: &Console) -> Result<()> {
    match command {
        Command::Login(args) => log_in(*args, console).await,
        Command::Logout(connection) => log_out(&connection.target()?, console).await,
    }
}

async fn log_in(args: LoginArgs, console: &Console) -> Result<()> {
    let client_id = (args.client.client_id.clone()).ok_or_else(|| {
        Failure::usage("a sign-in needs --client-id")
            .hint("the agent's operator, or its authorization server, gives you one")
    })?;
    let target = args.connection.target()?;
    let card = target.card().await?.card;
    let origin = target.home().await?;
    let offer = args.choose(args.offers(&card, &target.http).await?)?;
    let issuer: Origin = offer.token_url.parse()?;
    for url in offer.device_url.iter().chain([&offer.token_url]) {
        let place: Origin = url.parse()?;
        if !place.is_confidential() || (place.is_loopback() && !origin.is_loopback()) {
            let message = format!("a sign-in for {origin} cannot go to {place}");
            return Err(Failure::new(Code::CardInvalid, message));
        }
    }
    output::note("signing in at", &issuer);
    let grant = Grant {
        token_url: offer.token_url,
        client_id,
        client_secret: args.client.client_secret,
        scopes: if args.scope.is_empty() {
            offer.scopes
        } else {
            args.scope
        },
        is_personal: offer.device_url.is_some(),
    };
    let obtaining = obtain(&grant, offer.device_url.as_deref(), &target.http);
    let token = target
        .in_time(obtaining)
        .await?
        .map_err(|error| match error.kind() {
            ErrorKind::Unavailable | ErrorKind::DeadlineExceeded => Failure::from(error),
            _ => Failure::new(Code::AuthFailed, error.message()),
        })?;
    let path = Login { grant, token }.save(&origin)?;
    console.show(
        || json!({"origin": origin.to_string(), "file": path.to_string_lossy()}).to_string(),
        |page| {
            page.field("Signed in", &origin);
            page.field("Saved", path.display());
        },
    )
}

async fn obtain(
    grant: &Grant,
    device_url: Option<&str>,
    http: &HttpClient,
) -> a2akit::Result<OAuthToken> {
    let client = grant.client(http)?;
    let Some(url) = device_url else {
        return client.client_credentials().await;
    };
    let login = client.device_login(url).await?;
    output::note("open", login.url());
    output::note("code", login.user_code());
    login.finish().await
}

impl LoginArgs {
    async fn offers(&self, card: &AgentCard, http: &HttpClient) -> Result<Vec<Offer>> {
        if let Some(url) = &self.discovery_url {
            return discover(url, Vec::new(), http).await;
        }
        let mut offers = Vec::new();
        for (name, scheme) in &card.security_schemes {
            let mut required = card.security_requirements.iter();
            let required = required.find_map(|requirement| requirement.schemes.get(name));
            let scopes = required.map(|it| it.list.clone()).unwrap_or_default();
            match scheme {
                SecurityScheme::OAuth2(oauth) => match &oauth.flows {
                    OAuthFlows::ClientCredentials(flow) => offers.push(Offer {
                        token_url: flow.token_url.clone(),
                        device_url: None,
                        scopes,
                    }),
                    OAuthFlows::DeviceCode(flow) => offers.push(Offer {
                        token_url: flow.token_url.clone(),
                        device_url: Some(flow.device_authorization_url.clone()),
                        scopes,
                    }),
                    _ if oauth.oauth2_metadata_url.is_empty() => {}
                    _ => offers.extend(discover(&oauth.oauth2_metadata_url, scopes, http).await?),
                },
                SecurityScheme::OpenIdConnect(issuer) => {
                    offers.extend(discover(&issuer.open_id_connect_url, scopes, http).await?);
                }
                _ => {}
            }
        }
        Ok(offers)
    }

    fn choose(&self, offers: Vec<Offer>) -> Result<Offer> {
        if offers.is_empty() {
            let hint =
                "name the authorization server with --discovery-url, or use --bearer or --api-key";
            return Err(
                Failure::usage("the card offers no sign-in that a command can do").hint(hint),
            );
        }
        let has_secret = self.client.client_secret.is_some();
        let usable = offers.into_iter().filter(|offer| match offer.device_url {
            Some(_) => self.flow != Some(Flow::ClientCredentials),
            None => self.flow != Some(Flow::Device) && has_secret,
        });
        (usable.min_by_key(|offer| offer.device_url.is_some())).ok_or_else(|| {
            Failure::usage(match self.flow {
                Some(Flow::Device) => "the agent's authorization server has no device sign-in",
                _ if has_secret => "the card offers no sign-in with client credentials",
                _ => "this sign-in needs a client secret: set A2ACLI_CLIENT_SECRET",
            })
        })
    }
}

async fn discover(url: &str, scopes: Vec<String>, http: &HttpClient) -> Result<Vec<Offer>> {
    let endpoints = OAuthEndpoints::discover(url, http).await?;
    let device = endpoints.device_authorization_endpoint.map(Some);
    let offers = [None].into_iter().chain(device).map(|device_url| Offer {
        token_url: endpoints.token_endpoint.clone(),
        device_url,
        scopes: scopes.clone(),
    });
    Ok(offers.collect())
}

async fn log_out(target: &Target<'_>, console: &Console) -> Result<()> {
    let origin = target.home().await?;
    match login::path_for(&origin).filter(|path| path.exists()) {
        Some(path) => std::fs::remove_file(&path).map_err(|it| files::unwritable(&path, it))?,
        None => output::warn(format!("there was no sign-in for {origin}")),
    }
    console.show(
        || json!({"origin": origin.to_string()}).to_string(),
        |page| page.field("Signed out", &origin),
    )
}
