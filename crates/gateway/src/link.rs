//! The last step to an agent: what it is told of a call, and what is told of its failures.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};

use a2akit::auth::bearer_token;
use a2akit::{
    BoxFuture, Client, Context, EXTENSIONS_HEADER, Error, ErrorKind, Event, EventStream,
    HOPS_HEADER, Handler, Payload, Request, Response, Result, StreamResponse, TaskState,
};
use futures_util::Stream;
use http::HeaderName;
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};

use crate::Upstream;
use crate::credentials::SubjectToken;
use crate::upstream::Identity;

/// The headers that always go on. The client counts the hop, and drops baggage unless it may pass.
static OF_THE_PROTOCOL: [HeaderName; 5] = [
    EXTENSIONS_HEADER,
    HeaderName::from_static("traceparent"),
    HeaderName::from_static("tracestate"),
    HeaderName::from_static("baggage"),
    HOPS_HEADER,
];

pub(crate) struct Link {
    client: Client,
    forwarded: Vec<HeaderName>,
    exchanges_tokens: bool,
    gate: Arc<Gate>,
    failures: Arc<Failures>,
}

/// Ends an agent's streams when it is withdrawn, or the gateway drains.
pub(crate) struct Gate {
    all: CancellationToken,
    /// For the streams of tasks that wait for their caller, which no grace period would see end.
    waiting: CancellationToken,
}

struct Failures {
    agent: String,
    /// Whether it is the gateway that the agent finds unauthenticated, and not the caller.
    own_credentials: bool,
}

pin_project_lite::pin_project! {
    /// Reads an event only when one is asked for, so that a slow caller slows the agent's stream.
    struct Relayed {
        events: Option<EventStream>,
        is_first: bool,
        is_waiting: bool,
        gate: Arc<Gate>,
        failures: Arc<Failures>,
        #[pin]
        closed: WaitForCancellationFutureOwned,
    }
}

impl Link {
    /// `speaks_for_callers` is false if the agent is as open to them as it is to the gateway.
    pub(crate) fn new(
        client: Client,
        name: &str,
        upstream: &Upstream,
        gate: Arc<Gate>,
        speaks_for_callers: bool,
    ) -> Self {
        Self {
            client,
            forwarded: upstream.forwarded.clone(),
            exchanges_tokens: matches!(upstream.identity, Identity::Exchanged(_)),
            gate,
            failures: Arc::new(Failures {
                agent: name.to_owned(),
                own_credentials: speaks_for_callers && !upstream.sees_callers(),
            }),
        }
    }

    fn outgoing(&self, incoming: &Context) -> Context {
        let mut outgoing = Context::default();
        outgoing.timeout = incoming.timeout;
        for (name, value) in &incoming.headers {
            if OF_THE_PROTOCOL.contains(name) || self.forwarded.contains(name) {
                outgoing.headers.append(name, value.clone());
            }
        }
        if self.exchanges_tokens
            && let Some(token) = bearer_token(&incoming.headers)
        {
            outgoing.extensions.insert(SubjectToken(token.to_owned()));
        }
        outgoing
    }

    fn relay(&self, events: EventStream) -> EventStream {
        EventStream::new(Relayed {
            events: Some(events),
            is_first: true,
            is_waiting: false,
            gate: self.gate.clone(),
            failures: self.failures.clone(),
            closed: self.gate.closed(false),
        })
    }
}

impl Handler for Link {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let reply = self.client.call(request, self.outgoing(&context));
        Box::pin(async {
            let mut response = reply.await.map_err(|error| self.failures.retell(error))?;
            if let Payload::Stream(events) = response.payload {
                response.payload = Payload::Stream(self.relay(events));
            }
            Ok(response)
        })
    }
}

impl Gate {
    pub(crate) fn close(&self) {
        self.all.cancel();
    }

    pub(crate) fn close_to_waiting(&self) {
        self.waiting.cancel();
    }

    fn closed(&self, is_waiting: bool) -> WaitForCancellationFutureOwned {
        let token = if is_waiting { &self.waiting } else { &self.all };
        token.clone().cancelled_owned()
    }
}

impl Default for Gate {
    fn default() -> Self {
        let all = CancellationToken::new();
        let waiting = all.child_token();
        Self { all, waiting }
    }
}

impl Failures {
    /// The error without the agent's address, or the HTTP status that it had in the agent's binding.
    #[cold]
    fn retell(&self, error: Error) -> Error {
        let own = match error.kind() {
            ErrorKind::Unavailable => Some((error.kind(), "the agent is unavailable")),
            ErrorKind::DeadlineExceeded => Some((error.kind(), "the agent did not answer in time")),
            ErrorKind::InvalidAgentResponse => Some((error.kind(), "the agent's reply is invalid")),
            ErrorKind::Unauthenticated if self.own_credentials || refuses_client(&error) => {
                Some((ErrorKind::Internal, "the agent does not admit the gateway"))
            }
            _ => None,
        };
        let mut told = match own {
            Some((kind, message)) => {
                let (agent, outcome) = (self.agent.clone(), error.kind().reason().to_owned());
                let labels = [("agent", agent), ("outcome", outcome)];
                metrics::counter!("a2a_gateway_upstream_failures_total", &labels).increment(1);
                Error::new(kind, message).with_source(error.clone())
            }
            None => {
                let told = Error::new(error.kind(), error.message().to_owned());
                let told = (error.violations().iter().cloned()).fold(told, Error::with_violation);
                let challenges = error.challenges().iter().filter(|_| !self.own_credentials);
                challenges.fold(told, Error::with_challenge)
            }
        };
        for (key, value) in error.metadata() {
            told = told.with_metadata(key, value);
        }
        (error.retry_after().into_iter()).fold(told, Error::with_retry_after)
    }
}

/// Whether an exchange of tokens failed over the gateway's registration, and not the caller's token.
fn refuses_client(error: &Error) -> bool {
    let code = error
        .metadata()
        .get("oauthError")
        .filter(|_| error.is_unsent());
    code.is_some_and(|code| ["invalid_client", "unauthorized_client"].contains(&&**code))
}

impl Stream for Relayed {
    type Item = Result<Event>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<Self::Item>> {
        let mut this = self.project();
        let Some(events) = this.events else {
            return Poll::Ready(None);
        };
        if this.closed.as_mut().poll(cx).is_ready() {
            *this.events = None;
            let message = "the gateway has closed the stream; its task goes on";
            return Poll::Ready(Some(Err(Error::new(ErrorKind::Unavailable, message))));
        }
        let mut event = match ready!(Pin::new(events).poll_next(cx)) {
            Some(Ok(event)) => event,
            end => {
                *this.events = None;
                return Poll::Ready(
                    end.map(|end| end.map_err(|error| this.failures.retell(error))),
                );
            }
        };
        // Protocol 1.0 does not mark the last event of a turn, and callers in 0.3 need the mark.
        let is_first = std::mem::take(this.is_first);
        let ends_turn = match &*event {
            StreamResponse::Message(_) => is_first,
            StreamResponse::StatusUpdate(update) => update.status.state == TaskState::InputRequired,
            StreamResponse::Task(_) | StreamResponse::ArtifactUpdate(_) => false,
        };
        if ends_turn && !event.is_last() {
            event = Event::new(event.into_inner(), true);
        }
        if event.is_last() {
            *this.events = None;
        } else if let Some(status) = event.status()
            && status.state.is_interrupted() != *this.is_waiting
        {
            *this.is_waiting = !*this.is_waiting;
            this.closed.set(this.gate.closed(*this.is_waiting));
        }
        Poll::Ready(Some(Ok(event)))
    }
}
