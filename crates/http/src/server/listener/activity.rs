//! The time-outs of a connection. Requests only set flags, which one slow timer looks at.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use a2akit_core::BoxError;
use bytes::Bytes;
use http::Version;
use http_body::{Body, Frame, SizeHint};
use tokio::time::{Instant, Sleep, sleep};

use super::ConnectionLimits;
use super::unread::Unread;
use crate::server::{Reply, ReplyBody};

/// A write this small, such as the answer to an HTTP/2 ping, shows nothing about the replies.
const TRIVIAL_WRITE: usize = 32;

/// What a connection is doing.
#[derive(Default)]
pub(super) struct Activity {
    /// Requests whose reply has not been handed to hyper whole.
    exchanges: AtomicUsize,
    /// Replies that hyper has not asked for more of, since it has no room.
    backed_up: AtomicUsize,
    write_blocked: AtomicBool,
    /// Whether a request has come, and no byte of the next.
    between_requests: AtomicBool,
    progressed: AtomicBool,
    http2: AtomicBool,
    refused_last: AtomicBool,
    unread: Unread,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Head,
    Working,
    Stalled,
    Idle,
}

impl Activity {
    pub(super) fn new(unread: Unread) -> Self {
        Self {
            unread,
            ..Self::default()
        }
    }

    pub(super) fn begin(self: &Arc<Self>, version: Version) -> Exchange {
        self.exchanges.fetch_add(1, Relaxed);
        self.between_requests.store(true, Relaxed);
        self.http2.store(version == Version::HTTP_2, Relaxed);
        self.progressed.store(true, Relaxed);
        Exchange {
            activity: self.clone(),
            backed_up: false,
        }
    }

    pub(super) fn note_read(&self) {
        if self.exchanges.load(Relaxed) == 0 && !self.is_http2() {
            self.between_requests.store(false, Relaxed);
        }
    }

    pub(super) fn note_write(&self, outcome: &Poll<std::io::Result<usize>>) {
        self.write_blocked.store(outcome.is_pending(), Relaxed);
        if matches!(outcome, Poll::Ready(Ok(bytes)) if *bytes > TRIVIAL_WRITE) {
            self.progressed.store(true, Relaxed);
        }
    }

    pub(super) fn is_http2(&self) -> bool {
        self.http2.load(Relaxed)
    }

    /// Whether the peer may still be sending a body that nobody wants.
    pub(super) fn may_have_unread_body(&self) -> bool {
        self.refused_last.load(Relaxed) && !self.is_http2()
    }

    /// A pooled connection may not be read until its next use, so its close cannot be waited for.
    pub(super) fn forget_refusal(&self) {
        self.refused_last.store(false, Relaxed);
    }

    fn phase(&self) -> Phase {
        if self.write_blocked.load(Relaxed) || self.backed_up.load(Relaxed) > 0 {
            Phase::Stalled
        } else if self.exchanges.load(Relaxed) > 0 {
            Phase::Working
        } else if self.between_requests.load(Relaxed) {
            Phase::Idle
        } else {
            Phase::Head
        }
    }
}

/// One request, from its head until its reply is dropped.
pub(super) struct Exchange {
    activity: Arc<Activity>,
    backed_up: bool,
}

impl Exchange {
    pub(super) fn track(self, reply: Reply) -> http::Response<TrackedBody> {
        let status = reply.status();
        let refused = status.is_client_error() || status.is_server_error();
        self.activity.refused_last.store(refused, Relaxed);
        reply.map(|body| TrackedBody {
            body,
            exchange: self,
        })
    }

    fn set_backed_up(&mut self, backed_up: bool) {
        match (std::mem::replace(&mut self.backed_up, backed_up), backed_up) {
            (false, true) => self.activity.backed_up.fetch_add(1, Relaxed),
            (true, false) => self.activity.backed_up.fetch_sub(1, Relaxed),
            _ => 0,
        };
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.set_backed_up(false);
        self.activity.exchanges.fetch_sub(1, Relaxed);
    }
}

pub(super) struct TrackedBody {
    body: ReplyBody,
    exchange: Exchange,
}

impl Body for TrackedBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let mut frame = Pin::new(&mut self.body).poll_frame(cx);
        if let Poll::Ready(Some(Ok(frame))) = &mut frame
            && let Some(piece) = frame.data_mut()
        {
            self.exchange.activity.unread.count(piece)?;
        }
        self.exchange.set_backed_up(frame.is_ready());
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    /// Say goodbye as the protocol has it.
    Close,
    Cut,
}

/// Ends a connection that stays too long in one phase with no progress.
pub(super) struct Watchdog {
    limits: ConnectionLimits,
    tick: Pin<Box<Sleep>>,
    phase: Phase,
    since: Instant,
    asked_to_close: bool,
}

impl Watchdog {
    pub(super) fn new(limits: ConnectionLimits) -> Self {
        Self {
            limits,
            tick: Box::pin(sleep(period(&limits))),
            // So the first look never cuts: after a hiccup of the runtime, a head may lie unread.
            phase: Phase::Working,
            since: Instant::now(),
            asked_to_close: false,
        }
    }

    pub(super) fn poll(&mut self, activity: &Activity, cx: &mut Context<'_>) -> Poll<Verdict> {
        loop {
            ready!(self.tick.as_mut().poll(cx));
            self.tick.set(sleep(period(&self.limits)));
            let (now, phase) = (Instant::now(), activity.phase());
            if activity.progressed.swap(false, Relaxed) || phase != self.phase {
                (self.phase, self.since) = (phase, now);
            }
            let lasted = now - self.since;
            match phase {
                Phase::Head if lasted >= self.limits.header_timeout => break,
                Phase::Stalled if lasted >= self.limits.stall_timeout => break,
                Phase::Idle if lasted >= self.limits.idle_timeout => {
                    if std::mem::replace(&mut self.asked_to_close, true) {
                        break;
                    }
                    // The new timer wakes nobody until it has been polled.
                    cx.waker().wake_by_ref();
                    return Poll::Ready(Verdict::Close);
                }
                _ => {}
            }
        }
        Poll::Ready(Verdict::Cut)
    }
}

fn period(limits: &ConnectionLimits) -> Duration {
    let shortest = (limits.header_timeout.min(limits.idle_timeout)).min(limits.stall_timeout);
    (shortest / 4).max(Duration::from_millis(1))
}
