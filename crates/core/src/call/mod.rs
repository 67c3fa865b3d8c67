//! The one call shape that servers, clients and everything between them share.

pub(crate) mod context;
pub(crate) mod event;
pub(crate) mod request;
pub(crate) mod response;
pub(crate) mod snapshot;

use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;

use crate::{Context, Request, Response, Result};

/// A boxed future that can move between threads.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Something that answers A2A calls.
///
/// The runtime is a handler. The server half of a binding serves any handler, and its client half
/// is one. So a wrapper, such as authentication, is written once for every binding, and a proxy is
/// a server half around a client half.
pub trait Handler: Send + Sync + 'static {
    /// Answers one call.
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>>;

    /// Looks at a request's head before its body is read, and may refuse it or add to the context
    /// that [`call`](Self::call) will get. A wrapper passes this on to the handler inside it.
    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        let _ = context;
        Box::pin(std::future::ready(Ok(())))
    }
}

impl<H: Handler + ?Sized> Handler for Arc<H> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        (**self).call(request, context)
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        (**self).admit(context)
    }
}

/// One outbound HTTP exchange: a card, a key set, a token or a webhook.
///
/// An implementation bounds the time and the size of the reply, and follows no redirect. Any status
/// is a reply; an error means that there was none.
pub trait Fetch: Send + Sync + 'static {
    /// Sends the request and reads the whole reply.
    fn fetch(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>>;

    /// Refuses a URL that [`fetch`](Self::fetch) would refuse, as far as can be told without the
    /// network.
    fn permits(&self, url: &http::Uri) -> Result<()> {
        let _ = url;
        Ok(())
    }
}

/// Among a request's extensions, tells a [`Fetch`] that the reply's body is of no use. It should
/// then neither keep the body nor fail because of it.
#[derive(Clone, Copy, Debug)]
pub struct HeadOnly;

impl<F: Fetch + ?Sized> Fetch for Arc<F> {
    fn fetch(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        (**self).fetch(request)
    }

    fn permits(&self, url: &http::Uri) -> Result<()> {
        (**self).permits(url)
    }
}
