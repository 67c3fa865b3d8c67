//! Whole JSON bodies, written and read.

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};

use a2akit_core::{BoxError, Error, ErrorKind, JsonPieces, JsonWriter, Result, most_set_aside};
use bytes::{Buf, BufMut, Bytes};
use http_body::{Body, Frame, SizeHint};

/// A body of known length, whose large files are encoded as they leave.
#[derive(Clone, Debug, Default)]
pub struct JsonBody(JsonPieces);

impl From<JsonWriter> for JsonBody {
    fn from(json: JsonWriter) -> Self {
        Self(json.into_pieces())
    }
}

impl From<Bytes> for JsonBody {
    fn from(bytes: Bytes) -> Self {
        Self(bytes.into())
    }
}

impl Body for JsonBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.next().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.remaining() == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.remaining() as u64)
    }
}

/// Reads a whole body of at most `limit` bytes. One that arrives in one piece is not copied.
///
/// A longer body gives [`ErrorKind::PayloadTooLarge`], before any of it is read if it states its
/// length. A broken one gives [`ErrorKind::Unavailable`], unless its own error is an [`Error`].
pub async fn read_body<B>(body: B, limit: usize) -> Result<Bytes>
where
    B: Body<Error: Into<BoxError>>,
{
    let stated = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    if stated > limit {
        return Err(too_large(limit));
    }
    let mut body = std::pin::pin!(body);
    let mut whole = Vec::new();
    while !body.is_end_stream() {
        let Some(frame) = poll_fn(|cx| body.as_mut().poll_frame(cx)).await else {
            break;
        };
        let Ok(mut data) = frame.map_err(|cause| broken(cause.into()))?.into_data() else {
            continue;
        };
        let length = whole.len() + data.remaining();
        if length > limit {
            return Err(too_large(limit));
        }
        if whole.is_empty() && body.is_end_stream() {
            return Ok(data.copy_to_bytes(length));
        }
        if length > whole.capacity() && stated >= length {
            let believed = stated.min(most_set_aside(length));
            whole.reserve_exact(believed - whole.len());
        }
        whole.put(data);
    }
    Ok(whole.into())
}

/// A body as text, without the byte order mark that some editors save.
pub fn json_text(body: &[u8]) -> Result<&str> {
    match simdutf8::compat::from_utf8(body) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').unwrap_or(text)),
        Err(cause) => Err(Error::new(
            ErrorKind::Parse,
            format!("the body is not UTF-8: {cause}"),
        )),
    }
}

#[cold]
fn too_large(limit: usize) -> Error {
    let message = format!("the body is larger than the limit of {limit} bytes");
    Error::new(ErrorKind::PayloadTooLarge, message)
}

#[cold]
fn broken(cause: BoxError) -> Error {
    match cause.downcast::<Error>() {
        Ok(error) => *error,
        Err(cause) => Error::new(ErrorKind::Unavailable, "the body broke off").with_source(cause),
    }
}
