//! The server half: the steps that every HTTP binding shares, the card, and the listener.

mod binding;
mod card;
mod endpoint;
mod guard;
mod listener;
mod paced;
mod reply;
mod sse;
#[cfg(feature = "webhooks")]
mod webhook;

pub use binding::{Binding, Call, Encoding, Envelope, Incoming, ProtoJson};
pub use card::CardService;
pub use endpoint::Endpoint;
pub use guard::{Guard, Passage, addressed_host};
#[cfg(feature = "tls")]
pub use listener::Tls;
pub use listener::{ConnectionLimits, Draining, Listener};
pub use paced::{BodyLimits, PacedBody};
pub use reply::{Reply, ReplyBody, refusal};
#[cfg(feature = "webhooks")]
pub use webhook::WebhookReceiver;

/// Makes a type whose `answer` cannot fail a service of both tower and hyper.
macro_rules! service {
    ($service:ty $(where $param:ident: $bound:path)?, |$this:ident, $request:ident| $answer:expr) => {
        impl<B $(, $param: $bound)?> hyper::service::Service<http::Request<B>> for $service
        where
            B: http_body::Body<Data: Send, Error: Into<a2akit_core::BoxError>> + Send + 'static,
        {
            type Response = $crate::server::Reply;
            type Error = std::convert::Infallible;
            type Future = a2akit_core::BoxFuture<'static, Result<Self::Response, Self::Error>>;

            fn call(&self, $request: http::Request<B>) -> Self::Future {
                let $this = self;
                let reply = $answer;
                Box::pin(async move { Ok(reply.await) })
            }
        }

        impl<B $(, $param: $bound)?> tower_service::Service<http::Request<B>> for $service
        where
            B: http_body::Body<Data: Send, Error: Into<a2akit_core::BoxError>> + Send + 'static,
        {
            type Response = $crate::server::Reply;
            type Error = std::convert::Infallible;
            type Future = a2akit_core::BoxFuture<'static, Result<Self::Response, Self::Error>>;

            fn poll_ready(
                &mut self,
                _: &mut std::task::Context<'_>,
            ) -> std::task::Poll<Result<(), Self::Error>> {
                std::task::Poll::Ready(Ok(()))
            }

            fn call(&mut self, request: http::Request<B>) -> Self::Future {
                hyper::service::Service::call(self, request)
            }
        }
    };
}

use service;
