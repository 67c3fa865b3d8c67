//! The client half.
//!
//! It frames messages itself. tonic's client would add an empty frame to every request, copy every
//! reply, and panic on status details that are not base64.

mod channel;
mod patience;
mod pool;
mod replies;
mod status;
mod v1;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    BoxError, BoxFuture, Context, DEFAULT_MAX_MESSAGE_BYTES, Error, ErrorKind, Event, EventStream,
    Handler, Operation, Origin, Payload, Request, Response, Result, VERSION_HEADER,
};
use a2akit_http::client::HttpClient;
use bytes::{BufMut, Bytes};
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Method, Uri};
use tonic::body::Body;
use tonic::metadata::GRPC_CONTENT_TYPE;

use crate::dialect::{Dialect, V1, copy_header};
use crate::timeout;
use crate::wire::Writer;
use patience::Patience;
use replies::{Events, PREFIX_BYTES, Replies};

/// Headers that describe one hop, and that a proxy's incoming context would otherwise pass on.
const HOP_HEADERS: [&str; 10] = [
    "connection",
    "content-length",
    "grpc-accept-encoding",
    "grpc-encoding",
    "grpc-timeout",
    "host",
    "keep-alive",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
];

/// A [`Handler`] that calls a remote agent over gRPC.
///
/// A context's headers go as metadata, and its time-out as `grpc-timeout`. Dropping a call or a
/// stream cancels it. Every error is [outbound](Error::is_outbound).
pub struct GrpcClient<D = V1> {
    transport: Arc<dyn Transport>,
    /// The target of each operation that the dialect has.
    targets: Vec<(Operation, Uri)>,
    version: HeaderValue,
    idle_timeout: Option<Duration>,
    max_reply_bytes: usize,
    dialect: D,
}

impl GrpcClient {
    /// A client that connects when it is first called, with the time-outs, limits and certificates
    /// of `http`.
    ///
    /// The address is an `http` or `https` URL, whose path is not used, or a bare `host:port`,
    /// which means TLS unless the host is loopback.
    pub fn new(http: &HttpClient, address: &str) -> Result<Self> {
        Self::in_dialect(http, address, V1)
    }

    /// A client over your own `tonic::transport::Channel`, with or without interceptors around it.
    pub fn over<S, B>(channel: S) -> Self
    where
        S: tower_service::Service<http::Request<Body>, Response = http::Response<B>>,
        S: Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        Self::with(channel::Channel(channel), "", V1).expect("a method's path is a valid URI")
    }
}

impl<D: ClientDialect> GrpcClient<D> {
    /// As `new`, for the service of another protocol version.
    #[doc(hidden)]
    pub fn in_dialect(http: &HttpClient, address: &str, dialect: D) -> Result<Self> {
        let origin: Origin = address.parse().map_err(Error::unsent)?;
        let invalid = || {
            let expected = "a gRPC address is host:port, or an http or https URL";
            Error::new(ErrorKind::InvalidParams, expected).unsent()
        };
        if !matches!(origin.scheme(), "http" | "https") {
            return Err(invalid());
        }
        let origin = origin.to_string();
        let pool = pool::Pool::new(http.clone(), origin.parse().map_err(|_| invalid())?);
        Ok(Self {
            idle_timeout: Some(http.idle_timeout()),
            max_reply_bytes: http.max_reply_bytes(),
            ..Self::with(pool, &origin, dialect).ok_or_else(invalid)?
        })
    }

    /// Sets the size of the largest reply or event.
    pub fn max_reply_bytes(mut self, bytes: usize) -> Self {
        self.max_reply_bytes = bytes;
        self
    }

    fn with(transport: impl Transport, origin: &str, dialect: D) -> Option<Self> {
        let targets = (Operation::ALL.iter())
            .filter_map(|operation| Some((*operation, D::method(*operation)?)))
            .map(|(operation, method)| {
                let target = format!("{origin}/{}/{method}", D::SERVICE);
                Some((operation, target.parse().ok()?))
            });
        Some(Self {
            transport: Arc::new(transport),
            targets: targets.collect::<Option<_>>()?,
            version: D::VERSION.to_string().try_into().ok()?,
            idle_timeout: None,
            max_reply_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            dialect,
        })
    }

    async fn exchange(&self, request: Request, context: Context) -> Result<Response> {
        let operation = request.operation();
        // An agent may work for a long time before it answers a message.
        let is_send = matches!(
            operation,
            Operation::SendMessage | Operation::SendStreamingMessage
        );
        let mut patience = Patience::new(self.idle_timeout.filter(|_| !is_send), context.timeout);
        let request = self.outgoing(request, context).map_err(Error::unsent)?;
        let sending = self.transport.send(request);
        let (mut head, body) = patience.wait(sending, &*self.transport).await?.into_parts();
        let has_trailers = status::read_head(&head)?;
        if let Some(alias) = D::EXTENSIONS_ALIAS {
            copy_header(&mut head.headers, alias, "a2a-extensions");
        }
        let body = has_trailers.then_some(body);
        let mut replies = Replies::new(body, self.max_reply_bytes, patience, &self.transport);
        let payload = if operation.is_streaming() {
            // Some servers send headers before they have looked at the request. Their refusal
            // must be the call's error, as it is on the other bindings.
            let first = replies.next().await?;
            replies.patience.idle_timeout = self.idle_timeout;
            Payload::Stream(EventStream::new(Events::new(first, replies, self.dialect)))
        } else {
            self.dialect
                .read_reply(operation, &replies.only().await?)
                .map_err(Error::in_reply)?
        };
        Ok(Response::received(payload, &head.headers))
    }

    fn outgoing(&self, request: Request, context: Context) -> Result<http::Request<Bytes>> {
        let operation = request.operation();
        let Some((_, target)) = self.targets.iter().find(|(known, _)| *known == operation) else {
            let lacking = format!("A2A {} over gRPC has no {}", D::VERSION, operation.name());
            return Err(Error::new(ErrorKind::UnsupportedOperation, lacking));
        };
        let mut message = Writer::default();
        self.dialect.write_request(request, &mut message)?;
        let length = u32::try_from(message.len())
            .map_err(|_| Error::new(ErrorKind::PayloadTooLarge, "the request is over 4 GiB"))?;
        let mut body = Vec::with_capacity(PREFIX_BYTES + message.len());
        body.put_u8(0);
        body.put_u32(length);
        message.drain_into(&mut body);

        let mut request = http::Request::new(body.into());
        *request.method_mut() = Method::POST;
        *request.uri_mut() = target.clone();
        *request.version_mut() = http::Version::HTTP_2;
        *request.headers_mut() = self.metadata(context.headers, context.timeout);
        Ok(request)
    }

    fn metadata(&self, mut headers: HeaderMap, timeout: Option<Duration>) -> HeaderMap {
        if !headers.is_empty() {
            for name in HOP_HEADERS {
                headers.remove(name);
            }
        }
        headers.insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
        headers.insert(TE, HeaderValue::from_static("trailers"));
        headers.insert(VERSION_HEADER, self.version.clone());
        if let Some(timeout) = timeout.and_then(timeout::write) {
            headers.insert(timeout::HEADER, timeout);
        }
        if let Some(alias) = D::EXTENSIONS_ALIAS {
            copy_header(&mut headers, "a2a-extensions", alias);
        }
        headers
    }
}

impl<D: ClientDialect> Handler for GrpcClient<D> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(self.exchange(request, context))
    }
}

impl<D> fmt::Debug for GrpcClient<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let authority = self.targets.first().and_then(|(_, uri)| uri.authority());
        f.debug_struct("GrpcClient")
            .field("authority", &authority)
            .finish_non_exhaustive()
    }
}

/// A dialect that can be called.
pub trait ClientDialect: Dialect + Unpin {
    /// The name of an operation's method, if the service has one.
    fn method(operation: Operation) -> Option<&'static str>;

    /// Writes the fields of the request message.
    fn write_request(self, request: Request, out: &mut Writer) -> Result<()>;

    /// Reads the reply of an operation that is not a stream.
    fn read_reply(self, operation: Operation, message: &Bytes) -> Result<Payload>;

    /// Reads one item of a stream.
    fn read_event(self, message: &Bytes) -> Result<Event>;
}

/// Carries HTTP/2 requests.
trait Transport: Send + Sync + 'static {
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Body>>>;

    /// Notes that a call has heard nothing for too long, so that its connection may be dead.
    fn suspect(&self) {}
}
