//! 0.3 passes through the same authentication and limits as 1.0.

use a2akit::auth::{ApiKey, Auth};
use a2akit::{Client, ErrorKind, Limits, Mount, Part, demo};
use http::{HeaderName, HeaderValue};
use serde_json::json;

use super::support::{Running, WAYS, demo_agent, json_of, on_loopback, rpc, send, tagged};

pub(super) fn by_key() -> Auth {
    let keys = ApiKey::header("X-API-Key")
        .caller("ann", "key-of-ann")
        .caller("bob", "key-of-bob");
    Auth::new().scheme("key", keys)
}

pub(super) fn with_key(client: &Client, key: &'static str) -> Client {
    client.with_header(
        HeaderName::from_static("x-api-key"),
        HeaderValue::from_static(key),
    )
}

#[tokio::test]
async fn a_caller_needs_its_credentials_and_sees_only_its_own_tasks() {
    for way in WAYS {
        let mount = Mount::from(demo::builder().build().unwrap()).auth(by_key());
        let (_server, older, current) = way.start(on_loopback(mount)).await;
        let id = send(&with_key(&current, "key-of-ann"), "ask").await.id;
        with_key(&older, "key-of-ann").get_task(&id).await.unwrap();
        for (client, kind) in [
            (with_key(&older, "key-of-bob"), ErrorKind::TaskNotFound),
            (with_key(&older, "wrong"), ErrorKind::Unauthenticated),
            (older, ErrorKind::Unauthenticated),
        ] {
            assert_eq!(
                client.cancel_task(&id).await.unwrap_err().kind(),
                kind,
                "{way:?}"
            );
        }
    }
}

#[tokio::test]
async fn the_size_limit_is_the_same() {
    for way in WAYS {
        let (_server, older, _) = way.start(demo_agent().max_message_bytes(1000)).await;
        send(&older, "x".repeat(500)).await;
        let error = older.send_message("x".repeat(1000)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PayloadTooLarge, "{way:?}");
    }
}

#[tokio::test]
async fn a_file_past_the_usual_limit_of_grpc_goes_both_ways() {
    let file = Part::raw(vec![0xa2; 4 << 20]);
    let (_server, older, _) = WAYS[4].start(demo_agent()).await;
    assert!(send(&older, file.clone()).await.artifacts[0].parts == [file]);
}

#[tokio::test]
async fn both_versions_count_against_one_limit() {
    for way in WAYS {
        let mut limits = Limits::default();
        limits.unfinished_tasks = 1;
        let agent = demo::builder().limits(limits).build().unwrap();
        let (_server, older, current) = way.start(on_loopback(agent)).await;
        send(&current, "ask").await;
        let error = older.send_message("ask").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::ResourceExhausted, "{way:?}");
    }
}

#[tokio::test]
async fn data_that_is_nested_too_deeply_is_refused() {
    let server = Running::start(demo_agent()).await;
    let deep = (0..=a2akit::MAX_JSON_DEPTH).fold(json!(1), |inner, _| json!({"in": inner}));
    let mut params = tagged("");
    params["message"]["parts"] = json!([{"kind": "data", "data": deep}]);
    let reply = json_of(&server.post("/", &rpc("message/send", params)).await);
    assert_eq!(reply["error"]["code"], -32602, "{reply}");
}
