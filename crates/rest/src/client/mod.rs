//! Calling an agent over REST.

use a2akit_core::{
    BoxFuture, Context, Event, Handler, JsonWriter, Payload, Request, Response, Result,
    StreamResponse, ToJson, VERSION_HEADER, from_json,
};
use a2akit_http::client::{Codec, HttpClient, Outgoing, Remote};
use http::{HeaderMap, HeaderValue, Method};

use crate::route;

/// An agent's REST interface, as a [`Handler`].
///
/// It sends `application/json`, which every server reads, in place of [`route::MEDIA_TYPE`].
#[derive(Clone, Debug)]
pub struct RestClient(Remote<Rest>);

#[derive(Clone)]
struct Rest;

impl RestClient {
    /// A client of the interface at `url`. Nothing is connected until the first call.
    pub fn new(http: &HttpClient, url: &str) -> Result<Self> {
        Remote::new(http, url, Rest).map(Self)
    }
}

impl Handler for RestClient {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        self.0.call(request, context)
    }
}

impl Codec for Rest {
    fn encode(&self, request: &Request, headers: &mut HeaderMap) -> Result<Outgoing> {
        headers.insert(VERSION_HEADER, const { HeaderValue::from_static("1.0") });
        let (method, path) = route::target(request);
        let body = (method == Method::POST).then(|| {
            let mut out = JsonWriter::with_capacity(512);
            request.write_json(&mut out);
            out
        });
        Ok(Outgoing { method, path, body })
    }

    fn decode(&self, request: &Request, body: &str) -> Result<Payload> {
        match request {
            Request::DeletePushConfig(_) if body.trim_ascii().is_empty() => Ok(Payload::Empty),
            _ => Payload::from_json(request.operation(), body),
        }
    }

    fn decode_event(&self, data: &str) -> Result<Event> {
        from_json::<StreamResponse>(data).map(Event::from)
    }
}
