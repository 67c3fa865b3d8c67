//! From a URL to an open socket.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use a2akit_core::{Error, ErrorKind, Result};
use http::{HeaderValue, Uri};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use super::guard::Guard;

/// Probes keep a long, silent send alive through NAT, and notice a peer that has vanished.
const PROBE_AFTER: Duration = Duration::from_secs(30);

/// An open connection, with or without TLS.
pub type Socket = Box<dyn Duplex>;

/// A stream of bytes in both directions.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// What is spoken on a connection, which TLS has to announce.
#[derive(Clone, Copy)]
pub(super) enum Protocol {
    Http1,
    Http2,
}

/// Where a connection goes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Target(Arc<Place>);

#[derive(PartialEq, Eq, Hash)]
struct Place {
    secure: bool,
    /// In lower case, and without the brackets of an IPv6 address.
    host: String,
    port: u16,
    host_header: HeaderValue,
}

#[derive(Clone)]
pub(super) struct Dialer {
    pub(super) timeout: Duration,
    pub(super) guard: Option<Guard>,
    #[cfg(feature = "tls")]
    pub(super) tls: super::tls::Tls,
}

impl Target {
    pub(super) fn of(url: &Uri) -> Result<Self> {
        let secure = match url.scheme_str() {
            Some("http") => false,
            Some("https") if cfg!(feature = "tls") => true,
            Some("https") => return Err(bad_url("an https URL needs the `tls` feature")),
            _ => return Err(bad_url("a URL must start with http:// or https://")),
        };
        let authority = url.authority().map_or("", |authority| authority.as_str());
        if authority.contains('@') {
            return Err(bad_url("a URL must not hold a user name or password"));
        }
        let host = (url.host().filter(|host| !host.is_empty()))
            .ok_or_else(|| bad_url("a URL must name a host"))?;
        let port = match &authority[host.len()..] {
            "" | ":" if secure => 443,
            "" | ":" => 80,
            _ => (url.port_u16()).ok_or_else(|| bad_url("a port is a number up to 65535"))?,
        };
        Ok(Self(Arc::new(Place {
            secure,
            host: host.trim_matches(['[', ']']).to_ascii_lowercase(),
            port,
            host_header: (authority.try_into()).map_err(|_| bad_url("the host is invalid"))?,
        })))
    }

    pub(super) fn host_header(&self) -> HeaderValue {
        self.0.host_header.clone()
    }

    pub(super) fn unreachable(&self, cause: impl fmt::Display) -> Error {
        let message = format!("cannot connect to {self}: {cause}");
        Error::new(ErrorKind::Unavailable, message).unsent()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host_header.to_str().unwrap_or(&self.0.host))
    }
}

impl Dialer {
    pub(super) async fn dial(&self, target: &Target, protocol: Protocol) -> Result<Socket> {
        self.permits(target)?;
        let dialing = async {
            let addresses = self.resolve(target).await?;
            let opening = async {
                let socket = self.connect_to_any(&addresses).await?;
                self.secure(socket, target, protocol).await
            };
            opening.await.map_err(|cause| target.unreachable(cause))
        };
        let too_slow = |_| target.unreachable(format_args!("no answer in {:?}", self.timeout));
        timeout(self.timeout, dialing).await.map_err(too_slow)?
    }

    pub(super) fn permits(&self, target: &Target) -> Result<()> {
        match &self.guard {
            Some(guard) if !guard.may_resolve(&target.0.host) => Err(not_public(target)),
            _ => Ok(()),
        }
    }

    async fn resolve(&self, target: &Target) -> Result<Vec<SocketAddr>> {
        let Place { host, port, .. } = &*target.0;
        let found = lookup_host((host.as_str(), *port)).await;
        let mut addresses: Vec<_> = found.map_err(|cause| target.unreachable(cause))?.collect();
        if let Some(guard) = &self.guard {
            let admitted = |address: IpAddr| guard.admits(host, address);
            addresses.retain(|address| admitted(address.ip()));
            if addresses.is_empty() {
                return Err(not_public(target));
            }
        }
        Ok(addresses)
    }

    /// Each address gets a share of the time, so that one which swallows packets cannot use it all.
    async fn connect_to_any(&self, addresses: &[SocketAddr]) -> io::Result<TcpStream> {
        let share = self.timeout / addresses.len().clamp(1, 4) as u32;
        let mut failure = io::Error::other("the name has no address");
        for address in addresses {
            match timeout(share, TcpStream::connect(address)).await {
                Ok(Ok(socket)) => {
                    socket.set_nodelay(true)?;
                    let probes = TcpKeepalive::new().with_time(PROBE_AFTER);
                    SockRef::from(&socket).set_tcp_keepalive(&probes)?;
                    return Ok(socket);
                }
                Ok(Err(refused)) => failure = refused,
                Err(elapsed) => failure = elapsed.into(),
            }
        }
        Err(failure)
    }

    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    async fn secure(
        &self,
        socket: TcpStream,
        target: &Target,
        protocol: Protocol,
    ) -> io::Result<Socket> {
        #[cfg(feature = "tls")]
        if target.0.secure {
            return self.tls.handshake(socket, &target.0.host, protocol).await;
        }
        Ok(Box::new(socket))
    }
}

/// The path and query of a URL, as a request line has them.
pub(super) fn origin_form(url: &Uri) -> Uri {
    match url.query() {
        Some(query) => format!("{}?{query}", url.path()).try_into(),
        None => url.path().try_into(),
    }
    .unwrap_or_default()
}

pub(super) fn bad_url(why: &'static str) -> Error {
    Error::new(ErrorKind::InvalidParams, why).unsent()
}

fn not_public(target: &Target) -> Error {
    let message = format!("{target} is not a public address, and is not on the allow-list");
    Error::new(ErrorKind::PermissionDenied, message).unsent()
}
