//! 0.3's REST binding, for a client.

use a2akit_core::json_support::from_json_seed;
use a2akit_core::{Event, Handler, JsonWriter, Payload, Request, Result};
use a2akit_http::client::{Codec, HttpClient, Outgoing, Remote};
use http::{HeaderMap, Method};

use super::{Upgraded, headers};
use crate::Flavor;
use crate::calls::{REST_CARD, REST_PREFIX};
use crate::files::KnownFlavor;
use crate::json::{EventIn, ResultOf, Shape};

/// A client of the 0.3 REST interface at `url`.
pub fn rest(http: &HttpClient, url: &str, flavor: Flavor) -> Result<impl Handler + use<>> {
    let client = Remote::new(http, url, Rest(Shape::Proto(flavor)))?;
    Ok(KnownFlavor::calling(Upgraded(client), flavor))
}

#[derive(Clone)]
struct Rest(Shape);

impl Codec for Rest {
    fn encode(&self, request: &Request, headers: &mut HeaderMap) -> Result<Outgoing> {
        headers::to_older(headers);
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
        headers::to_current(headers);
    }
}
