//! The server half, as tonic's own readers of statuses see it.

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Handler, Payload, Request, Response, Result,
};
use a2akit_grpc::Service;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{iter, pending};
use http_body::Frame;
use tonic::body::Body;
use tonic::{Code, Status};
use tonic_types::StatusExt;
use tower_service::Service as _;

use crate::support::{body, framed, service};

type Headers<'a> = &'a [(&'a str, &'a str)];

async fn refusal(mut service: Service, method: &str, headers: Headers<'_>, body: Body) -> Status {
    let head = http::Request::post(format!("/lf.a2a.v1.A2AService/{method}"));
    let head = (headers.iter()).fold(head, |head, (name, value)| head.header(*name, *value));
    let Ok(response) = service.call(head.body(body).unwrap()).await;
    assert_eq!(response.status(), 200);
    Status::from_header_map(response.headers()).expect("a trailers-only reply")
}

fn empty_store() -> Service {
    service(|_, _| Err(Error::task_not_found("t")))
}

fn data(bytes: Bytes) -> Body {
    body(iter([Frame::data(bytes)]))
}

fn reason(status: &Status) -> String {
    let info = status.get_details_error_info().unwrap();
    assert_eq!(info.domain, "a2a-protocol.org");
    info.reason
}

#[tokio::test]
async fn the_version_is_the_packages_unless_the_caller_names_another() {
    let (reached, refused) = ("TASK_NOT_FOUND", "VERSION_NOT_SUPPORTED");
    let versions = [
        ("", reached),
        ("1.0.7", reached),
        ("0.3", refused),
        ("1.1", refused),
        ("x", refused),
    ];
    for (version, expected) in versions {
        let headers = [("a2a-version", version)];
        let status = refusal(empty_store(), "GetTask", &headers, data(framed(b""))).await;
        assert_eq!(reason(&status), expected, "{version}");
    }
}

#[tokio::test]
async fn a_call_is_one_message_however_it_is_cut_up() {
    let message = framed(&[&b"\x12\x01t\x7a\x7f"[..], &[0; 0x7f]].concat());
    let outcome = async |bytes: &[u8], piece: usize| {
        let frames = bytes
            .chunks(piece)
            .map(Bytes::copy_from_slice)
            .map(Frame::data);
        let frames: Vec<_> = frames.collect();
        refusal(empty_store(), "GetTask", &[], body(iter(frames))).await
    };
    for piece in [1, 5, 6, 1000] {
        assert_eq!(outcome(&message, piece).await.code(), Code::NotFound);
        let twice = outcome(&message.repeat(2), piece).await;
        assert_eq!(twice.message(), "a call takes one message");
        for length in [3, 6, 100] {
            let short = outcome(&message[..length], piece).await;
            assert_eq!(reason(&short), "INVALID_REQUEST");
        }
    }
}

#[tokio::test]
async fn bad_requests_get_a_status_that_names_the_cause() {
    let cases: [(&str, Headers<'_>, Bytes, _, _, _); 5] = [
        (
            "GetTask",
            &[],
            framed(b"\x12\x09t"),
            Code::InvalidArgument,
            "JSON_PARSE",
            "invalid protobuf",
        ),
        (
            "GetTask",
            &[],
            framed(b"\x10\x01"),
            Code::InvalidArgument,
            "INVALID_PARAMS",
            "id: expected",
        ),
        (
            "GetTask",
            &[],
            Bytes::new(),
            Code::InvalidArgument,
            "INVALID_REQUEST",
            "Missing request",
        ),
        (
            "Other",
            &[],
            framed(b""),
            Code::Unimplemented,
            "METHOD_NOT_FOUND",
            "no such method",
        ),
        (
            "GetTask",
            &[("grpc-timeout", "5 s")],
            framed(b""),
            Code::InvalidArgument,
            "INVALID_REQUEST",
            "grpc-timeout",
        ),
    ];
    for (method, headers, request, code, expected, cause) in cases {
        let status = refusal(empty_store(), method, headers, data(request)).await;
        assert_eq!((status.code(), &*reason(&status)), (code, expected));
        assert!(status.message().contains(cause), "{status}");
    }
    let gzip = [("grpc-encoding", "gzip")];
    let status = refusal(empty_store(), "GetTask", &gzip, data(framed(b""))).await;
    assert_eq!(status.code(), Code::Unimplemented);
}

#[tokio::test]
async fn a_large_request_is_refused_from_its_length_alone() {
    let prefix = Frame::data(Bytes::from_static(&[0, 2, 0, 0, 1]));
    let never_sent = body(iter([prefix]).chain(pending()));
    let status = refusal(empty_store(), "SendMessage", &[], never_sent).await;
    assert_eq!(
        (status.code(), &*reason(&status)),
        (Code::ResourceExhausted, "PAYLOAD_TOO_LARGE")
    );
}

#[tokio::test]
async fn admission_comes_before_the_body_and_reaches_the_call() {
    struct Guarded;

    impl Handler for Guarded {
        fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
            Box::pin(async move {
                let unknown = || Error::new(ErrorKind::Unauthenticated, "who are you?");
                let key = context.headers.get("x-api-key").ok_or_else(unknown)?;
                context.extensions.insert(key.len());
                Ok(())
            })
        }

        fn call(&self, _: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
            assert_eq!(context.extensions.get(), Some(&3_usize));
            Box::pin(async { Err(Error::task_not_found("t")) })
        }
    }

    let status = refusal(Service::new(Guarded), "GetTask", &[], body(pending())).await;
    assert_eq!(status.code(), Code::Unauthenticated);
    let key = [("x-api-key", "abc")];
    let status = refusal(Service::new(Guarded), "GetTask", &key, data(framed(b""))).await;
    assert_eq!(
        status.get_details_error_info().unwrap().metadata["taskId"],
        "t"
    );
}

#[tokio::test]
async fn a_long_error_fits_in_the_metadata_that_clients_accept() {
    let verbose = service(|_, _| {
        let error = Error::invalid_field("message", "é".repeat(50_000));
        let violation = error.violations()[0].clone();
        Err(vec![violation; 100]
            .into_iter()
            .fold(error, Error::with_violation))
    });
    let status = refusal(verbose, "GetTask", &[], data(framed(b""))).await;
    let violations = status.get_details_bad_request().unwrap().field_violations;
    assert_eq!(violations[0].field, "message");
    let response = status.into_http::<Body>();
    let bytes: usize = response.headers().values().map(|value| value.len()).sum();
    assert!(bytes < 7000, "{bytes}");
}

#[tokio::test]
async fn an_answer_to_another_operation_is_an_internal_error() {
    let confused = service(|_, _| Ok(Payload::Empty.into()));
    let status = refusal(confused, "GetTask", &[], data(framed(b""))).await;
    assert_eq!(
        (status.code(), status.message()),
        (Code::Internal, "internal error")
    );
}
