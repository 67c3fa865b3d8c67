//! An agent behind a URL, as a handler.

use std::fmt;
use std::pin::Pin;
use std::task::Poll;

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Event, EventStream, Handler, JsonWriter, Operation,
    Payload, Request, Response, Result,
};
use futures_core::Stream;
use http::header::{self, ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};

use super::HttpClient;
use super::dial::{Target, bad_url, origin_form};
use super::events::Events;
use super::failure::{read_success, refusal};
use super::link::Patience;
use super::reply::ReplyBody;
use super::traffic::{Traffic, show_request};
use crate::JsonBody;

const JSON: &str = "application/json";
const EVENT_STREAM: &str = "text/event-stream";

/// A context that came from a server describes the request that it came with, not this one.
static NOT_FORWARDED: [HeaderName; 10] = [
    header::ACCEPT_ENCODING,
    header::CONNECTION,
    header::CONTENT_ENCODING,
    header::CONTENT_LENGTH,
    header::CONTENT_TYPE,
    header::EXPECT,
    header::TE,
    header::TRAILER,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
];

/// The shapes of one HTTP binding in one protocol version.
///
/// [`Remote`] recognizes errors itself, and reports whatever else fails to decode as
/// [`InvalidAgentResponse`](ErrorKind::InvalidAgentResponse).
pub trait Codec: Clone + Send + Sync + Unpin + 'static {
    /// Writes a request, and adds the headers that name its version.
    fn encode(&self, request: &Request, headers: &mut HeaderMap) -> Result<Outgoing>;

    /// Reads the successful reply to a request that is not streamed. The body may be empty.
    fn decode(&self, request: &Request, body: &str) -> Result<Payload>;

    /// Reads the data of one event.
    fn decode_event(&self, data: &str) -> Result<Event>;

    /// Gives a reply's headers the names that they have in protocol 1.0.
    fn translate_reply_headers(&self, headers: &mut HeaderMap) {
        let _ = headers;
    }
}

/// A request as a [`Codec`] writes it.
#[derive(Debug)]
pub struct Outgoing {
    /// The HTTP method.
    pub method: Method,
    /// The path and query below the interface's URL; empty for that URL itself.
    pub path: String,
    /// The body. It is `application/json` unless the codec has set another type.
    pub body: Option<JsonWriter>,
}

/// The client half of an HTTP binding.
///
/// It sends the [`Context`]'s headers and query, and keeps to its time-out.
#[derive(Clone)]
pub struct Remote<C> {
    http: HttpClient,
    target: Target,
    /// The path and query of the interface's URL.
    base: Uri,
    codec: C,
}

struct OneEvent(Option<Event>);

impl<C: Codec> Remote<C> {
    /// A handler for the interface at `url`. Nothing is connected until the first call.
    pub fn new(http: &HttpClient, url: &str, codec: C) -> Result<Self> {
        let url = (url.trim().parse()).map_err(|_| bad_url("the interface's URL is invalid"))?;
        Ok(Self {
            http: http.clone(),
            target: Target::of(&url)?,
            base: origin_form(&url),
            codec,
        })
    }

    async fn exchange(&self, request: Request, context: Context) -> Result<Response> {
        let operation = request.operation();
        let waits_for_work = matches!(
            operation,
            Operation::SendMessage | Operation::SendStreamingMessage
        );
        let idle = (!waits_for_work).then(|| self.http.idle_timeout());
        let patience = Patience::new(idle, context.timeout);
        let outgoing = self.encode(&request, &context).map_err(Error::unsent)?;
        let mut reply = self.http.send(&self.target, outgoing, patience).await?;
        if reply.status().is_redirection() {
            let mut again = self.encode(&request, &context)?;
            if let Some(uri) = with_other_slash(again.uri(), &reply) {
                *again.uri_mut() = uri;
                drop(reply);
                reply = Box::pin(self.http.send(&self.target, again, patience)).await?;
            }
        }
        let (mut head, body) = reply.into_parts();
        self.codec.translate_reply_headers(&mut head.headers);
        match self
            .decode(&request, head.status, &head.headers, body)
            .await
        {
            Ok(payload) => Ok(Response::received(payload, &head.headers)),
            Err(error) => Err(error.with_reply_head(head.status, &head.headers)),
        }
    }

    fn encode(&self, request: &Request, context: &Context) -> Result<http::Request<JsonBody>> {
        let mut headers = HeaderMap::with_capacity(context.headers.len() + 6);
        for (name, value) in &context.headers {
            if !NOT_FORWARDED.contains(name) {
                headers.append(name, value.clone());
            }
        }
        let accepted = match request.operation().is_streaming() {
            true => const { HeaderValue::from_static(EVENT_STREAM) },
            false => const { HeaderValue::from_static(JSON) },
        };
        headers.insert(ACCEPT, accepted);
        let mut encoded = self.codec.encode(request, &mut headers)?;
        if let Some(inspect) = self.http.0.inspect {
            show_request(inspect, &mut encoded);
        }
        let Outgoing { method, path, body } = encoded;
        if body.is_some() {
            (headers.entry(CONTENT_TYPE)).or_insert(const { HeaderValue::from_static(JSON) });
        }
        let mut outgoing = http::Request::new(body.map(JsonBody::from).unwrap_or_default());
        *outgoing.method_mut() = method;
        *outgoing.uri_mut() = self.uri(path, context.uri.query())?;
        *outgoing.headers_mut() = headers;
        Ok(outgoing)
    }

    fn uri(&self, mut path: String, query: Option<&str>) -> Result<Uri> {
        match (path.is_empty(), query) {
            (true, None) => return Ok(self.base.clone()),
            (true, Some(_)) => path.push_str(self.base.path()),
            (false, _) => path.insert_str(0, self.base.path().trim_end_matches('/')),
        }
        for query in [self.base.query(), query].into_iter().flatten() {
            path.push(if path.contains('?') { '&' } else { '?' });
            path.push_str(query);
        }
        (path.try_into()).map_err(|_| bad_url("the request does not fit in a URL"))
    }

    async fn decode(
        &self,
        request: &Request,
        status: StatusCode,
        headers: &HeaderMap,
        body: ReplyBody,
    ) -> Result<Payload> {
        let show = |body: &[u8]| {
            if let Some(inspect) = self.http.0.inspect {
                inspect(Traffic::Reply(status, body));
            }
        };
        if !status.is_success() {
            let body = self.http.read(body).await.unwrap_or_default();
            show(&body);
            return Err(refusal(status, &body));
        }
        let streaming = request.operation().is_streaming();
        if is_event_stream(headers) {
            if !streaming {
                return Err(Error::new(ErrorKind::Parse, "it is a stream").in_reply());
            }
            let events = Events::new(self.codec.clone(), body, &self.http);
            return Ok(Payload::Stream(EventStream::new(events)));
        }
        let body = self.http.read(body).await?;
        show(&body);
        if streaming {
            let event = read_success(&body, |text| self.codec.decode_event(text))?;
            return Ok(Payload::Stream(EventStream::new(OneEvent(Some(event)))));
        }
        read_success(&body, |text| self.codec.decode(request, text))
    }
}

impl<C: Codec> Handler for Remote<C> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(self.exchange(request, context))
    }
}

/// The URL's path and query are left out, since they may hold a key.
impl<C> fmt::Debug for Remote<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Remote({})", self.target)
    }
}

impl Stream for OneEvent {
    type Item = Result<Event>;

    fn poll_next(
        mut self: Pin<&mut Self>,
        _: &mut std::task::Context<'_>,
    ) -> Poll<Option<Self::Item>> {
        Poll::Ready(self.0.take().map(Ok))
    }
}

fn is_event_stream(headers: &HeaderMap) -> bool {
    (headers.get(CONTENT_TYPE))
        .and_then(|value| value.as_bytes().get(..EVENT_STREAM.len()))
        .is_some_and(|start| start.eq_ignore_ascii_case(EVENT_STREAM.as_bytes()))
}

/// Starlette and others redirect between `/a2a` and `/a2a/`. That is the one redirect that a call
/// acts on, and it stays with the host that it was made to, whichever the reply names.
fn with_other_slash<B>(sent: &Uri, reply: &http::Response<B>) -> Option<Uri> {
    let location = Uri::try_from(reply.headers().get(LOCATION)?.as_bytes()).ok()?;
    let (from, to) = (sent.path(), location.path());
    let only_slash = from.strip_suffix('/') == Some(to) || to.strip_suffix('/') == Some(from);
    let query = sent.query().map(|query| format!("?{query}"));
    (only_slash && matches!(reply.status().as_u16(), 307 | 308))
        .then(|| format!("{to}{}", query.unwrap_or_default()).parse().ok())?
}
