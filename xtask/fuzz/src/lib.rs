//! What the fuzz targets share.

use std::fmt::Debug;
use std::sync::{Arc, LazyLock, Mutex};

use a2akit::http::server::{Binding, Endpoint};
use a2akit::{BoxFuture, Context, Handler, Payload, Request, Response, Result, ToJson, from_json};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::runtime::{Builder, Runtime};

/// Runs a future on a runtime that outlives the input.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(future)
}

/// A handler that keeps the request that reached it.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Option<Request>>>);

impl Recorder {
    /// The request, if there was one. Whatever form it came in, it must survive 1.0's JSON.
    pub fn take(&self) -> Option<Request> {
        let request = self.0.lock().unwrap().take()?;
        let _valid_or_not = request.validate();
        let json = request.to_json();
        let again = Request::from_json(request.operation(), &json).expect(&json);
        assert_eq!(again.to_json(), json);
        Some(request)
    }
}

impl Handler for Recorder {
    fn call(&self, request: Request, _: Context) -> BoxFuture<'_, Result<Response>> {
        // An echo takes the input through the writer of its protocol version too.
        let payload = match &request {
            Request::SendMessage(send) => Payload::SentMessage(send.message.clone()),
            Request::CreatePushConfig(config) => Payload::PushConfig(config.clone()),
            _ => Payload::Empty,
        };
        *self.0.lock().unwrap() = Some(request);
        Box::pin(async { Ok(payload.into()) })
    }
}

/// Sends a request, if it is valid HTTP. Whatever it holds, the reply must be JSON.
pub fn ask<T: Binding>(endpoint: &Endpoint<T>, method: &[u8], target: &[u8], body: &[u8]) {
    let request = (http::Request::builder().method(method).uri(target))
        .header("content-type", "application/json")
        .body(Full::new(Bytes::copy_from_slice(body)));
    let Ok(request) = request else { return };
    let reply = block_on(async { endpoint.answer(request, None).await.collect().await });
    let reply = reply.unwrap().to_bytes();
    let text = str::from_utf8(&reply).unwrap();
    serde_json::from_str::<IgnoredAny>(text).expect(text);
}

/// What was read can be written, and that reads back as the same.
pub fn check_json<T: ToJson + DeserializeOwned + Debug>(value: &T) {
    let json = value.to_json();
    assert_eq!(from_json::<T>(&json).expect(&json).to_json(), json);
}

/// A message with gRPC's prefix.
pub fn grpc_frame(message: &[u8]) -> Bytes {
    let length = (message.len() as u32).to_be_bytes();
    [&[0], &length[..], message].concat().into()
}

/// What comes before and after the first `separator`.
pub fn split(input: &[u8], separator: u8) -> (&[u8], &[u8]) {
    match memchr::memchr(separator, input) {
        Some(at) => (&input[..at], &input[at + 1..]),
        None => (input, &[]),
    }
}
