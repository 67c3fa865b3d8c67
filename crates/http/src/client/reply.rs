//! The body of a reply, which holds its connection.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

use a2akit_core::{Error, Result};
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;

use super::HttpClient;
use super::link::{Link, Patience};

/// How long the end of a stream may lag behind its last event, if the connection is to be reused.
const END_LAG: Duration = Duration::from_secs(1);

/// Reading it to the end gives the connection back to the pool. Dropping it earlier closes it.
pub(super) struct ReplyBody {
    body: Incoming,
    link: Option<Box<Link>>,
    client: HttpClient,
    patience: Patience,
}

impl ReplyBody {
    pub(super) fn new(
        body: Incoming,
        link: Box<Link>,
        client: HttpClient,
        mut patience: Patience,
    ) -> Self {
        patience.idle = Some(client.idle_timeout());
        Self {
            body,
            link: Some(link),
            client,
            patience,
        }
    }

    /// Saves the connection of a body that should have nothing left but its end.
    pub(super) fn finish(mut self) {
        self.patience = Patience::new(None, Some(END_LAG));
        let unwatched = &mut Context::from_waker(Waker::noop());
        if Pin::new(&mut self).poll_frame(unwatched).is_pending()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            runtime.spawn(poll_fn(move |cx| {
                Pin::new(&mut self).poll_frame(cx).map(drop)
            }));
        }
    }

    fn release(&mut self) {
        if let Some(link) = self.link.take() {
            self.client.0.pool.put(link);
        }
    }
}

impl Body for ReplyBody {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        let Some(link) = &mut this.link else {
            return Poll::Ready(None);
        };
        let next_frame = |cx: &mut Context<'_>| Pin::new(&mut this.body).poll_frame(cx);
        let failure = match ready!(link.poll(cx, this.patience, next_frame)) {
            Ok(Some(Ok(frame))) => return Poll::Ready(Some(Ok(frame))),
            Ok(None) => {
                this.release();
                return Poll::Ready(None);
            }
            Ok(Some(Err(cause))) => link.broken(&cause),
            Err(timed_out) => timed_out,
        };
        this.link = None;
        Poll::Ready(Some(Err(failure)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for ReplyBody {
    fn drop(&mut self) {
        if self.body.is_end_stream() {
            self.release();
        }
    }
}
