use std::time::Duration;

use a2akit::{Error, ErrorKind, Message, Part, Payload, Response, SendMessageRequest, ToJson};
use serde_json::{Value, json};

use super::support::{JSON, Running, Scripted, refused, rpc, send_params};

async fn echo() -> Running {
    Running::start(Scripted::echo().serve()).await
}

#[tokio::test]
async fn members_come_in_any_order_and_form() {
    let (server, params) = (echo().await, send_params());
    for body in [
        rpc("SendMessage", &params),
        format!(r#"{{"params":{params},"method":"SendMessage","id":7,"jsonrpc":"2.0"}}"#),
        format!(
            r#"{{"\u006dethod":"Send\u004dessage","x":[1],"params":{params},"id":7,"jsonrpc":"2.0"}}"#
        ),
        format!("\u{feff} {}\r\n", rpc("SendMessage", &params)),
    ] {
        let answer = server.post("/", &body).await;
        assert_eq!(
            answer.json(),
            json!({"jsonrpc": "2.0", "id": 7, "result": params})
        );
        assert_eq!(answer.header("content-type"), "application/json");
        assert_eq!(
            answer.header("content-length"),
            answer.body.len().to_string()
        );
    }
}

#[tokio::test]
async fn the_id_comes_back_as_it_was_written() {
    let server = echo().await;
    for (member, id) in [
        (r#""id":"a\"b","#, r#""a\"b""#),
        (
            r#""id":123456789012345678901234567890,"#,
            "123456789012345678901234567890",
        ),
        (r#""id":null,"#, "null"),
        ("", "null"),
    ] {
        let body = format!(r#"{{"jsonrpc":"2.0",{member}"method":"ListTasks","params":null}}"#);
        let expected = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{}}}}"#);
        assert_eq!(server.post("/", &body).await.body, expected);
    }
}

#[tokio::test]
async fn bad_requests_get_their_code_and_never_reach_the_handler() {
    let handler = Scripted::echo();
    let server = Running::start(handler.serve()).await;
    let long_id = format!(
        r#"{{"jsonrpc":"2.0","id":"{}","method":"GetTask"}}"#,
        "x".repeat(600)
    );
    let deep = "[".repeat(100_000);
    for (body, code, id) in [
        ("", -32700, Value::Null),
        ("{", -32700, Value::Null),
        (&deep, -32700, Value::Null),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ListTasks"} x"#,
            -32700,
            Value::Null,
        ),
        (
            r#"[{"jsonrpc":"2.0","id":1,"method":"ListTasks"}]"#,
            -32600,
            Value::Null,
        ),
        ("7", -32600, Value::Null),
        (
            r#"{"jsonrpc":"2.0","id":{},"method":"ListTasks"}"#,
            -32600,
            Value::Null,
        ),
        (&long_id, -32600, Value::Null),
        (
            r#"{"jsonrpc":"2.0","method":"GetTask","method":"CancelTask"}"#,
            -32600,
            Value::Null,
        ),
        (
            r#"{"jsonrpc":"1.0","id":1,"method":"ListTasks"}"#,
            -32600,
            json!(1),
        ),
        (r#"{"jsonrpc":"2.0","id":1,"method":7}"#, -32600, json!(1)),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"Dance"}"#,
            -32601,
            json!(1),
        ),
        (
            r#"{"jsonrpc":"2.0","method":"GetTask","params":[1],"id":1}"#,
            -32602,
            json!(1),
        ),
    ] {
        let answer = server.post("/", body).await;
        let reply = answer.json();
        assert_eq!(answer.status, 200);
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&json!(code), &id),
            "{reply}"
        );
        assert_eq!(reply["error"]["data"][0]["domain"], "a2a-protocol.org");
    }
    assert!(!handler.was_called());
}

#[tokio::test]
async fn bad_parameters_are_named() {
    let server = echo().await;
    let deep = format!("{}{}", "[".repeat(70), "]".repeat(70));
    let deep: Value = serde_json::from_str(&deep).unwrap();
    for (part, field) in [
        (json!({"text": 1}), "message.parts[0].text"),
        (json!({"raw": "!"}), "message.parts[0].raw"),
        (json!({"data": deep}), "message.parts[0].data"),
    ] {
        let body = rpc("SendMessage", &json!({"message": {"parts": [part]}}));
        let error = &server.post("/", &body).await.json()["error"];
        assert_eq!(error["code"], -32602);
        let named = error["data"][1]["fieldViolations"][0]["field"].as_str();
        assert!(named.unwrap().starts_with(field), "{error}");
    }
}

#[tokio::test]
async fn only_json_is_taken_and_only_by_post() {
    let (server, body) = (echo().await, rpc("ListTasks", &json!({})));
    for headers in [&[("content-type", "text/plain")][..], &[]] {
        let answer = server.ask("POST /", headers, &body).await;
        assert_eq!(answer.refusal(), refused(200, "CONTENT_TYPE_NOT_SUPPORTED"));
    }
    let spelled = [("content-type", "Application/JSON ; charset=utf-8")];
    assert_eq!(
        server.ask("POST /", &spelled, &body).await.json()["result"],
        json!({})
    );
    let answer = server.get("/").await;
    assert_eq!((answer.status, answer.header("allow")), (405, "POST"));
}

#[tokio::test]
async fn the_version_is_read_from_the_header_or_the_query() {
    let (server, body) = (echo().await, rpc("ListTasks", &json!({})));
    for (query, version, served) in [
        ("", "1.0", true),
        ("", "1.0.7", true),
        ("", "", true),
        ("?A2A-Version=1.0", "", true),
        ("?A2A-Version=99.0", "", false),
        ("", "99.0", false),
        ("", "1.1", false),
        ("", "latest", false),
    ] {
        let headers = [JSON, ("a2a-version", version)];
        let reply = server
            .ask(&format!("POST /{query}"), &headers, &body)
            .await
            .json();
        let code = if served { Value::Null } else { json!(-32009) };
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&code, &json!(7)),
            "{version}"
        );
    }
}

#[tokio::test]
async fn only_refusals_have_a_status_of_their_own() {
    for (kind, status) in [
        (ErrorKind::TaskNotFound, 200),
        (ErrorKind::Unavailable, 200),
        (ErrorKind::Unauthenticated, 401),
        (ErrorKind::PermissionDenied, 403),
        (ErrorKind::ResourceExhausted, 429),
    ] {
        let error = (Error::new(kind, "no").with_retry_after(Duration::from_millis(1500)))
            .with_challenge("Basic")
            .with_challenge("Bearer");
        let server = Running::start(Scripted::failing(error).serve()).await;
        let answer = server.post("/", &rpc("ListTasks", &json!({}))).await;
        assert_eq!(answer.refusal(), refused(status, kind.reason()));
        assert_eq!(answer.header("retry-after"), "2");
        assert_eq!(answer.headers.get_all("www-authenticate").iter().count(), 2);
    }
}

#[tokio::test]
async fn an_internal_cause_is_not_sent() {
    let server =
        Running::start(Scripted::failing(Error::internal("password=hunter2")).serve()).await;
    let call = rpc("ListTasks", &json!({}));
    for answer in [server.post("/", &call).await, server.get("/tasks").await] {
        assert_eq!(answer.refusal().1, "INTERNAL");
        assert!(!format!("{answer:?}").contains("hunter2"));
    }
}

#[tokio::test]
async fn extensions_are_read_in_both_forms_and_the_active_ones_echoed() {
    let handler = Scripted::new(|_| {
        let extension_uris = vec!["urn:a".to_owned(), "urn:c".to_owned()];
        Ok(Response {
            extension_uris,
            ..Payload::Empty.into()
        })
    });
    let server = Running::start(handler.serve()).await;
    let headers = [
        JSON,
        ("a2a-extensions", "urn:a, urn:b"),
        ("a2a-extensions", "urn:c"),
    ];
    let answer = server
        .ask("POST /", &headers, &rpc("ListTasks", &json!({})))
        .await;
    assert_eq!(answer.header("a2a-extensions"), "urn:a,urn:c");
    let (_, context) = handler.last_call();
    assert!(context.extension_uris().eq(["urn:a", "urn:b", "urn:c"]));
    assert!(context.peer.unwrap().ip().is_loopback());
}

#[tokio::test]
async fn a_large_file_goes_both_ways() {
    let file: Vec<u8> = (0..6 << 20).map(|n: u32| (n % 251) as u8).collect();
    let params = SendMessageRequest::from(Message::user(Part::raw(file))).to_json();
    let body = format!(r#"{{"jsonrpc":"2.0","id":7,"method":"SendMessage","params":{params}}}"#);
    let answer = echo().await.post("/", &body).await;
    assert!(answer.body == format!(r#"{{"jsonrpc":"2.0","id":7,"result":{params}}}"#));
}
