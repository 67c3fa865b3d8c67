//! The receiving end of push notifications.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use a2akit_core::{
    BoxError, DEFAULT_MAX_MESSAGE_BYTES, Error, ErrorKind, Event, EventStream, Result, Secret,
    StreamResponse, from_json,
};
use futures_core::Stream;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Method};
use http_body::Body;
use subtle::ConstantTimeEq;
use tokio::sync::mpsc;

use super::{BodyLimits, Reply, refusal, service};
use crate::{json_text, read_body, status};

/// The specification names no header for the token, and its SDKs use both of these.
const TOKEN_HEADERS: [&str; 2] = ["x-a2a-notification-token", "a2a-notification-token"];

/// With this many events unread, senders wait for their acknowledgement.
const QUEUED_EVENTS: usize = 16;

/// A service that takes an agent's webhook posts, checks their token, and yields their events.
///
/// Delivery is at least once, so an event may come twice. Cloning is cheap.
///
/// ```no_run
/// use a2akit_http::server::{Listener, WebhookReceiver};
///
/// # async fn run(token: String) -> a2akit_core::Result<()> {
/// let (receiver, mut events) = WebhookReceiver::new(token)?;
/// let listener = Listener::bind(([127, 0, 0, 1], 9090).into())?;
/// tokio::spawn(listener.serve(move |post, _| receiver.answer(post), std::future::pending()));
/// while let Some(event) = events.next().await {
///     println!("{:?}", event?.status());
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct WebhookReceiver {
    token: Secret,
    events: mpsc::Sender<Event>,
    read: fn(&str) -> Result<StreamResponse>,
    max_message_bytes: usize,
    bodies: BodyLimits,
}

impl WebhookReceiver {
    /// A receiver for posts that carry `token`, as a push config's token or as its `Bearer`
    /// credentials, and the stream of their events. Once the stream is dropped, posts get 503.
    pub fn new(token: impl Into<Secret>) -> Result<(Self, EventStream)> {
        let token = token.into();
        if token.is_empty() {
            return Err(Error::invalid_field("token", "must not be empty"));
        }
        let (events, received) = mpsc::channel(QUEUED_EVENTS);
        let receiver = Self {
            token,
            events,
            read: |body| from_json(body),
            max_message_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            bodies: BodyLimits::default(),
        };
        Ok((receiver, EventStream::new(Received(received))))
    }

    /// Sets the largest post; [`DEFAULT_MAX_MESSAGE_BYTES`] unless set.
    pub fn with_max_message_bytes(mut self, bytes: usize) -> Self {
        self.max_message_bytes = bytes;
        self
    }

    /// Replaces how a post's body is read, to take those of another protocol version too.
    pub fn with_reader(mut self, read: fn(&str) -> Result<StreamResponse>) -> Self {
        self.read = read;
        self
    }

    /// Answers one post. It is acknowledged once its event is in the stream.
    pub fn answer<B>(&self, post: http::Request<B>) -> impl Future<Output = Reply> + use<B>
    where
        B: Body<Error: Into<BoxError>>,
    {
        let receiver = self.clone();
        async move {
            match receiver.take(post).await {
                Ok(()) => Reply::default(),
                Err(error) => refusal(&error),
            }
        }
    }

    async fn take(&self, post: http::Request<impl Body<Error: Into<BoxError>>>) -> Result<()> {
        if post.method() != Method::POST {
            return Err(status::method_not_allowed("POST"));
        }
        if !self.has_token(post.headers()) {
            let message = "the notification token is missing or wrong";
            return Err(Error::new(ErrorKind::Unauthenticated, message).with_challenge("Bearer"));
        }
        let (head, body) = post.into_parts();
        let body = self.bodies.watch(&head, body);
        let event = (self.read)(json_text(&read_body(body, self.max_message_bytes).await?)?)?;
        // One task's end is not the end of this stream.
        (self.events.send(Event::new(event, false)).await)
            .map_err(|_| Error::new(ErrorKind::Unavailable, "nobody is reading notifications"))
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let bearer = headers.get(AUTHORIZATION).and_then(|value| {
            let (scheme, credentials) = value.as_bytes().split_at_checked("bearer ".len())?;
            scheme
                .eq_ignore_ascii_case(b"bearer ")
                .then_some(credentials)
        });
        (TOKEN_HEADERS.iter())
            .filter_map(|name| headers.get(*name).map(HeaderValue::as_bytes))
            .chain(bearer)
            .any(|offered| offered.ct_eq(self.token.expose().as_bytes()).into())
    }
}

service!(WebhookReceiver, |receiver, post| receiver.answer(post));

impl fmt::Debug for WebhookReceiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookReceiver").finish_non_exhaustive()
    }
}

struct Received(mpsc::Receiver<Event>);

impl Stream for Received {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_recv(cx).map(|event| event.map(Ok))
    }
}
