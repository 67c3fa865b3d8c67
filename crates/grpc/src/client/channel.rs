//! Calling through the user's own tonic channel.

use std::future::poll_fn;

use a2akit_core::{BoxError, BoxFuture, Error, ErrorKind, Result};
use bytes::Bytes;
use http_body_util::Full;
use tonic::body::Body;
use tonic::{ConnectError, TimeoutExpired};

use super::Transport;
use super::status::broken;

pub(super) struct Channel<S>(pub(super) S);

impl<S, B> Transport for Channel<S>
where
    S: tower_service::Service<http::Request<Body>, Response = http::Response<B>>,
    S: Clone + Send + Sync + 'static,
    S::Error: Into<BoxError>,
    S::Future: Send,
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Body>>> {
        let mut channel = self.0.clone();
        Box::pin(async move {
            let ready = poll_fn(|cx| channel.poll_ready(cx).map_err(failure)).await;
            ready.map_err(Error::unsent)?;
            let sending = channel.call(request.map(|message| Body::new(Full::new(message))));
            Ok(sending.await.map_err(failure)?.map(Body::new))
        })
    }
}

fn failure(cause: impl Into<BoxError>) -> Error {
    let cause = cause.into();
    let outermost: &(dyn std::error::Error + 'static) = &*cause;
    let mut causes = std::iter::successors(Some(outermost), |cause| cause.source());
    if causes.clone().any(|cause| cause.is::<ConnectError>()) {
        let error = Error::new(ErrorKind::Unavailable, "cannot connect to the agent");
        error.with_source(cause).unsent()
    } else if causes.any(|cause| cause.is::<TimeoutExpired>()) {
        super::patience::too_late()
    } else {
        broken(cause)
    }
}
