//! One HTTP/1.1 connection, driven by whichever task is using it.
//!
//! A task of its own for each connection would cost two trips through the scheduler for every
//! request and every piece of a body.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, Connection, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, Sleep, sleep_until, timeout_at};

use super::dial::{Dialer, Protocol, Socket, Target};
use crate::JsonBody;

/// How often in a row a connection is driven on its own wake-ups before other tasks get a turn.
const ROUNDS: usize = 4;

pub(super) struct Link {
    pub(super) target: Target,
    sender: SendRequest<JsonBody>,
    /// `None` once it has closed.
    connection: Option<Connection<TokioIo<Socket>, JsonBody>>,
    gate: Arc<Gate>,
    gate_waker: Waker,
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

/// Passes a wake-up on only while the user of the connection is asleep. hyper's channels wake the
/// other side at each step, and here both sides are one task.
#[derive(Default)]
struct Gate(Mutex<GateState>);

#[derive(Default)]
struct GateState {
    sleeper: Option<Waker>,
    woken: bool,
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
        let gate = Arc::<Gate>::default();
        Ok(Box::new(Self {
            target: target.clone(),
            sender,
            connection: Some(connection),
            gate_waker: gate.clone().into(),
            gate,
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
            *self.gate.state() = GateState::default();
            self.drive();
            if let Poll::Ready(value) = wanted(unwatched) {
                self.expiry = None;
                return Poll::Ready(Ok(value));
            }
            self.watch_clock(patience)?;
            let mut gate = self.gate.state();
            if !gate.woken {
                gate.sleeper = Some(cx.waker().clone());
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
        let cx = &mut Context::from_waker(&self.gate_waker);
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
        let cx = &mut Context::from_waker(&self.gate_waker);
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

impl Gate {
    fn state(&self) -> MutexGuard<'_, GateState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut state = self.state();
        state.woken = true;
        let sleeper = state.sleeper.take();
        drop(state);
        if let Some(sleeper) = sleeper {
            sleeper.wake();
        }
    }
}

fn out_of_time(target: &Target) -> Error {
    let message = format!("the call to {target} ran out of time");
    Error::new(ErrorKind::DeadlineExceeded, message).outbound()
}
