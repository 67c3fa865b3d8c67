//! Splitting a response's body into messages.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use a2akit_core::{Error, ErrorKind, Event, Result};
use bytes::{Buf, Bytes};
use futures_core::Stream;
use http_body::Body as _;
use tonic::body::Body;

use super::ClientDialect;
use super::patience::Patience;
use super::{Transport, status};

/// Each message follows a compression flag and its length.
pub(super) const PREFIX_BYTES: usize = 5;

/// The messages of one response. They end cleanly only with an OK status.
pub(super) struct Replies {
    /// `None` after the end or an error.
    body: Option<Body>,
    frame: Bytes,
    /// The start of a message that spans frames.
    gathered: Vec<u8>,
    limit: usize,
    pub(super) patience: Patience,
    transport: Arc<dyn Transport>,
}

impl Replies {
    pub(super) fn new(
        body: Option<Body>,
        limit: usize,
        patience: Patience,
        transport: &Arc<dyn Transport>,
    ) -> Self {
        Self {
            body,
            frame: Bytes::new(),
            gathered: Vec::new(),
            limit,
            patience,
            transport: transport.clone(),
        }
    }

    pub(super) async fn next(&mut self) -> Result<Option<Bytes>> {
        poll_fn(|cx| self.poll_next(cx)).await
    }

    pub(super) async fn only(&mut self) -> Result<Bytes> {
        match (self.next().await?, self.next().await?) {
            (Some(message), None) => Ok(message),
            _ => Err(invalid("expected exactly one message")),
        }
    }

    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Result<Option<Bytes>>> {
        loop {
            if let Some(message) = self.take_message()? {
                return Poll::Ready(Ok(Some(message)));
            }
            let Some(body) = &mut self.body else {
                return Poll::Ready(Ok(None));
            };
            let polled = Pin::new(body).poll_frame(cx).map(|frame| {
                let frame = frame.ok_or_else(|| status::broken("the reply has no status"))?;
                frame.map_err(status::broken)
            });
            match ready!(self.patience.bound(polled, &*self.transport, cx))?.into_data() {
                Ok(data) => self.frame = data,
                Err(frame) => {
                    self.body = None;
                    status::read_trailers(&frame.into_trailers().unwrap_or_default())?;
                    if !self.gathered.is_empty() {
                        return Poll::Ready(Err(invalid("it ends in the middle of a message")));
                    }
                }
            }
        }
    }

    fn take_message(&mut self) -> Result<Option<Bytes>> {
        if self.gathered.is_empty()
            && let Some(length) = self.announced(&self.frame)?
            && PREFIX_BYTES + length <= self.frame.len()
        {
            self.frame.advance(PREFIX_BYTES);
            return Ok(Some(self.frame.split_to(length)));
        }
        loop {
            let length = self.announced(&self.gathered)?;
            let lacking = PREFIX_BYTES + length.unwrap_or(0) - self.gathered.len();
            if lacking == 0 {
                let whole = Bytes::from(std::mem::take(&mut self.gathered));
                return Ok(Some(whole.slice(PREFIX_BYTES..)));
            }
            if self.frame.is_empty() {
                return Ok(None);
            }
            self.gathered.reserve_exact(lacking);
            let piece = self.frame.split_to(lacking.min(self.frame.len()));
            self.gathered.extend_from_slice(&piece);
        }
    }

    /// The length of the message that `bytes` starts with, once its prefix is whole.
    fn announced(&self, bytes: &[u8]) -> Result<Option<usize>> {
        let Some(&[compressed, ref length @ ..]) = bytes.first_chunk::<PREFIX_BYTES>() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(*length) as usize;
        if compressed != 0 {
            return Err(invalid("it is compressed, which was not asked for"));
        }
        if length > self.limit {
            let message = format!("the reply is over the limit of {} bytes", self.limit);
            return Err(Error::new(ErrorKind::PayloadTooLarge, message).outbound());
        }
        Ok(Some(length))
    }
}

/// The events of a streaming call.
pub(super) struct Events<D> {
    first: Option<Bytes>,
    /// Dropped on an error, which cancels the call.
    rest: Option<Replies>,
    dialect: D,
}

impl<D> Events<D> {
    pub(super) fn new(first: Option<Bytes>, rest: Replies, dialect: D) -> Self {
        let rest = Some(rest);
        Self {
            first,
            rest,
            dialect,
        }
    }
}

impl<D: ClientDialect> Stream for Events<D> {
    type Item = Result<Event>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Event>>> {
        let message = match (self.first.take(), &mut self.rest) {
            (None, Some(rest)) => ready!(rest.poll_next(cx)).transpose(),
            (first, _) => first.map(Ok),
        };
        let event =
            message.map(|message| self.dialect.read_event(&message?).map_err(Error::in_reply));
        if !matches!(event, Some(Ok(_))) {
            self.rest = None;
        }
        Poll::Ready(event)
    }
}

fn invalid(problem: &'static str) -> Error {
    Error::new(ErrorKind::InvalidAgentResponse, problem).in_reply()
}
