//! One span and one count for each call.

use std::fmt;
use std::pin::Pin;
use std::task::{self, Poll, ready};

use a2akit_core::{
    BoxFuture, Context, Event, EventStream, Handler, Payload, Request, Response, Result,
};
use a2akit_trace::Lineage;
use futures_core::Stream;
use tracing::Instrument;
use tracing::field::Empty;

use super::{Meter, Metric};

/// Gives any handler, such as a proxy, the request span and the request and stream metrics that a
/// [`Server`](crate::Server) has. Around a server's authentication, it also counts the refusals.
///
/// A call that passes through several of these is observed by the outermost alone.
pub struct Observed<H> {
    meter: Meter,
    inner: H,
}

/// Among a call's extensions, says that it has its span and its count.
#[derive(Clone, Copy)]
struct Seen;

/// A stream that counts as open until it is dropped.
struct Counted<F> {
    events: EventStream,
    meter: Meter,
    count_event: F,
}

impl<H: Handler> Observed<H> {
    /// Wraps a handler. `agent` names it in spans and labels.
    pub fn new(agent: &str, inner: H) -> Self {
        let meter = Meter::new(agent);
        Self { meter, inner }
    }
}

impl<H: Handler> Handler for Observed<H> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        observe(&self.meter, request, context, |request, context| {
            self.inner.call(request, context)
        })
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        let admitting = self.inner.admit(context);
        if !super::meter::is_recording() {
            return admitting;
        }
        Box::pin(async move {
            admitting.await.inspect_err(|refusal| {
                // The body, which names the operation, has not been read.
                let labels = [
                    ("operation", "Unknown"),
                    ("outcome", refusal.kind().reason()),
                ];
                self.meter.count(Metric::Requests, &labels);
            })
        })
    }
}

#[inline]
pub(crate) fn observe<'a>(
    meter: &Meter,
    request: Request,
    mut context: Context,
    answer: impl FnOnce(Request, Context) -> BoxFuture<'a, Result<Response>>,
) -> BoxFuture<'a, Result<Response>> {
    if context.extensions.get::<Seen>().is_some() {
        return answer(request, context);
    }
    let operation = request.operation().name();
    let span = tracing::info_span!(
        "a2a.request",
        otel.kind = "server",
        agent = meter.agent(),
        operation,
        trace_id = Empty,
        error = Empty,
        otel.status_code = Empty,
    );
    let mut watch = meter.start(Metric::Requests, Metric::RequestTime, Some(operation));
    if span.is_disabled() && watch.is_none() {
        return answer(request, context);
    }
    context.extensions.insert(Seen);
    if !span.is_disabled() {
        (Lineage::incoming(&context.headers).unwrap_or_default()).link(&span);
    }
    let answering = span.in_scope(|| answer(request, context));
    Box::pin(async move {
        let mut result = answering.instrument(span.clone()).await;
        // An error's message can quote the request, so only its kind is recorded.
        if let Err(error) = &result {
            span.record("error", error.kind().reason());
            if error.kind().http_status().is_server_error() {
                span.record("otel.status_code", "error");
            }
        }
        if let Some(watch) = &mut watch {
            watch.note(&result);
            result = result.map(|response| count_stream(response, watch.meter()));
        }
        result
    })
}

fn count_stream(mut response: Response, meter: &Meter) -> Response {
    if let Payload::Stream(events) = response.payload {
        meter.shift(Metric::ActiveStreams, 1.0);
        response.payload = Payload::Stream(EventStream::new(Counted {
            events,
            meter: meter.clone(),
            count_event: meter.counter(Metric::StreamEvents, &[]),
        }));
    }
    response
}

impl<F: Fn() + Unpin> Stream for Counted<F> {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<Self::Item>> {
        let next = ready!(Pin::new(&mut self.events).poll_next(cx));
        if let Some(Ok(_)) = next {
            (self.count_event)();
        }
        Poll::Ready(next)
    }
}

impl<F> Drop for Counted<F> {
    fn drop(&mut self) {
        self.meter.shift(Metric::ActiveStreams, -1.0);
    }
}

impl<H> fmt::Debug for Observed<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Observed")
            .field("agent", &self.meter.agent()))
        .finish_non_exhaustive()
    }
}
