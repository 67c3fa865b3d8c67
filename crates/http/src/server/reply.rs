//! Replies, and errors as replies.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use a2akit_core::{BoxError, Error, JsonWriter};
use bytes::Bytes;
use http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;

use super::Envelope;
use crate::{JsonBody, status};

pub(super) const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// What every service here answers with.
pub type Reply = http::Response<ReplyBody>;

/// The body of a [`Reply`]: JSON of a known length, or any other body in a box.
pub struct ReplyBody(Content);

enum Content {
    Whole(JsonBody),
    Boxed(Pin<Box<dyn Body<Data = Bytes, Error = BoxError> + Send>>),
}

impl ReplyBody {
    /// Wraps any body.
    pub fn new(body: impl Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static) -> Self {
        Self(Content::Boxed(Box::pin(body.map_err(Into::into))))
    }
}

/// An error as a reply outside any binding: its HTTP status, with a `google.rpc.Status` body.
pub fn refusal(error: &Error) -> Reply {
    let mut out = JsonWriter::default();
    status::write(error, &mut out);
    failed(json(out, JSON), error, status::of(error))
}

pub(super) fn json(json: impl Into<JsonBody>, media_type: HeaderValue) -> Reply {
    let mut reply = Reply::new(ReplyBody(Content::Whole(json.into())));
    reply.headers_mut().insert(CONTENT_TYPE, media_type);
    reply
}

pub(super) fn empty(status: StatusCode) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply
}

#[cold]
pub(super) fn error(error: &Error, envelope: &impl Envelope) -> Reply {
    let mut out = JsonWriter::default();
    envelope.error(error, &mut out);
    let reply = json(out, envelope.media_type());
    failed(reply, error, envelope.status(error))
}

/// The cause of an error is never sent, so this is the last chance to record it.
pub(super) fn log(error: &Error) {
    let Some(cause) = std::error::Error::source(error) else {
        return;
    };
    if error.kind().http_status().is_server_error() {
        tracing::error!(%error, cause, "a call failed");
    } else {
        tracing::debug!(%error, cause, "a call was refused");
    }
}

fn failed(mut reply: Reply, error: &Error, status: StatusCode) -> Reply {
    log(error);
    *reply.status_mut() = status;
    let headers = reply.headers_mut();
    let challenges = error.challenges().iter();
    for challenge in challenges.filter_map(|text| HeaderValue::try_from(text).ok()) {
        headers.append(WWW_AUTHENTICATE, challenge);
    }
    if let Some(wait) = error.retry_after() {
        let seconds = (wait.as_secs()).saturating_add(u64::from(wait.subsec_nanos() > 0));
        headers.insert(RETRY_AFTER, seconds.into());
    }
    if status == StatusCode::METHOD_NOT_ALLOWED
        && let Some(Ok(allowed)) = error.metadata().get("allow").map(HeaderValue::try_from)
    {
        headers.insert(ALLOW, allowed);
    }
    reply
}

impl Default for ReplyBody {
    fn default() -> Self {
        Self(Content::Whole(JsonBody::default()))
    }
}

impl Body for ReplyBody {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        match &mut self.0 {
            Content::Whole(body) => Pin::new(body).poll_frame(cx).map_err(Into::into),
            Content::Boxed(body) => body.as_mut().poll_frame(cx),
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.0 {
            Content::Whole(body) => body.is_end_stream(),
            Content::Boxed(body) => body.is_end_stream(),
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Content::Whole(body) => body.size_hint(),
            Content::Boxed(body) => body.size_hint(),
        }
    }
}

impl fmt::Debug for ReplyBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyBody").finish_non_exhaustive()
    }
}
