//! What the command learns from each call as it passes, and logs for `--debug`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use a2akit::client::Route;
use a2akit::{
    BoxFuture, Context, EXTENSIONS_HEADER, Error, ErrorKind, EventStream, Handler, Origin, Payload,
    Request, Response, Result, ToJson,
};
use futures_util::StreamExt;
use tracing::{Level, debug};

use crate::output::{card, log::REDACTED};

/// How long an agent that has never been reached is tried.
const FIRST_CONTACT: Duration = Duration::from_secs(1);

/// Sits between the credentials and the binding, on one interface.
pub(super) struct Tap {
    inner: Arc<dyn Handler>,
    interface: String,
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
        let attempts = self.attempts();
        let is_overdue = (attempts.first).is_some_and(|first| first.elapsed() > FIRST_CONTACT);
        match &attempts.failure {
            Some(error) if is_overdue && !attempts.has_reached => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn presented(&self) -> Presented {
        self.attempts().presented.clone()
    }

    fn begin(&self, context: &Context) {
        let mut attempts = self.attempts();
        attempts.first.get_or_insert_with(Instant::now);
        attempts.failure = None;
        attempts.presented = Presented {
            headers: context.headers.clone(),
            query: context.uri.query().unwrap_or_default().to_owned(),
        };
    }

    fn end(&self, error: Option<&Error>) {
        let mut attempts = self.attempts();
        attempts.failure = error.filter(|error| error.is_unsent()).cloned();
        attempts.has_reached |= attempts.failure.is_none();
    }

    fn attempts(&self) -> MutexGuard<'_, Attempts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
            contact,
            missing: is_anonymous.then(|| schemes.fold(message, |all, one| all + "; " + &one)),
        }
    }

    async fn exchange(&self, request: Request, context: Context) -> Result<Response> {
        let is_logged = tracing::enabled!(Level::DEBUG);
        if is_logged {
            log_request(&self.interface, &request, &context);
        }
        let started = Instant::now();
        self.contact.begin(&context);
        let mut outcome = self.inner.call(request, context).await;
        self.contact.end(outcome.as_ref().err());
        if is_logged {
            outcome = log_outcome(outcome, started);
        }
        outcome.map_err(|error| match &self.missing {
            Some(message) if error.kind() == ErrorKind::Unauthenticated => {
                Error::new(error.kind(), message.clone()).unsent()
            }
            _ => error,
        })
    }
}

impl Handler for Tap {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(self.exchange(request, context))
    }
}

/// Whatever has a webhook's secrets is logged with `Debug`, which hides them.
fn log_request(interface: &str, request: &Request, context: &Context) {
    debug!("> {} over {interface}", request.operation().name());
    for (name, value) in &context.headers {
        let shown = value.to_str().ok().filter(|_| name == EXTENSIONS_HEADER);
        debug!("> {name}: {}", shown.unwrap_or(REDACTED));
    }
    match request {
        Request::CreatePushConfig(config) => debug!("> {config:?}"),
        Request::SendMessage(send) | Request::SendStreamingMessage(send)
            if (send.configuration.iter()).any(|it| it.task_push_notification_config.is_some()) =>
        {
            debug!("> {send:?}");
        }
        _ => debug!("> {}", request.to_json()),
    }
}

fn log_outcome(outcome: Result<Response>, started: Instant) -> Result<Response> {
    let log_error = move |error: &Error| {
        let (time, reason) = (started.elapsed(), error.kind().reason());
        let status = error.http_status().map(|status| status.as_u16());
        debug!(status, "< {time:.1?} {reason}: {error}");
    };
    let mut response = outcome.inspect_err(log_error)?;
    let time = started.elapsed();
    match &response.payload {
        Payload::Stream(_) => debug!("< {time:.1?} a stream"),
        Payload::PushConfig(config) => debug!("< {time:.1?} {config:?}"),
        Payload::PushConfigs(page) => debug!("< {time:.1?} {page:?}"),
        payload => debug!("< {time:.1?} {}", payload.to_json()),
    }
    if let Payload::Stream(events) = response.payload {
        response.payload =
            Payload::Stream(EventStream::new(events.inspect(move |item| match item {
                Ok(event) => debug!("< {:.1?} {}", started.elapsed(), event.to_json()),
                Err(error) => log_error(error),
            })));
    }
    Ok(response)
}
