//! The server half.

mod call;
mod codec;
mod message;
mod status;
mod v1;

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{self, Poll};

use a2akit_core::{
    BoxError, BoxFuture, Context, DEFAULT_MAX_MESSAGE_BYTES, Error, ErrorKind, Handler, Result,
    VERSION_HEADER, Version,
};
use bytes::Bytes;
use tonic::body::Body;
use tonic::{Code, Status};

use crate::dialect::{Dialect, V1, copy_header};
use crate::status::{CODE_HEADER, DETAILS_HEADER};
use crate::timeout;
pub use call::{Call, Events};
pub use codec::Codec;
use message::OneMessage;
pub use status::status_of;

const ENCODING_HEADER: &str = "grpc-encoding";

type Reply = BoxFuture<'static, Result<http::Response<Body>, Infallible>>;

/// Serves a [`Handler`] as the gRPC service `lf.a2a.v1.A2AService`.
///
/// It is a tower service with a name, so a tonic router takes it as it is, or behind an
/// interceptor. The request's metadata and extensions reach the handler in its [`Context`].
pub struct Service<D = V1> {
    handler: Arc<dyn Handler>,
    max_message_bytes: usize,
    dialect: D,
}

impl Service {
    /// A service that passes every call to `handler`.
    pub fn new(handler: impl Handler) -> Self {
        Self::in_dialect(handler, V1)
    }
}

impl<D> Service<D> {
    /// As `new`, for the service of another protocol version.
    #[doc(hidden)]
    pub fn in_dialect(handler: impl Handler, dialect: D) -> Self {
        Self {
            handler: Arc::new(handler),
            max_message_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            dialect,
        }
    }

    /// Sets the size of the largest request; 32 MiB by default. A larger one is refused as soon as
    /// its length is known.
    pub fn max_message_bytes(mut self, bytes: usize) -> Self {
        self.max_message_bytes = bytes;
        self
    }
}

/// The gRPC reply that carries an error, for middleware that refuses a request by itself.
pub fn refusal(error: &Error) -> http::Response<Body> {
    status::status_of(error).into_http()
}

/// A dialect with a generated service.
pub trait ServerDialect: Dialect {
    /// Runs the generated service on one request.
    fn serve(self, call: Call, request: http::Request<Body>, max_message_bytes: usize) -> Reply;
}

impl<D: ServerDialect, B> tower_service::Service<http::Request<B>> for Service<D>
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = Reply;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Reply {
        let (handler, limit, dialect) =
            (self.handler.clone(), self.max_message_bytes, self.dialect);
        let (head, body) = request.into_parts();
        // The headers move into the context, and tonic gets only what it reads.
        let mut request = http::Request::new(Body::new(OneMessage::new(body, limit)));
        *request.uri_mut() = head.uri.clone();
        if let Some(encoding) = head.headers.get(ENCODING_HEADER) {
            (request.headers_mut()).insert(ENCODING_HEADER, encoding.clone());
        }
        let mut context = Context::incoming(head.headers, head.uri, head.extensions);
        Box::pin(async move {
            if let Err(error) = admit::<D>(&*handler, &mut context).await {
                return Ok(refusal(&error));
            }
            let Ok(mut response) = dialect
                .serve(Call::new(handler, context), request, limit)
                .await;
            explain_bare_refusal(&mut response, limit);
            if let Some(alias) = D::EXTENSIONS_ALIAS {
                copy_header(response.headers_mut(), "a2a-extensions", alias);
            }
            Ok(response)
        })
    }
}

async fn admit<D: Dialect>(handler: &dyn Handler, context: &mut Context) -> Result<()> {
    context.version = D::VERSION;
    context.task_encoding = (D::VERSION == Version::V1_0).then_some(&crate::wire::PROTOBUF);
    if let Some(alias) = D::EXTENSIONS_ALIAS {
        copy_header(&mut context.headers, alias, "a2a-extensions");
    }
    if let Some(value) = context.headers.get(timeout::HEADER) {
        let invalid = || Error::new(ErrorKind::InvalidRequest, "grpc-timeout is not valid");
        context.timeout = Some(timeout::read(value).ok_or_else(invalid)?);
    }
    handler.admit(context).await?;
    let asked = context.headers.get(VERSION_HEADER);
    let asked = asked.filter(|value| !value.is_empty());
    match asked.map(|value| value.to_str().unwrap_or_default().parse::<Version>()) {
        Some(Ok(asked)) if asked != D::VERSION => Err(Error::new(
            ErrorKind::VersionNotSupported,
            format!("{} speaks A2A {}, not {asked}", D::SERVICE, D::VERSION),
        )),
        Some(Err(error)) => Err(error),
        _ => Ok(()),
    }
}

/// tonic refuses bad framing, compression and unknown methods by itself, with no `ErrorInfo` and
/// with codes that A2A does not use for them.
fn explain_bare_refusal(response: &mut http::Response<Body>, limit: usize) {
    let headers = response.headers();
    if !headers.contains_key(CODE_HEADER) || headers.contains_key(DETAILS_HEADER) {
        return;
    }
    let error = match response.extensions().get::<Status>() {
        None => Error::new(ErrorKind::MethodNotFound, "there is no such method"),
        Some(status) => match status.code() {
            Code::OutOfRange => Error::new(
                ErrorKind::PayloadTooLarge,
                format!("the request is over the limit of {limit} bytes"),
            ),
            // The gRPC protocol sets the code for an unknown compression.
            Code::Unimplemented => return,
            _ => Error::new(ErrorKind::InvalidRequest, status.message().to_owned()),
        },
    };
    *response = refusal(&error);
}

impl<D: Dialect> tonic::server::NamedService for Service<D> {
    const NAME: &str = D::SERVICE;
}

impl<D: Copy> Clone for Service<D> {
    fn clone(&self) -> Self {
        Self {
            handler: self.handler.clone(),
            ..*self
        }
    }
}

impl<D> fmt::Debug for Service<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("max_message_bytes", &self.max_message_bytes)
            .finish_non_exhaustive()
    }
}
