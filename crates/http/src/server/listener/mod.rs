//! Accepting connections, within limits, and letting them go gracefully.

mod activity;
mod connection;
#[cfg(feature = "tls")]
mod tls;
mod unread;
mod wire;

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use hyper::body::Incoming;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::Reply;
use connection::Acceptor;
#[cfg(feature = "tls")]
pub use tls::Tls;

/// The kernel lowers this to its own maximum. The usual 128 drops a burst of new connections.
const BACKLOG: u32 = 4096;

/// How many connections past the limit are told so at once. Any more wait in the backlog.
const REFUSALS_AT_ONCE: usize = 128;

/// Accepting fails at once for as long as the process is out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// What a [`Listener`] allows its connections. A time-out may fire up to half its length late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConnectionLimits {
    /// Open connections; 16,384. One more gets 503 with `Retry-After`.
    pub max_connections: usize,
    /// The time for a TLS handshake, and for the head of a request once it has begun; 20 s.
    pub header_timeout: Duration,
    /// The time that a connection may have no request; 90 s, which outlasts the pools of most proxies.
    pub idle_timeout: Duration,
    /// The time that a caller may leave a reply unread; 120 s.
    pub stall_timeout: Duration,
    /// The sum of the large replies and events that callers have yet to read; 512 MiB. Past it, a
    /// reply of over 256 KiB is cut. Files in JSON do not count, being encoded as they leave.
    pub max_unread_bytes: usize,
}

impl Default for ConnectionLimits {
    fn default() -> Self {
        Self {
            max_connections: 16_384,
            header_timeout: Duration::from_secs(20),
            idle_timeout: Duration::from_secs(90),
            stall_timeout: Duration::from_secs(120),
            max_unread_bytes: 512 << 20,
        }
    }
}

/// A bound port, to be served with hyper.
///
/// ```no_run
/// use std::time::Duration;
/// use a2akit_http::server::{Listener, Reply};
///
/// # async fn run(stop: impl Future<Output = ()>) -> std::io::Result<()> {
/// let listener = Listener::bind(([127, 0, 0, 1], 8080).into())?;
/// let open = listener.serve(|_request, _peer| async { Reply::default() }, stop).await;
/// open.close(Duration::from_secs(10)).await;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    limits: ConnectionLimits,
    http2: bool,
    #[cfg(feature = "tls")]
    tls: Option<Tls>,
}

/// The connections that are finishing their requests after a [`Listener`] has stopped. Dropping
/// this cuts them.
#[derive(Debug)]
#[must_use = "dropping this cuts the requests that are under way"]
pub struct Draining(JoinSet<()>);

impl Listener {
    /// Binds `address`, for HTTP/1.1. It must be called within a tokio runtime.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        // On Windows the option would let another process take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let socket = socket.listen(BACKLOG)?;
        Ok(Self {
            address: socket.local_addr()?,
            socket,
            limits: ConnectionLimits::default(),
            http2: false,
            #[cfg(feature = "tls")]
            tls: None,
        })
    }

    /// The address, with the port that was chosen if 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Replaces the default limits.
    pub fn with_limits(mut self, limits: ConnectionLimits) -> Self {
        self.limits = limits;
        self
    }

    /// Also takes HTTP/2 with prior knowledge, as gRPC needs.
    #[cfg(feature = "http2")]
    pub fn with_http2(mut self) -> Self {
        self.http2 = true;
        self
    }

    /// Terminates TLS, offering HTTP/2 and HTTP/1.1.
    #[cfg(feature = "tls")]
    pub fn with_tls(mut self, tls: Tls) -> Self {
        self.tls = Some(tls);
        self.with_http2()
    }

    /// Answers each request with `answer`, which also gets the peer's address, until `stop` is
    /// ready. Then the port closes, and each connection ends after its current requests.
    ///
    /// Each connection keeps room for one of `answer`'s futures, so box a large one.
    pub async fn serve<F>(
        self,
        answer: impl Fn(http::Request<Incoming>, SocketAddr) -> F + Send + Sync + 'static,
        stop: impl Future<Output = ()>,
    ) -> Draining
    where
        F: Future<Output = Reply> + Send + 'static,
    {
        let (stopping, stopped) = watch::channel(());
        let acceptor = Arc::new(Acceptor::new(&self, answer, stopped));
        let (mut served, mut refused) = (JoinSet::new(), JoinSet::new());
        let mut stop = pin!(stop);
        loop {
            let next = poll_fn(|cx| {
                if stop.as_mut().poll(cx).is_ready() {
                    return Poll::Ready(None);
                }
                while let Poll::Ready(Some(_)) = served.poll_join_next(cx) {}
                while let Poll::Ready(Some(_)) = refused.poll_join_next(cx) {}
                if served.len() >= self.limits.max_connections && refused.len() >= REFUSALS_AT_ONCE
                {
                    return Poll::Pending;
                }
                self.socket.poll_accept(cx).map(Some)
            });
            match next.await {
                None => break,
                Some(Ok((stream, peer))) => {
                    let over_limit = served.len() >= self.limits.max_connections;
                    let set = if over_limit {
                        &mut refused
                    } else {
                        &mut served
                    };
                    set.spawn(acceptor.clone().run(stream, peer, over_limit));
                }
                Some(Err(cause)) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                Some(Err(cause)) => {
                    tracing::warn!(%cause, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
        drop(stopping);
        Draining(served)
    }
}

impl Draining {
    /// Waits for the connections to end, and cuts those that are still open after `grace`.
    pub async fn close(mut self, grace: Duration) {
        let ended = async { while self.0.join_next().await.is_some() {} };
        if tokio::time::timeout(grace, ended).await.is_err() {
            tracing::warn!(
                connections = self.0.len(),
                "cutting connections at shutdown"
            );
            self.0.shutdown().await;
        }
    }
}
