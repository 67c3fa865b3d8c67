//! Errors in every shape, and replies that break the protocol.

use std::time::{Duration, SystemTime};

use a2akit_core::{Error, ErrorKind, ListTasksRequest};
use serde_json::json;

use crate::peer::{Peer, Reply};
use crate::wire::*;

async fn error_of_get(binding: Binding, reply: Reply) -> Error {
    let peer = Peer::scripted([reply]);
    let client = connector()
        .retries(0)
        .connect(binding.card(&peer.url))
        .await;
    let error = client.unwrap().get_task("t").await.unwrap_err();
    assert!(error.is_outbound() && !error.is_unsent(), "{error:?}");
    error
}

#[tokio::test]
async fn an_error_is_the_same_under_any_status() {
    for binding in BINDINGS {
        for status in [200, 400, 409, 500] {
            let reply = Reply::json(status, binding.error("TASK_NOT_CANCELABLE"));
            let error = error_of_get(binding, reply).await;
            assert_eq!(error.kind(), ErrorKind::TaskNotCancelable);
            assert_eq!(
                (error.message(), &*error.metadata()["why"]),
                ("no", "because")
            );
            assert_eq!(error.http_status().unwrap(), status);
        }
    }
}

#[tokio::test]
async fn an_error_under_200_is_not_an_empty_page_or_a_deletion() {
    for binding in BINDINGS {
        let peer = Peer::scripted([Reply::json(200, binding.error("TASK_NOT_FOUND"))]);
        let client = binding.client(&peer).await;
        let listed = client.list_tasks(ListTasksRequest::default()).await;
        assert_eq!(listed.unwrap_err().kind(), ErrorKind::TaskNotFound);
        let deleted = client.delete_push_config("t", "p").await;
        assert_eq!(deleted.unwrap_err().kind(), ErrorKind::TaskNotFound);
        let streamed = client.send_streaming_message("hi").await;
        assert_eq!(streamed.unwrap_err().kind(), ErrorKind::TaskNotFound);
    }
}

#[tokio::test]
async fn an_error_inside_a_stream_is_the_same_with_or_without_its_event_name() {
    for binding in BINDINGS {
        for name in ["", "event: error\n"] {
            let error = format!("{name}data: {}\n\n", binding.error("TASK_NOT_FOUND"));
            let peer = Peer::scripted([binding.events([snapshot("WORKING", &[])]).chunk(error)]);
            let client = binding.client(&peer).await;
            let mut stream = client.send_streaming_message("hi").await.unwrap();
            assert_eq!(words(&mut stream).await, "task:WORKING !TaskNotFound");
            assert_eq!(stream.finish().await.unwrap_err().metadata()["taskId"], "t");
        }
    }
}

#[tokio::test]
async fn without_a_reason_the_code_decides_and_then_the_status() {
    let coded = json!({"id": null, "error": {"code": -32002, "message": "no"}});
    for (status, body, kind) in [
        (200, coded.to_string(), ErrorKind::TaskNotCancelable),
        (
            500,
            coded["error"].to_string(),
            ErrorKind::TaskNotCancelable,
        ),
        (
            404,
            r#"{"message":"no such task"}"#.into(),
            ErrorKind::TaskNotFound,
        ),
        (
            404,
            r#"{"detail":"Not Found"}"#.into(),
            ErrorKind::MethodNotFound,
        ),
        (
            403,
            r#"{"error":{"code":-32000,"message":"no"}}"#.into(),
            ErrorKind::PermissionDenied,
        ),
        (
            401,
            r#"{"error":"invalid_token"}"#.into(),
            ErrorKind::Unauthenticated,
        ),
        (
            502,
            "<html>Bad gateway</html>".into(),
            ErrorKind::Unavailable,
        ),
        (418, String::new(), ErrorKind::Internal),
    ] {
        for binding in BINDINGS {
            let error = error_of_get(binding, Reply::json(status, &body)).await;
            assert_eq!(error.kind(), kind, "{status} {body}");
        }
    }
}

#[tokio::test]
async fn challenges_and_retry_after_stay_readable() {
    let challenges = "www-authenticate: Bearer realm=\"a\"\r\nwww-authenticate: Basic\r\n";
    let error = error_of_get(Binding::JsonRpc, Reply::http(401, challenges, "")).await;
    assert_eq!(error.challenges(), ["Bearer realm=\"a\"", "Basic"]);

    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    for value in ["3600", &in_an_hour] {
        let reply = Reply::http(429, &format!("retry-after: {value}\r\n"), "");
        let error = error_of_get(Binding::Rest, reply).await;
        assert_eq!(error.kind(), ErrorKind::ResourceExhausted);
        assert!((3500..=3600).contains(&error.retry_after().unwrap().as_secs()));
    }
}

#[tokio::test]
async fn a_delete_succeeds_however_it_is_answered() {
    let no_content = Reply::raw("HTTP/1.1 204 No Content\r\n\r\n");
    let bodies = [
        "",
        "null",
        "{}",
        r#"{"id":1}"#,
        r#"{"id":1,"result":null,"error":null}"#,
    ];
    for reply in bodies
        .map(|body| Reply::json(200, body))
        .into_iter()
        .chain([no_content])
    {
        for binding in BINDINGS {
            let client = binding.client(&Peer::scripted([reply.clone()])).await;
            client.delete_push_config("t", "p").await.unwrap();
        }
    }
}

#[tokio::test]
async fn a_reply_that_breaks_the_protocol_is_invalid() {
    for binding in BINDINGS {
        let mut another = task("WORKING", &[]);
        another["id"] = json!("another");
        for reply in [
            Reply::json(200, ""),
            Reply::json(200, "<html>"),
            Reply::json(200, "[".repeat(100_000)),
            Reply::raw(&b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n\xff\xfe"[..]),
            Reply::raw("SSH-2.0-OpenSSH\r\n\r\n"),
            Reply::stream(),
            binding.ok(json!(null)),
            binding.ok(json!({})),
            binding.ok(json!({"id": "t"})),
            binding.ok(task("DAYDREAMING", &[])),
            binding.ok(another),
        ] {
            let error = error_of_get(binding, reply).await;
            assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse, "{error}");
        }
        let error = error_of_get(binding, binding.ok(json!({"id": "t", "status": 7}))).await;
        assert!(error.message().contains("status"), "{error}");
    }
    let misaddressed = json!({"id": 2, "result": task("WORKING", &[])});
    let error = error_of_get(Binding::JsonRpc, Reply::json(200, misaddressed)).await;
    assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse);
}

#[tokio::test]
async fn an_event_that_breaks_the_protocol_ends_the_stream_with_an_error() {
    for binding in BINDINGS {
        let mut foreign = chunk("x");
        foreign["artifactUpdate"]["taskId"] = json!("another");
        for event in [foreign, json!({}), json!(7), status("UNSPECIFIED")] {
            let peer = Peer::scripted([binding.events([snapshot("WORKING", &[]), event])]);
            let stream = binding
                .client(&peer)
                .await
                .send_streaming_message("hi")
                .await;
            let seen = words(&mut stream.unwrap()).await;
            assert_eq!(seen, "task:WORKING !InvalidAgentResponse");
        }
    }
}
