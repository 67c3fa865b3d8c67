//! The time limit on a request's body.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::{BoxError, Error, ErrorKind};
use bytes::Buf;
use http::StatusCode;
use http_body::{Body, Frame, SizeHint};
use tokio::time::{Sleep, sleep};

/// How long a request's body may stall unless another limit is set.
pub const DEFAULT_BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Less than this in one period is a stall, so that a trickle cannot hold a connection for days.
const MIN_BYTES_PER_PERIOD: usize = 16 << 10;

pin_project_lite::pin_project! {
    /// A body that fails unless each period of waiting brings 16 KiB or its end. A body that is
    /// already there costs no timer.
    #[derive(Debug)]
    pub struct PacedBody<B> {
        #[pin]
        body: B,
        period: Duration,
        timer: Option<Pin<Box<Sleep>>>,
        bytes_in_period: usize,
    }
}

impl<B> PacedBody<B> {
    /// Watches `body`, in periods of this length.
    pub fn new(body: B, period: Duration) -> Self {
        Self {
            body,
            period,
            timer: None,
            bytes_in_period: 0,
        }
    }
}

impl<B: Body<Error: Into<BoxError>>> Body for PacedBody<B> {
    type Data = B::Data;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        let this = self.project();
        if let Poll::Ready(frame) = this.body.poll_frame(cx) {
            if let Some(Ok(frame)) = &frame {
                *this.bytes_in_period += frame.data_ref().map_or(0, Buf::remaining);
            }
            return Poll::Ready(frame.map(|frame| frame.map_err(Into::into)));
        }
        loop {
            let timer = (this.timer).get_or_insert_with(|| Box::pin(sleep(*this.period)));
            ready!(timer.as_mut().poll(cx));
            if std::mem::take(this.bytes_in_period) < MIN_BYTES_PER_PERIOD {
                let stalled = Error::new(ErrorKind::DeadlineExceeded, "the request's body stalled")
                    .with_http_status(StatusCode::REQUEST_TIMEOUT);
                return Poll::Ready(Some(Err(stalled.into())));
            }
            *this.timer = None;
        }
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
