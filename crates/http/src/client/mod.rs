//! Calling over HTTP: pooled connections, TLS, limits and server-sent events.
//!
//! [`HttpClient`] owns the connections. [`Remote`] turns it into a
//! [`Handler`](a2akit_core::Handler), given a [`Codec`] for one binding and protocol version.

mod builder;
mod dial;
mod events;
mod failure;
mod guard;
mod link;
mod pool;
mod remote;
mod reply;
mod sse;
#[cfg(feature = "tls")]
mod tls;
mod traffic;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{BoxFuture, Fetch, HeadOnly, Result};
use bytes::Bytes;
use http::header::{HOST, USER_AGENT};
use http::{HeaderValue, Request, Response, Uri};

pub use builder::HttpClientBuilder;
pub use dial::Socket;
pub use failure::read_error;
pub use remote::{Codec, Outgoing, Remote};
pub use traffic::Traffic;

use crate::{JsonBody, read_body};
use dial::{Dialer, Protocol, Target};
use link::{Link, Patience};
use pool::Pool;
use reply::ReplyBody;

const PRODUCT: &str = concat!("a2akit/", env!("CARGO_PKG_VERSION"));

/// An unwanted body is read only to keep its connection, which is worth no more than this.
const DRAINED_BYTES: usize = 16 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(1);

/// HTTP/1.1 connections to any number of hosts. Clones share them.
///
/// It follows no redirect, and every error that it gives is
/// [outbound](a2akit_core::Error::is_outbound).
#[derive(Clone)]
pub struct HttpClient(Arc<Shared>);

struct Shared {
    dialer: Dialer,
    pool: Pool,
    idle_timeout: Duration,
    fetch_timeout: Duration,
    max_reply_bytes: usize,
    inspect: Option<traffic::Inspect>,
}

impl HttpClient {
    /// Starts from the default settings.
    pub fn builder() -> HttpClientBuilder {
        HttpClientBuilder::default()
    }

    /// The default settings, for [public addresses only](HttpClientBuilder::public_only).
    pub fn public_only() -> Self {
        Self::builder().public_only().finish()
    }

    /// Opens a connection for HTTP/2 to the host of an `http` or `https` URL, with this client's
    /// TLS settings, connect time-out and address guard.
    pub async fn dial_http2(&self, url: &Uri) -> Result<Socket> {
        self.0.dialer.dial(&Target::of(url)?, Protocol::Http2).await
    }

    /// How long a peer may stay silent.
    pub fn idle_timeout(&self) -> Duration {
        self.0.idle_timeout
    }

    /// The limit on a reply, and on each event of a stream.
    pub fn max_reply_bytes(&self) -> usize {
        self.0.max_reply_bytes
    }

    /// Sends a request whose URI is a path, and returns once the head of the reply has come.
    async fn send(
        &self,
        target: &Target,
        mut request: Request<JsonBody>,
        patience: Patience,
    ) -> Result<Response<ReplyBody>> {
        let headers = request.headers_mut();
        headers.insert(HOST, target.host_header());
        (headers.entry(USER_AGENT)).or_insert(const { HeaderValue::from_static(PRODUCT) });
        let mut link = match self.0.pool.take(target).await {
            Some(link) => link,
            // Boxed, so that calls which reuse a connection do not carry a handshake's state.
            None => Box::pin(Link::open(&self.0.dialer, target, patience)).await?,
        };
        let reply = link.send(request, patience).await?;
        Ok(reply.map(|body| ReplyBody::new(body, link, self.clone(), patience)))
    }

    async fn read(&self, body: ReplyBody) -> Result<Bytes> {
        (read_body(body, self.0.max_reply_bytes).await).map_err(a2akit_core::Error::outbound)
    }
}

impl Default for HttpClient {
    fn default() -> Self {
        HttpClientBuilder::default().finish()
    }
}

impl Fetch for HttpClient {
    fn fetch(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Response<Bytes>>> {
        Box::pin(async move {
            let target = Target::of(request.uri())?;
            let is_head_only = request.extensions().get::<HeadOnly>().is_some();
            let mut request = request.map(JsonBody::from);
            *request.uri_mut() = dial::origin_form(request.uri());
            let patience = Patience::new(Some(self.0.idle_timeout), Some(self.0.fetch_timeout));
            let (head, body) = self.send(&target, request, patience).await?.into_parts();
            if is_head_only {
                let _ = tokio::time::timeout(DRAIN_TIME, read_body(body, DRAINED_BYTES)).await;
                return Ok(Response::from_parts(head, Bytes::new()));
            }
            Ok(Response::from_parts(head, self.read(body).await?))
        })
    }

    fn permits(&self, url: &Uri) -> Result<()> {
        self.0.dialer.permits(&Target::of(url)?)
    }
}

impl fmt::Debug for HttpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpClient").finish_non_exhaustive()
    }
}
