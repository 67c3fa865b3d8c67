//! Pooling, time-outs, size limits and the address guard.

use a2akit_core::{Context, ErrorKind, Fetch, Handler, Request};
use a2akit_http::client::HttpClient;
use bytes::Bytes;

use crate::peer::{Peer, Reply};
use crate::wire::*;

const BINDING: Binding = Binding::Rest;

fn get(url: &str) -> http::Request<Bytes> {
    http::Request::get(url).body(Bytes::new()).unwrap()
}

#[tokio::test]
async fn one_connection_serves_calls_streams_and_errors() {
    let peer = Peer::start(|seen| match &*seen.target {
        "/message:stream" => BINDING.events([status("COMPLETED")]).end(),
        "/tasks/t" => BINDING.ok(task("WORKING", &[])),
        _ => BINDING.refusal("TASK_NOT_FOUND"),
    });
    let client = BINDING.client(&peer).await;
    for _ in 0..3 {
        client.get_task("t").await.unwrap();
        client.get_task("u").await.unwrap_err();
        client.delegate("hi").await.unwrap();
    }
    assert_eq!((peer.seen().len(), peer.opened()), (9, 1));
}

#[tokio::test]
async fn a_send_does_not_use_a_connection_that_the_peer_has_closed() {
    let peer = Peer::scripted([BINDING.ok(message("pong")).cut()]);
    let client = connector()
        .retries(0)
        .connect(BINDING.card(&peer.url))
        .await
        .unwrap();
    for sent in 1..=3 {
        client.send_message("ping").await.unwrap();
        peer.closed(sent).await;
        // Blocking keeps the runtime from noticing the close, as reading a terminal would.
        std::thread::sleep(ms(60));
    }
}

#[tokio::test]
async fn dropping_a_stream_or_a_call_closes_its_connection() {
    let peer = Peer::scripted([BINDING.events([snapshot("WORKING", &[])]), Reply::silence()]);
    let client = BINDING.client(&peer).await;
    let mut stream = client.send_streaming_message("hi").await.unwrap();
    stream.next().await.unwrap().unwrap();
    drop(stream);
    peer.closed(1).await;
    tokio::time::timeout(ms(200), client.send_message("hi"))
        .await
        .unwrap_err();
    peer.closed(2).await;
}

#[tokio::test]
async fn the_idle_time_out_ends_a_silent_read_and_spares_a_send_at_work() {
    let http = HttpClient::builder().idle_timeout(ms(150)).build().unwrap();
    let stalled = Reply::raw("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{");
    let slow = BINDING.ok(message("done")).after(ms(500));
    let peer = Peer::scripted([Reply::silence(), stalled, slow]);
    let connector = connector_with(http).retries(0);
    let client = connector.connect(BINDING.card(&peer.url)).await.unwrap();
    assert_eq!(
        client.get_task("t").await.unwrap_err().kind(),
        ErrorKind::DeadlineExceeded
    );
    assert_eq!(
        client.send_message("hi").await.unwrap_err().kind(),
        ErrorKind::DeadlineExceeded
    );
    assert_eq!(client.send_message("hi").await.unwrap().text(), "done");
}

#[tokio::test]
async fn the_total_time_out_bounds_a_send_and_a_lively_stream() {
    let working = BINDING.events([snapshot("WORKING", &[])]);
    let lively = (0..999).fold(working, |reply, _| reply.chunk_after(ms(20), ":\n\n"));
    let peer = Peer::scripted([Reply::silence(), lively]);
    let client = BINDING.client(&peer).await.with_timeout(ms(400));
    let error = client.send_message("hi").await.unwrap_err();
    assert_eq!(
        (error.kind(), error.is_unsent()),
        (ErrorKind::DeadlineExceeded, false)
    );
    let mut stream = client.send_streaming_message("hi").await.unwrap();
    assert_eq!(words(&mut stream).await, "task:WORKING !DeadlineExceeded");
}

#[tokio::test]
async fn a_reply_is_capped_whether_or_not_it_states_its_length() {
    let http = HttpClient::builder().max_reply_bytes(100).build().unwrap();
    let stated = Reply::raw("HTTP/1.1 200 OK\r\ncontent-length: 101\r\n\r\n");
    let endless = Reply::raw(format!("HTTP/1.1 200 OK\r\n\r\n{}", " ".repeat(101)));
    for reply in [stated, endless] {
        let peer = Peer::scripted([reply]);
        let error = http.fetch(get(&peer.url)).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.is_outbound()),
            (ErrorKind::PayloadTooLarge, true)
        );
    }
}

#[tokio::test]
async fn a_fetch_is_bounded_in_time_and_follows_no_redirect() {
    let http = HttpClient::builder()
        .fetch_timeout(ms(400))
        .build()
        .unwrap();
    let peer = Peer::scripted([Reply::http(307, "location: /b\r\n", ""), Reply::silence()]);
    assert_eq!(
        http.fetch(get(&format!("{}?a=%20", peer.url)))
            .await
            .unwrap()
            .status(),
        307
    );
    let error = http.fetch(get(&peer.url)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeadlineExceeded);
    assert_eq!(peer.targets(), ["/?a=%20", "/"]);
}

#[tokio::test]
async fn the_guard_keeps_off_loopback_until_it_is_allowed() {
    let peer = Peer::scripted([Reply::json(200, "{}")]);
    let by_name = peer.url.replace("127.0.0.1", "localhost");
    let guarded = HttpClient::builder().public_only().build().unwrap();
    let open_elsewhere = HttpClient::builder()
        .allow_private("127.0.0.2")
        .build()
        .unwrap();
    for http in [&guarded, &open_elsewhere] {
        for url in [&peer.url, &by_name] {
            let error = http.fetch(get(url)).await.unwrap_err();
            assert_eq!(
                (error.kind(), error.is_unsent()),
                (ErrorKind::PermissionDenied, true)
            );
            assert!(http.permits(&url.parse().unwrap()).is_err());
        }
    }
    assert_eq!(peer.opened(), 0);
    let allowed = HttpClient::builder()
        .allow_private("127.0.0.1")
        .build()
        .unwrap();
    for url in [&peer.url, &by_name] {
        assert_eq!(allowed.fetch(get(url)).await.unwrap().status(), 200);
    }
}

#[test]
fn only_plain_http_urls_are_permitted() {
    let http = HttpClient::default();
    for url in [
        "ftp://a.example",
        "/path",
        "http://user:pw@a.example",
        "http://a.example:99999",
    ] {
        let error = http.permits(&url.parse().unwrap()).unwrap_err();
        assert!(!error.message().contains("pw@"), "{error}");
    }
}

#[tokio::test]
async fn a_forwarded_context_keeps_its_own_headers_and_not_its_framing() {
    let extensions = "a2a-extensions: urn:a, urn:b\r\n";
    let peer = Peer::scripted([Reply::http(200, extensions, task("WORKING", &[]))]);
    let card = BINDING.card(&format!("{}/a2a/?code=1", peer.url));
    let client = connector().connect(card).await.unwrap();
    let client = client
        .with_extension("urn:a")
        .unwrap()
        .with_extension("urn:b")
        .unwrap();
    let mut context = Context::default();
    context.uri = "/elsewhere?key=2".parse().unwrap();
    for name in ["host", "content-length", "a2a-version", "x-request-id"] {
        context.headers.insert(name, 7.into());
    }
    let reply = client
        .call(Request::GetTask("t".into()), context)
        .await
        .unwrap();
    assert_eq!(reply.extension_uris, ["urn:a", "urn:b"]);
    let seen = &peer.seen()[0];
    assert_eq!(
        (&*seen.method, &*seen.target),
        ("GET", "/a2a/tasks/t?code=1&key=2")
    );
    assert_eq!(seen.header("host"), peer.url.strip_prefix("http://"));
    let others = [
        "content-length",
        "a2a-version",
        "x-request-id",
        "a2a-extensions",
    ];
    let expected = [None, Some("1.0"), Some("7"), Some("urn:a,urn:b")];
    assert_eq!(others.map(|name| seen.header(name)), expected);
}
