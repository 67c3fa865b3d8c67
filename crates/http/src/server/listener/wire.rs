//! The socket as hyper sees it: watched, corked for HTTP/2, and closed without losing a reply.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::activity::Activity;

/// Past this, copying costs more than the system call that it saves.
const CORK_BYTES: usize = 32 << 10;

pub(super) type Socket = Box<dyn Duplex>;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// h2 flushes after nearly every frame. So on HTTP/2 small writes are held until the connection's
/// task has done all it can and calls [`uncork`](Self::uncork). Only that task takes the lock.
#[derive(Clone)]
pub(super) struct Wire(Arc<Mutex<State>>);

struct State {
    socket: Socket,
    activity: Arc<Activity>,
    corked: Vec<u8>,
    shut_down: bool,
}

impl Wire {
    pub(super) fn new(socket: Socket, activity: Arc<Activity>) -> Self {
        Self(Arc::new(Mutex::new(State {
            socket,
            activity,
            corked: Vec::new(),
            shut_down: false,
        })))
    }

    pub(super) fn uncork(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.state();
        if !state.activity.is_http2() || state.shut_down {
            return Poll::Ready(Ok(()));
        }
        ready!(state.write_corked(cx))?;
        Pin::new(&mut state.socket).poll_flush(cx)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn write_corked(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.corked.is_empty() {
            let outcome = Pin::new(&mut self.socket).poll_write(cx, &self.corked);
            self.activity.note_write(&outcome);
            match ready!(outcome)? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => drop(self.corked.drain(..written)),
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Closing with input unread resets the connection, and a caller that is still sending would
    /// lose the refusal. The header time-out bounds this.
    fn discard_input(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut scrap = [0; 16 << 10];
        loop {
            let mut scrap = ReadBuf::new(&mut scrap);
            let outcome = ready!(Pin::new(&mut self.socket).poll_read(cx, &mut scrap));
            if outcome.is_err() || scrap.filled().is_empty() {
                return Poll::Ready(());
            }
            self.activity.note_read();
        }
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut state = self.state();
        ready!(Pin::new(&mut state.socket).poll_read(cx, buffer))?;
        state.activity.note_read();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let mut state = self.state();
        if state.activity.is_http2() {
            let length: usize = slices.iter().map(|slice| slice.len()).sum();
            if state.corked.len() + length > CORK_BYTES {
                ready!(state.write_corked(cx))?;
            }
            if length <= CORK_BYTES {
                (slices.iter()).for_each(|slice| state.corked.extend_from_slice(slice));
                return Poll::Ready(Ok(length));
            }
        }
        let outcome = Pin::new(&mut state.socket).poll_write_vectored(cx, slices);
        state.activity.note_write(&outcome);
        outcome
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.state();
        if state.activity.is_http2() {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut state.socket).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.state();
        if !state.shut_down {
            ready!(state.write_corked(cx))?;
            ready!(Pin::new(&mut state.socket).poll_shutdown(cx))?;
            state.shut_down = true;
        }
        if state.activity.may_have_unread_body() {
            ready!(state.discard_input(cx));
        }
        Poll::Ready(Ok(()))
    }
}
