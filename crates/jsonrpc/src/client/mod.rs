//! Calling an agent over JSON-RPC.

pub mod envelope;

use std::marker::PhantomData;

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Event, Handler, Operation, Payload, Request, Response,
    Result, StreamResponse, ToJson, VERSION_HEADER,
};
use a2akit_http::client::{Codec, HttpClient, Outgoing, Remote};
use http::{HeaderMap, HeaderValue};
use serde::de::{DeserializeSeed, Deserializer};

/// An agent's JSON-RPC interface, as a [`Handler`].
#[derive(Clone, Debug)]
pub struct JsonRpcClient(Remote<JsonRpc>);

#[derive(Clone)]
struct JsonRpc;

#[derive(Clone, Copy)]
struct ResultOf(Operation);

impl JsonRpcClient {
    /// A client of the interface at `url`. Nothing is connected until the first call.
    pub fn new(http: &HttpClient, url: &str) -> Result<Self> {
        Remote::new(http, url, JsonRpc).map(Self)
    }
}

impl Handler for JsonRpcClient {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        self.0.call(request, context)
    }
}

impl Codec for JsonRpc {
    fn encode(&self, request: &Request, headers: &mut HeaderMap) -> Result<Outgoing> {
        headers.insert(VERSION_HEADER, const { HeaderValue::from_static("1.0") });
        let method = request.operation().name();
        Ok(envelope::write(method, |out| request.write_json(out)))
    }

    fn decode(&self, request: &Request, body: &str) -> Result<Payload> {
        let operation = request.operation();
        match envelope::read(body, ResultOf(operation))? {
            Some(payload) => Ok(payload),
            None if operation == Operation::DeletePushConfig => Ok(Payload::Empty),
            None => Err(no_result()),
        }
    }

    fn decode_event(&self, data: &str) -> Result<Event> {
        let event = envelope::read(data, PhantomData::<StreamResponse>)?;
        event.map(Event::from).ok_or_else(no_result)
    }
}

impl<'de> DeserializeSeed<'de> for ResultOf {
    type Value = Payload;

    fn deserialize<D: Deserializer<'de>>(self, result: D) -> Result<Payload, D::Error> {
        Payload::deserialize(self.0, result)
    }
}

fn no_result() -> Error {
    Error::new(ErrorKind::Parse, "it has no result").in_reply()
}
