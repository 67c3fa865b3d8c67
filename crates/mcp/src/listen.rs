//! The bridge over streamable HTTP.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{Context, DEFAULT_MAX_MESSAGE_BYTES, Error, ErrorKind, Origin, Origins, Result};
use a2akit_http::server::{BodyLimits, Guard, Listener, Passage, Reply, ReplyBody, refusal};
use http::header::ORIGIN;
use http::{HeaderMap, HeaderName, Method, Request, StatusCode};
use hyper::body::{Body, Incoming};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use crate::Bridge;
use crate::access::{Access, Kind};
use crate::sessions::Sessions;

const PATH: &str = "/mcp";
const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");

/// At a stop, calls answer at once. This is the time for those answers to be written.
const FAREWELL: Duration = Duration::from_secs(2);

/// A [`Bridge`] with a port, made by [`Bridge::listen`].
///
/// It refuses a request from a web page unless the page's origin is allowed, and on loopback one
/// with a foreign `Host`.
#[must_use = "a server does nothing until it is run"]
pub struct HttpServer {
    bridge: Bridge,
    listener: Listener,
    public: Option<Origin>,
    allowed: Origins,
}

/// What authentication made of a request.
#[derive(Clone)]
pub(crate) struct Admitted(pub(crate) Context);

struct Door {
    guard: Guard,
    bodies: BodyLimits,
    /// Whether callers are on this machine: on loopback, with no proxy in front.
    is_local: bool,
    access: Option<Arc<Access>>,
    sessions: Sessions,
    mcp: StreamableHttpService<Bridge, LocalSessionManager>,
}

impl HttpServer {
    /// The address, with the port that was chosen if 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.listener.local_addr()
    }

    /// Names the origin by which callers know the bridge, if that is a proxy's.
    pub fn with_public_origin(mut self, origin: Origin) -> Self {
        self.public = Some(origin);
        self
    }

    /// Lets web pages of these origins call the bridge.
    pub fn with_allowed_origins(mut self, origins: Origins) -> Self {
        self.allowed = origins;
        self
    }

    /// Serves until `stop` is ready. Calls that are waiting then return their tasks' ids, and the
    /// tasks go on.
    pub async fn run(self, stop: impl Future<Output = ()>) {
        let address = self.local_addr();
        let mut bridge = self.bridge;
        bridge.closing = bridge.closing.child_token();
        let closing = bridge.closing.clone();
        // The door checks `Host` and `Origin`.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_max_request_body_bytes(DEFAULT_MAX_MESSAGE_BYTES);
        let _ends_sessions = config.cancellation_token.clone().drop_guard();
        let _closes_first_if_dropped = closing.clone().drop_guard();
        let sessions = Sessions::default();
        let manager = sessions.manager.clone();
        let door = Arc::new(Door {
            is_local: is_loopback(address) && self.public.is_none(),
            guard: Guard::new(address, self.public, self.allowed),
            bodies: BodyLimits::default(),
            access: bridge.access.clone(),
            sessions,
            mcp: StreamableHttpService::new(move || Ok(bridge.clone()), manager, config),
        });
        let answer = move |request, peer| Box::pin(door.clone().answer(request, peer));
        let open = self.listener.serve(answer, stop).await;
        closing.cancel();
        open.close(FAREWELL).await;
    }

    pub(crate) fn new(bridge: Bridge, listener: Listener) -> Result<Self> {
        let address = listener.local_addr();
        if bridge.access.is_none() && !is_loopback(address) {
            let message = format!("{address} is not loopback, so the bridge needs authentication");
            return Err(Error::new(ErrorKind::InvalidParams, message));
        }
        Ok(Self {
            bridge,
            listener,
            public: None,
            allowed: Origins::default(),
        })
    }
}

impl Door {
    async fn answer(self: Arc<Self>, request: Request<Incoming>, peer: SocketAddr) -> Reply {
        let page = match self.guard.check(&request) {
            // MCP requires this check on every address, and the guard makes it only on loopback.
            Passage::Open if !self.is_local && request.headers().contains_key(ORIGIN) => {
                let message = "pages of this Origin may not call the bridge unless it allows them";
                return refusal(&Error::new(ErrorKind::PermissionDenied, message));
            }
            Passage::Open => None,
            Passage::CrossOrigin(origin) => Some(origin),
            Passage::Preflight(reply) => return *reply,
            Passage::Refused(error) => return refusal(&error),
        };
        let mut reply = (self.pass(request, peer).await).unwrap_or_else(|error| refusal(&error));
        if let Some(origin) = page {
            Guard::share(&mut reply, origin);
        }
        reply
    }

    async fn pass(&self, request: Request<Incoming>, peer: SocketAddr) -> Result<Reply> {
        let (mut head, body) = request.into_parts();
        if head.uri.path().trim_end_matches('/') != PATH {
            return Err(Error::new(
                ErrorKind::MethodNotFound,
                "MCP is served at /mcp",
            ));
        }
        let mut signer = None;
        if let Some(access) = &self.access {
            head.extensions.insert(peer);
            let caller = access.admit(&head).await?;
            // A session carries results and forms, so it belongs to a caller as a task does.
            rewrite_session(&mut head.headers, |signed| {
                (access.verify(Kind::Session, signed, &caller)).map(str::to_owned)
            })?;
            head.extensions.insert(Admitted(caller.clone()));
            signer = Some((access, caller));
        }
        // `rmcp` would find this out only by reading that much.
        if body.size_hint().lower() > DEFAULT_MAX_MESSAGE_BYTES as u64 {
            let message = format!("a request may have at most {DEFAULT_MAX_MESSAGE_BYTES} bytes");
            return Err(Error::new(ErrorKind::PayloadTooLarge, message));
        }
        let had_session = head.headers.contains_key(SESSION_HEADER);
        if let Some(id) = session_in(&head.headers) {
            self.sessions.used(id).await;
        }
        let ends_session = head.method == Method::DELETE;
        let body = self.bodies.watch(&head, body);
        let request = Request::from_parts(head, body);
        let mut reply = self.mcp.handle(request).await.map(ReplyBody::new);
        // Only a request's body says whether it opens a session, so this looks at the reply.
        if !had_session && let Some(id) = session_in(reply.headers()) {
            let call = signer.as_ref().map(|(_, call)| call);
            self.sessions.opened(id, call).await;
        }
        // The official Python client takes `rmcp`'s 202 for a failure.
        if ends_session && reply.status() == StatusCode::ACCEPTED {
            *reply.status_mut() = StatusCode::NO_CONTENT;
        }
        if let Some((access, caller)) = signer {
            rewrite_session(reply.headers_mut(), |id| {
                Some(access.sign(Kind::Session, id, &caller))
            })?;
        }
        Ok(reply)
    }
}

fn session_in(headers: &HeaderMap) -> Option<&str> {
    headers.get(SESSION_HEADER)?.to_str().ok()
}

/// A session that cannot be rewritten gets 404, on which a host opens a new one.
fn rewrite_session(
    headers: &mut HeaderMap,
    rewrite: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    if let Some(id) = headers.get(SESSION_HEADER) {
        let rewritten = id.to_str().ok().and_then(|id| rewrite(id)?.try_into().ok());
        let unknown = || Error::new(ErrorKind::MethodNotFound, "no such session");
        headers.insert(SESSION_HEADER, rewritten.ok_or_else(unknown)?);
    }
    Ok(())
}

fn is_loopback(address: SocketAddr) -> bool {
    address.ip().to_canonical().is_loopback()
}

impl fmt::Debug for HttpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpServer")
            .field("bridge", &self.bridge)
            .field("address", &self.local_addr())
            .finish_non_exhaustive()
    }
}
