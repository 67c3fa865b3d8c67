//! What is repeated, and what never is.

use std::time::Instant;

use a2akit_core::ErrorKind;

use crate::peer::{ClosedPort, Peer, Reply};
use crate::wire::*;

#[tokio::test]
async fn a_read_is_repeated_after_a_passing_failure() {
    for binding in BINDINGS {
        let found = binding.ok(task("WORKING", &[]));
        let peer = Peer::scripted([Reply::silence().cut(), Reply::json(503, ""), found]);
        binding.client(&peer).await.get_task("t").await.unwrap();
        assert_eq!(peer.seen().len(), 3);
    }
}

#[tokio::test]
async fn retries_run_out_and_a_lasting_error_gets_none() {
    let binding = Binding::Rest;
    for (reply, attempts) in [
        (Reply::json(503, ""), 3),
        (binding.refusal("TASK_NOT_FOUND"), 1),
        (Reply::http(429, "retry-after: 3600\r\n", ""), 1),
        (
            Reply::http(429, &format!("retry-after: {}\r\n", u64::MAX), ""),
            1,
        ),
    ] {
        let peer = Peer::scripted([reply]);
        let client = connector()
            .retries(2)
            .connect(binding.card(&peer.url))
            .await;
        client.unwrap().get_task("t").await.unwrap_err();
        assert_eq!(peer.seen().len(), attempts);
    }
}

#[tokio::test]
async fn retry_after_is_waited_for() {
    let found = Binding::Rest.ok(task("WORKING", &[]));
    let peer = Peer::scripted([Reply::http(429, "retry-after: 1\r\n", ""), found]);
    let start = Instant::now();
    Binding::Rest
        .client(&peer)
        .await
        .get_task("t")
        .await
        .unwrap();
    assert!(start.elapsed() >= ms(1000));
}

#[tokio::test]
async fn a_send_that_may_have_arrived_is_not_repeated() {
    for binding in BINDINGS {
        for reply in [
            Reply::silence().cut(),
            Reply::json(503, ""),
            Reply::stream().cut(),
        ] {
            let peer = Peer::scripted([reply]);
            let client = binding.client(&peer).await;
            assert!(!client.send_message("hi").await.unwrap_err().is_unsent());
            assert!(!client.delegate("hi").await.unwrap_err().is_unsent());
            let streamed = async { client.send_streaming_message("hi").await?.finish().await };
            assert_eq!(streamed.await.unwrap_err().kind(), ErrorKind::Unavailable);
            assert_eq!(peer.seen().len(), 3);
        }
    }
}

#[tokio::test]
async fn a_send_that_never_left_is_repeated() {
    let (binding, port) = (Binding::JsonRpc, ClosedPort::new());
    let card = binding.card(&port.url);
    let impatient = connector().retries(0).connect(card.clone()).await.unwrap();
    assert!(impatient.send_message("hi").await.unwrap_err().is_unsent());

    let client = connector().connect(card).await.unwrap();
    let (reply, peer) = tokio::join!(client.send_message("hi"), async {
        tokio::time::sleep(ms(30)).await;
        port.open(move |_| binding.ok(message("pong")))
    });
    assert_eq!((&*reply.unwrap().text(), peer.seen().len()), ("pong", 1));
}

#[tokio::test]
async fn a_send_is_repeated_as_it_was_if_the_agent_deduplicates() {
    for binding in BINDINGS {
        let peer = Peer::scripted([
            Reply::silence().cut(),
            binding.ok(message("pong")),
            Reply::stream().cut(),
            Reply::stream().end(),
            binding.events([snapshot("COMPLETED", &["a"])]),
        ]);
        let card = deduplicating(binding.card(&peer.url));
        let client = connector().connect(card).await.unwrap();
        assert_eq!(client.send_message("hi").await.unwrap().text(), "pong");
        let stream = client.send_streaming_message("hi").await.unwrap();
        assert_eq!(stream.finish().await.unwrap().text(), "a");
        let seen = peer.seen();
        assert_eq!(
            (&seen[0].body, &seen[2].body),
            (&seen[1].body, &seen[4].body)
        );
    }
}
