//! One HTTP/1.1 connection, driven by whichever task is using it.
//!
//! A task of its own for each connection would cost two trips through the scheduler for every
//! request and every piece of a body.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, Connection, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, Sleep, sleep_until, timeout_at};

use super::dial::{Dialer, Protocol, Socket, Target};
use crate::gate::Gate;
use crate::{JsonBody, cohort};

/// How often in a row a connection is driven on its own wake-ups before other tasks get a turn.
const ROUNDS: usize = 4;

pub(super) struct Link {
    pub(super) target: Target,
    sender: SendRequest<JsonBody>,
    /// `None` once it has closed.
    connection: Option<Connection<TokioIo<Socket>, JsonBody>>,
    gate: Gate,
    /// Kept for the connection's life, since moving a timer later is nearly free and adding one
    /// is not.
    timer: Pin<Box<Sleep>>,
    /// When the current wait runs out, if there is a current wait.
    expiry: Option<Option<Instant>>,
}

/// How long a caller will wait.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub(super) idle: Option<Duration>,
    deadline: Option<Instant>,
}

impl Link {
    pub(super) async fn open(
        dialer: &Dialer,
        target: &Target,
        patience: Patience,
    ) -> Result<Box<Self>> {
        let dialing = dialer.dial(target, Protocol::Http1);
        let socket = match patience.deadline {
            Some(deadline) => (timeout_at(deadline, dialing).await)
                .map_err(|_| out_of_time(target).unsent())??,
            None => dialing.await?,
        };
        let handshake = http1::handshake(TokioIo::new(socket)).await;
        let (sender, connection) = handshake.map_err(|cause| target.unreachable(cause))?;
        Ok(Box::new(Self {
            target: target.clone(),
            sender,
            connection: Some(connection),
            gate: Gate::new(),
            timer: Box::pin(sleep_until(Instant::now())),
            expiry: None,
        }))
    }

    /// Whether a request can be sent, which it cannot if the peer has hung up.
    pub(super) fn is_ready(&mut self) -> bool {
        self.drive();
        self.connection.is_some() && self.sender.is_ready()
    }

    pub(super) async fn send(
        &mut self,
        request: Request<JsonBody>,
        patience: Patience,
    ) -> Result<Response<Incoming>> {
        let mut reply = pin!(self.sender.try_send_request(request));
        cohort::note_write();
        if cohort::is_crowded() {
            cohort::give_way().await;
        }
        let outcome = poll_fn(|cx| self.poll(cx, patience, |cx| reply.as_mut().poll(cx))).await?;
        outcome.map_err(|mut failure| match failure.take_message() {
            Some(_) => self.target.unreachable(failure.error()),
            None => self.broken(failure.error()),
        })
    }

    /// Drives the connection until `wanted`, which nothing else can advance, is ready.
    pub(super) fn poll<T>(
        &mut self,
        cx: &Context<'_>,
        patience: Patience,
        mut wanted: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<Result<T>> {
        let unwatched = &mut Context::from_waker(Waker::noop());
        for _ in 0..ROUNDS {
            self.gate.rise();
            self.drive();
            if let Poll::Ready(value) = wanted(unwatched) {
                self.expiry = None;
                return Poll::Ready(Ok(value));
            }
            self.watch_clock(patience)?;
            if self.gate.try_sleep(cx) {
                return Poll::Pending;
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    pub(super) fn broken(&self, cause: &hyper::Error) -> Error {
        let causes = std::iter::successors(Some(cause as &dyn std::error::Error), |e| e.source());
        let root = causes.last().unwrap_or(cause);
        let (kind, problem) = match cause.is_parse() {
            true => (ErrorKind::InvalidAgentResponse, "does not speak HTTP/1.1"),
            false => (ErrorKind::Unavailable, "broke off the connection"),
        };
        Error::new(kind, format!("{} {problem}: {root}", self.target)).outbound()
    }

    /// hyper reports a failure to the request or body that is under way, so none is kept here.
    fn drive(&mut self) {
        let cx = &mut self.gate.context();
        if let Some(connection) = &mut self.connection
            && Pin::new(connection).poll(cx).is_ready()
        {
            self.connection = None;
        }
    }

    /// The clock is read only on running out of data, so a burst of events costs no timer work.
    fn watch_clock(&mut self, patience: Patience) -> Result<()> {
        if self.expiry.is_none() {
            let now = Instant::now();
            if patience.deadline.is_some_and(|deadline| deadline <= now) {
                return Err(out_of_time(&self.target));
            }
            let silence = patience.idle.and_then(|idle| now.checked_add(idle));
            let expiry = silence.into_iter().chain(patience.deadline).min();
            expiry.inspect(|expiry| self.timer.as_mut().reset(*expiry));
            self.expiry = Some(expiry);
        }
        let cx = &mut self.gate.context();
        match self.expiry.flatten() {
            Some(_) if self.timer.as_mut().poll(cx).is_pending() => Ok(()),
            None => Ok(()),
            expiry if expiry == patience.deadline => Err(out_of_time(&self.target)),
            Some(_) => {
                let idle = patience.idle.unwrap_or_default();
                let message = format!("{} sent nothing for {idle:?}", self.target);
                Err(Error::new(ErrorKind::DeadlineExceeded, message).outbound())
            }
        }
    }
}

impl Patience {
    pub(super) fn new(idle: Option<Duration>, total: Option<Duration>) -> Self {
        let deadline = total.and_then(|total| Instant::now().checked_add(total));
        Self { idle, deadline }
    }
}

fn out_of_time(target: &Target) -> Error {
    let message = format!("the call to {target} ran out of time");
    Error::new(ErrorKind::DeadlineExceeded, message).outbound()
}
