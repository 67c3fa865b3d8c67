//! Origins: the unit to which keys, credentials and allow-lists are tied.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use http::Uri;

use crate::{Error, ErrorKind, Result};

/// The scheme, host and port of an address.
///
/// It is read from a URL, or from the bare `host:port` of a gRPC interface, which means TLS unless
/// the host is loopback. A URL with a user name is refused, since parsers disagree on its host.
///
/// ```
/// use a2akit_core::Origin;
///
/// let origin: Origin = "https://Agent.example.com:443/a2a".parse()?;
/// assert_eq!(origin, "agent.example.com:443".parse()?);
/// assert_eq!(origin.to_string(), "https://agent.example.com");
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    scheme: String,
    host: String,
    /// `None` for the scheme's usual port.
    port: Option<u16>,
}

/// An allow-list of origins. `https://*.example.com` stands for every host below `example.com`.
///
/// ```
/// use a2akit_core::Origins;
///
/// let allowed = Origins::parse(["https://*.example.com"])?;
/// assert!(allowed.contains_url("https://agent.example.com/a2a"));
/// assert!(!allowed.contains_url("https://example.com.example.org/a2a"));
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origins(Vec<Origin>);

/// Reads an `http` or `https` URL that has an [`Origin`]. The error does not quote it.
pub fn http_url(text: &str) -> Result<Uri> {
    let is_http = |url: &Uri| matches!(url.scheme_str(), Some("http" | "https"));
    let url = text
        .parse()
        .ok()
        .filter(|url| is_http(url) && text.parse::<Origin>().is_ok());
    url.ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidParams,
            "expected an http or https URL with no user name",
        )
    })
}

/// As [`http_url`], for a place that gives keys or takes secrets: it must be
/// [confidential](Origin::is_confidential).
pub fn confidential_url(text: &str) -> Result<Uri> {
    let url = http_url(text)?;
    if !text.parse::<Origin>()?.is_confidential() {
        let message = "anyone on the way could read or replace what is sent: use https";
        return Err(Error::new(ErrorKind::InvalidParams, message));
    }
    Ok(url)
}

impl Origin {
    /// The scheme, in lower case.
    pub fn scheme(&self) -> &str {
        &self.scheme
    }

    /// The host, in lower case. An IPv6 address keeps its brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Whether the host is `localhost` or a loopback address.
    pub fn is_loopback(&self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.host == "localhost" || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
    }

    /// Whether what is sent there is hidden from the network: by TLS, or by never leaving the host.
    pub fn is_confidential(&self) -> bool {
        self.scheme == "https" || self.is_loopback()
    }

    fn read(address: &str) -> Option<Self> {
        if !address.contains("://") {
            let mut origin = Self::read(&format!("https://{address}"))?;
            if origin.is_loopback() {
                origin = Self::read(&format!("http://{address}"))?;
            }
            return Some(origin);
        }
        let uri: Uri = address.parse().ok()?;
        let (scheme, authority) = (uri.scheme_str()?.to_ascii_lowercase(), uri.authority()?);
        let host = authority.host();
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._*[]:".contains(&byte);
        if host.is_empty() || !authority.as_str().bytes().all(is_plain) {
            return None;
        }
        let port = match authority.as_str().strip_prefix(host)? {
            "" => None,
            port => Some(port.strip_prefix(':')?.parse().ok()?),
        };
        let is_usual = matches!((&*scheme, port), ("http", Some(80)) | ("https", Some(443)));
        Some(Self {
            scheme,
            host: host.to_ascii_lowercase(),
            port: port.filter(|_| !is_usual),
        })
    }

    fn stands_for(&self, other: &Self) -> bool {
        let is_host = match self.host.strip_prefix('*') {
            Some(parent) => other.host.ends_with(parent),
            None => self.host == other.host,
        };
        is_host && self.scheme == other.scheme && self.port == other.port
    }
}

impl Origins {
    /// Reads a list. An entry with a path is refused, since only its origin would be compared.
    pub fn parse(origins: impl IntoIterator<Item: AsRef<str>>) -> Result<Self> {
        let read = |text: &str| {
            let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
            let is_bare = !after_scheme.trim_end_matches('/').contains(['/', '?', '#']);
            let origin = Origin::read(text).filter(|origin| {
                is_bare
                    && !origin
                        .host
                        .strip_prefix("*.")
                        .unwrap_or(&origin.host)
                        .contains('*')
            });
            origin.ok_or_else(|| {
                let message = "an origin has no user name or path: \
                               write https://agent.example.com or https://*.example.com";
                Error::new(ErrorKind::InvalidParams, message)
            })
        };
        origins
            .into_iter()
            .map(|text| read(text.as_ref().trim()))
            .collect()
    }

    /// Whether the origin is on the list.
    pub fn contains(&self, origin: &Origin) -> bool {
        self.0.iter().any(|allowed| allowed.stands_for(origin))
    }

    /// Whether the address can be read, and its origin is on the list.
    pub fn contains_url(&self, address: &str) -> bool {
        address.parse().is_ok_and(|origin| self.contains(&origin))
    }
}

impl FromStr for Origin {
    type Err = Error;

    /// The error does not quote the address, which may hold a password.
    fn from_str(address: &str) -> Result<Self> {
        Self::read(address)
            .filter(|origin| !origin.host.contains('*'))
            .ok_or_else(|| {
                let message = "an address is a URL without a user name, or host:port";
                Error::new(ErrorKind::InvalidParams, message)
            })
    }
}

impl FromIterator<Origin> for Origins {
    fn from_iter<I: IntoIterator<Item = Origin>>(origins: I) -> Self {
        Self(origins.into_iter().collect())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_reduce_to_their_origin() {
        for (address, origin) in [
            ("HTTP://Example.com:80/a?b#c", "http://example.com"),
            ("example.com", "https://example.com"),
            ("example.com:50051", "https://example.com:50051"),
            ("127.0.0.1:443", "http://127.0.0.1:443"),
            ("[::1]:9", "http://[::1]:9"),
            ("https://a.example#@b.example", "https://a.example"),
        ] {
            assert_eq!(address.parse::<Origin>().unwrap().to_string(), origin);
        }
    }

    #[test]
    fn ambiguous_addresses_are_refused() {
        for address in [
            "",
            "/a2a",
            "https://a.example@b.example",
            "https://a.example\\@b.example",
            "https://a.example:99999",
            "https://a%2eexample",
            "https://*.example.com",
        ] {
            assert!(address.parse::<Origin>().is_err(), "{address}");
        }
    }

    #[test]
    fn a_list_compares_scheme_host_and_port() {
        let list = Origins::parse(["https://a.example/", "https://*.b.example"]).unwrap();
        for address in [
            "https://a.example/x",
            "a.example:443",
            "https://x.y.b.example",
        ] {
            assert!(list.contains_url(address), "{address}");
        }
        for address in [
            "http://a.example",
            "https://a.example:8443",
            "https://x.a.example",
            "https://b.example",
            "https://xb.example",
        ] {
            assert!(!list.contains_url(address), "{address}");
        }
        for entry in [
            "https://a.example/agents/1",
            "https://*",
            "https://*a.example",
        ] {
            assert!(Origins::parse([entry]).is_err(), "{entry}");
        }
    }
}
