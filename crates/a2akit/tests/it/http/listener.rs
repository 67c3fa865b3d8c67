//! These use real sockets, which paused time would outrun, so their limits are short.

use a2akit::serve::ConnectionLimits;
use a2akit::{AgentInterface, ErrorKind};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};

use super::support::{
    BINDINGS, PATIENCE, Running, SHORT, SUBSCRIBE, Scripted, dial, event, read_to_close,
    read_until, until,
};

const LIST: &str = "GET /tasks HTTP/1.1\r\nhost: localhost\r\n\r\n";

fn post(path: &str, headers: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n{headers}\r\n\r\n"
    )
}

async fn limited(handler: &Scripted, change: impl FnOnce(&mut ConnectionLimits)) -> Running {
    let mut limits = ConnectionLimits::default();
    change(&mut limits);
    Running::start(handler.serve().connection_limits(limits)).await
}

/// Twice, since each connection's timer has its own phase. The card's path calls no handler.
async fn outlast_an_idle_connection(server: &Running) {
    let card = "GET /.well-known/agent-card.json HTTP/1.1\r\nhost: localhost\r\n\r\n";
    for _ in 0..2 {
        read_to_close(dial(server.address, card).await).await;
    }
}

#[tokio::test]
async fn admission_and_the_stated_length_are_checked_before_the_body_comes() {
    let server = Running::start(Scripted::echo().serve()).await;
    for path in ["/", "/message:send"] {
        for (headers, status) in [
            ("x-refuse: 1\r\ncontent-length: 10", "401"),
            ("content-length: 33554433", "413"),
            (
                "expect: 100-continue\r\ncontent-length: 9000000000000",
                "413",
            ),
        ] {
            let mut socket = dial(server.address, &post(path, headers)).await;
            let reply = read_until(&mut socket, "ErrorInfo").await;
            assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{reply}");
        }
    }
}

#[tokio::test]
async fn one_size_limit_governs_every_binding() {
    let server = Running::start(Scripted::echo().serve().max_message_bytes(1000)).await;
    for binding in BINDINGS {
        let client = server.client(binding).await;
        client.send_message("x".repeat(500)).await.unwrap();
        // The larger one is refused while the client is still sending it.
        for bytes in [1000, 16 << 20] {
            let error = client.send_message("x".repeat(bytes)).await.unwrap_err();
            assert_eq!(
                error.kind(),
                ErrorKind::PayloadTooLarge,
                "{binding}: {error}"
            );
        }
        client.send_message("still served").await.unwrap();
    }
    let chunks = format!("200\r\n{}\r\n", " ".repeat(0x200)).repeat(2);
    let unsized_body = post("/", "transfer-encoding: chunked") + &chunks;
    read_until(&mut dial(server.address, &unsized_body).await, " 413 ").await;
}

#[tokio::test]
async fn a_caller_that_sends_everything_first_still_gets_its_refusal() {
    let server = Running::start(Scripted::echo().serve().max_message_bytes(1000)).await;
    let request = post("/", "content-length: 20000000") + &" ".repeat(20_000_000);
    read_until(
        &mut dial(server.address, &request).await,
        "limit of 1000 bytes",
    )
    .await;
}

#[tokio::test]
async fn a_body_that_stalls_gets_408() {
    let server = Running::start(Scripted::echo().serve().body_timeout(SHORT)).await;
    let socket = dial(server.address, &(post("/", "content-length: 100") + "{")).await;
    assert!(read_to_close(socket).await.starts_with("HTTP/1.1 408"));
}

#[tokio::test]
async fn a_head_that_trickles_is_cut() {
    let server = limited(&Scripted::echo(), |limits| limits.header_timeout = SHORT).await;
    assert_eq!(read_to_close(dial(server.address, "").await).await, "");
    let mut socket = dial(server.address, LIST).await;
    read_until(&mut socket, "{}").await;
    socket
        .write_all(b"GET /tasks HTTP/1.1\r\nx: ")
        .await
        .unwrap();
    let trickle = async {
        while socket.write_all(b"y").await.is_ok() {
            sleep(SHORT / 10).await;
        }
    };
    timeout(PATIENCE, trickle).await.unwrap();
}

#[tokio::test]
async fn an_idle_connection_is_closed() {
    let server = limited(&Scripted::echo(), |limits| limits.idle_timeout = SHORT).await;
    assert!(
        read_to_close(dial(server.address, LIST).await)
            .await
            .ends_with("{}")
    );
}

#[tokio::test]
async fn a_quiet_stream_is_neither_idle_nor_stalled() {
    let (handler, events) = Scripted::streaming();
    let server = limited(&handler, |it| {
        (it.idle_timeout, it.stall_timeout) = (SHORT, SHORT);
    })
    .await;
    events.send(event("first")).unwrap();
    let mut socket = dial(server.address, SUBSCRIBE).await;
    read_until(&mut socket, "first").await;
    outlast_an_idle_connection(&server).await;
    events.send(event("second")).unwrap();
    read_until(&mut socket, "second").await;
}

#[tokio::test]
async fn a_reader_that_stalls_is_cut_on_either_protocol() {
    for http2 in [false, true] {
        let (handler, events) = Scripted::streaming();
        let large = event(&"x".repeat(1 << 20));
        (0..64).for_each(|_| events.send(large.clone()).unwrap());
        let server = limited(&handler, |limits| limits.stall_timeout = SHORT).await;
        let _unread: Box<dyn Send> = if http2 {
            let socket = TokioIo::new(dial(server.address, "").await);
            let handshake = hyper::client::conn::http2::handshake(TokioExecutor::new(), socket);
            let (mut sender, connection) = handshake.await.unwrap();
            tokio::spawn(connection);
            let request = http::Request::get(format!("{}/tasks/t:subscribe", server.url));
            let reply = sender
                .send_request(request.body(String::new()).unwrap())
                .await;
            Box::new((sender, reply.unwrap()))
        } else {
            Box::new(dial(server.address, SUBSCRIBE).await)
        };
        timeout(PATIENCE, events.closed()).await.unwrap();
    }
}

#[tokio::test]
async fn a_connection_past_the_limit_is_told_to_come_back() {
    let server = limited(&Scripted::echo(), |limits| limits.max_connections = 1).await;
    let mut first = dial(server.address, LIST).await;
    read_until(&mut first, "{}").await;
    let answer = server.get("/tasks").await;
    assert_eq!((answer.status, answer.header("retry-after")), (503, "1"));
    first.shutdown().await.unwrap();
    read_to_close(first).await;
    assert_eq!(server.get("/tasks").await.status, 200);
}

#[tokio::test]
async fn a_grpc_caller_past_the_limit_gets_in_once_there_is_room() {
    let server = limited(&Scripted::echo(), |limits| limits.max_connections = 1).await;
    let mut first = dial(server.address, LIST).await;
    read_until(&mut first, "{}").await;
    let mut card = super::support::card();
    card.supported_interfaces = vec![AgentInterface::new(AgentInterface::GRPC, &server.url)];
    let client = a2akit::connect(card).await.unwrap();
    let refusal = client.send_message("hi").await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Unavailable);
    drop(first);
    until(async || client.send_message("hi").await.is_ok()).await;
}

#[tokio::test]
async fn a_head_that_is_too_large_gets_431() {
    let server = Running::start(Scripted::echo().serve()).await;
    let head = post("/", &format!("x: {}", "y".repeat(300 << 10)));
    read_until(&mut dial(server.address, &head).await, " 431 ").await;
}

#[tokio::test]
async fn a_grpc_client_outlives_the_idle_close_of_its_connection() {
    let server = limited(&Scripted::echo(), |limits| limits.idle_timeout = SHORT).await;
    let client = server.client(AgentInterface::GRPC).await;
    for _ in 0..2 {
        assert_eq!(client.send_message("hi").await.unwrap().text(), "hi");
        outlast_an_idle_connection(&server).await;
    }
}

#[tokio::test]
async fn without_grpc_or_tls_there_is_no_http2() {
    let server = Running::start(Scripted::echo().serve().bindings([AgentInterface::REST])).await;
    let socket = dial(server.address, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await;
    assert_eq!(read_to_close(socket).await, "");
}
