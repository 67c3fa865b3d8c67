//! The server half: any [`Handler`](a2akit_core::Handler) as a JSON-RPC endpoint.

mod request;

use a2akit_core::{Error, ErrorKind, JsonWriter, Operation, Request, Result, Version};
use a2akit_http::server::{Binding, Call, Endpoint, Envelope, Incoming};
use a2akit_http::status;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};

use request::{Members, Params};

/// The JSON-RPC binding as a service for tower and hyper. It answers at any path that it is given.
///
/// ```
/// # fn mount(handler: impl a2akit_core::Handler) {
/// use a2akit_jsonrpc::server::JsonRpcService;
///
/// let service = JsonRpcService::new(handler).with_max_message_bytes(8 << 20);
/// # }
/// ```
pub type JsonRpcService = Endpoint<JsonRpc>;

/// Another protocol version at the same URL. It is asked about a method that is not 1.0's, unless
/// the request names version 1.0. The envelope and the errors stay the same.
pub trait Dialect: Send + Sync {
    /// The version that it is.
    fn version(&self) -> Version;

    /// Its name for the `A2A-Extensions` header.
    fn extensions_header(&self) -> HeaderName;

    /// Reads the parameters of a method, or gives `None` if it has no such method. Absent
    /// parameters come as `{}`.
    fn read(&self, method: &str, params: &str) -> Option<Result<Call>>;
}

/// The [`Binding`] of a [`JsonRpcService`], and the envelope of one of its replies.
#[derive(Debug)]
pub struct JsonRpc {
    /// The request's id, as the JSON that it came in.
    id: Option<Box<str>>,
}

impl Binding for JsonRpc {
    type Envelope = Self;
    type Dialect = dyn Dialect;

    fn envelope(_: &HeaderMap) -> Self {
        Self { id: None }
    }

    fn read(
        incoming: Incoming<'_>,
        dialect: Option<&Self::Dialect>,
        envelope: &mut Self,
    ) -> Result<(Call, Version)> {
        if incoming.method != Method::POST {
            return Err(status::method_not_allowed("POST"));
        }
        let mut members = Members::read(incoming.body)?;
        envelope.id = members.id()?.map(Box::from);
        let named = incoming.version(dialect.map(Dialect::version))?;
        let method = members.take_method()?;
        let allows = |version| named.is_none_or(|named| named == version);
        let operation = Operation::from_name(&method).filter(|_| allows(Version::V1_0));
        let found = match (operation, members.params) {
            (Some(_), Params::Read(request)) => Some((request.into(), Version::V1_0)),
            (Some(operation), Params::Unread(params)) => {
                Some((Request::from_json(operation, params)?.into(), Version::V1_0))
            }
            (None, Params::Unread(params)) => match dialect.filter(|it| allows(it.version())) {
                Some(it) => {
                    (it.read(&method, params).transpose()?).map(|call| (call, it.version()))
                }
                None => None,
            },
            (None, Params::Read(_)) => None,
        };
        // A call that names no version is in 0.3, whose methods all have a slash.
        found.ok_or_else(|| match (named, dialect) {
            (None, None) if method.contains('/') => {
                let message = "protocol version 0.3 is not supported; this agent has 1.0";
                Error::new(ErrorKind::VersionNotSupported, message)
                    .with_metadata("supportedVersions", "1.0")
            }
            _ => no_such_method(&method, named),
        })
    }

    fn extensions_header(dialect: &Self::Dialect) -> HeaderName {
        dialect.extensions_header()
    }
}

impl Envelope for JsonRpc {
    fn media_type(&self) -> HeaderValue {
        const { HeaderValue::from_static("application/json") }
    }

    fn success(&self, out: &mut JsonWriter, result: impl FnOnce(&mut JsonWriter)) {
        self.open(out);
        out.raw(",\"result\":");
        result(out);
        out.raw("}");
    }

    fn error(&self, error: &Error, out: &mut JsonWriter) {
        self.open(out);
        out.raw(",\"error\":{\"code\":");
        out.raw(error.kind().jsonrpc_code().to_string());
        out.raw(",\"message\":");
        out.string(error.message());
        out.raw(",\"data\":");
        out.raw(error.details().to_string());
        out.raw("}}");
    }

    /// Only what proxies and HTTP clients act on has a status of its own.
    fn status(&self, error: &Error) -> StatusCode {
        match status::of(error) {
            refusal @ (StatusCode::UNAUTHORIZED
            | StatusCode::FORBIDDEN
            | StatusCode::METHOD_NOT_ALLOWED
            | StatusCode::REQUEST_TIMEOUT
            | StatusCode::PAYLOAD_TOO_LARGE
            | StatusCode::TOO_MANY_REQUESTS) => refusal,
            _ => StatusCode::OK,
        }
    }
}

impl JsonRpc {
    fn open(&self, out: &mut JsonWriter) {
        out.raw("{\"jsonrpc\":\"2.0\",\"id\":");
        out.raw(self.id.as_deref().unwrap_or("null"));
    }
}

#[cold]
fn no_such_method(method: &str, named: Option<Version>) -> Error {
    let (method, version) = (
        &method[..method.floor_char_boundary(100)],
        named.unwrap_or_default(),
    );
    let message = format!("protocol {version} has no method {method:?}");
    Error::new(ErrorKind::MethodNotFound, message)
}
