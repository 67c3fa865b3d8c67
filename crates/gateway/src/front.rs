//! An agent as callers meet it: its published card, and the checks on every call.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use a2akit::gateway_support::{Permit, Resource};
use a2akit::{
    AgentCard, BoxFuture, Context, Error, ErrorKind, Event, EventStream, Handler, Mount, Operation,
    Payload, Request, Response, Result, ToJson,
};
use futures_util::Stream;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::access::Entry;
use crate::admission::{Admitted, Slot};
use crate::gateway::Shared;
use crate::misconfigured;
use crate::push::Pushing;
use crate::upstream::{Identity, Trust};

pub(crate) struct Front {
    shared: Arc<Shared>,
    slot: Arc<Slot>,
    inner: Box<dyn Handler>,
}

/// What a call holds until it is over.
struct Visit {
    entry: Option<Box<Entry>>,
    permit: Option<Permit>,
    _under_way: TaskTrackerToken,
}

struct Visited(EventStream, Visit);

impl Front {
    pub(crate) fn mount(
        shared: &Arc<Shared>,
        slot: &Arc<Slot>,
        agent: Arc<Admitted>,
    ) -> Result<Mount> {
        let mut card = agent.card.clone();
        let pushing = Pushing::new(shared.push.clone(), slot.clone(), agent);
        let front = Self {
            shared: shared.clone(),
            slot: slot.clone(),
            inner: match &shared.guard {
                Some(guard) => Box::new(guard.protect(pushing)),
                None => Box::new(pushing),
            },
        };
        front.adopt(&mut card);
        // One card that cannot be signed would otherwise keep the whole server from starting.
        if let Some(signer) = &shared.signer {
            (signer.sign(&mut card.clone()))
                .map_err(|cause| misconfigured(format!("its card cannot be signed: {cause}")))?;
        }
        let draining = shared.clone();
        let mount = (Mount::new(front, card).authenticated_elsewhere())
            .observed_as(&slot.name)
            .on_shutdown(move |grace| draining.clone().drain(grace));
        Ok(shared.signer.clone().into_iter().fold(mount, Mount::sign))
    }

    /// Makes a card speak of the gateway. The server adds the interfaces and the signature.
    fn adopt(&self, card: &mut AgentCard) {
        card.capabilities.push_notifications = Some(self.shared.push.is_some());
        let upstream = &self.slot.upstream;
        let callers_bring_credentials = self.shared.guard.is_none()
            && !upstream.forwarded.is_empty()
            && matches!(upstream.identity, Identity::Nobody);
        if callers_bring_credentials {
            return;
        }
        let own = &self.shared.security;
        card.security_schemes.clone_from(&own.security_schemes);
        (card.security_requirements).clone_from(&own.security_requirements);
        for skill in &mut card.skills {
            skill.security_requirements.clear();
        }
    }

    fn authorize(&self, context: &Context) -> Result<()> {
        if self.slot.upstream.allows(context.caller.as_deref()) {
            return Ok(());
        }
        let message = "the caller may not use this agent";
        Err(Error::new(ErrorKind::PermissionDenied, message))
    }

    /// A tenant may name another agent at the same host, which nobody has verified or meant the
    /// gateway's credential for. If there is a guard, it decides on tenants.
    fn passes_tenants(&self) -> bool {
        let upstream = &self.slot.upstream;
        self.shared.guard.is_some()
            || (matches!(upstream.trust, Trust::Unsigned) && !upstream.has_credential())
    }

    fn check(&self, request: &Request, context: &Context) -> Result<Option<Permit>> {
        self.authorize(context)?;
        if !request.tenant().is_empty() && !self.passes_tenants() {
            let message = "the caller may not use this tenant";
            return Err(Error::new(ErrorKind::PermissionDenied, message));
        }
        let operation = request.operation();
        let ledger = &self.shared.ledger;
        ledger.check_rate(context)?;
        let may_last = operation.is_streaming() || operation == Operation::SendMessage;
        if may_last && self.shared.is_draining() {
            let refusal = Error::new(ErrorKind::Unavailable, "the gateway is shutting down");
            return Err(refusal.with_retry_after(Duration::from_secs(1)));
        }
        let stream = operation.is_streaming().then_some(Resource::Stream);
        stream
            .map(|stream| ledger.acquire(stream, context))
            .transpose()
    }

    /// An extended card is held to the same keys as the public one.
    async fn adopt_extended(&self, card: &mut AgentCard) -> Result<()> {
        let trust = &self.slot.upstream.trust;
        if !matches!(trust, Trust::Unsigned) {
            *card = (trust.verify(card.to_json().into(), None).await).map_err(|cause| {
                let message = "the agent's extended card does not verify";
                Error::new(ErrorKind::InvalidAgentResponse, message).with_source(cause)
            })?;
        }
        self.adopt(card);
        Ok(())
    }

    fn entry(&self, operation: Option<Operation>, context: &Context) -> Option<Box<Entry>> {
        let log = self.shared.log.as_ref()?;
        Some(Entry::new(log, &self.slot.name, operation, context).into())
    }
}

impl Handler for Front {
    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        Box::pin(async {
            let admitted = self.inner.admit(context).await;
            let admitted = admitted.and_then(|()| self.authorize(context));
            if let Err(refusal) = &admitted
                && let Some(mut entry) = self.entry(None, context)
            {
                entry.end(Some(refusal));
            }
            admitted
        })
    }

    fn call(&self, mut request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let operation = request.operation();
        let mut visit = Visit {
            entry: self.entry(Some(operation), &context),
            permit: None,
            _under_way: self.shared.calls.token(),
        };
        // The agent's name in the gateway means nothing to the agent.
        if !self.slot.name.is_empty() {
            request.tenant_mut().clear();
        }
        let reply = self.check(&request, &context).map(|permit| {
            visit.permit = permit;
            self.inner.call(request, context)
        });
        Box::pin(async move {
            let mut response = match reply {
                Ok(reply) => reply.await,
                Err(refusal) => Err(refusal),
            }
            .inspect_err(|error| visit.end(Some(error)))?;
            if let Payload::Card(card) = &mut response.payload {
                let adopted = Box::pin(self.adopt_extended(card)).await;
                adopted.inspect_err(|error| visit.end(Some(error)))?;
            }
            match response.payload {
                Payload::Stream(events) => {
                    response.payload = Payload::Stream(EventStream::new(Visited(events, visit)));
                }
                _ => visit.end(None),
            }
            Ok(response)
        })
    }
}

impl Visit {
    fn end(&mut self, error: Option<&Error>) {
        if let Some(mut entry) = self.entry.take() {
            entry.end(error);
        }
    }
}

impl Stream for Visited {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<Self::Item>> {
        let item = ready!(Pin::new(&mut self.0).poll_next(cx));
        match &item {
            Some(Ok(event)) if !event.is_last() => {}
            Some(Err(error)) => self.1.end(Some(error)),
            Some(Ok(_)) | None => self.1.end(None),
        }
        Poll::Ready(item)
    }
}
