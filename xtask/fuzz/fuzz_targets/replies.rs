//! An agent's reply, as the client of each binding and version reads it from a loopback server.
//!
//! The first line is a digit for the client and a letter for the call. The rest is the reply.
#![no_main]

use std::sync::{LazyLock, Mutex};

use a2akit::client::HttpClient;
use a2akit::http::server::{Listener, Reply, ReplyBody};
use a2akit::v03::{Flavor, client as older};
use a2akit::{Context, Handler, Operation, Payload, Request, Result, ToJson};
use a2akit_fuzz::{block_on, check_json, grpc_frame, split};
use bytes::Bytes;
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Full};

static REPLY: Mutex<Bytes> = Mutex::new(Bytes::new());
static CLIENTS: LazyLock<Vec<Box<dyn Handler>>> = LazyLock::new(|| block_on(start()).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (&[client, call], reply) = split(input, b'\n') else {
        return;
    };
    let client = CLIENTS.get(client.wrapping_sub(b'0') as usize);
    let operation = Operation::ALL.get(call.wrapping_sub(b'a') as usize);
    if let (Some(client), Some(operation)) = (client, operation) {
        *REPLY.lock().unwrap() = Bytes::copy_from_slice(reply);
        block_on(read(&**client, *operation));
    }
});

async fn read(client: &dyn Handler, operation: Operation) {
    let request = Request::from_json(operation, r#"{"id":"t","taskId":"t"}"#).unwrap();
    let answer = client.call(request, Context::default()).await;
    match answer.map(|response| response.payload) {
        Ok(Payload::Stream(mut events)) => {
            while let Some(Ok(event)) = events.next().await {
                check_json(&event.into_inner());
            }
        }
        Ok(payload) => {
            let json = payload.to_json();
            Payload::from_json(operation, &json).expect(&json);
        }
        Err(error) => drop(error.details()),
    }
}

async fn start() -> Result<Vec<Box<dyn Handler>>> {
    let listener = Listener::bind(([127, 0, 0, 1], 0).into())?.with_http2();
    let (url, http) = (
        format!("http://{}", listener.local_addr()),
        HttpClient::default(),
    );
    tokio::spawn(listener.serve(|request, _| answer(request), std::future::pending()));
    Ok(vec![
        Box::new(a2akit::jsonrpc::client::JsonRpcClient::new(&http, &url)?),
        Box::new(a2akit::rest::client::RestClient::new(&http, &url)?),
        Box::new(a2akit::grpc::GrpcClient::new(&http, &url)?),
        Box::new(older::jsonrpc(&http, &url)?),
        Box::new(older::rest(&http, &url, Flavor::Python)?),
        Box::new(older::grpc(&http, &url, Flavor::Python)?),
    ])
}

/// A stream is answered with one whole event, so that no input costs a connection.
async fn answer(request: http::Request<impl BodyExt>) -> Reply {
    let is_grpc = request.version() == http::Version::HTTP_2;
    let _read = request.into_body().collect().await;
    let reply = REPLY.lock().unwrap().clone();
    if !is_grpc {
        return Reply::new(ReplyBody::new(Full::new(reply)));
    }
    let success = HeaderMap::from_iter([("grpc-status".parse().unwrap(), 0.into())]);
    let body = Full::new(grpc_frame(&reply)).with_trailers(async { Some(Ok(success)) });
    let head = http::Response::builder().header(CONTENT_TYPE, "application/grpc");
    head.body(ReplyBody::new(body)).unwrap()
}
