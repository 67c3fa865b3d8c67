//! A reply of server-sent events, as a stream of A2A events.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use a2akit_core::{Error, ErrorKind, Event, Result, StreamResponse};
use bytes::Bytes;
use futures_core::Stream;
use http::StatusCode;
use http_body::Body;

use super::failure::{read_success, refusal};
use super::reply::ReplyBody;
use super::sse::{Name, Parser};
use super::traffic::{Inspect, Traffic};
use super::{Codec, HttpClient};

pub(super) struct Events<C> {
    codec: C,
    parser: Parser,
    inspect: Option<Inspect>,
    /// `None` once it has ended.
    body: Option<ReplyBody>,
    /// Whether the peer is likely to end the stream after the latest event.
    end_is_due: bool,
    done: bool,
}

impl<C: Codec> Events<C> {
    pub(super) fn new(codec: C, body: ReplyBody, http: &HttpClient) -> Self {
        Self {
            codec,
            parser: Parser::new(http.max_reply_bytes()),
            inspect: http.0.inspect,
            body: Some(body),
            end_is_due: false,
            done: false,
        }
    }

    fn poll_event(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Event>>> {
        loop {
            while let Some((name, data)) = self.parser.next()? {
                if let Some(inspect) = self.inspect {
                    inspect(Traffic::Event(&data));
                }
                match name {
                    Name::Error => return Poll::Ready(Some(Err(refusal(StatusCode::OK, &data)))),
                    Name::Other if !data.trim_ascii().is_empty() => {
                        return Poll::Ready(Some(self.decode(&data)));
                    }
                    Name::Other | Name::KeepAlive => {}
                }
            }
            let Some(body) = &mut self.body else {
                return Poll::Ready(None);
            };
            match ready!(Pin::new(body).poll_frame(cx)).transpose()? {
                Some(frame) => self.parser.feed(frame.into_data().unwrap_or_default()),
                None => {
                    // Some peers leave out the blank line after their last event.
                    self.parser.feed(Bytes::from_static(b"\n\n\n"));
                    self.body = None;
                }
            }
        }
    }

    fn decode(&self, data: &[u8]) -> Result<Event> {
        read_success(data, |text| self.codec.decode_event(text)).map_err(|error| {
            if self.body.is_none() && error.kind() == ErrorKind::InvalidAgentResponse {
                return Error::new(ErrorKind::Unavailable, "the stream broke off").outbound();
            }
            error
        })
    }
}

impl<C: Codec> Stream for Events<C> {
    type Item = Result<Event>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        if this.done {
            return Poll::Ready(None);
        }
        let item = ready!(this.poll_event(cx));
        (this.done, this.end_is_due) = match &item {
            Some(Ok(event)) => (event.is_last(), ends_turn(event)),
            Some(Err(_)) | None => (true, false),
        };
        Poll::Ready(item)
    }
}

impl<C> Drop for Events<C> {
    fn drop(&mut self) {
        if let Some(body) = self.body.take().filter(|_| self.end_is_due) {
            body.finish();
        }
    }
}

fn ends_turn(event: &Event) -> bool {
    matches!(**event, StreamResponse::Message(_))
        || (event.status()).is_some_and(|status| status.state.is_settled())
}
