//! 0.3's JSON-RPC and REST bindings, for a client.

use a2akit_core::{
    EXTENSIONS_HEADER as CURRENT_EXTENSIONS_HEADER, Event, Handler, Payload, Request, Result,
    VERSION_HEADER,
};
use a2akit_http::client::{Codec, HttpClient, Outgoing, Remote};
use http::{HeaderMap, HeaderName, HeaderValue};

use super::Upgraded;
use crate::calls::EXTENSIONS_HEADER;
use crate::json::{EventIn, ResultOf, Shape};

#[cfg(feature = "jsonrpc")]
pub use jsonrpc::jsonrpc;
#[cfg(feature = "rest")]
pub use rest::rest;

#[cfg(feature = "jsonrpc")]
mod jsonrpc {
    use a2akit_core::{Error, ErrorKind, Operation};
    use a2akit_jsonrpc::client::envelope;

    use super::*;
    use crate::calls::{METHODS, no_task_list};

    /// A client of the 0.3 JSON-RPC interface at `url`.
    pub fn jsonrpc(http: &HttpClient, url: &str) -> Result<impl Handler + use<>> {
        Remote::new(http, url, JsonRpc).map(Upgraded)
    }

    #[derive(Clone)]
    struct JsonRpc;

    impl Codec for JsonRpc {
        fn encode(&self, request: &Request, headers: &mut HeaderMap) -> Result<Outgoing> {
            add_headers(headers);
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
            copy(headers, EXTENSIONS_HEADER, CURRENT_EXTENSIONS_HEADER);
        }
    }

    fn no_result() -> Error {
        Error::new(ErrorKind::Parse, "it has no result").in_reply()
    }
}

#[cfg(feature = "rest")]
mod rest {
    use a2akit_core::JsonWriter;
    use a2akit_core::json_support::from_json_seed;
    use http::Method;

    use super::*;
    use crate::Flavor;
    use crate::calls::{REST_CARD, REST_PREFIX};
    use crate::files::KnownFlavor;

    /// A client of the 0.3 REST interface at `url`.
    pub fn rest(http: &HttpClient, url: &str, flavor: Flavor) -> Result<impl Handler + use<>> {
        let client = Remote::new(http, url, Rest(Shape::Proto(flavor)))?;
        Ok(KnownFlavor::calling(Upgraded(client), flavor))
    }

    #[derive(Clone)]
    struct Rest(Shape);

    impl Codec for Rest {
        fn encode(&self, request: &Request, headers: &mut HeaderMap) -> Result<Outgoing> {
            add_headers(headers);
            let (mut method, mut path) = a2akit_rest::route::target(request);
            path.insert_str(0, REST_PREFIX);
            match request {
                Request::GetExtendedAgentCard(_) => path = REST_CARD.to_owned(),
                Request::SubscribeToTask(_) => method = Method::GET,
                _ => {}
            }
            let body = (method == Method::POST).then(|| {
                let mut out = JsonWriter::with_capacity(512);
                self.0.write_request(request, &mut out);
                out
            });
            Ok(Outgoing { method, path, body })
        }

        fn decode(&self, request: &Request, body: &str) -> Result<Payload> {
            match request {
                Request::DeletePushConfig(_) if body.trim_ascii().is_empty() => Ok(Payload::Empty),
                _ => from_json_seed(ResultOf(self.0, request.operation()), body),
            }
        }

        fn decode_event(&self, data: &str) -> Result<Event> {
            from_json_seed(EventIn(self.0), data)
        }

        fn translate_reply_headers(&self, headers: &mut HeaderMap) {
            copy(headers, EXTENSIONS_HEADER, CURRENT_EXTENSIONS_HEADER);
        }
    }
}

fn add_headers(headers: &mut HeaderMap) {
    headers.insert(VERSION_HEADER, const { HeaderValue::from_static("0.3") });
    copy(headers, CURRENT_EXTENSIONS_HEADER, EXTENSIONS_HEADER);
}

fn copy(headers: &mut HeaderMap, from: HeaderName, to: HeaderName) {
    let values: Vec<_> = headers.get_all(from).iter().cloned().collect();
    if !headers.contains_key(&to) {
        // A map that is already at its limit of names stays as it is.
        let _ = values
            .into_iter()
            .try_for_each(|value| headers.try_append(&to, value).map(drop));
    }
}
