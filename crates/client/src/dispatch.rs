//! Getting one call to the agent: the interface, its tenant, the fallback and the retries.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use a2akit_core::{
    AgentCard, AgentInterface, Context, DEDUPLICATION_EXTENSION, Error, ErrorKind, Handler,
    Operation, Request, Response, Result,
};
use a2akit_trace::Lineage;
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;
use tracing::field::Empty;

use crate::backoff::{Attempts, Limit, out_of_time};
use crate::check;

/// What all clones of a client share.
pub(crate) struct Agent {
    pub(crate) card: AgentCard,
    pub(crate) policy: Policy,
    /// Best first, and never empty.
    channels: Vec<Channel>,
    /// The channel that was last reachable.
    current: AtomicUsize,
    deduplicates: bool,
}

/// An interface, and the handler that speaks to it.
pub(crate) struct Channel {
    pub(crate) interface: AgentInterface,
    pub(crate) handler: Arc<dyn Handler>,
    /// Whether the caller's own headers may be sent there.
    pub(crate) takes_headers: bool,
    pub(crate) takes_baggage: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Policy {
    pub(crate) retries: u32,
    pub(crate) patience: Duration,
    pub(crate) poll_interval: Option<Duration>,
    pub(crate) max_task_bytes: usize,
}

/// One call's terms.
pub(crate) struct Terms {
    pub(crate) context: Context,
    pub(crate) lineage: Lineage,
    /// The tenant of a request that names none, at an interface that names none.
    pub(crate) tenant: String,
    /// Whether the context has headers that are bound to the card's origin.
    pub(crate) has_bound_headers: bool,
    /// How long a task is followed while its agent is away.
    pub(crate) patience: Duration,
    pub(crate) limit: Limit,
    pub(crate) deadline: Option<Instant>,
}

impl Agent {
    pub(crate) fn new(card: AgentCard, channels: Vec<Channel>, policy: Policy) -> Self {
        let extensions = &card.capabilities.extensions;
        Self {
            deduplicates: (extensions.iter()).any(|listed| listed.uri == DEDUPLICATION_EXTENSION),
            card,
            policy,
            channels,
            current: AtomicUsize::new(0),
        }
    }

    pub(crate) fn interface(&self) -> &AgentInterface {
        &self.channels[self.current.load(Ordering::Relaxed)].interface
    }

    pub(crate) fn streams(&self) -> bool {
        self.card.capabilities.streaming == Some(true)
    }

    /// Whether making the call twice does no more than making it once.
    pub(crate) fn may_repeat(&self, operation: Operation) -> bool {
        match operation {
            Operation::SendMessage | Operation::SendStreamingMessage => self.deduplicates,
            Operation::CancelTask | Operation::DeletePushConfig => true,
            _ => operation.is_read(),
        }
    }

    pub(crate) async fn dispatch(&self, request: &Request, terms: &Terms) -> Result<Response> {
        request.validate().map_err(Error::unsent)?;
        let mut attempts = Attempts::new(terms.limit, terms.deadline);
        let mut has_left = false;
        loop {
            let error = match self.call_any(request, terms).await {
                Ok(response) => return check::reply(request, &response.payload).map(|()| response),
                Err(error) => error.outbound(),
            };
            has_left |= !error.is_unsent();
            if has_left && !self.may_repeat(request.operation()) {
                return Err(error);
            }
            if let Err(error) = attempts.after(error).await {
                return Err(if has_left { error.maybe_sent() } else { error });
            }
        }
    }

    /// Tries each channel once, for as long as they are unreachable.
    async fn call_any(&self, request: &Request, terms: &Terms) -> Result<Response> {
        let first = self.current.load(Ordering::Relaxed);
        let mut unreachable = None;
        for place in (first..self.channels.len()).chain(0..first) {
            let channel = &self.channels[place];
            if terms.has_bound_headers && !channel.takes_headers {
                continue;
            }
            match channel.call(request, terms).await {
                Err(error) if error.is_unsent() && error.kind() == ErrorKind::Unavailable => {
                    unreachable.get_or_insert(error);
                }
                outcome => {
                    if place != first {
                        self.current.store(place, Ordering::Relaxed);
                    }
                    return outcome;
                }
            }
        }
        Err(unreachable.unwrap_or_else(|| {
            let message = "the card names another origin than its own, and headers are not sent \
                           there; allow it with `share_headers_with`";
            Error::new(ErrorKind::PermissionDenied, message).unsent()
        }))
    }
}

impl Channel {
    async fn call(&self, request: &Request, terms: &Terms) -> Result<Response> {
        let (mut request, mut context) = (request.clone(), terms.context.clone());
        if !self.interface.tenant.is_empty() {
            request.tenant_mut().clone_from(&self.interface.tenant);
        } else if request.tenant().is_empty() {
            request.tenant_mut().clone_from(&terms.tenant);
        }
        let span = tracing::info_span!(
            "a2a.call",
            otel.kind = "client",
            operation = request.operation().name(),
            binding = self.interface.protocol_binding,
            trace_id = Empty,
            error = Empty,
            otel.status_code = Empty,
        );
        self.write_lineage(
            terms.lineage.link(&span).as_ref().unwrap_or(&terms.lineage),
            &mut context,
        );
        context.timeout = (terms.deadline).map(|end| end.saturating_duration_since(Instant::now()));
        let call = span.in_scope(|| self.handler.call(request, context));
        let call = call.instrument(span.clone());
        let outcome = match terms.deadline {
            Some(deadline) => {
                (Box::pin(timeout_at(deadline, call)).await).unwrap_or_else(|_| Err(out_of_time()))
            }
            None => call.await,
        };
        outcome.inspect_err(|error| {
            span.record("error", error.kind().reason());
            span.record("otel.status_code", "error");
        })
    }

    fn write_lineage(&self, lineage: &Lineage, context: &mut Context) {
        lineage.write_trace(&mut context.headers);
        lineage.write_hops(&mut context.headers);
        if self.takes_baggage {
            lineage.write_baggage(&mut context.headers);
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            retries: 3,
            patience: Duration::from_secs(60),
            poll_interval: None,
            max_task_bytes: 512 << 20,
        }
    }
}

pub(crate) fn deadline_in(timeout: Option<Duration>) -> Option<Instant> {
    timeout.and_then(|timeout| Instant::now().checked_add(timeout))
}
