//! The body of a request, which in every method is one message.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use a2akit_core::{BoxError, Error, ErrorKind, most_set_aside};
use bytes::Bytes;
use http_body::{Body, Frame};

use super::status::status_of;

const PREFIX_BYTES: usize = 5;

pin_project_lite::pin_project! {
    /// tonic allocates what a message's prefix claims, so that five bytes could take 32 MiB. This
    /// holds the prefix back until enough has come to believe it, and lets no second one through.
    pub(super) struct OneMessage<B> {
        #[pin]
        body: B,
        limit: usize,
        withheld: Vec<u8>,
        // What the message still lacks, once its start has been passed on.
        left: Option<usize>,
    }
}

impl<B> OneMessage<B> {
    pub(super) fn new(body: B, limit: usize) -> Self {
        Self {
            body,
            limit,
            withheld: Vec::new(),
            left: None,
        }
    }
}

impl<B: Body<Data = Bytes, Error: Into<BoxError>>> Body for OneMessage<B> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let mut this = self.project();
        loop {
            let frame = ready!(this.body.as_mut().poll_frame(cx)).transpose();
            let frame = frame.map_err(|cause| as_status(cause.into()))?;
            let mut data = match frame.map(Frame::into_data) {
                Some(Ok(data)) => data,
                _ if !this.withheld.is_empty() => return invalid("the message is cut short"),
                end => return Poll::Ready(end.and_then(Result::err).map(Ok)),
            };
            if !this.withheld.is_empty() {
                this.withheld.extend_from_slice(&data);
                data = std::mem::take(this.withheld).into();
            }
            let Some(left) = this.left.or_else(|| believed_length(&data, *this.limit)) else {
                *this.withheld = data.into();
                continue;
            };
            *this.left = left.checked_sub(data.len());
            return match this.left {
                Some(_) => Poll::Ready(Some(Ok(Frame::data(data)))),
                None => invalid("a call takes one message"),
            };
        }
    }
}

/// A length that is over the limit passes at once, for tonic to refuse.
fn believed_length(start: &[u8], limit: usize) -> Option<usize> {
    let [_compressed, length @ ..] = *start.first_chunk::<PREFIX_BYTES>()?;
    let length = u32::from_be_bytes(length) as usize;
    (length > limit || length <= most_set_aside(start.len()))
        .then(|| length.saturating_add(PREFIX_BYTES))
}

/// A host that limits bodies refuses them with an [`Error`], whose kind the caller should get.
fn as_status(cause: BoxError) -> BoxError {
    match cause.downcast::<Error>() {
        Ok(error) => status_of(&error).into(),
        Err(cause) => cause,
    }
}

#[cold]
fn invalid<T>(why: &'static str) -> Poll<Option<Result<T, BoxError>>> {
    let status = status_of(&Error::new(ErrorKind::InvalidRequest, why));
    Poll::Ready(Some(Err(status.into())))
}
