//! The limits on request bodies while they arrive: on their pace, and on their sum.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::{BoxError, Error, ErrorKind};
use bytes::Buf;
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use http_body::{Body, Frame, SizeHint};
use tokio::time::{Sleep, sleep};

/// Less than this in one period is a stall, so that a trickle cannot hold a connection for days.
const MIN_BYTES_PER_PERIOD: usize = 16 << 10;
/// A body of up to this size is read even when there is no room, if it comes in [`HURRY`].
const SMALL_BYTES: usize = 64 << 10;
const HURRY: Duration = Duration::from_secs(1);
/// About what a waiting request takes beside its head and body. One HTTP/2 connection has thousands.
const REQUEST_BYTES: usize = 4 << 10;

/// How slowly request bodies may arrive, and how much of them at once. Clones share one sum.
#[derive(Clone, Debug)]
pub struct BodyLimits {
    /// The time for each 16 KiB of a body; 30 s. While over half of `total_bytes` is taken, a body
    /// must also grow by an eighth in this time.
    pub timeout: Duration,
    /// The sum of the requests that have partly arrived; 256 MiB. While the others take more, a
    /// body of over 64 KiB is refused at once, and a smaller one has a second to arrive.
    pub total_bytes: usize,
    held: Arc<AtomicUsize>,
}

impl BodyLimits {
    /// Holds the body of a request to these limits. It counts until it is dropped.
    pub fn watch<B>(&self, head: &Parts, body: B) -> PacedBody<B> {
        let target = head.uri.path_and_query().map_or(0, |it| it.as_str().len());
        let field = |(name, value): (&http::HeaderName, &HeaderValue)| {
            size_of::<(http::HeaderName, HeaderValue)>() + name.as_str().len() + value.len()
        };
        PacedBody {
            body,
            arrival: Arrival {
                limits: self.clone(),
                head_bytes: target + head.headers.iter().map(field).sum::<usize>(),
                received: 0,
                counted: 0,
                period: None,
            },
        }
    }
}

impl Default for BodyLimits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            total_bytes: 256 << 20,
            held: Arc::default(),
        }
    }
}

pin_project_lite::pin_project! {
    /// A body that fails when it passes its [`BodyLimits`]. A small one that is already there costs
    /// no timer, and is not counted.
    #[derive(Debug)]
    pub struct PacedBody<B> {
        #[pin]
        body: B,
        arrival: Arrival,
    }
}

#[derive(Debug)]
struct Arrival {
    limits: BodyLimits,
    head_bytes: usize,
    received: usize,
    /// This request's part of the sum.
    counted: usize,
    period: Option<Period>,
}

#[derive(Debug)]
struct Period {
    timer: Pin<Box<Sleep>>,
    /// What had been received when the last period ended.
    mark: usize,
    is_hurried: bool,
}

impl<B: Body<Error: Into<BoxError>>> Body for PacedBody<B> {
    type Data = B::Data;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BoxError>>> {
        let mut this = self.project();
        let Poll::Ready(frame) = this.body.as_mut().poll_frame(cx) else {
            let to_come = this.body.size_hint().lower();
            let refusal = ready!(this.arrival.poll_refusal(to_come, cx));
            return Poll::Ready(Some(Err(refusal.into())));
        };
        if let Some(Ok(frame)) = &frame {
            this.arrival.received += frame.data_ref().map_or(0, Buf::remaining);
            if this.arrival.received > SMALL_BYTES && !this.arrival.claim_room() {
                return Poll::Ready(Some(Err(no_room().into())));
            }
        }
        Poll::Ready(frame.map(|frame| frame.map_err(Into::into)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Arrival {
    /// Counts what has come, and says whether the others leave room. Only what has come counts, so
    /// that taking room costs a sender as much as it takes. Its own part is left aside, so that of
    /// many large bodies some finish.
    fn claim_room(&mut self) -> bool {
        let now = REQUEST_BYTES + self.head_bytes + self.received;
        let before = std::mem::replace(&mut self.counted, now);
        self.limits.held.fetch_add(now - before, Relaxed) - before <= self.limits.total_bytes
    }

    fn poll_refusal(&mut self, to_come: u64, cx: &mut Context<'_>) -> Poll<Error> {
        let has_room = self.claim_room();
        if !has_room && to_come.saturating_add(self.received as u64) > SMALL_BYTES as u64 {
            return Poll::Ready(no_room());
        }
        let limits = &self.limits;
        let period = self.period.get_or_insert_with(|| Period {
            timer: Box::pin(sleep(limits.timeout)),
            mark: 0,
            is_hurried: false,
        });
        if !has_room && !std::mem::replace(&mut period.is_hurried, true) {
            period.timer.set(sleep(HURRY.min(limits.timeout)));
        }
        loop {
            ready!(period.timer.as_mut().poll(cx));
            if std::mem::take(&mut period.is_hurried) {
                if !has_room {
                    return Poll::Ready(no_room());
                }
            } else {
                let is_crowded = limits.held.load(Relaxed) > limits.total_bytes / 2;
                let share = if is_crowded { period.mark / 8 } else { 0 };
                let brought = self.received - std::mem::replace(&mut period.mark, self.received);
                if brought < share.max(MIN_BYTES_PER_PERIOD) {
                    return Poll::Ready(stalled());
                }
            }
            period.timer.set(sleep(limits.timeout));
        }
    }
}

impl Drop for Arrival {
    fn drop(&mut self) {
        if self.counted > 0 {
            self.limits.held.fetch_sub(self.counted, Relaxed);
        }
    }
}

#[cold]
fn no_room() -> Error {
    let message = "the server is reading too many requests at once";
    Error::new(ErrorKind::ResourceExhausted, message).with_retry_after(HURRY)
}

#[cold]
fn stalled() -> Error {
    Error::new(ErrorKind::DeadlineExceeded, "the request's body stalled")
        .with_http_status(StatusCode::REQUEST_TIMEOUT)
}
