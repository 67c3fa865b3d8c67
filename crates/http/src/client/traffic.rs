//! Showing calls as they are on the wire.

use a2akit_core::JsonWriter;
use http::{Method, StatusCode};

use super::Outgoing;

pub(super) type Inspect = fn(Traffic<'_>);

/// What an [inspector](super::HttpClientBuilder::inspect) is shown. It has no headers and nothing of
/// the interface's URL, and so no credentials of the caller. A body may hold a webhook's.
#[derive(Clone, Copy, Debug)]
pub enum Traffic<'a> {
    /// A request: its method, its path below the interface's URL, and its body.
    Request(&'a Method, &'a str, &'a [u8]),
    /// A reply that is not a stream.
    Reply(StatusCode, &'a [u8]),
    /// The data of one server-sent event.
    Event(&'a [u8]),
}

/// A body can be read only by using it up, so it is written again.
#[cold]
pub(super) fn show_request(inspect: Inspect, request: &mut Outgoing) {
    let bytes = request.body.take().map(JsonWriter::into_vec);
    let body = bytes.as_deref().unwrap_or_default();
    inspect(Traffic::Request(&request.method, &request.path, body));
    request.body = bytes.map(|bytes| {
        let mut again = JsonWriter::with_capacity(bytes.len());
        again.raw(bytes);
        again
    });
}
