//! The steps from an HTTP request to its reply, which are the same in every binding.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use a2akit_core::{
    BoxError, Context, DEFAULT_MAX_MESSAGE_BYTES, EXTENSIONS_HEADER, Error, ErrorKind, Handler,
    JsonWriter, Payload, Request, Result, Version,
};
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use http_body::Body;

use super::reply::{self, Reply};
use super::{Binding, BodyLimits, Call, Envelope, Incoming, service, sse};
use crate::{json_text, read_body};

/// Room for a small task, and within the size that allocators serve from a per-thread cache.
const REPLY_CAPACITY: usize = 1024;

/// A [`Handler`] behind one HTTP binding, as a service for tower and for hyper. Cloning is cheap.
///
/// Values that the host put in a request's extensions reach the handler in its [`Context`].
pub struct Endpoint<T: Binding>(Arc<Settings<T>>);

struct Settings<T: Binding> {
    handler: Arc<dyn Handler>,
    dialect: Option<Arc<T::Dialect>>,
    prefix: String,
    max_message_bytes: usize,
    bodies: BodyLimits,
}

impl<T: Binding> Endpoint<T> {
    /// Serves `handler` in protocol 1.0.
    pub fn new(handler: impl Handler) -> Self {
        Self(Arc::new(Settings {
            handler: Arc::new(handler),
            dialect: None,
            prefix: String::new(),
            max_message_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            bodies: BodyLimits::default(),
        }))
    }

    /// Sets the largest request body; [`DEFAULT_MAX_MESSAGE_BYTES`] unless set.
    pub fn with_max_message_bytes(mut self, bytes: usize) -> Self {
        Arc::make_mut(&mut self.0).max_message_bytes = bytes;
        self
    }

    /// Sets how slowly bodies may arrive, and how much of them at once. Endpoints that are given
    /// clones of the same limits share one sum.
    pub fn with_body_limits(mut self, limits: BodyLimits) -> Self {
        Arc::make_mut(&mut self.0).bodies = limits;
        self
    }

    /// Sets the path that the routes are under, such as `/agent`, for a host that does not strip it.
    pub fn with_prefix(mut self, prefix: &str) -> Self {
        Arc::make_mut(&mut self.0).prefix = prefix.trim_end_matches('/').to_owned();
        self
    }

    /// Also serves another protocol version, at the same URL.
    pub fn with_dialect(mut self, dialect: Arc<T::Dialect>) -> Self {
        Arc::make_mut(&mut self.0).dialect = Some(dialect);
        self
    }

    /// Answers one request. Without a `peer`, one in the request's extensions is used.
    ///
    /// Dropping the future abandons the call, and leaves its task running.
    pub fn answer<B>(
        &self,
        request: http::Request<B>,
        peer: Option<SocketAddr>,
    ) -> impl Future<Output = Reply> + use<T, B>
    where
        B: Body<Error: Into<BoxError>>,
    {
        let settings = self.0.clone();
        let (head, body) = request.into_parts();
        let body = settings.bodies.watch(&head, body);
        let method = head.method;
        let mut envelope = T::envelope(&head.headers);
        let mut context = Context::incoming(head.headers, head.uri, head.extensions);
        context.peer = peer.or(context.peer);
        let alias = settings.adopt_dialect_extensions(&mut context.headers);

        // One block, since each nested `async fn` would hold its own copy of the context.
        async move {
            if let Err(error) = settings.handler.admit(&mut context).await {
                return reply::error(&error, &envelope);
            }
            // A cache knows of `Authorization`, but not of a key in another header or a certificate.
            let is_private = method == Method::GET && context.caller.is_some();
            let body = read_body(body, settings.max_message_bytes).await;
            let (answer, encoding, version) =
                match settings.read(&method, body, &mut context, &mut envelope) {
                    Ok(Call { request, encoding }) => {
                        let version = context.version;
                        (settings.handler.call(request, context), encoding, version)
                    }
                    Err(error) => return reply::error(&error, &envelope),
                };
            let (extensions, streaming) = match answer.await {
                Err(error) => return unstored_if(is_private, reply::error(&error, &envelope)),
                Ok(response) => {
                    let extensions = response.extensions_header();
                    let Payload::Stream(events) = response.payload else {
                        let mut out = JsonWriter::with_capacity(REPLY_CAPACITY);
                        envelope.success(&mut out, |out| encoding.result(&response.payload, out));
                        let reply =
                            unstored_if(is_private, reply::json(out, envelope.media_type()));
                        return echo_extensions(reply, extensions, alias, version);
                    };
                    (extensions, Box::pin(sse::reply(events, envelope, encoding)))
                }
            };
            echo_extensions(streaming.await, extensions, alias, version)
        }
    }
}

service!(Endpoint<T> where T: Binding, |endpoint, request| endpoint.answer(request, None));

impl<T: Binding> Settings<T> {
    /// Lists what the dialect's extensions header asks for under 1.0's name too.
    fn adopt_dialect_extensions(&self, headers: &mut HeaderMap) -> Option<HeaderName> {
        let alias = T::extensions_header(self.dialect.as_ref()?);
        let asked: Vec<_> = headers.get_all(&alias).iter().cloned().collect();
        for uris in asked {
            if headers.try_append(EXTENSIONS_HEADER, uris).is_err() {
                break;
            }
        }
        Some(alias)
    }

    /// Takes the body, so that it is freed before the handler runs.
    fn read(
        &self,
        method: &Method,
        body: Result<Bytes>,
        context: &mut Context,
        envelope: &mut T::Envelope,
    ) -> Result<Call> {
        let body = body.map_err(blame_sender)?;
        if !body.is_empty() {
            require_json(&context.headers)?;
        }
        let path = (context.uri.path().strip_prefix(&self.prefix))
            .ok_or_else(|| Error::new(ErrorKind::MethodNotFound, "no such route"))?;
        let incoming = Incoming {
            method,
            path,
            body: json_text(&body)?,
            context,
        };
        let (call, version) = T::read(incoming, self.dialect.as_deref(), envelope)?;
        context.version = version;
        if outlives_reply_head(&call.request) {
            release_read_buffer(context);
        }
        Ok(call)
    }
}

/// A body with no type is refused too: a web page can send that to any origin without asking.
fn require_json(headers: &HeaderMap) -> Result<()> {
    let stated = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let essence = stated.and_then(|text| text.split(|byte| *byte == b';').next());
    let essence = essence.unwrap_or_default().trim_ascii();
    let suffix = &essence[essence.len().saturating_sub("+json".len())..];
    if essence.eq_ignore_ascii_case(b"application/json") || suffix.eq_ignore_ascii_case(b"+json") {
        return Ok(());
    }
    let message = "the Content-Type must be application/json or application/a2a+json";
    Err(Error::new(ErrorKind::ContentTypeNotSupported, message)
        .with_http_status(StatusCode::UNSUPPORTED_MEDIA_TYPE))
}

fn blame_sender(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Unavailable => error.with_kind(ErrorKind::InvalidRequest),
        _ => error,
    }
}

fn outlives_reply_head(request: &Request) -> bool {
    match request {
        Request::SendMessage(send) => {
            (send.configuration.as_ref()).is_some_and(|wishes| wishes.return_immediately)
        }
        other => other.operation().is_streaming(),
    }
}

/// Header values and the URI are slices of the connection's read buffer, which a turn that kept
/// them would hold for as long as it lives.
fn release_read_buffer(context: &mut Context) {
    for value in context.headers.values_mut() {
        if let Ok(mut copy) = HeaderValue::from_bytes(value.as_bytes()) {
            copy.set_sensitive(value.is_sensitive());
            *value = copy;
        }
    }
    if let Ok(copy) = context.uri.to_string().try_into() {
        context.uri = copy;
    }
}

fn unstored_if(is_private: bool, mut reply: Reply) -> Reply {
    if is_private {
        (reply.headers_mut()).insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    reply
}

fn echo_extensions(
    mut reply: Reply,
    active: Option<HeaderValue>,
    alias: Option<HeaderName>,
    version: Version,
) -> Reply {
    if let Some(active) = active {
        let alias = alias.filter(|_| version != Version::V1_0);
        (reply.headers_mut()).insert(alias.unwrap_or(EXTENSIONS_HEADER), active);
    }
    reply
}

impl<T: Binding> Clone for Endpoint<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Binding> Clone for Settings<T> {
    fn clone(&self) -> Self {
        Self {
            handler: self.handler.clone(),
            dialect: self.dialect.clone(),
            prefix: self.prefix.clone(),
            bodies: self.bodies.clone(),
            ..*self
        }
    }
}

impl<T: Binding> fmt::Debug for Endpoint<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("prefix", &self.0.prefix)
            .field("max_message_bytes", &self.0.max_message_bytes)
            .finish_non_exhaustive()
    }
}
