//! Streams that are cut, end early, never end, or start in the middle.

use a2akit_core::{Message, TaskState};
use a2akit_http::client::HttpClient;
use serde_json::json;

use crate::peer::{Peer, Reply};
use crate::wire::*;

/// Streams a send from a peer that gives these replies in turn, on each binding. It checks the
/// events, the assembled text, and that no reply went unused or was used twice.
async fn check(replies: impl Fn(Binding) -> Vec<Reply>, events: &str, text: &str) {
    for binding in BINDINGS {
        let peer = Peer::scripted(replies(binding));
        let client = binding.client(&peer).await;
        let mut stream = client.send_streaming_message("hi").await.unwrap();
        assert_eq!(words(&mut stream).await, events, "{binding:?}");
        assert_eq!(stream.finish().await.unwrap().text(), text);
        assert_eq!(peer.seen().len(), replies(binding).len());
    }
}

fn begun(binding: Binding) -> Reply {
    binding.events([snapshot("WORKING", &[]), chunk("a"), chunk("b")])
}

#[tokio::test]
async fn any_line_ending_comment_and_split_is_read() {
    for ending in ["\n", "\r", "\r\n"] {
        let replies = |binding: Binding| {
            let events = [snapshot("WORKING", &[]), chunk("é"), status("COMPLETED")];
            let lines = events.map(|event| format!("{:#}", binding.wrap(event)));
            let data = lines.map(|lines| format!("data:{}", lines.replace('\n', "\ndata: ")));
            let text = data.join("\n\n: hello\n\nevent: ping\ndata: 1\n\ndata:\n\n");
            let text = text.replace('\n', ending);
            vec![
                (text.as_bytes().chunks(1))
                    .fold(Reply::stream(), Reply::chunk)
                    .end(),
            ]
        };
        check(replies, "task:WORKING +é COMPLETED", "é").await;
    }
}

#[tokio::test]
async fn a_stream_that_ends_early_is_subscribed_to_again() {
    let torn = |reply: Reply| reply.chunk("data: {\"artifactUp").end();
    let shutting_down = |reply: Reply| {
        reply.chunk(format!(
            "event: error\ndata: {}\n\n",
            Binding::Rest.error("UNAVAILABLE")
        ))
    };
    for interrupt in [Reply::cut, Reply::end, torn, shutting_down] {
        let replies = |binding: Binding| {
            let caught_up = snapshot("WORKING", &["a", "b", "c", "d"]);
            let rest = binding.events([caught_up, chunk("e"), status("COMPLETED")]);
            vec![interrupt(begun(binding)), rest]
        };
        check(replies, "task:WORKING +a +b +cd +e COMPLETED", "abcde").await;
    }
}

#[tokio::test]
async fn a_task_that_ended_meanwhile_is_got() {
    let replies = |binding: Binding| {
        let ended = binding.ok(task("COMPLETED", &["a", "b", "c"]));
        vec![
            begun(binding).cut(),
            binding.refusal("UNSUPPORTED_OPERATION"),
            ended,
        ]
    };
    check(replies, "task:WORKING +a +b +c COMPLETED", "abc").await;
}

#[tokio::test]
async fn a_peer_that_cannot_subscribe_or_gives_no_snapshot_is_polled() {
    let refusing = |binding: Binding| binding.refusal("METHOD_NOT_FOUND");
    let gapped = |binding: Binding| binding.events([chunk("d")]);
    for subscription in [refusing, gapped] {
        let replies = |binding: Binding| {
            vec![
                begun(binding).cut(),
                subscription(binding),
                binding.ok(task("WORKING", &["a", "b", "c"])),
                binding.ok(task("WORKING", &["a"])),
                binding.ok(task("COMPLETED", &["a", "b", "c", "d"])),
            ]
        };
        check(replies, "task:WORKING +a +b +c +d COMPLETED", "abcd").await;
    }
}

#[tokio::test]
async fn a_snapshot_is_compared_with_what_was_shown() {
    for (stored, events, text) in [
        (&["abc"][..], "+c +d", "abcd"),
        (&["ab", "c"], "+c +d", "abcd"),
        (&["a", "b"], "+d", "abd"),
        (&["x"], "=x +d", "xd"),
        (&[], "+d", "abd"),
    ] {
        let replies = |binding: Binding| {
            let rest = [snapshot("WORKING", stored), chunk("d"), status("COMPLETED")];
            vec![begun(binding).cut(), binding.events(rest)]
        };
        check(
            replies,
            &format!("task:WORKING +a +b {events} COMPLETED"),
            text,
        )
        .await;
    }
}

#[tokio::test]
async fn chunks_that_follow_a_lagging_snapshot_are_not_shown_twice() {
    let replies = |binding: Binding| {
        let lagging = snapshot("WORKING", &["a"]);
        let rest = [lagging, chunk("b"), chunk("b"), status("COMPLETED")];
        vec![begun(binding).cut(), binding.events(rest)]
    };
    check(replies, "task:WORKING +a +b +b COMPLETED", "abb").await;
}

#[tokio::test]
async fn a_stream_never_ends_cleanly_on_an_unsettled_task() {
    let binding = Binding::Rest;
    let peer = Peer::scripted([begun(binding).end(), Reply::silence().cut()]);
    let client = connector()
        .patience(ms(200))
        .connect(binding.card(&peer.url))
        .await;
    let stream = client.unwrap().send_streaming_message("hi").await;
    assert_eq!(
        words(&mut stream.unwrap()).await,
        "task:WORKING +a +b !Unavailable"
    );

    let peer = Peer::scripted([Reply::stream().end()]);
    let stream = binding
        .client(&peer)
        .await
        .send_streaming_message("hi")
        .await;
    assert_eq!(words(&mut stream.unwrap()).await, "!Unavailable");
}

#[tokio::test]
async fn control_comes_back_although_the_peer_leaves_the_stream_open() {
    for state in ["INPUT_REQUIRED", "COMPLETED"] {
        let replies = |binding: Binding| vec![binding.events([chunk("a"), status(state)])];
        check(replies, &format!("+a {state}"), "a").await;
    }
    check(
        |binding| vec![binding.events([message("pong")])],
        "said:pong",
        "pong",
    )
    .await;
    check(
        |binding| vec![binding.ok(message("pong"))],
        "said:pong",
        "pong",
    )
    .await;
}

#[tokio::test]
async fn a_stream_goes_on_through_an_authorization_and_finish_does_not() {
    let events = [
        snapshot("AUTH_REQUIRED", &[]),
        chunk("a"),
        status("COMPLETED"),
    ];
    let replies = |binding: Binding| vec![binding.events(events.clone())];
    check(replies, "task:AUTH_REQUIRED +a COMPLETED", "a").await;

    let peer = Peer::scripted([Binding::Rest.events([status("AUTH_REQUIRED")])]);
    let stream = Binding::Rest
        .client(&peer)
        .await
        .send_streaming_message("hi")
        .await;
    assert_eq!(stream.unwrap().finish().await.unwrap().text(), "");
}

#[tokio::test]
async fn an_answer_or_a_subscription_looks_past_the_question_that_it_starts_at() {
    let binding = Binding::JsonRpc;
    let events = [
        snapshot("INPUT_REQUIRED", &[]),
        status("WORKING"),
        status("INPUT_REQUIRED"),
    ];
    let client = binding
        .client(&Peer::scripted([binding.events(events)]))
        .await;
    let answer = client.send_streaming_message(Message::user("yes").with_task("t"));
    for stream in [answer.await, client.subscribe_to_task("t").await] {
        let seen = words(&mut stream.unwrap()).await;
        assert_eq!(seen, "task:INPUT_REQUIRED WORKING INPUT_REQUIRED");
    }
}

#[tokio::test]
async fn a_subscription_that_starts_with_an_update_finishes_with_the_whole_task() {
    let binding = Binding::Rest;
    let whole = binding.ok(task("COMPLETED", &["a", "b"]));
    let peer = Peer::scripted([binding.events([chunk("b"), status("COMPLETED")]), whole]);
    let mut stream = binding
        .client(&peer)
        .await
        .subscribe_to_task("t")
        .await
        .unwrap();
    assert_eq!(words(&mut stream).await, "+b COMPLETED");
    assert_eq!(stream.finish().await.unwrap().text(), "ab");
}

#[tokio::test]
async fn a_silent_stream_is_replaced_and_keep_alives_prevent_that() {
    let binding = Binding::Rest;
    let alive = (0..8).fold(begun(binding), |reply, _| {
        reply.chunk_after(ms(100), ":\n\n")
    });
    let alive = alive.chunk(format!("data: {}\n\n", chunk("c")));
    let ended = binding.events([snapshot("COMPLETED", &["a", "b", "c", "d"])]);
    let peer = Peer::scripted([alive, ended]);
    let http = HttpClient::builder().idle_timeout(ms(600)).build().unwrap();
    let client = connector_with(http)
        .connect(binding.card(&peer.url))
        .await
        .unwrap();
    let mut stream = client.send_streaming_message("hi").await.unwrap();
    assert_eq!(
        words(&mut stream).await,
        "task:WORKING +a +b +c +d COMPLETED"
    );
}

#[tokio::test]
async fn an_event_and_the_assembled_task_are_capped() {
    let binding = Binding::Rest;
    let http = HttpClient::builder().max_reply_bytes(2000).build().unwrap();
    let connector = connector_with(http).max_task_bytes(20_000);
    for events in [
        vec![chunk(&"x".repeat(2000))],
        vec![chunk(&"x".repeat(1000)); 40],
    ] {
        let peer = Peer::scripted([binding.events(events)]);
        let client = connector.connect(binding.card(&peer.url)).await.unwrap();
        let mut stream = client.send_streaming_message("hi").await.unwrap();
        assert!(words(&mut stream).await.ends_with("!PayloadTooLarge"));
    }
}

#[tokio::test]
async fn waiting_gives_a_task_that_needs_its_caller_or_has_ended() {
    let binding = Binding::JsonRpc;
    for (events, state) in [
        (
            json!([snapshot("INPUT_REQUIRED", &[])]),
            TaskState::InputRequired,
        ),
        (
            json!([
                snapshot("WORKING", &[]),
                status("SUBMITTED"),
                status("FAILED")
            ]),
            TaskState::Failed,
        ),
    ] {
        let peer = Peer::scripted([binding.events(events.as_array().unwrap().clone())]);
        let task = binding.client(&peer).await.wait("t").await.unwrap();
        assert_eq!(task.status.state, state);
    }
}

#[tokio::test]
async fn artifacts_without_ids_are_neither_lost_nor_repeated() {
    let artifact = |texts: &[&str]| {
        let parts: Vec<_> = texts.iter().map(|text| json!({"text": text})).collect();
        json!({"parts": parts})
    };
    let update = |text: &str, append: bool| json!({"artifactUpdate": {"taskId": "t", "append": append, "artifact": artifact(&[text])}});
    for binding in BINDINGS {
        let mut stored = snapshot("WORKING", &[]);
        stored["task"]["artifacts"] = json!([artifact(&["a"]), artifact(&["b", "c", "d"])]);
        let first = [
            snapshot("WORKING", &[]),
            update("a", false),
            update("b", false),
            update("c", true),
        ];
        let rest = [stored, update("e", false), status("COMPLETED")];
        let peer = Peer::scripted([binding.events(first).cut(), binding.events(rest)]);
        let client = binding.client(&peer).await;
        let mut stream = client.send_streaming_message("hi").await.unwrap();
        assert_eq!(
            words(&mut stream).await,
            "task:WORKING =a =b +c +d =e COMPLETED"
        );
        let artifacts = stream.task().unwrap().artifacts.iter();
        let texts: Vec<_> = artifacts.map(|artifact| artifact.text()).collect();
        assert_eq!(texts, ["a", "bcd", "e"]);
    }
}

#[tokio::test]
async fn an_unknown_state_is_waited_out_but_not_for_ever() {
    let stateless = || json!({"id": "t", "contextId": "c"});
    let opening = |binding: Binding| {
        let first = binding.events([json!({"task": stateless()})]).end();
        vec![first, binding.refusal("METHOD_NOT_FOUND")]
    };
    let recovering = |binding: Binding| {
        [
            opening(binding),
            vec![binding.ok(task("COMPLETED", &["a"]))],
        ]
        .concat()
    };
    check(recovering, "task:UNSPECIFIED =a COMPLETED", "a").await;
    for binding in BINDINGS {
        let peer = Peer::scripted([opening(binding), vec![binding.ok(stateless())]].concat());
        let client = binding.client(&peer).await.with_patience(ms(50));
        let mut stream = client.send_streaming_message("hi").await.unwrap();
        assert_eq!(
            words(&mut stream).await,
            "task:UNSPECIFIED !InvalidAgentResponse"
        );
    }
}
