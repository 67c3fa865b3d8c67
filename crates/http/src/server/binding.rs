//! What a binding, and another protocol version within it, supply to an [`Endpoint`].
//!
//! [`Endpoint`]: super::Endpoint

use std::borrow::Cow;
use std::fmt;

use a2akit_core::{
    Context, Error, ErrorKind, Event, JsonWriter, Payload, Request, Result, ToJson, VERSION_HEADER,
    Version,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};

/// How one HTTP binding turns a request into a call.
pub trait Binding: 'static {
    /// What the binding puts around the answer to one request.
    type Envelope: Envelope;
    /// The trait that another protocol version implements to be served by this binding.
    type Dialect: ?Sized + Send + Sync;

    /// The envelope as far as the request's head decides it.
    fn envelope(headers: &HeaderMap) -> Self::Envelope;

    /// Reads a call, and says which version it was in. What the envelope needs from the request is
    /// noted in it first, so that an error goes out in the right one.
    fn read(
        incoming: Incoming<'_>,
        dialect: Option<&Self::Dialect>,
        envelope: &mut Self::Envelope,
    ) -> Result<(Call, Version)>;

    /// The name that a dialect has for the `A2A-Extensions` header.
    fn extensions_header(dialect: &Self::Dialect) -> HeaderName;
}

/// What goes around a result, each event of a stream, or an error.
pub trait Envelope: Send + Unpin + 'static {
    /// The `Content-Type` of a reply that is not a stream.
    fn media_type(&self) -> HeaderValue;

    /// Writes a success, calling `result` for its content.
    fn success(&self, out: &mut JsonWriter, result: impl FnOnce(&mut JsonWriter));

    /// Writes an error.
    fn error(&self, error: &Error, out: &mut JsonWriter);

    /// The status of a reply that holds this error.
    fn status(&self, error: &Error) -> StatusCode;
}

/// How results and events are written in some protocol version.
pub trait Encoding: Send + Sync {
    /// Writes a result that is not a stream.
    fn result(&self, payload: &Payload, out: &mut JsonWriter);

    /// Writes one event, on one line.
    fn event(&self, event: &Event, out: &mut JsonWriter);
}

/// The [`Encoding`] of protocol 1.0.
#[derive(Clone, Copy, Debug)]
pub struct ProtoJson;

impl Encoding for ProtoJson {
    fn result(&self, payload: &Payload, out: &mut JsonWriter) {
        payload.write_json(out);
    }

    fn event(&self, event: &Event, out: &mut JsonWriter) {
        event.write_json(out);
    }
}

/// A request that has been read, and how to write its answer.
pub struct Call {
    /// What the handler gets.
    pub request: Request,
    /// How its answer is written.
    pub encoding: &'static dyn Encoding,
}

/// A call in protocol 1.0.
impl From<Request> for Call {
    fn from(request: Request) -> Self {
        Self {
            request,
            encoding: &ProtoJson,
        }
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request.fmt(f)
    }
}

/// An admitted request with its whole body.
#[derive(Debug)]
#[non_exhaustive]
pub struct Incoming<'a> {
    /// The HTTP method.
    pub method: &'a Method,
    /// The path below the endpoint's prefix.
    pub path: &'a str,
    /// The body, which is empty or claims to be JSON.
    pub body: &'a str,
    /// The headers and the rest.
    pub context: &'a Context,
}

impl Incoming<'_> {
    /// The version that the `A2A-Version` header or query parameter names, if it names one. One
    /// that is neither 1.0 nor `also_served` is an error.
    pub fn version(&self, also_served: Option<Version>) -> Result<Option<Version>> {
        let in_header = (self.context.headers.get(VERSION_HEADER)).map(HeaderValue::as_bytes);
        let named = match in_header {
            Some(b"1.0") => return Ok(Some(Version::V1_0)),
            Some(text @ [_, ..]) => String::from_utf8_lossy(text),
            _ => self.version_in_query(),
        };
        if named.is_empty() {
            return Ok(None);
        }
        let version = named.parse()?;
        if version == Version::V1_0 || Some(version) == also_served {
            return Ok(Some(version));
        }
        let served = also_served.map_or("1.0".to_owned(), |other| format!("1.0, {other}"));
        let message =
            format!("protocol version {version} is not supported; this agent has {served}");
        Err(Error::new(ErrorKind::VersionNotSupported, message)
            .with_metadata("supportedVersions", served))
    }

    /// The query, without its question mark.
    pub fn query(&self) -> &str {
        self.context.uri.query().unwrap_or_default()
    }

    fn version_in_query(&self) -> Cow<'_, str> {
        form_urlencoded::parse(self.query().as_bytes())
            .find(|(name, _)| name.eq_ignore_ascii_case(VERSION_HEADER.as_str()))
            .map_or(Cow::Borrowed(""), |(_, version)| version)
    }
}
