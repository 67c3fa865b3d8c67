//! Putting agents, with their cards and all their bindings, on one port.

mod agents;
mod bound;
mod directory;
mod publisher;
mod router;
mod security;
mod signals;

use std::fmt;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use a2akit_core::{BoxError, BoxFuture, DEFAULT_MAX_MESSAGE_BYTES, Result};
pub use a2akit_http::server::ConnectionLimits;
#[cfg(feature = "tls")]
pub use a2akit_http::server::Tls;
use a2akit_http::server::{BodyLimits, PacedBody, ReplyBody};
use bytes::Bytes;
use http_body::Body;

pub use agents::{Agents, Mount};
pub use bound::Bound;
use router::Route;
pub use signals::stop_signal;

/// Short of the 30 seconds after which most supervisors kill a process.
const DEFAULT_GRACE: Duration = Duration::from_secs(20);

/// What an extra [route](Serve::route) gets.
pub type HttpRequest = http::Request<PacedBody<hyper::body::Incoming>>;

/// Serves an agent at `address` until SIGTERM or Ctrl-C, with its card and every binding that is
/// compiled in: JSON-RPC at `/`, REST at `/message:send` and the like, and gRPC.
///
/// Await the result to run it, after changing any of its [settings](Serve). `agents` is one agent,
/// any handler with its card as a [`Mount`], or several [`Agents`].
///
/// ```
/// # #[tokio::main] async fn main() -> a2akit::Result<()> {
/// # let agent = a2akit::demo::builder().build()?;
/// let (stop, stopped) = tokio::sync::oneshot::channel();
/// let server = a2akit::serve("127.0.0.1:0", agent).shutdown_on(stopped).bind().await?;
/// println!("listening at {}", server.url());
/// stop.send(()).expect("the server is waiting");
/// server.run().await;
/// # Ok(()) }
/// ```
pub fn serve(address: impl ToSocketAddrs, agents: impl Into<Agents>) -> Serve {
    Serve {
        addresses: address.to_socket_addrs().map(Iterator::collect),
        agents: agents.into(),
        settings: Settings {
            bindings: router::BINDINGS
                .iter()
                .map(|&name| name.to_owned())
                .collect(),
            public_url: None,
            trust_forwarded: false,
            allowed_origins: Vec::new(),
            max_message_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            bodies: BodyLimits::default(),
            limits: ConnectionLimits::default(),
            grace: DEFAULT_GRACE,
            #[cfg(feature = "tls")]
            tls: None,
            #[cfg(feature = "v03")]
            v03: Some(Default::default()),
        },
        routes: Vec::new(),
        stop: None,
    }
}

/// A server that has not started. Await it to run it, or [`bind`](Self::bind) it first to learn its
/// address. A wrong setting fails there.
#[must_use = "nothing is served until this is awaited"]
pub struct Serve {
    addresses: io::Result<Vec<SocketAddr>>,
    agents: Agents,
    settings: Settings,
    routes: Vec<Route>,
    stop: Option<BoxFuture<'static, ()>>,
}

struct Settings {
    bindings: Vec<String>,
    public_url: Option<String>,
    trust_forwarded: bool,
    allowed_origins: Vec<String>,
    max_message_bytes: usize,
    bodies: BodyLimits,
    limits: ConnectionLimits,
    grace: Duration,
    #[cfg(feature = "tls")]
    tls: Option<Tls>,
    /// `None` if protocol 0.3 is not served.
    #[cfg(feature = "v03")]
    v03: Option<a2akit_v03::Flavor>,
}

impl Serve {
    /// Serves only these bindings, such as [`AgentInterface::JSONRPC`], preferred first.
    ///
    /// [`AgentInterface::JSONRPC`]: crate::AgentInterface::JSONRPC
    pub fn bindings(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.settings.bindings = names.into_iter().map(Into::into).collect();
        self
    }

    /// Serves protocol 1.0 alone, with a card that has none of 0.3's members.
    #[cfg(feature = "v03")]
    pub fn without_v03(mut self) -> Self {
        self.settings.v03 = None;
        self
    }

    /// Serves protocol 0.3's REST and gRPC bindings in this flavor, whoever calls.
    #[cfg(feature = "v03")]
    pub fn v03_flavor(mut self, flavor: a2akit_v03::Flavor) -> Self {
        self.settings.v03 = Some(flavor);
        self
    }

    /// Sets the URL at which callers reach this server's root, for the card. Unless it is set, the
    /// card names the host that it was fetched from.
    pub fn public_url(mut self, url: impl Into<String>) -> Self {
        self.settings.public_url = Some(url.into());
        self
    }

    /// Takes the card's scheme and host from `Forwarded`, or from `X-Forwarded-Proto` and
    /// `X-Forwarded-Host`. Use it only behind a proxy that replaces what callers send in them.
    pub fn trust_forwarded_headers(mut self) -> Self {
        self.settings.trust_forwarded = true;
        self
    }

    /// Lets web pages of this origin, such as `https://*.example.com`, call the agent.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.settings.allowed_origins.push(origin.into());
        self
    }

    /// Sets the size of the largest request, on every binding; 32 MiB by default.
    pub fn max_message_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_message_bytes = bytes;
        self
    }

    /// Sets the [sum](BodyLimits::total_bytes) of the requests that have partly arrived, over all
    /// bindings; 256 MiB by default. Past it large requests are refused, and small ones still served.
    pub fn max_incoming_bytes(mut self, bytes: usize) -> Self {
        self.settings.bodies.total_bytes = bytes;
        self
    }

    /// Sets how long a request's body may bring less than 16 KiB; 30 seconds by default.
    pub fn body_timeout(mut self, timeout: Duration) -> Self {
        self.settings.bodies.timeout = timeout;
        self
    }

    /// Replaces the limit on connections, and their time-outs.
    pub fn connection_limits(mut self, limits: ConnectionLimits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Terminates TLS.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, tls: Tls) -> Self {
        self.settings.tls = Some(tls);
        self
    }

    /// Answers requests for exactly this path, such as `/healthz`, in place of any agent. Agents'
    /// authentication and the limits on size do not apply to it.
    pub fn route<F, B>(
        mut self,
        path: impl Into<String>,
        answer: impl Fn(HttpRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = http::Response<B>> + Send + 'static,
        B: Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        self.routes.push(Route {
            path: path.into(),
            answer: Box::new(move |request| {
                let reply = answer(request);
                Box::pin(async { reply.await.map(ReplyBody::new) })
            }),
        });
        self
    }

    /// Shuts down when `stop` is ready, and leaves the process's signals alone.
    pub fn shutdown_on(mut self, stop: impl Future<Output: Sized> + Send + 'static) -> Self {
        self.stop = Some(Box::pin(async { drop(stop.await) }));
        self
    }

    /// Sets how long running turns and requests get to finish at shutdown; 20 seconds by default.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.settings.grace = grace;
        self
    }
}

impl IntoFuture for Serve {
    type Output = Result<()>;
    type IntoFuture = BoxFuture<'static, Result<()>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async {
            self.bind().await?.run().await;
            Ok(())
        })
    }
}

impl fmt::Debug for Serve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Serve")
            .field("addresses", &self.addresses)
            .field("agents", &self.agents)
            .finish_non_exhaustive()
    }
}

/// A mistake in the set-up.
fn misconfigured(problem: impl Into<String>) -> crate::Error {
    crate::Error::new(crate::ErrorKind::InvalidParams, problem.into())
}
