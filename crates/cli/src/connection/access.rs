//! Credentials, service parameters and TLS.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Once};

use a2akit::auth::{Credential, Credentials};
use a2akit::client::{Connector, HttpClient, HttpClientBuilder, Route};
use a2akit::{
    AgentCard, ApiKeySecurityScheme, Error, ErrorKind, Handler, HttpAuthSecurityScheme, Origin,
    Origins, SecurityScheme,
};
use http::{HeaderName, HeaderValue};

use super::login::Login;
use crate::failure::{Failure, Result};
use crate::files;
use crate::output::{log, warn};

/// In the metadata of a refusal to present credentials, the origin that they did not go to.
pub(super) const FOREIGN_ORIGIN: &str = "origin";

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub(super) struct Access {
    /// A bearer token; prefer A2ACLI_BEARER, since flags show in `ps` and in shell history
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    bearer: Option<String>,

    /// An API key, sent where the card says; prefer A2ACLI_API_KEY, for the same reason
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    api_key: Option<String>,

    /// A service parameter: an HTTP header, or gRPC metadata; repeatable
    #[arg(long, value_name = "NAME:VALUE")]
    svc_param: Vec<String>,

    /// Let credentials and service parameters go to this origin as well as the card's; repeatable
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    share_with: Vec<String>,

    /// Take the card only if one of these public keys signed it
    #[arg(long, value_name = "FILE|URL")]
    pub(super) jwks: Option<String>,

    /// Trust these certificate authorities too
    #[arg(long, value_name = "PEM")]
    ca_cert: Option<PathBuf>,

    /// Present this certificate, for mutual TLS
    #[arg(long, value_name = "PEM")]
    client_cert: Option<PathBuf>,

    /// The private key of --client-cert [default: in the same file]
    #[arg(long, value_name = "PEM")]
    client_key: Option<PathBuf>,

    /// Do not verify TLS certificates; for development only
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(
        default_value = "false",
        default_missing_value = "true",
        hide_possible_values = true
    )]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    insecure: bool,
}

/// Puts credentials on the calls to those interfaces that they are for.
pub(super) struct Presenter {
    /// `None` if there are none.
    credentials: Option<Credentials>,
    has_parameters: bool,
    has_certificate: bool,
    /// Where they may go.
    origins: Origins,
}

impl Access {
    pub(super) fn has_secrets(&self) -> bool {
        self.bearer.is_some() || self.api_key.is_some() || !self.svc_param.is_empty()
    }

    pub(super) fn http(&self) -> Result<HttpClientBuilder> {
        let mut http = HttpClient::builder();
        if tracing::enabled!(tracing::Level::DEBUG) {
            http = http.inspect(super::tap::log_traffic);
        }
        if let Some(path) = &self.ca_cert {
            http = http.root_certificates(files::read_text(path)?);
        }
        match (&self.client_cert, &self.client_key) {
            (Some(chain), key) => {
                let key = key.as_ref().unwrap_or(chain);
                http = http.identity(files::read_text(chain)?, files::read_text(key)?);
            }
            (None, Some(_)) => return Err(Failure::usage("--client-key needs --client-cert")),
            (None, None) => {}
        }
        if self.insecure {
            warn(
                "TLS CERTIFICATES ARE NOT VERIFIED (--insecure): anyone on the way can read and \
                 change the calls, and take any credentials that go with them",
            );
            http = http.dangerously_accept_any_certificate();
        }
        Ok(http)
    }

    pub(super) fn add_parameters(&self, mut connector: Connector) -> Result<Connector> {
        let mut parameters = BTreeMap::<String, Vec<&str>>::new();
        // No error quotes a parameter, which may be a credential.
        let malformed = || Failure::usage("--svc-param takes NAME:VALUE, as in an HTTP header");
        for parameter in &self.svc_param {
            let (name, value) = parameter.split_once(':').ok_or_else(malformed)?;
            log::hide(value);
            let values = parameters.entry(name.trim().to_ascii_lowercase());
            values.or_default().push(value.trim());
        }
        for (name, values) in parameters {
            if name == "host" {
                return Err(Failure::usage("--svc-param cannot change the host"));
            }
            let value = values.join(if name == "cookie" { "; " } else { ", " });
            let name = HeaderName::try_from(name).map_err(|_| malformed())?;
            let value = HeaderValue::try_from(value).map_err(|_| malformed())?;
            connector = connector.header(name, value);
        }
        Ok(connector.share_headers_with(Origins::parse(&self.share_with)?))
    }

    /// `source` is where the card came from. A card from a file is the user's own choice, so the
    /// credentials that were given go to any of its interfaces; a saved one stays with its origin.
    pub(super) async fn presenter(
        &self,
        card: &AgentCard,
        source: Option<Origin>,
        http: &HttpClient,
    ) -> Result<Presenter> {
        let own = match &source {
            Some(origin) => vec![origin.to_string()],
            None => interface_origins(card).map(|it| it.to_string()).collect(),
        };
        let origins = [own, self.share_with.clone()].concat();
        let mut held = Vec::new();
        if let Some(token) = &self.bearer {
            log::hide(token);
            held.push((Credential::bearer(token), origins.clone()));
        } else if let Some(home) = home(card, source.clone())
            && let Some(token) = Login::token_for(&home, http).await?
        {
            log::hide(&token);
            // Any file can list the agent's origin first, and a `.env` beside it can add another.
            let shared = self.share_with.iter().filter(|_| source.is_some()).cloned();
            let origins = shared.chain([home.to_string()]).collect();
            held.push((Credential::bearer(&token), origins));
        }
        if let Some(key) = &self.api_key {
            log::hide(key);
            let is_key = |scheme| matches!(scheme, &SecurityScheme::ApiKey(_));
            if !card.security_schemes.values().any(is_key) {
                warn("the card asks for no API key, so none is sent");
            }
            held.push((Credential::api_key(key), origins.clone()));
        }
        let mut credentials = Credentials::new();
        for (credential, origins) in &held {
            for origin in origins {
                credentials = credentials.with(origin, credential.clone())?;
            }
        }
        Ok(Presenter {
            credentials: (!held.is_empty()).then_some(credentials),
            has_parameters: !self.svc_param.is_empty(),
            has_certificate: self.client_cert.is_some(),
            origins: Origins::parse(origins)?,
        })
    }
}

impl Presenter {
    pub(super) fn without_credentials(self) -> Self {
        Self {
            credentials: None,
            ..self
        }
    }

    pub(super) fn is_anonymous(&self) -> bool {
        self.credentials.is_none() && !self.has_parameters && !self.has_certificate
    }

    pub(super) fn present(
        &self,
        handler: Arc<dyn Handler>,
        route: &Route<'_>,
    ) -> a2akit::Result<Arc<dyn Handler>> {
        let origin: Origin = route.interface.url.trim().parse()?;
        if (self.credentials.is_some() || self.has_parameters) && !self.origins.contains(&origin) {
            let message = format!(
                "the card names {origin}, which is not where it came from, so credentials and \
                 service parameters do not go there"
            );
            let error = Error::new(ErrorKind::Unauthenticated, message).unsent();
            return Err(error.with_metadata(FOREIGN_ORIGIN, origin.to_string()));
        }
        let Some(credentials) = &self.credentials else {
            return Ok(handler);
        };
        if !origin.is_confidential() {
            static WARNING: Once = Once::new();
            WARNING.call_once(|| warn(format!("credentials go to {origin} without TLS")));
        }
        credentials.present(handler, route.card, route.interface)
    }
}

pub(super) fn home(card: &AgentCard, source: Option<Origin>) -> Option<Origin> {
    source.or_else(|| interface_origins(card).next())
}

fn interface_origins(card: &AgentCard) -> impl Iterator<Item = Origin> {
    (card.supported_interfaces.iter()).filter_map(|interface| interface.url.trim().parse().ok())
}

/// Where credentials go when no card says.
pub(super) fn usual_schemes() -> BTreeMap<String, SecurityScheme> {
    let key = ApiKeySecurityScheme {
        location: "header".to_owned(),
        name: "X-API-Key".to_owned(),
        ..Default::default()
    };
    let bearer = HttpAuthSecurityScheme {
        scheme: "Bearer".to_owned(),
        ..Default::default()
    };
    BTreeMap::from([
        ("apiKey".to_owned(), SecurityScheme::ApiKey(key)),
        ("bearer".to_owned(), SecurityScheme::Http(bearer)),
    ])
}
