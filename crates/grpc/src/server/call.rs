//! One admitted call, on its way from the generated service to the handler.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{self, Poll};

use a2akit_core::{
    Context, EXTENSIONS_HEADER, Error, Event, EventStream, Handler, Payload, Request,
};
use futures_core::Stream;
use tonic::Status;

use super::status::status_of;

/// What the generated service's trait is implemented for. It serves a single request.
pub struct Call {
    handler: Arc<dyn Handler>,
    /// The trait's methods take `&self`.
    context: Mutex<Context>,
}

impl Call {
    pub(super) fn new(handler: Arc<dyn Handler>, context: Context) -> Self {
        let context = Mutex::new(context);
        Self { handler, context }
    }

    /// The request's metadata and the rest, as admitted.
    pub fn context(&mut self) -> &Context {
        (self.context.get_mut()).unwrap_or_else(PoisonError::into_inner)
    }

    /// Calls the handler. `reply` gives the method's reply, if the payload is of the right kind.
    pub async fn answer<T>(
        &self,
        request: Request,
        reply: impl FnOnce(Payload) -> Option<T>,
    ) -> Result<tonic::Response<T>, Status> {
        let context =
            std::mem::take(&mut *self.context.lock().unwrap_or_else(PoisonError::into_inner));
        let response = self.handler.call(request, context).await;
        let response = response.map_err(|error| status_of(&error))?;
        let extensions = response.extensions_header();
        let mismatch = || status_of(&Error::internal("the handler answered another operation"));
        let mut response = tonic::Response::new(reply(response.payload).ok_or_else(mismatch)?);
        if let Some(extensions) = extensions {
            (response.metadata_mut().as_mut()).insert(EXTENSIONS_HEADER, extensions);
        }
        Ok(response)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}

/// A handler's events, as the generated service streams them.
#[derive(Debug)]
pub struct Events<T> {
    events: EventStream,
    convert: fn(Event) -> T,
}

impl<T> Events<T> {
    /// The stream in a payload, if it is one.
    pub fn of(payload: Payload, convert: fn(Event) -> T) -> Option<Self> {
        match payload {
            Payload::Stream(events) => Some(Self { events, convert }),
            _ => None,
        }
    }
}

impl<T> Stream for Events<T> {
    type Item = Result<T, Status>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Option<Self::Item>> {
        let next = Pin::new(&mut self.events).poll_next(cx);
        next.map_ok(self.convert).map_err(|error| status_of(&error))
    }
}
