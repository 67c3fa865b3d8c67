//! What the command learns from each call as it passes, and logs for `--debug`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use a2akit::client::Route;
use a2akit::http::client::Traffic;
use a2akit::{
    AgentInterface, BoxFuture, Context, EXTENSIONS_HEADER, Error, ErrorKind, EventStream, Handler,
    Origin, Payload, Request, Response, Result, ToJson,
};
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::Value;
use tracing::{Level, debug};

use crate::output::{card, log::REDACTED};

/// How long an agent that has never been reached is tried.
const FIRST_CONTACT: Duration = Duration::from_secs(1);

/// Sits between the credentials and the binding, on one interface.
pub(super) struct Tap {
    inner: Arc<dyn Handler>,
    interface: String,
    /// Whether messages are logged here, as ProtoJSON. Those of HTTP bindings are logged as they are.
    is_binary: bool,
    contact: Arc<Contact>,
    /// What the card asks for, if the caller has nothing to show.
    missing: Option<String>,
}

/// Whether the agent has been reached, on any interface.
#[derive(Default)]
pub(super) struct Contact(Mutex<Attempts>);

#[derive(Default)]
struct Attempts {
    first: Option<Instant>,
    has_reached: bool,
    /// Why the last attempt failed, until another begins.
    failure: Option<Error>,
    presented: Presented,
}

/// The credentials and service parameters of a call.
#[derive(Clone, Default)]
pub(crate) struct Presented {
    pub(crate) headers: http::HeaderMap,
    pub(crate) query: String,
}

impl Contact {
    pub(super) fn check(&self) -> Result<()> {
        let attempts = self.0.lock();
        let is_overdue = (attempts.first).is_some_and(|first| first.elapsed() > FIRST_CONTACT);
        match &attempts.failure {
            Some(error) if is_overdue && !attempts.has_reached => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn presented(&self) -> Presented {
        self.0.lock().presented.clone()
    }

    fn begin(&self, context: &Context) {
        let mut attempts = self.0.lock();
        attempts.first.get_or_insert_with(Instant::now);
        attempts.failure = None;
        attempts.presented = Presented {
            headers: context.headers.clone(),
            query: context.uri.query().unwrap_or_default().to_owned(),
        };
    }

    fn end(&self, error: Option<&Error>) {
        let mut attempts = self.0.lock();
        attempts.failure = error.filter(|error| error.is_unsent()).cloned();
        attempts.has_reached |= attempts.failure.is_none();
    }
}

impl Tap {
    pub(super) fn new(
        inner: Arc<dyn Handler>,
        route: &Route<'_>,
        contact: Arc<Contact>,
        is_anonymous: bool,
    ) -> Self {
        let interface = route.interface;
        // The rest of the URL may hold a key.
        let origin = interface.url.parse::<Origin>().map(|it| it.to_string());
        let (binding, version) = (&interface.protocol_binding, &interface.protocol_version);
        let schemes = route.card.security_schemes.values().map(card::scheme);
        let message = "the agent needs credentials".to_owned();
        Self {
            inner,
            interface: format!("{binding} {version} {}", origin.unwrap_or_default()),
            is_binary: binding.eq_ignore_ascii_case(AgentInterface::GRPC),
            contact,
            missing: is_anonymous.then(|| schemes.fold(message, |all, one| all + "; " + &one)),
        }
    }

    async fn exchange(&self, request: Request, context: Context) -> Result<Response> {
        let is_logged = tracing::enabled!(Level::DEBUG);
        if is_logged {
            self.log_request(&request, &context);
        }
        let started = Instant::now();
        self.contact.begin(&context);
        let mut outcome = self.inner.call(request, context).await;
        self.contact.end(outcome.as_ref().err());
        if is_logged {
            outcome = self.log_outcome(outcome, started);
        }
        outcome.map_err(|error| match &self.missing {
            Some(message) if error.kind() == ErrorKind::Unauthenticated => {
                Error::new(error.kind(), message.clone()).unsent()
            }
            _ => error,
        })
    }

    fn log_request(&self, request: &Request, context: &Context) {
        debug!("> {} over {}", request.operation().name(), self.interface);
        for (name, value) in &context.headers {
            let shown = value.to_str().ok().filter(|_| name == EXTENSIONS_HEADER);
            debug!("> {name}: {}", shown.unwrap_or(REDACTED));
        }
        if self.is_binary {
            debug!("> {}", shown(request.to_json()));
        }
    }

    fn log_outcome(&self, outcome: Result<Response>, started: Instant) -> Result<Response> {
        let log_error = move |error: &Error| {
            debug!(
                "< {} after {:.1?}: {error}",
                error.kind().reason(),
                started.elapsed()
            );
        };
        let mut response = outcome.inspect_err(log_error)?;
        let is_binary = self.is_binary;
        if let Payload::Stream(events) = response.payload {
            let logged = events.inspect(move |item| match item {
                Ok(event) if is_binary => debug!("< {}", shown(event.to_json())),
                Ok(_) => {}
                Err(error) => log_error(error),
            });
            response.payload = Payload::Stream(EventStream::new(logged));
        } else if is_binary {
            debug!("< {}", shown(response.payload.to_json()));
        }
        debug!("< answered after {:.1?}", started.elapsed());
        Ok(response)
    }
}

impl Handler for Tap {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(self.exchange(request, context))
    }
}

pub(super) fn log_traffic(traffic: Traffic<'_>) {
    match traffic {
        Traffic::Request(method, path, body) => debug!("> {method} {path} {}", shown(body)),
        Traffic::Reply(status, body) => debug!("< {status} {}", shown(body)),
        Traffic::Event(data) => debug!("< data: {}", shown(data)),
    }
}

/// A message as it is, unless it has a webhook's secrets, which have these names in every version.
fn shown(message: impl AsRef<[u8]>) -> String {
    fn redact(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(redact),
            Value::Object(members) => members.iter_mut().for_each(|(name, value)| match &**name {
                "token" | "credentials" => *value = REDACTED.into(),
                _ => redact(value),
            }),
            _ => {}
        }
    }
    let text = String::from_utf8_lossy(message.as_ref());
    if !text.contains("\"token\"") && !text.contains("\"credentials\"") {
        return text.into_owned();
    }
    let mut value = serde_json::from_str(&text).unwrap_or_else(|_| Value::from(REDACTED));
    redact(&mut value);
    value.to_string()
}
