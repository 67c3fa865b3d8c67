use std::time::Duration;

use a2akit::http::server::{Reply, ReplyBody};
use a2akit::jsonrpc::server::JsonRpcService;
use a2akit::rest::server::RestService;
use a2akit::{Error, SendMessageRequest, ToJson, demo};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::support::{JSON, PATIENCE, Running, Scripted, dial, event, read_until, refused, rpc};

async fn subscribe(handler: Scripted) -> Reply {
    let request = http::Request::get("/tasks/t:subscribe").body(String::new());
    RestService::new(handler)
        .answer(request.unwrap(), None)
        .await
}

/// What one write holds.
async fn next_write(body: &mut ReplyBody) -> Option<String> {
    let data = body.frame().await?.unwrap().into_data().unwrap();
    Some(String::from_utf8(data.into()).unwrap())
}

fn line(text: &str) -> String {
    format!("data: {}\n\n", event(text).unwrap().to_json())
}

#[tokio::test(start_paused = true)]
async fn ready_events_share_a_write_and_a_lone_one_leaves_at_once() {
    let (handler, events) = Scripted::streaming();
    events.send(event("a")).unwrap();
    events.send(event("b\nc")).unwrap();
    let (head, mut body) = subscribe(handler).await.into_parts();
    assert_eq!(head.headers["content-type"], "text/event-stream");
    assert_eq!(head.headers["x-accel-buffering"], "no");
    let start = Instant::now();
    assert_eq!(next_write(&mut body).await, Some(line("a") + &line("b\nc")));
    events.send(event("d")).unwrap();
    assert_eq!(next_write(&mut body).await, Some(line("d")));
    assert_eq!(start.elapsed(), Duration::ZERO);
    drop(events);
    assert_eq!(next_write(&mut body).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_flood_leaves_whole_in_few_bounded_writes() {
    let request = http::Request::post("/message:stream").header(JSON.0, JSON.1);
    let request = request.body(SendMessageRequest::from("stream 5000 0").to_json());
    let service = RestService::new(demo::builder().build().unwrap());
    let mut body = service.answer(request.unwrap(), None).await.into_body();
    let mut writes = Vec::new();
    while let Some(write) = next_write(&mut body).await {
        writes.push(write);
    }
    let whole = writes.concat();
    let texts = whole.split(r#""text":""#).skip(2);
    let numbers = texts.map(|rest| rest.split_once(' ').unwrap().0.parse::<u32>().unwrap());
    assert!(numbers.eq(0..5000));
    assert!(writes.len() < 100, "{} writes", writes.len());
    assert!(writes.iter().all(|write| write.len() < 33 << 10));
}

#[tokio::test(start_paused = true)]
async fn a_comment_follows_each_15_quiet_seconds() {
    let (handler, events) = Scripted::streaming();
    let start = Instant::now();
    events.send(event("a")).unwrap();
    tokio::spawn(async move {
        sleep(Duration::from_secs(20)).await;
        events.send(event("b")).unwrap();
        events.closed().await;
    });
    let mut body = subscribe(handler).await.into_body();
    let comment = || ": keep-alive\n\n".to_owned();
    for expected in [
        (line("a"), 0),
        (comment(), 15),
        (line("b"), 20),
        (comment(), 35),
        (comment(), 50),
    ] {
        assert_eq!(
            (
                next_write(&mut body).await.unwrap(),
                start.elapsed().as_secs()
            ),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_first_event_does_not_hold_the_head_back_for_ever() {
    let (handler, events) = Scripted::streaming();
    let mut body = subscribe(handler).await.into_body();
    events.send(event("a")).unwrap();
    assert_eq!(next_write(&mut body).await, Some(line("a")));
}

#[tokio::test]
async fn an_error_in_mid_stream_is_an_error_event_in_the_envelope() {
    let (handler, events) = Scripted::streaming();
    events.send(event("a")).unwrap();
    events.send(Err(Error::internal("secret"))).unwrap();
    let call = rpc("SubscribeToTask", &json!({"id": "t"}));
    let request = http::Request::post("/").header(JSON.0, JSON.1).body(call);
    let reply = JsonRpcService::new(handler)
        .answer(request.unwrap(), None)
        .await;
    let text = reply.into_body().collect().await.unwrap().to_bytes();
    let text = str::from_utf8(&text).unwrap();
    let (first, error) = text.split_once("\n\nevent: error\n").unwrap();
    let read = |line: &str| line["data: ".len()..].parse::<Value>().unwrap();
    assert_eq!(read(first)["result"]["message"]["parts"][0]["text"], "a");
    assert_eq!(
        (&read(error)["id"], &read(error)["error"]["code"]),
        (&json!(7), &json!(-32603))
    );
    assert!(!text.contains("secret"));
}

#[tokio::test]
async fn an_error_in_place_of_the_first_event_is_a_plain_reply() {
    let (handler, events) = Scripted::streaming();
    events.send(Err(Error::task_not_found("t"))).unwrap();
    let answer = Running::start(handler.serve())
        .await
        .get("/tasks/t:subscribe")
        .await;
    assert_eq!(answer.refusal(), refused(404, "TASK_NOT_FOUND"));
}

#[tokio::test]
async fn a_caller_that_leaves_closes_its_stream() {
    let (handler, events) = Scripted::streaming();
    events.send(event("a")).unwrap();
    let server = Running::start(handler.serve()).await;
    let request = "GET /tasks/t:subscribe?k=v HTTP/1.1\r\nhost: localhost\r\nx-key: 1\r\n\r\n";
    let mut socket = dial(server.address, request).await;
    read_until(&mut socket, "data: ").await;
    let (_, context) = handler.last_call();
    assert_eq!(
        (context.uri.query(), context.headers["x-key"].as_bytes()),
        (Some("k=v"), &b"1"[..])
    );
    drop(socket);
    timeout(PATIENCE / 3, events.closed()).await.unwrap();
}
