//! What travels with a call beside its parameters.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Uri};

use crate::{Error, ErrorKind, Metadata, Result, TaskEncoding};

/// The header that names the protocol version.
pub const VERSION_HEADER: HeaderName = HeaderName::from_static("a2a-version");
/// The header that lists the extensions asked for, or in a reply the active ones.
pub const EXTENSIONS_HEADER: HeaderName = HeaderName::from_static("a2a-extensions");

/// The circumstances of a call: on a server what came with it, on a client what goes with it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Context {
    /// The HTTP headers or gRPC metadata.
    pub headers: HeaderMap,
    /// The request's target. A client half adds its query, if any, to the URL that it calls.
    pub uri: Uri,
    /// Typed values from the host's middleware or interceptors.
    pub extensions: http::Extensions,
    /// Who is calling, once that has been checked. Tasks belong to the caller's id.
    pub caller: Option<Arc<Caller>>,
    /// The other end of the connection.
    pub peer: Option<SocketAddr>,
    /// The protocol version on the wire.
    pub version: Version,
    /// How long the caller will wait. It bounds the call, never the task.
    pub timeout: Option<Duration>,
    /// How the binding sends a task, if not as JSON. A task that this call makes is kept that way.
    pub task_encoding: Option<&'static TaskEncoding>,
}

impl Context {
    /// The context of an incoming request. A `SocketAddr` or an `Arc<Caller>` among the request's
    /// extensions, which is how a host passes them on, becomes the peer or the caller.
    pub fn incoming(headers: HeaderMap, uri: Uri, extensions: http::Extensions) -> Self {
        Self {
            caller: extensions.get().cloned(),
            peer: extensions.get().copied(),
            headers,
            uri,
            extensions,
            version: Version::V1_0,
            timeout: None,
            task_encoding: None,
        }
    }

    /// The peer's address, or for IPv6 its /64, since one host can use all of that.
    pub fn peer_network(&self) -> Option<IpAddr> {
        Some(match self.peer?.ip().to_canonical() {
            IpAddr::V6(v6) => IpAddr::V6((v6.to_bits() & (u128::MAX << 64)).into()),
            v4 => v4,
        })
    }

    /// The URIs of the protocol extensions that the caller asks for.
    pub fn extension_uris(&self) -> impl Iterator<Item = &str> {
        listed_extensions(&self.headers)
    }
}

pub(crate) fn listed_extensions(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    (headers.get_all(EXTENSIONS_HEADER).iter())
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .filter(|uri| !uri.is_empty())
}

/// Header values and the query are left out, since they hold credentials.
impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("headers", &self.headers.keys().collect::<Vec<_>>())
            .field("path", &self.uri.path())
            .field("caller", &self.caller.as_ref().map(|caller| &caller.id))
            .field("peer", &self.peer)
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}

/// An authenticated caller.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Caller {
    /// Who it is. Callers with the same id share their tasks.
    pub id: Arc<str>,
    /// The scopes that its credentials grant.
    pub scopes: Vec<String>,
    /// What its token says about it.
    pub claims: Option<Metadata>,
}

impl Caller {
    /// A caller with no scopes or claims.
    pub fn new(id: impl Into<Arc<str>>) -> Self {
        Self {
            id: id.into(),
            scopes: Vec::new(),
            claims: None,
        }
    }
}

impl From<&str> for Caller {
    fn from(id: &str) -> Self {
        Self::new(id)
    }
}

impl From<String> for Caller {
    fn from(id: String) -> Self {
        Self::new(id)
    }
}

/// The chain that the client presented, in DER and with its own certificate first.
///
/// Whatever terminates TLS puts this among a request's extensions, and only after it has verified
/// the chain.
#[derive(Clone, Debug)]
pub struct ClientCertificates(pub Arc<[Bytes]>);

/// A protocol version. Parsing ignores a patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the dot.
    pub major: u8,
    /// The number after the dot.
    pub minor: u8,
}

impl Version {
    /// The version that these types describe.
    pub const V1_0: Self = Self { major: 1, minor: 0 };
    /// The version before it.
    pub const V0_3: Self = Self { major: 0, minor: 3 };
}

impl Default for Version {
    fn default() -> Self {
        Self::V1_0
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut numbers = text.trim().splitn(3, '.').map(str::parse);
        match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
            (Some(Ok(major)), Ok(minor)) => Ok(Self { major, minor }),
            _ => Err(Error::new(
                ErrorKind::VersionNotSupported,
                "a protocol version has the form 1.0",
            )),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
