//! Sending each request on the port to a card, an extra route or a binding.

use std::net::SocketAddr;
use std::sync::Arc;

use a2akit_core::{BoxFuture, Error, ErrorKind};
use a2akit_http::server::{BodyLimits, CardService, Guard, Passage, Reply, refusal};
use http::HeaderValue;
use http::header::VARY;
use hyper::body::Incoming;

use super::directory::{Directory, no_agent};
use super::{HttpRequest, Settings};

/// The bindings of this build, in the order that the card prefers them.
pub(super) const BINDINGS: &[&str] = &[
    #[cfg(feature = "jsonrpc")]
    crate::AgentInterface::JSONRPC,
    #[cfg(feature = "rest")]
    crate::AgentInterface::REST,
    #[cfg(feature = "grpc")]
    crate::AgentInterface::GRPC,
];

pub(super) struct Route {
    pub(super) path: String,
    pub(super) answer: Box<dyn Fn(HttpRequest) -> BoxFuture<'static, Reply> + Send + Sync>,
}

pub(super) struct Router {
    directory: Arc<Directory>,
    guard: Guard,
    routes: Vec<Route>,
    #[cfg(feature = "grpc")]
    bodies: BodyLimits,
    /// A route may pass a body on as it comes, so these have the time-out and no sum.
    route_bodies: BodyLimits,
    #[cfg(feature = "jsonrpc")]
    jsonrpc: Option<a2akit_jsonrpc::server::JsonRpcService>,
    #[cfg(feature = "rest")]
    rest: Option<a2akit_rest::server::RestService>,
    #[cfg(feature = "grpc")]
    grpc: Option<a2akit_grpc::Service>,
    #[cfg(all(feature = "grpc", feature = "v03"))]
    grpc_v03: Option<a2akit_v03::server::GrpcService>,
}

impl Router {
    pub(super) fn new(
        directory: Arc<Directory>,
        guard: Guard,
        routes: Vec<Route>,
        settings: &Settings,
    ) -> Self {
        let mut route_bodies = BodyLimits::default();
        (route_bodies.timeout, route_bodies.total_bytes) = (settings.bodies.timeout, usize::MAX);
        Self {
            #[cfg(feature = "jsonrpc")]
            jsonrpc: settings.endpoint(crate::AgentInterface::JSONRPC, || {
                #[cfg(feature = "v03")]
                if settings.v03.is_some() {
                    return a2akit_v03::server::jsonrpc(directory.clone());
                }
                a2akit_jsonrpc::server::JsonRpcService::new(directory.clone())
            }),
            #[cfg(feature = "rest")]
            rest: settings.endpoint(crate::AgentInterface::REST, || {
                #[cfg(feature = "v03")]
                if let Some(flavor) = settings.v03 {
                    return a2akit_v03::server::rest(directory.clone(), flavor);
                }
                a2akit_rest::server::RestService::new(directory.clone())
            }),
            #[cfg(feature = "grpc")]
            grpc: settings.serves(crate::AgentInterface::GRPC).then(|| {
                a2akit_grpc::Service::new(directory.clone())
                    .max_message_bytes(settings.max_message_bytes)
            }),
            #[cfg(all(feature = "grpc", feature = "v03"))]
            grpc_v03: settings.v03.map(|flavor| {
                a2akit_v03::server::grpc(directory.clone(), flavor)
                    .max_message_bytes(settings.max_message_bytes)
            }),
            directory,
            guard,
            routes,
            #[cfg(feature = "grpc")]
            bodies: settings.bodies.clone(),
            route_bodies,
        }
    }

    /// Each destination has its own boxed future, so a request moves only as much as it needs.
    pub(super) fn answer(
        &self,
        request: http::Request<Incoming>,
        peer: SocketAddr,
    ) -> BoxFuture<'static, Reply> {
        let path = request.uri().path();
        let card_of = (CardService::PATHS.iter()).find_map(|card| path.strip_suffix(card));
        if let Some(name) = card_of {
            return match self.route(path) {
                Some(route) => (route.answer)(paced(request, peer, &self.route_bodies)),
                None => ready(self.card(name.strip_prefix('/').unwrap_or(name), &request)),
            };
        }
        match self.guard.check(&request) {
            Passage::Open => self.dispatch(request, peer),
            Passage::CrossOrigin(origin) => {
                let reply = self.dispatch(request, peer);
                Box::pin(async {
                    let mut reply = reply.await;
                    Guard::share(&mut reply, origin);
                    reply
                })
            }
            Passage::Preflight(reply) => ready(*reply),
            Passage::Refused(error) => ready(refusal(&error)),
        }
    }

    fn dispatch(
        &self,
        request: http::Request<Incoming>,
        peer: SocketAddr,
    ) -> BoxFuture<'static, Reply> {
        let path = request.uri().path();
        if let Some(route) = self.route(path) {
            return (route.answer)(paced(request, peer, &self.route_bodies));
        }
        #[cfg(feature = "grpc")]
        if let Some(grpc) = self.grpc.as_ref().filter(|_| is_grpc(&request)) {
            #[cfg(feature = "v03")]
            if let Some(older) = &self.grpc_v03
                && path.starts_with(a2akit_v03::server::GRPC_PATH)
            {
                return call_grpc(older.clone(), paced(request, peer, &self.bodies));
            }
            return call_grpc(grpc.clone(), paced(request, peer, &self.bodies));
        }
        #[cfg(any(feature = "jsonrpc", feature = "rest"))]
        {
            let prefix = (self.directory.at(path)).map_or(0, |entry| 1 + entry.name.len());
            #[cfg(feature = "jsonrpc")]
            if let (Some(jsonrpc), "" | "/") = (&self.jsonrpc, &path[prefix..]) {
                return Box::pin(jsonrpc.answer(request, Some(peer)));
            }
            #[cfg(feature = "rest")]
            match &self.rest {
                Some(rest) if prefix == 0 => return Box::pin(rest.answer(request, Some(peer))),
                Some(rest) => {
                    let nested = rest.clone().with_prefix(&path[..prefix]);
                    return Box::pin(nested.answer(request, Some(peer)));
                }
                None => {}
            }
        }
        ready(refusal(&Error::new(
            ErrorKind::MethodNotFound,
            "no such route",
        )))
    }

    fn card(&self, name: &str, request: &http::Request<Incoming>) -> Reply {
        let publisher = &self.directory.publisher;
        let head = (request.uri(), request.headers());
        let entry = self.directory.named(name).ok_or_else(no_agent);
        let card =
            entry.and_then(|entry| publisher.card(&entry, Some(head)).map_err(Error::internal));
        let mut reply = card.map_or_else(|error| refusal(&error), |card| card.answer(request));
        if let Some(vary) = publisher.vary() {
            (reply.headers_mut()).insert(VARY, HeaderValue::from_static(vary));
        }
        reply
    }

    fn route(&self, path: &str) -> Option<&Route> {
        self.routes.iter().find(|route| route.path == path)
    }
}

fn paced(request: http::Request<Incoming>, peer: SocketAddr, limits: &BodyLimits) -> HttpRequest {
    let (mut head, body) = request.into_parts();
    head.extensions.insert(peer);
    let body = limits.watch(&head, body);
    HttpRequest::from_parts(head, body)
}

#[cfg(any(feature = "jsonrpc", feature = "rest", feature = "grpc"))]
impl Settings {
    pub(super) fn serves(&self, binding: &str) -> bool {
        self.bindings.iter().any(|name| name == binding)
    }

    #[cfg(any(feature = "jsonrpc", feature = "rest"))]
    fn endpoint<T: a2akit_http::server::Binding>(
        &self,
        binding: &str,
        new: impl FnOnce() -> a2akit_http::server::Endpoint<T>,
    ) -> Option<a2akit_http::server::Endpoint<T>> {
        self.serves(binding).then(|| {
            new()
                .with_max_message_bytes(self.max_message_bytes)
                .with_body_limits(self.bodies.clone())
        })
    }
}

#[cfg(feature = "grpc")]
fn is_grpc(request: &http::Request<Incoming>) -> bool {
    (request.headers().get(http::header::CONTENT_TYPE))
        .is_some_and(|media_type| media_type.as_bytes().starts_with(b"application/grpc"))
}

#[cfg(feature = "grpc")]
fn call_grpc<S, B>(mut service: S, request: HttpRequest) -> BoxFuture<'static, Reply>
where
    S: tower_service::Service<
            HttpRequest,
            Response = http::Response<B>,
            Error = std::convert::Infallible,
            Future: Send + 'static,
        >,
    B: http_body::Body<Data = bytes::Bytes, Error: Into<crate::BoxError>> + Send + 'static,
{
    let reply = service.call(request);
    Box::pin(async {
        let Ok(reply) = reply.await;
        reply.map(a2akit_http::server::ReplyBody::new)
    })
}

fn ready(reply: Reply) -> BoxFuture<'static, Reply> {
    Box::pin(std::future::ready(reply))
}
