//! A stream of events as a `text/event-stream` body.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::{Event, EventStream, JsonPieces, JsonWriter, Result};
use bytes::Bytes;
use futures_core::Stream;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderName, HeaderValue};
use http_body::{Body, Frame};
use tokio::time::{Instant, Sleep, sleep_until, timeout};

use super::reply::{self, Reply, ReplyBody};
use super::{Encoding, Envelope};

/// Well under the minute after which most proxies cut a quiet connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// A batch this large has spread the cost of its write thinly, and still fits the processor's cache.
const BATCH_BYTES: usize = 32 << 10;

const ACCEL_BUFFERING: HeaderName = HeaderName::from_static("x-accel-buffering");

/// Holds the head back for the first event, so that an error in its place is an ordinary reply.
pub(super) async fn reply(
    mut events: EventStream,
    envelope: impl Envelope,
    encoding: &'static dyn Encoding,
) -> Reply {
    let first = match timeout(KEEP_ALIVE, events.next()).await {
        Ok(Some(Err(error))) => return reply::error(&error, &envelope),
        first => first.ok(),
    };
    let mut body = EventBody {
        events: Some(events),
        envelope,
        encoding,
        batch: JsonWriter::default(),
        leaving: JsonPieces::default(),
        last_batch_bytes: 0,
        last_write: None,
        keep_alive: None,
    };
    if let Some(first) = first {
        body.append(first);
    }
    let mut reply = Reply::new(ReplyBody::new(body));
    let headers = reply.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(
        CACHE_CONTROL,
        HeaderValue::from_static("no-cache, no-transform"),
    );
    headers.insert(ACCEL_BUFFERING, HeaderValue::from_static("no"));
    reply
}

struct EventBody<E> {
    /// Dropped as soon as it has ended.
    events: Option<EventStream>,
    envelope: E,
    encoding: &'static dyn Encoding,
    batch: JsonWriter,
    leaving: JsonPieces,
    last_batch_bytes: usize,
    last_write: Option<Instant>,
    keep_alive: Option<Pin<Box<Sleep>>>,
}

impl<E: Envelope> EventBody<E> {
    /// Adds the events that are ready to the batch.
    fn gather(&mut self, cx: &mut Context<'_>) {
        while self.batch.len() < BATCH_BYTES
            && let Some(events) = &mut self.events
            && let Poll::Ready(item) = Pin::new(events).poll_next(cx)
        {
            self.append(item);
        }
    }

    fn append(&mut self, item: Option<Result<Event>>) {
        let Some(item) = item else {
            self.events = None;
            return;
        };
        if self.batch.is_empty() {
            self.batch = JsonWriter::with_capacity(self.last_batch_bytes.min(BATCH_BYTES) + 1024);
        }
        let out = &mut self.batch;
        match &item {
            Ok(event) => {
                out.raw("data: ");
                (self.envelope).success(out, |out| self.encoding.event(event, out));
            }
            Err(error) => {
                reply::log(error);
                out.raw("event: error\ndata: ");
                self.envelope.error(error, out);
            }
        }
        out.raw("\n\n");
        if item.map_or(true, |event| event.is_last()) {
            self.events = None;
        }
    }

    /// The timer is set once per quiet period, not once per event.
    fn poll_keep_alive(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let due = *self.last_write.get_or_insert_with(Instant::now) + KEEP_ALIVE;
        let timer = (self.keep_alive).get_or_insert_with(|| Box::pin(sleep_until(due)));
        loop {
            ready!(timer.as_mut().poll(cx));
            if timer.deadline() >= due {
                self.last_write = Some(Instant::now());
                return Poll::Ready(());
            }
            timer.as_mut().reset(due);
        }
    }
}

impl<E: Envelope> Body for EventBody<E> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let this = self.get_mut();
        if this.leaving.remaining() == 0 {
            this.gather(cx);
            if !this.batch.is_empty() {
                this.last_write = Some(Instant::now());
                this.last_batch_bytes = this.batch.len();
                this.leaving = std::mem::take(&mut this.batch).into_pieces();
            } else if this.events.is_some() {
                ready!(this.poll_keep_alive(cx));
                this.leaving = Bytes::from_static(b": keep-alive\n\n").into();
            }
        }
        Poll::Ready(this.leaving.next().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.events.is_none() && self.batch.is_empty() && self.leaving.remaining() == 0
    }
}
