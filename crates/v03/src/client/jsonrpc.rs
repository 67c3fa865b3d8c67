//! 0.3's JSON-RPC binding, for a client.

use a2akit_core::{Error, ErrorKind, Event, Handler, Operation, Payload, Request, Result};
use a2akit_http::client::{Codec, HttpClient, Outgoing, Remote};
use a2akit_jsonrpc::client::envelope;
use http::HeaderMap;

use super::{Upgraded, headers};
use crate::calls::{METHODS, no_task_list};
use crate::json::{EventIn, ResultOf, Shape};

/// A client of the 0.3 JSON-RPC interface at `url`.
pub fn jsonrpc(http: &HttpClient, url: &str) -> Result<impl Handler + use<>> {
    Remote::new(http, url, JsonRpc).map(Upgraded)
}

#[derive(Clone)]
struct JsonRpc;

impl Codec for JsonRpc {
    fn encode(&self, request: &Request, headers: &mut HeaderMap) -> Result<Outgoing> {
        headers::to_older(headers);
        let row = METHODS.iter().find(|row| row.0 == request.operation());
        let method = row.ok_or_else(no_task_list)?.1;
        Ok(envelope::write(method, |out| {
            Shape::Tagged.write_request(request, out);
        }))
    }

    fn decode(&self, request: &Request, body: &str) -> Result<Payload> {
        let operation = request.operation();
        match envelope::read(body, ResultOf(Shape::Tagged, operation))? {
            None if operation == Operation::DeletePushConfig => Ok(Payload::Empty),
            result => result.ok_or_else(no_result),
        }
    }

    fn decode_event(&self, data: &str) -> Result<Event> {
        envelope::read(data, EventIn(Shape::Tagged))?.ok_or_else(no_result)
    }

    fn translate_reply_headers(&self, headers: &mut HeaderMap) {
        headers::to_current(headers);
    }
}

fn no_result() -> Error {
    Error::new(ErrorKind::Parse, "it has no result").in_reply()
}
