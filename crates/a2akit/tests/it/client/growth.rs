//! Replies that would take far more memory than their size.

use a2akit::grpc::wire;
use a2akit::{AgentCard, ErrorKind, Json, MAX_CARD_BYTES, Part, Task, ToJson, from_json, v03};
use bytes::Bytes;

use crate::http::support::Running;

#[track_caller]
fn assert_refused<T>(read: a2akit::Result<T>) {
    let error = read.err().expect("it is refused");
    assert!(error.message().contains("near-empty items"), "{error}");
}

#[test]
fn near_empty_items_are_refused_however_they_nest() {
    let items = |item: &str, count: usize| vec![item; count].join(",");
    for list in ["history", "artifacts"] {
        let task = format!(r#"{{"kind":"task","{list}":[{}]}}"#, items("{}", 800_000));
        assert_refused(from_json::<Task>(&task));
        assert_refused(v03::read_webhook(&task));
    }
    let skill = format!(
        r#"{{"securityRequirements":[{}]}}"#,
        items(r#"{"schemes":{"":{}}}"#, 300)
    );
    assert_refused(from_json::<AgentCard>(&format!(
        r#"{{"skills":[{}]}}"#,
        items(&skill, 1000)
    )));

    let empty_message = [5 << 3 | 2, 0];
    assert_refused(wire::decode::<Task>(&empty_message.repeat(500_000).into()));
    let artifact = [
        &[4 << 3 | 2, 120][..],
        &[4 << 3 | 2, 2, 1 << 3 | 2, 0].repeat(30),
    ]
    .concat();
    assert_refused(wire::decode::<Task>(&artifact.repeat(120_000).into()));
}

/// A stored task must open, so the shortest JSON of each item has to pay for its memory.
#[test]
fn no_task_that_we_write_is_refused() {
    fn check<T: ToJson>(item: &T) {
        assert!(size_of::<T>() <= 10 * (item.to_json().len() + ",".len()));
    }

    assert!(size_of::<Part>() <= 20 * wire::encode(&Part::text("a")).len() + 20 * 2);
    check(&String::new());
    check(&a2akit::TaskId::default());
    check(&Part::raw(Bytes::new()));
    check(&a2akit::Artifact::default());
    check(&a2akit::Message::default());

    let mut task = Task::default();
    task.artifacts
        .push(vec![Part::text("word"); 500_000].into());
    assert!(from_json::<Task>(&task.to_json()).unwrap() == task);
    assert!(wire::decode::<Task>(&wire::encode(&task).into()).unwrap() == task);
}

#[test]
fn data_is_compared_whatever_the_order_of_its_keys() {
    let same = |a, b| from_json::<Json>(a).unwrap() == from_json::<Json>(b).unwrap();
    assert!(same(
        r#"[{"a":1,"b":{"\n":[],"d":0.0}}]"#,
        r#"[{"b":{"d":-0.0,"\u000a":[]},"a":1}]"#
    ));
    assert!(same(r#"{"a":1,"a":2}"#, r#"{"a":2}"#));
    for (a, b) in [
        ("[1,2]", "[2,1]"),
        ("[1]", "[1,1]"),
        ("1", "1.0"),
        (r#"{"a":1}"#, r#"{"b":1}"#),
    ] {
        assert!(!same(a, b), "{a} {b}");
    }
}

#[tokio::test]
async fn a_card_has_a_limit_of_its_own() {
    let card = AgentCard::new("Wordy", "x".repeat(MAX_CARD_BYTES)).to_json();
    let answer = move |_| std::future::ready(http::Response::new(card.clone()));
    let serve = a2akit::serve("127.0.0.1:0", a2akit::Agents::new()).route("/card.json", answer);
    let server = Running::start(serve).await;
    let error = a2akit::connect(format!("{}/card.json", server.url))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse);
    assert!(error.message().contains("over 4194304 bytes"), "{error}");
}
