//! The client half against servers that are not ours, or not well.

use std::time::Duration;

use a2akit_core::{Context, Error, ErrorKind, Handler, Request};
use a2akit_grpc::{GrpcClient, wire};
use a2akit_http::client::HttpClient;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{iter, pending};
use http::HeaderMap;
use http_body::Frame;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tonic::body::Body;
use tonic::transport::Endpoint;
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::support::{
    body, chunk, client, client_of_raw, framed, get_task, listen, serve, serve_on, service, stream,
    subscribe,
};

fn reply(frames: Vec<Frame<Bytes>>) -> http::Response<Body> {
    let head = http::Response::builder().header("content-type", "application/grpc+proto");
    head.body(body(iter(frames))).unwrap()
}

fn trailers(status: &Status) -> Frame<Bytes> {
    let mut trailers = HeaderMap::new();
    status.add_header(&mut trailers).unwrap();
    Frame::trailers(trailers)
}

async fn failure(response: fn() -> http::Response<Body>) -> Error {
    let client = client_of_raw(response).await;
    let error = client
        .call(get_task(), Context::default())
        .await
        .unwrap_err();
    assert!(error.is_outbound() && !error.is_unsent());
    error
}

#[tokio::test]
async fn the_reason_decides_the_kind_and_the_code_stands_in_for_it() {
    let by_reason = failure(|| {
        let info = ErrorDetails::with_error_info("VERSION_NOT_SUPPORTED", "a2a-protocol.org", []);
        Status::with_error_details(Code::Unimplemented, "old", info).into_http()
    });
    assert_eq!(by_reason.await.kind(), ErrorKind::VersionNotSupported);

    let by_code = failure(|| {
        let mut response = Status::not_found("gone").into_http();
        (response.headers_mut()).insert("grpc-status-details-bin", "not base64!".parse().unwrap());
        response
    });
    let error = by_code.await;
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::TaskNotFound, "gone")
    );
}

#[tokio::test]
async fn a_reply_that_is_not_grpc_keeps_its_status_and_challenge() {
    let error = failure(|| {
        let head = http::Response::builder()
            .status(401)
            .header("www-authenticate", "Bearer");
        head.body(Body::empty()).unwrap()
    })
    .await;
    assert_eq!(error.kind(), ErrorKind::Unauthenticated);
    assert_eq!(error.http_status().unwrap(), 401);
    assert_eq!(error.challenges(), ["Bearer"]);
}

#[tokio::test]
async fn a_broken_reply_is_never_a_success() {
    fn then_ok(data: Bytes) -> http::Response<Body> {
        reply(vec![Frame::data(data), trailers(&Status::ok(""))])
    }
    let invalid: [fn() -> http::Response<Body>; 6] = [
        || then_ok(framed(b"\x0a\x09t")),
        || then_ok(framed(b"\x0a\x01t").slice(..6)),
        || then_ok([framed(b""), framed(b"")].concat().into()),
        || then_ok(Bytes::from_static(&[1, 0, 0, 0, 0])),
        || Status::ok("").into_http(),
        || http::Response::new(Body::empty()),
    ];
    for response in invalid {
        assert_eq!(
            failure(response).await.kind(),
            ErrorKind::InvalidAgentResponse
        );
    }
    let no_status = failure(|| reply(vec![Frame::data(framed(b""))]));
    assert_eq!(no_status.await.kind(), ErrorKind::Unavailable);
}

#[tokio::test]
async fn messages_may_be_split_anywhere() {
    let client = client_of_raw(|| {
        let messages = (0..200).map(|number| framed(&wire::encode(&chunk(number))));
        let mut rest = Bytes::from(messages.collect::<Vec<_>>().concat());
        let (mut rng, mut frames) = (fastrand::Rng::with_seed(3), Vec::new());
        while !rest.is_empty() {
            frames.push(Frame::data(rest.split_to(rng.usize(1..50).min(rest.len()))));
        }
        frames.push(trailers(&Status::ok("")));
        reply(frames)
    })
    .await;
    let events = subscribe(&client, Context::default())
        .await
        .map(Result::unwrap);
    assert_eq!(
        events.collect::<Vec<_>>().await,
        (0..200).map(chunk).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn a_refusal_after_the_headers_is_the_error_of_the_call() {
    let client = client_of_raw(|| reply(vec![trailers(&Status::not_found("gone"))])).await;
    let call = client.call(Request::SubscribeToTask("t".into()), Context::default());
    assert_eq!(call.await.unwrap_err().kind(), ErrorKind::TaskNotFound);
}

#[tokio::test]
async fn silence_and_the_total_time_out_end_a_stream() {
    let address = serve(service(|_, _| {
        stream(iter([Ok(chunk(0))]).chain(pending()))
    }))
    .await;
    let http = HttpClient::builder()
        .idle_timeout(Duration::from_secs(60))
        .build()
        .unwrap();
    let client = GrpcClient::new(&http, &address).unwrap();
    for (total, expected) in [
        (30, "the call timed out"),
        (90, "the agent sent nothing for 60s"),
    ] {
        let mut context = Context::default();
        context.timeout = Some(Duration::from_secs(total));
        let mut events = subscribe(&client, context).await;
        events.next().await.unwrap().unwrap();
        tokio::time::pause();
        let error = events.next().await.unwrap().unwrap_err();
        tokio::time::resume();
        assert_eq!(
            (error.kind(), error.message()),
            (ErrorKind::DeadlineExceeded, expected)
        );
    }
}

#[tokio::test]
async fn a_client_outlives_its_server() {
    let quiet = service(|_, _| stream(iter([Ok(chunk(0))]).chain(pending())));
    let (listener, address) = listen().await;
    let server = serve_on(listener, TowerToHyperService::new(quiet.clone()));
    let client = client(&address);
    let mut events = subscribe(&client, Context::default()).await;
    events.next().await.unwrap().unwrap();

    server.abort();
    let error = events.next().await.unwrap().unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && !error.is_unsent());

    let channel = Endpoint::try_from(format!("http://{address}"))
        .unwrap()
        .connect_lazy();
    for client in [&client, &GrpcClient::over(channel)] {
        let error = client
            .call(get_task(), Context::default())
            .await
            .unwrap_err();
        assert!(
            error.kind() == ErrorKind::Unavailable && error.is_unsent(),
            "{error:?}"
        );
    }

    let listener = TcpListener::bind(&address).await.unwrap();
    serve_on(listener, TowerToHyperService::new(quiet));
    let mut events = subscribe(&client, Context::default()).await;
    assert_eq!(events.next().await.unwrap().unwrap(), chunk(0));
}

#[test]
fn an_address_that_is_not_one_is_refused() {
    for address in ["", "a b:1", "ftp://localhost:1", "user@localhost:1"] {
        assert!(
            GrpcClient::new(&HttpClient::default(), address).is_err(),
            "{address}"
        );
    }
}
