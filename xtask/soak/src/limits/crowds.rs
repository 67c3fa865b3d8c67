//! The limits on many requests or replies that are under way at once.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use a2akit::http::server::BodyLimits;
use a2akit::serve::ConnectionLimits;
use a2akit::{Client, DEFAULT_MAX_MESSAGE_BYTES};
use anyhow::{Context, Result, ensure};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, future};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::{Barrier, watch};
use tokio::time::timeout;

use super::bodies::{is_task, padded};
use super::waits::{LARGE_REPLY, dial, get, large_task, read_rest};
use super::wire::Wire;
use crate::calls::task;

/// Four times the sum of bodies, since glibc keeps what the refused ones have freed.
pub(super) const MOST_MEBIBYTES: u64 = 1024;
/// How many large bodies are tried at once.
const CROWD: usize = 100;
const HTTP2_STREAMS: u32 = 8192;
/// One more closes the connection.
const REFUSALS: u32 = 1024;

pub(super) async fn uploads(wire: Wire, client: &Client, address: SocketAddr) -> Result<()> {
    let fitting = BodyLimits::default().total_bytes / DEFAULT_MAX_MESSAGE_BYTES;
    let upload = |pause| {
        let mut post = padded(wire, (DEFAULT_MAX_MESSAGE_BYTES >> 20) - 1);
        post.pause = Some(pause);
        wire.send(address, post)
    };
    let all_that_fit = async || {
        let barrier = Arc::new(Barrier::new(fitting));
        let meet = |barrier: Arc<Barrier>| async move { _ = barrier.wait().await }.boxed();
        let uploads = (0..fitting).map(|_| upload(meet(barrier.clone())));
        for reply in future::try_join_all(uploads).await? {
            ensure!(is_task(&reply), "one of {fitting} got {reply:?}");
        }
        Ok(())
    };
    all_that_fit().await?;

    let (go_on, paused) = watch::channel(());
    let wait = |mut paused: watch::Receiver<()>| async move { _ = paused.changed().await }.boxed();
    let mut crowd: FuturesUnordered<_> = (0..CROWD).map(|_| upload(wait(paused.clone()))).collect();
    while crowd.len() > fitting + 2 {
        let reply = crowd.next().await.context("none is left")??;
        ensure!(reply.contains("too many requests at once"), "got {reply:?}");
    }
    task(client, "a small one").await?;
    drop(go_on);
    let last: Vec<_> = crowd.collect().await;
    ensure!(
        last.iter().flatten().any(|reply| is_task(reply)),
        "none got through: {last:?}"
    );
    all_that_fit().await
}

pub(super) async fn unread_replies(client: &Client, address: SocketAddr) -> Result<()> {
    let request = get(address, &large_task(client).await?) + "Connection: close\r\n\r\n";
    let mut readers = Vec::new();
    for _ in 0..CROWD {
        let reader = dial(address, &request).await?;
        let _begun_or_cut = reader.peek(&mut [0]).await;
        readers.push(reader);
    }
    task(client, "a small one").await?;
    let mut whole = 0;
    for reader in readers {
        whole += usize::from(read_rest(reader).await.len() > LARGE_REPLY);
    }
    let fitting = ConnectionLimits::default().max_unread_bytes / LARGE_REPLY + 1;
    ensure!(whole == fitting, "{whole} were whole, not {fitting}");
    let again = read_rest(dial(address, &request).await?).await;
    ensure!(again.len() > LARGE_REPLY, "large replies are still cut");
    Ok(())
}

/// In raw frames, since a client would keep to the limit. Each call that fits sends only the start
/// of a message, which claims the largest size.
pub(super) async fn http2_streams(client: &Client, address: SocketAddr) -> Result<()> {
    const DATA: u8 = 0;
    const HEADERS: u8 = 1;
    const RST_STREAM: u8 = 3;
    const SETTINGS: u8 = 4;
    const GOAWAY: u8 = 7;
    const END_HEADERS: u8 = 4;
    const REFUSED_STREAM: [u8; 4] = [0, 0, 0, 7];

    let frame = |kind: u8, flags: u8, stream: u32, payload: &[u8]| {
        let length = (payload.len() as u32).to_be_bytes();
        [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
    };
    let literal = |(name, value): (&str, &str)| {
        let (name, value) = (name.as_bytes(), value.as_bytes());
        [&[0, name.len() as u8], name, &[value.len() as u8], value].concat()
    };
    let head = [
        (":method", "POST"),
        (":scheme", "http"),
        (":authority", "localhost"),
        (":path", "/lf.a2a.v1.A2AService/SendMessage"),
        ("content-type", "application/grpc"),
    ];
    let head = head.map(literal).concat();
    // h2 takes a flood of frames under 256 bytes for an attack.
    let start = [
        &[0][..],
        &(DEFAULT_MAX_MESSAGE_BYTES as u32).to_be_bytes(),
        &[0; 256],
    ]
    .concat();

    let (from_server, mut to_server) = TcpStream::connect(address).await?.into_split();
    let sending = async {
        to_server
            .write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            .await?;
        to_server.write_all(&frame(SETTINGS, 0, 0, &[])).await?;
        for number in 0..HTTP2_STREAMS + REFUSALS {
            let mut call = frame(HEADERS, END_HEADERS, 2 * number + 1, &head);
            if number < HTTP2_STREAMS {
                call.extend(frame(DATA, 0, 2 * number + 1, &start));
            }
            to_server.write_all(&call).await?;
        }
        Ok(())
    };
    let mut from_server = BufReader::new(from_server);
    let reading = async {
        let mut refused = 0;
        while refused < REFUSALS {
            let [a, b, c, kind] = from_server.read_u32().await?.to_be_bytes();
            let (_flags, stream) = (from_server.read_u8().await?, from_server.read_u32().await?);
            let mut payload = vec![0; u32::from_be_bytes([0, a, b, c]) as usize];
            from_server.read_exact(&mut payload).await?;
            if matches!(kind, HEADERS | RST_STREAM | GOAWAY) {
                let is_over = stream / 2 >= HTTP2_STREAMS && payload == REFUSED_STREAM;
                let said = payload.escape_ascii();
                ensure!(
                    is_over,
                    "stream {stream} got a frame of type {kind}: {said}"
                );
                refused += 1;
            }
        }
        Ok(())
    };
    future::try_join(sending, reading).await?;
    task(client, "a small one").await?;

    let far_over = HTTP2_STREAMS + REFUSALS..2 * HTTP2_STREAMS;
    let calls = far_over.flat_map(|number| frame(HEADERS, END_HEADERS, 2 * number + 1, &head));
    let _may_be_closed = to_server.write_all(&Vec::from_iter(calls)).await;
    let mut rest = Vec::new();
    // Short of the time-out of the calls that fit.
    let closed = timeout(Duration::from_secs(10), from_server.read_to_end(&mut rest)).await;
    ensure!(closed.is_ok(), "the connection is still open");
    Ok(())
}
