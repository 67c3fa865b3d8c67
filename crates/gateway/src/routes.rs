//! The gateway's own paths.

use std::future::ready;

use a2akit::http::server::{Reply, ReplyBody, refusal};
use a2akit::serve::{HttpRequest, Serve};
use a2akit::{
    AgentCard, Agents, BoxFuture, Caller, Context, Error, ErrorKind, Handler, Mount, Request,
    Response, Result,
};
use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use http_body_util::Full;
use serde_json::json;

use crate::gateway::Shared;
use crate::{Gateway, misconfigured};

const RESERVED: [&str; 4] = ["agents", "healthz", "readyz", "metrics"];
const JSON: &str = "application/json";

/// A handler for a guard or a mount that is never called through.
struct Nothing;

/// `/readyz` holds the whole gateway, which keeps its checks running for as long as the server lives.
pub(crate) fn add(gateway: &Gateway, mut serve: Serve) -> Serve {
    if let Some(signer) = &gateway.shared.signer {
        let keys = Bytes::from(signer.jwks());
        serve = serve.route("/.well-known/jwks.json", move |_| {
            ready(reply(JSON, keys.clone()))
        });
    }
    if let Some(prometheus) = gateway.shared.prometheus.clone() {
        serve = guarded(serve, gateway, "/metrics", move |shared, context| {
            if !reads_metrics(shared, context.caller.as_deref()) {
                let message = "the caller may not read the metrics";
                return refusal(&Error::new(ErrorKind::PermissionDenied, message));
            }
            reply("text/plain; version=0.0.4", prometheus.render())
        });
    }
    let serve = guarded(serve, gateway, "/agents", agents);
    let gateway = gateway.clone();
    serve
        .route("/healthz", |_| ready(reply("text/plain", "ok\n")))
        .route("/readyz", move |_| ready(readiness(&gateway)))
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if RESERVED.contains(&name) || name.trim_matches('/') != name {
        return Err(misconfigured(format!(
            "an agent cannot be named {name:?}: choose a name with no slash at either end, and \
             other than {}",
            RESERVED.join(", ")
        )));
    }
    Agents::new().insert(name, Mount::new(Nothing, AgentCard::default()))
}

/// Adds a route for the callers that the gateway admits.
fn guarded(
    serve: Serve,
    gateway: &Gateway,
    path: &str,
    answer: impl Fn(&Shared, &Context) -> Reply + Clone + Send + Sync + 'static,
) -> Serve {
    let shared = gateway.shared.clone();
    serve.route(path, move |request: HttpRequest| {
        let (shared, answer) = (shared.clone(), answer.clone());
        let (head, _) = request.into_parts();
        let mut context = Context::incoming(head.headers, head.uri, head.extensions);
        async move {
            if let Some(guard) = &shared.guard
                && let Err(error) = guard.protect(Nothing).admit(&mut context).await
            {
                return refusal(&error);
            }
            match shared.ledger.check_rate(&context) {
                Ok(()) => answer(&shared, &context),
                Err(error) => refusal(&error),
            }
        }
    })
}

fn reads_metrics(shared: &Shared, caller: Option<&Caller>) -> bool {
    match (&shared.metrics_readers, caller) {
        (Some(readers), Some(caller)) => readers.iter().any(|id| **id == *caller.id),
        (None, None) if shared.guard.is_some() => false,
        (None, _) => (shared.slots.values()).all(|slot| slot.upstream.allows(caller)),
        (Some(_), None) => false,
    }
}

fn agents(shared: &Shared, context: &Context) -> Reply {
    let usable = (shared.slots.values())
        .filter(|slot| slot.upstream.allows(context.caller.as_deref()))
        .filter_map(|slot| {
            let card = &slot.admitted()?.card;
            let slash = if slot.name.is_empty() { "" } else { "/" };
            Some(json!({
                "id": slot.name,
                "name": card.name,
                "description": card.description,
                "card": format!(".{slash}{}{}", slot.name, AgentCard::PATH),
            }))
        });
    reply(JSON, json!({"agents": Vec::from_iter(usable)}).to_string())
}

/// One agent is enough, so that a bad one cannot take the gateway out of service.
fn readiness(gateway: &Gateway) -> Reply {
    let shared = &gateway.shared;
    let slots = shared.slots.values();
    let admitted = slots.filter(|slot| slot.admitted().is_some()).count();
    let is_ready = admitted > 0 && !shared.is_draining();
    let body = json!({"ready": is_ready, "admitted": admitted, "agents": shared.slots.len()});
    let mut reply = reply(JSON, body.to_string());
    if !is_ready {
        *reply.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
    }
    reply
}

fn reply(media_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Reply::new(ReplyBody::new(Full::new(body.into())));
    reply.headers_mut().extend([
        (CONTENT_TYPE, HeaderValue::from_static(media_type)),
        (CACHE_CONTROL, HeaderValue::from_static("private")),
    ]);
    reply
}

impl Handler for Nothing {
    fn call(&self, _: Request, _: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(ready(Err(Error::new(
            ErrorKind::MethodNotFound,
            "no agent",
        ))))
    }
}
