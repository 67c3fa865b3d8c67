//! Turning an agent's card into the one that is served: its URLs, interfaces and signatures.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::PoisonError;

use a2akit_core::{AgentCard, AgentInterface, Origin, Result, ToJson};
use a2akit_http::server::{CardService, addressed_host};
use http::header::FORWARDED;
use http::{HeaderMap, Uri};

use super::directory::Entry;
use super::{Mount, Settings, misconfigured};

/// A server has few names, and a caller that invents more must not grow the cache.
const CACHED_URLS: usize = 8;

/// The target and the headers of a request.
type Head<'a> = (&'a Uri, &'a HeaderMap);

pub(super) struct Publisher {
    bindings: Vec<String>,
    scheme: &'static str,
    /// The public URL, or else the bound address.
    fixed_url: String,
    has_public_url: bool,
    bound_everywhere: bool,
    trust_forwarded: bool,
    #[cfg(feature = "v03")]
    serves_v03: bool,
}

impl Publisher {
    pub(super) fn new(mut address: SocketAddr, settings: &Settings) -> Result<Self> {
        let scheme = std::cfg_select! {
            feature = "tls" => { if settings.tls.is_some() { "https" } else { "http" } }
            _ => { "http" }
        };
        let bound_everywhere = address.ip().is_unspecified();
        if bound_everywhere {
            address.set_ip(match address {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        Ok(Self {
            bindings: settings.bindings.clone(),
            scheme,
            fixed_url: match &settings.public_url {
                Some(url) => check_public_url(url.trim())?,
                None => format!("{scheme}://{address}"),
            },
            has_public_url: settings.public_url.is_some(),
            bound_everywhere,
            trust_forwarded: settings.trust_forwarded,
            #[cfg(feature = "v03")]
            serves_v03: settings.v03.is_some(),
        })
    }

    pub(super) fn fixed_url(&self) -> &str {
        &self.fixed_url
    }

    pub(super) fn public_origin(&self) -> Option<Origin> {
        self.fixed_url.parse().ok().filter(|_| self.has_public_url)
    }

    /// An agent's public card, for a request with this head.
    pub(super) fn card(&self, entry: &Entry, head: Option<Head<'_>>) -> Result<CardService> {
        let url = self.root_url(&entry.mount, head)?;
        let mut published = (entry.mount.published.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some((_, service)) = published.iter().find(|(known, _)| *known == url) {
            return Ok(service.clone());
        }
        let mut card = entry.mount.card.clone();
        self.finish(&mut card, entry, &url)?;
        let service = CardService::from_json(self.json(&card));
        published.truncate(CACHED_URLS - 1);
        published.push((url, service.clone()));
        Ok(service)
    }

    /// The URL of the server's root, as this caller knows it.
    pub(super) fn root_url(&self, mount: &Mount, head: Option<Head<'_>>) -> Result<String> {
        // Otherwise anyone could have the publisher's key vouch for a host of their choice.
        let is_signed = mount.sign.is_some();
        if is_signed && self.bound_everywhere && !self.has_public_url {
            return Err(misconfigured(
                "a signed card needs a public URL when the server listens on every address",
            ));
        }
        let asked = head.filter(|_| !is_signed && !self.has_public_url);
        Ok((asked.and_then(|head| self.asked_origin(head)))
            .map_or_else(|| self.fixed_url.clone(), |origin| origin.to_string()))
    }

    /// Fills in the interfaces, and signs.
    pub(super) fn finish(&self, card: &mut AgentCard, entry: &Entry, root_url: &str) -> Result<()> {
        let origin = root_url.parse()?;
        let interface = |binding: &String| match (binding.as_str(), entry.name.as_str()) {
            (AgentInterface::GRPC, name) => AgentInterface {
                tenant: name.to_owned(),
                ..AgentInterface::new(binding, grpc_address(&origin))
            },
            (_, "") => AgentInterface::new(binding, root_url),
            (_, name) => AgentInterface::new(binding, format!("{root_url}/{name}")),
        };
        card.supported_interfaces = self.bindings.iter().map(interface).collect();
        #[cfg(feature = "v03")]
        if self.serves_v03 {
            a2akit_v03::add_interfaces(card);
        }
        card.signatures.clear();
        entry.mount.sign.as_ref().map_or(Ok(()), |sign| sign(card))
    }

    /// The `Vary` header of a card, if a cache could not tell its forms apart by their URL.
    pub(super) fn vary(&self) -> Option<&'static str> {
        (self.trust_forwarded && !self.has_public_url)
            .then_some("forwarded, x-forwarded-host, x-forwarded-proto")
    }

    fn json(&self, card: &AgentCard) -> String {
        #[cfg(feature = "v03")]
        if self.serves_v03 {
            return a2akit_v03::card_json(card);
        }
        card.to_json()
    }

    fn asked_origin(&self, (uri, headers): Head<'_>) -> Option<Origin> {
        let told = |name| forwarded(headers, name).filter(|_| self.trust_forwarded);
        let scheme = told("proto").filter(|scheme| matches!(*scheme, "http" | "https"));
        let host = told("host").or_else(|| addressed_host(uri, headers))?;
        format!("{}://{host}", scheme.unwrap_or(self.scheme))
            .parse()
            .ok()
    }
}

/// What the proxy nearest to the caller says in `Forwarded`, or else in `X-Forwarded-…`.
fn forwarded<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let first = |header: &str| headers.get(header)?.to_str().ok()?.split(',').next();
    let standard = first(FORWARDED.as_str()).and_then(|pairs| {
        (pairs
            .split(';')
            .filter_map(|pair| pair.trim().split_once('=')))
        .find_map(|(key, value)| key.eq_ignore_ascii_case(name).then_some(value))
    });
    (standard.or_else(|| first(&format!("x-forwarded-{name}"))))
        .map(|value| value.trim().trim_matches('"'))
}

/// `host:port`, which clients take for plaintext on loopback and TLS elsewhere. Where that would be
/// wrong, the scheme is stated.
fn grpc_address(origin: &Origin) -> String {
    let is_tls = origin.scheme() == "https";
    let url = origin.to_string();
    let stated_port = url.parse::<Uri>().ok().and_then(|url| url.port_u16());
    let port = stated_port.unwrap_or(if is_tls { 443 } else { 80 });
    match is_tls == origin.is_loopback() {
        true => format!("{}://{}:{port}", origin.scheme(), origin.host()),
        false => format!("{}:{port}", origin.host()),
    }
}

fn check_public_url(url: &str) -> Result<String> {
    let is_http = url.starts_with("http://") || url.starts_with("https://");
    if !is_http || url.contains(['?', '#', '*']) || url.parse::<Origin>().is_err() {
        return Err(misconfigured(
            "the public URL must be like https://agent.example.com or \
             https://example.com/agent, with no user name or query",
        ));
    }
    Ok(url.trim_end_matches('/').to_owned())
}
