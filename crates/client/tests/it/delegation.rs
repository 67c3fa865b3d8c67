//! Seeing a job through.

use a2akit_client::Answer;
use a2akit_core::{Error, ErrorKind, SendMessageRequest, SendMessageResponse, TaskState};
use serde_json::{Value, json};

use crate::peer::{ClosedPort, Peer, Reply};
use crate::wire::*;

const BINDING: Binding = Binding::JsonRpc;

fn methods(peer: &Peer) -> String {
    let name = |seen: crate::peer::Seen| seen.body["method"].as_str().unwrap().to_owned();
    let names: Vec<_> = peer.seen().into_iter().map(name).collect();
    names.join(" ")
}

fn question(text: &str) -> Value {
    let mut event = status("INPUT_REQUIRED");
    event["statusUpdate"]["status"]["message"] = message(text)["message"].take();
    event
}

fn state(reply: a2akit_core::Result<SendMessageResponse>) -> TaskState {
    match reply.unwrap() {
        SendMessageResponse::Task(task) => task.status.state,
        SendMessageResponse::Message(message) => panic!("a direct reply: {message:?}"),
    }
}

#[tokio::test]
async fn questions_go_to_the_callback_and_answers_to_the_task() {
    let mut stale = snapshot("INPUT_REQUIRED", &["a"]);
    stale["task"]["status"] = question("Which?")["statusUpdate"]["status"].take();
    let peer = Peer::scripted([
        BINDING.events([snapshot("WORKING", &[]), chunk("a"), question("Which?")]),
        BINDING.events([stale, question("Sure?")]),
        BINDING.events([chunk("b"), status("COMPLETED")]),
    ]);
    let mut events = Vec::new();
    let reply = (BINDING.client(&peer).await.delegate("hi"))
        .on_event(|event| events.push(word(event)))
        .on_question(|task| async {
            Ok(format!("Re: {}", task.status.message.unwrap().text()).into())
        })
        .await;
    assert_eq!(reply.unwrap().text(), "ab");
    assert_eq!(
        events.join(" "),
        "task:WORKING +a INPUT_REQUIRED INPUT_REQUIRED +b COMPLETED"
    );
    for (seen, text) in peer.seen()[1..].iter().zip(["Re: Which?", "Re: Sure?"]) {
        let sent = &seen.body["params"]["message"];
        let fields = json!([sent["taskId"], sent["contextId"], sent["parts"][0]["text"]]);
        assert_eq!(fields, json!(["t", "c", text]));
    }
}

#[tokio::test]
async fn an_agent_without_streams_is_polled() {
    let peer = Peer::scripted([
        BINDING.ok(snapshot("SUBMITTED", &[])),
        BINDING.ok(task("WORKING", &["a"])),
        Reply::silence().cut(),
        BINDING.ok(task("INPUT_REQUIRED", &["a"])),
        BINDING.ok(snapshot("COMPLETED", &["a", "b"])),
    ]);
    let mut card = BINDING.card(&peer.url);
    card.capabilities.streaming = None;
    let client = connector()
        .poll_interval(ms(1))
        .connect(card)
        .await
        .unwrap();
    let request = SendMessageRequest {
        tenant: "mine".to_owned(),
        .."hi".into()
    };
    let mut events = Vec::new();
    let job = client
        .delegate(request)
        .on_event(|event| events.push(word(event)));
    let reply = job.on_question(|_| async { Ok("yes".into()) }).await;
    assert_eq!(reply.unwrap().text(), "ab");
    assert_eq!(
        events.join(" "),
        "task:SUBMITTED =a WORKING INPUT_REQUIRED +b COMPLETED"
    );
    assert_eq!(
        methods(&peer),
        "SendMessage GetTask GetTask GetTask SendMessage"
    );
    assert_eq!(
        peer.seen()[0].body["params"]["configuration"]["returnImmediately"],
        true
    );
    assert!(
        peer.seen()
            .iter()
            .all(|seen| seen.body["params"]["tenant"] == "mine")
    );
}

#[tokio::test]
async fn an_agent_that_only_claims_to_stream_gets_a_plain_send() {
    let peer = Peer::scripted([
        BINDING.refusal("UNSUPPORTED_OPERATION"),
        BINDING.ok(message("pong")),
    ]);
    assert_eq!(
        BINDING
            .client(&peer)
            .await
            .delegate("hi")
            .await
            .unwrap()
            .text(),
        "pong"
    );
    assert_eq!(methods(&peer), "SendStreamingMessage SendMessage");
}

#[tokio::test]
async fn a_wait_that_nothing_answers_is_returned() {
    let peer = Peer::scripted([BINDING.events([question("Which?")])]);
    let client = BINDING.client(&peer).await;
    let stopped = client
        .delegate("hi")
        .on_question(|_| async { Ok(Answer::Stop) });
    let other_callback = client
        .delegate("hi")
        .on_authorization(|_| async { Ok("key".into()) });
    for job in [stopped, other_callback] {
        assert_eq!(
            state(job.cancel_on_give_up().await),
            TaskState::InputRequired
        );
    }
    assert_eq!(peer.seen().len(), 2);
}

#[tokio::test]
async fn an_authorization_given_out_of_band_is_waited_for() {
    let waiting = snapshot("AUTH_REQUIRED", &[]);
    let granted = BINDING.events([waiting.clone(), status("WORKING"), status("COMPLETED")]);
    let closing = BINDING.events([waiting]).end();
    for replies in [
        vec![granted.clone()],
        vec![closing.clone(), closing, granted],
    ] {
        let (peer, mut asked) = (Peer::scripted(replies), 0);
        let job = BINDING
            .client(&peer)
            .await
            .delegate("hi")
            .on_authorization(|_| {
                asked += 1;
                async { Ok(Answer::Wait) }
            });
        assert_eq!(state(job.await), TaskState::Completed);
        assert_eq!(asked, 1);
    }
}

#[tokio::test]
async fn an_answer_whose_connection_breaks_counts_only_if_the_task_has_moved_on() {
    for (now, outcome) in [
        ("COMPLETED", Ok(())),
        ("INPUT_REQUIRED", Err(ErrorKind::Unavailable)),
    ] {
        let asking = BINDING.events([status("INPUT_REQUIRED")]);
        let peer = Peer::scripted([
            asking,
            Reply::silence().cut(),
            BINDING.events([snapshot(now, &[])]),
        ]);
        let job = BINDING.client(&peer).await.delegate("hi");
        let reply = job.on_question(|_| async { Ok("yes".into()) }).await;
        assert_eq!(reply.map(drop).map_err(|error| error.kind()), outcome);
        assert_eq!(
            methods(&peer),
            "SendStreamingMessage SendStreamingMessage SubscribeToTask"
        );
    }
}

#[tokio::test]
async fn giving_up_names_the_task_and_cancels_it_only_if_asked_to() {
    for cancels in [false, true] {
        for (kind, sends) in [
            (ErrorKind::ResourceExhausted, 3),
            (ErrorKind::DeadlineExceeded, 1),
            (ErrorKind::PermissionDenied, 1),
        ] {
            let peer = Peer::start(|seen| match seen.body["method"].as_str() {
                Some("CancelTask") => BINDING.ok(task("CANCELED", &[])),
                _ => BINDING.events([question("Again?")]),
            });
            let job = BINDING.client(&peer).await.delegate("hi").max_rounds(2);
            let job = match kind {
                ErrorKind::ResourceExhausted => job.on_question(|_| async { Ok("yes".into()) }),
                ErrorKind::DeadlineExceeded => job
                    .time_limit(ms(400))
                    .on_question(|_| std::future::pending()),
                _ => job.on_question(move |_| async move { Err(Error::new(kind, "no")) }),
            };
            let job = if cancels {
                job.cancel_on_give_up()
            } else {
                job
            };
            let error = job.await.unwrap_err();
            assert_eq!((error.kind(), &*error.metadata()["taskId"]), (kind, "t"));
            assert_eq!(peer.seen().len(), sends + usize::from(cancels));
            assert_eq!(methods(&peer).ends_with("CancelTask"), cancels);
        }
    }
}

#[tokio::test]
async fn dropping_a_delegation_can_cancel_its_task() {
    let canceled = BINDING.ok(task("CANCELED", &[])).cut();
    let peer = Peer::scripted([BINDING.events([snapshot("WORKING", &[])]), canceled]);
    let started = tokio::sync::Notify::new();
    let job = BINDING
        .client(&peer)
        .await
        .delegate("hi")
        .cancel_on_give_up();
    tokio::select! {
        reply = job.on_event(|_| started.notify_one()).into_future() => panic!("{reply:?}"),
        () = started.notified() => {}
    }
    peer.closed(2).await;
    assert_eq!(methods(&peer), "SendStreamingMessage CancelTask");
}

#[tokio::test]
async fn a_task_is_picked_up_from_its_id_once_the_agent_is_back() {
    let port = ClosedPort::new();
    let client = connector()
        .retries(0)
        .connect(BINDING.card(&port.url))
        .await
        .unwrap();
    let job = client
        .resume("t")
        .on_question(|_| async { Ok("yes".into()) });
    let (reply, peer) = tokio::join!(job.into_future(), async {
        tokio::time::sleep(ms(200)).await;
        port.open(|seen| match seen.body["method"].as_str() {
            Some("SendStreamingMessage") => BINDING.events([chunk("b"), status("COMPLETED")]),
            Some("GetTask") => BINDING.ok(task("INPUT_REQUIRED", &["a"])),
            _ => BINDING.events([snapshot("INPUT_REQUIRED", &["a"])]),
        })
    });
    assert_eq!(reply.unwrap().text(), "ab");
    assert!(methods(&peer).ends_with(" SendStreamingMessage"));
}
