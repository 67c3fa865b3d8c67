//! The socket as hyper sees it: watched, corked, and closed without losing a reply.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::activity::Activity;

/// Past this, copying costs more than the system call that it saves.
const CORK_BYTES: usize = 32 << 10;
/// HTTP/1.1 has no frames to join, so only a small reply gains from being held.
const HTTP1_CORK_BYTES: usize = 4 << 10;
/// Room for the frames of a small reply.
const SPARE_BYTES: usize = 1024;
const MOST_SPARES: usize = 128;

thread_local! {
    /// An idle connection keeps no buffer. Freeing a cohort's would leave holes among stored tasks.
    static SPARES: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

pub(super) type Socket = Box<dyn Duplex>;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// Small writes are held until the connection's task calls [`uncork`](Self::uncork): h2 flushes
/// after nearly every frame, and the task may first [give way](crate::cohort). Only that task takes
/// the lock.
#[derive(Clone)]
pub(super) struct Wire(Arc<Mutex<State>>);

struct State {
    socket: Socket,
    activity: Arc<Activity>,
    corked: Vec<u8>,
    has_news: bool,
    shut_down: bool,
}

impl Wire {
    pub(super) fn new(socket: Socket, activity: Arc<Activity>) -> Self {
        Self(Arc::new(Mutex::new(State {
            socket,
            activity,
            corked: Vec::new(),
            has_news: false,
            shut_down: false,
        })))
    }

    /// Whether anything has been corked since this was last asked.
    pub(super) fn take_news(&self) -> bool {
        std::mem::take(&mut self.state().has_news)
    }

    pub(super) fn uncork(&self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut state = self.state();
        if state.shut_down {
            return Poll::Ready(Ok(()));
        }
        ready!(state.write_corked(cx))?;
        state.release_buffer();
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

    fn release_buffer(&mut self) {
        let buffer = std::mem::take(&mut self.corked);
        if buffer.capacity() == SPARE_BYTES && SPARES.with_borrow(Vec::len) < MOST_SPARES {
            SPARES.with_borrow_mut(|spares| spares.push(buffer));
        }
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
        let length: usize = slices.iter().map(|slice| slice.len()).sum();
        let most = match state.activity.is_http2() {
            true => CORK_BYTES,
            false => HTTP1_CORK_BYTES,
        };
        if state.corked.len() + length > most {
            ready!(state.write_corked(cx))?;
        }
        if length <= most {
            state.has_news = true;
            if state.corked.capacity() == 0 && length <= SPARE_BYTES {
                let spare = SPARES.with_borrow_mut(Vec::pop);
                state.corked = spare.unwrap_or_else(|| Vec::with_capacity(SPARE_BYTES));
            }
            state.corked.reserve(length);
            (slices.iter()).for_each(|slice| state.corked.extend_from_slice(slice));
            return Poll::Ready(Ok(length));
        }
        let outcome = Pin::new(&mut state.socket).poll_write_vectored(cx, slices);
        state.activity.note_write(&outcome);
        outcome
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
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
