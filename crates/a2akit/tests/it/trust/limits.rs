//! What one caller may take.

use std::time::Duration;

use a2akit::{Error, ErrorKind, Limits, Mount, Rate, demo};

use super::support::{Running, WAYS, builder, by_key, config, waiting_task, who};

async fn limited(change: impl FnOnce(&mut Limits)) -> Running {
    let mut limits = Limits::default();
    change(&mut limits);
    let server = builder(demo::card()).limits(limits).build().unwrap();
    Running::agents(Mount::from(server).auth(by_key().allow_anonymous())).await
}

#[track_caller]
fn assert_told_to_wait(error: Option<Error>, about: &str) -> Duration {
    let error = error.expect("it is refused");
    assert_eq!(error.kind(), ErrorKind::ResourceExhausted, "{error}");
    assert!(error.message().contains(about), "{error}");
    error.retry_after().expect("it says when to try again")
}

#[tokio::test]
async fn a_callers_rate_is_counted_across_bindings() {
    let rate = Rate {
        per_second: 1.0 / 3600.0,
        burst: 6,
    };
    let server = limited(|limits| limits.rate = Some(rate)).await;
    for way in WAYS {
        assert_eq!(
            who(&server.client(way, "alice").await).await.unwrap(),
            "alice"
        );
    }
    for way in WAYS {
        let refusal = server
            .client(way, "alice")
            .await
            .send_message("who")
            .await
            .err();
        let wait = assert_told_to_wait(refusal, "too many requests");
        assert!((3000..=3600).contains(&wait.as_secs()), "{wait:?} {way:?}");
        assert_eq!(who(&server.client(way, "bob").await).await.unwrap(), "bob");
    }
    let head = server
        .reply_head("GET /tasks", "x-api-key: alice-key\r\n\r\n")
        .await;
    assert!(
        head.starts_with("http/1.1 429") && head.contains("retry-after: 3"),
        "{head}"
    );
}

#[tokio::test]
async fn unfinished_tasks_are_counted_by_caller_or_by_address() {
    let server = limited(|limits| limits.unfinished_tasks = 1).await;
    waiting_task(&server.anonymous(WAYS[0]).await).await;
    for way in WAYS {
        let on_another_connection = server.anonymous(way).await;
        assert_told_to_wait(
            on_another_connection.send_message("ask").await.err(),
            "tasks",
        );
        let alice = server.client(way, "alice").await;
        let task = waiting_task(&alice).await;
        assert_told_to_wait(alice.send_message("ask").await.err(), "unfinished tasks");
        alice.cancel_task(task.id).await.unwrap();
    }
}

#[tokio::test]
async fn streams_are_counted_by_caller() {
    let server = limited(|limits| limits.streams = 1).await;
    let alice = server.client(WAYS[0], "alice").await;
    let task = waiting_task(&alice).await.id;
    let _open = alice.subscribe_to_task(&task).await.unwrap();
    for way in WAYS {
        let refusal = server
            .client(way, "alice")
            .await
            .subscribe_to_task(&task)
            .await
            .err();
        assert_told_to_wait(refusal, "open streams");
    }
    let bob = server.client(WAYS[0], "bob").await;
    let reply = bob
        .send_streaming_message("hi")
        .await
        .unwrap()
        .finish()
        .await;
    assert_eq!(reply.unwrap().text(), "hi");
}

#[tokio::test]
async fn a_task_has_only_so_many_push_configs() {
    let server = limited(|limits| limits.push_configs_per_task = 1).await;
    let alice = server.client(WAYS[0], "alice").await;
    let task = waiting_task(&alice).await.id;
    alice.create_push_config(config(&task, "a")).await.unwrap();
    let error = alice
        .create_push_config(config(&task, "b"))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ResourceExhausted);
}
