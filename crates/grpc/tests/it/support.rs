//! Servers on loopback, scripted handlers and random values.

use std::convert::Infallible;
use std::sync::LazyLock;

use a2akit_core::{
    BoxFuture, Context, Event, EventStream, Handler, Payload, Request, Response, Result, from_json,
};
use a2akit_grpc::{GrpcClient, Service};
use a2akit_http::client::HttpClient;
use bytes::Bytes;
use fastrand::Rng;
use http_body::Frame;
use http_body_util::StreamBody;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::service::TowerToHyperService;
use prost_reflect::DescriptorPool;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};
use tonic::body::Body;

/// Low, so that tests reach it.
pub(crate) const MAX_STREAMS: u32 = 4;

pub(crate) static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let proto = concat!(env!("CARGO_MANIFEST_DIR"), "/../../proto");
    let mut compiler = protox::Compiler::new([proto]).unwrap();
    compiler.open_file("a2a/v1/a2a.proto").unwrap();
    compiler.descriptor_pool()
});

/// A handler that is a function.
pub(crate) struct Script<F>(pub(crate) F);

impl<F: Fn(Request, Context) -> Result<Response> + Send + Sync + 'static> Handler for Script<F> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move { self.0(request, context) })
    }
}

pub(crate) fn service(
    script: impl Fn(Request, Context) -> Result<Response> + Send + Sync + 'static,
) -> Service {
    Service::new(Script(script))
}

/// Runs a service straight on hyper. Aborting the task closes its connections.
pub(crate) fn serve_on<S>(listener: TcpListener, service: S) -> JoinHandle<()>
where
    S: hyper::service::Service<http::Request<Incoming>, Response = http::Response<Body>>,
    S: Clone + Send + 'static,
    S::Error: std::error::Error + Send + Sync,
    S::Future: Send,
{
    tokio::spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            let mut server = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            server.max_concurrent_streams(MAX_STREAMS);
            connections.spawn(server.serve_connection(TokioIo::new(socket), service.clone()));
        }
    })
}

pub(crate) async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

pub(crate) async fn serve(service: Service) -> String {
    let (listener, address) = listen().await;
    serve_on(listener, TowerToHyperService::new(service));
    address
}

/// A client of a server that gives the same HTTP response to everything.
pub(crate) async fn client_of_raw(response: fn() -> http::Response<Body>) -> GrpcClient {
    let (listener, address) = listen().await;
    let answer = move |_| async move { Ok::<_, Infallible>(response()) };
    serve_on(listener, hyper::service::service_fn(answer));
    client(&address)
}

pub(crate) fn client(address: &str) -> GrpcClient {
    GrpcClient::new(&HttpClient::default(), address).unwrap()
}

pub(crate) fn body(
    frames: impl futures_core::Stream<Item = Frame<Bytes>> + Send + 'static,
) -> Body {
    let frames = futures_util::StreamExt::map(frames, Ok::<_, Infallible>);
    Body::new(StreamBody::new(frames))
}

pub(crate) fn framed(message: &[u8]) -> Bytes {
    let length = u32::try_from(message.len()).unwrap().to_be_bytes();
    [&[0][..], &length, message].concat().into()
}

pub(crate) fn get_task() -> Request {
    Request::GetTask("t".into())
}

pub(crate) async fn subscribe(client: &GrpcClient, context: Context) -> EventStream {
    let response = client.call(Request::SubscribeToTask("t".into()), context);
    match response.await.unwrap().payload {
        Payload::Stream(events) => events,
        other => panic!("expected a stream, got {other:?}"),
    }
}

pub(crate) fn stream(
    events: impl futures_core::Stream<Item = Result<Event>> + Send + 'static,
) -> Result<Response> {
    Ok(Payload::Stream(EventStream::new(events)).into())
}

pub(crate) fn chunk(number: usize) -> Event {
    let json = format!(
        r#"{{"artifactUpdate":{{"taskId":"t","contextId":"c","append":true,
            "artifact":{{"artifactId":"a","parts":[{{"text":"{number} "}}]}}}}}}"#
    );
    Event::new(from_json(&json).unwrap(), false)
}

pub(crate) fn random_text(rng: &mut Rng) -> String {
    const LETTERS: [char; 12] = [
        'a', 'Z', ' ', '"', '\\', '\n', '\0', ',', ']', '}', 'é', '🦀',
    ];
    let length = [0, 1, 8, 70][rng.usize(..4)];
    (0..length).map(|_| LETTERS[rng.usize(..12)]).collect()
}

pub(crate) fn random_json(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => (rng.i64(-(1 << 53)..=1 << 53) >> rng.u8(..54)).into(),
        3 => (f64::from(rng.i32(..)) + 0.25).into(),
        4 => random_text(rng).into(),
        5 | 6 => (0..rng.u8(..4))
            .map(|_| random_json(rng, depth - 1))
            .collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (random_text(rng), random_json(rng, depth - 1)))
            .collect(),
    }
}
