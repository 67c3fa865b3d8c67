//! The limits on all the bodies that are under way at once.

use std::convert::Infallible;
use std::time::Duration;

use a2akit::http::read_body;
use a2akit::http::server::BodyLimits;
use a2akit::serve::ConnectionLimits;
use a2akit::{Agents, Client, ErrorKind, Message, Payload};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::StreamBody;
use hyper::body::Frame;
use tokio::time::{Instant, sleep};

use super::support::{BINDINGS, Running, Scripted, dial, read_until, until};

const KIB: usize = 1 << 10;

fn limits(total_bytes: usize) -> BodyLimits {
    let mut limits = BodyLimits::default();
    limits.total_bytes = total_bytes;
    limits
}

/// Starts to read a body whose pieces come after so many milliseconds, with so many bytes. The
/// future gives how that ended, and after how many seconds.
fn read(
    limits: &BodyLimits,
    pieces: &[(u64, usize)],
) -> impl Future<Output = (Option<ErrorKind>, u64)> + use<> {
    let frames = stream::iter(pieces.to_vec()).then(|(millis, bytes)| async move {
        if millis > 0 {
            sleep(Duration::from_millis(millis)).await;
        }
        Ok::<_, Infallible>(Frame::data(Bytes::from(vec![b' '; bytes])))
    });
    let (head, ()) = http::Request::new(()).into_parts();
    let (body, began) = (limits.watch(&head, StreamBody::new(frames)), Instant::now());
    let reading = tokio::spawn(async move {
        let failure = read_body(body, usize::MAX).await.err();
        (failure.map(|error| error.kind()), began.elapsed().as_secs())
    });
    async { reading.await.unwrap() }
}

const REFUSED: Option<ErrorKind> = Some(ErrorKind::ResourceExhausted);
const STALLED: Option<ErrorKind> = Some(ErrorKind::DeadlineExceeded);

#[tokio::test(start_paused = true)]
async fn without_room_a_large_body_is_refused_and_a_small_one_has_a_second() {
    let limits = limits(1000 * KIB);
    let alone = read(&limits, &[(0, 2000 * KIB), (20_000, 1)]);
    assert_eq!(read(&limits, &[(1, 65 * KIB)]).await, (REFUSED, 0));
    assert_eq!(read(&limits, &[(1, KIB), (900, 63 * KIB)]).await, (None, 0));
    assert_eq!(read(&limits, &[(1, KIB), (1100, 1)]).await, (REFUSED, 1));
    assert_eq!(alone.await, (None, 20));
    assert_eq!(read(&limits, &[(1, 65 * KIB), (9000, 1)]).await, (None, 9));
}

#[tokio::test(start_paused = true)]
async fn requests_that_bring_nothing_count_too() {
    let limits = limits(400 * KIB);
    let waiting: Vec<_> = (0..1000).map(|_| read(&limits, &[(20_000, 1)])).collect();
    let ends = futures_util::future::join_all(waiting).await;
    let kept = ends.iter().filter(|end| end.0.is_none()).count();
    assert!((90..=101).contains(&kept), "{kept}");
}

#[tokio::test(start_paused = true)]
async fn a_trickle_keeps_its_room_only_while_there_is_plenty() {
    let mut trickle = vec![(0, 600 * KIB)];
    trickle.extend([(29_000, 16 * KIB); 4]);
    assert_eq!(read(&limits(2000 * KIB), &trickle).await, (None, 116));
    assert_eq!(read(&limits(1000 * KIB), &trickle).await, (STALLED, 60));
}

async fn impatient(url: &str, binding: &str) -> Client {
    let connector = a2akit::connector().binding(binding).retries(0);
    connector.connect(url).await.unwrap()
}

/// At the root of several agents a body is read before anyone is admitted.
#[tokio::test]
async fn one_sum_governs_every_binding_and_callers_not_yet_admitted() {
    let agents = Agents::new();
    agents.insert("billing", Scripted::echo().mount()).unwrap();
    let serve = a2akit::serve("127.0.0.1:0", agents).max_incoming_bytes(512 * KIB);
    let server = Running::start(serve).await;
    let head =
        "POST / HTTP/1.1\r\nhost: localhost\r\nx-refuse: 1\r\ncontent-length: 999999\r\n\r\n";
    for binding in BINDINGS {
        let client = impatient(&format!("{}/billing", server.url), binding).await;
        let large = async || client.send_message("x".repeat(200 * KIB)).await;
        let stranger = dial(server.address, &(head.to_owned() + &" ".repeat(600 * KIB))).await;
        until(async || large().await.is_err()).await;
        let refusal = large().await.unwrap_err();
        assert_eq!(Some(refusal.kind()), REFUSED, "{binding}: {refusal}");
        assert_eq!(refusal.retry_after(), Some(Duration::from_secs(1)));
        read_until(&mut dial(server.address, head).await, " 429 ").await;
        assert_eq!(client.send_message("hi").await.unwrap().text(), "hi");
        drop(stranger);
        until(async || large().await.is_ok()).await;
    }
}

#[tokio::test]
async fn large_replies_are_cut_while_too_many_lie_unread() {
    let handler = Scripted::new(|request| {
        let asked = match request {
            a2akit::Request::SendMessage(send) => send.message.text().parse().unwrap(),
            _ => 16 << 20,
        };
        Ok(Payload::SentMessage(Message::agent("x".repeat(asked))).into())
    });
    let mut limits = ConnectionLimits::default();
    limits.max_unread_bytes = 8 << 20;
    let server = Running::start(handler.serve().connection_limits(limits)).await;
    for binding in BINDINGS {
        let client = impatient(&server.url, binding).await;
        let mut stalled = dial(
            server.address,
            "GET /tasks HTTP/1.1\r\nhost: localhost\r\n\r\n",
        )
        .await;
        read_until(&mut stalled, " 200 ").await;
        assert!(client.send_message("300000").await.is_err(), "{binding}");
        client.send_message("200000").await.unwrap();
        drop(stalled);
        until(async || client.send_message("300000").await.is_ok()).await;
    }
}
