//! What one caller may take of a server.

use a2akit_core::{ErrorKind, Message, Request, Result, TaskState};
use a2akit_server::{Limits, Rate, demo};
use a2akit_store::MemoryStore;
use tokio::time::sleep;

use crate::link::Database;
use crate::support::{User, seconds};

fn limited(change: impl FnOnce(&mut Limits)) -> User {
    let mut limits = Limits::default();
    change(&mut limits);
    User::of(demo::builder().limits(limits).build())
}

fn is_exhausted<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| error.kind() == ErrorKind::ResourceExhausted)
}

#[tokio::test(start_paused = true)]
async fn anonymous_callers_count_by_address_or_by_ipv6_network() {
    let user = limited(|limits| limits.unfinished_tasks = 1);
    let refused = async |address: &str| {
        let mut user = user.clone();
        user.context.peer = Some(address.parse().unwrap());
        is_exhausted(user.send("ask").await)
    };
    assert!(!refused("192.0.2.1:1").await && !refused("192.0.2.2:1").await);
    assert!(refused("192.0.2.1:2").await && refused("[::ffff:192.0.2.2]:1").await);
    assert!(!refused("[2001:db8::1]:1").await && !refused("[2001:db8:1::1]:1").await);
    assert!(refused("[2001:db8::2]:1").await);
}

#[tokio::test(start_paused = true)]
async fn a_closed_stream_makes_room_for_another() {
    let user = limited(|limits| limits.streams = 1);
    let id = user.send("ask").await.unwrap().id;
    let open = user.subscribe(&id).await.unwrap();
    assert!(is_exhausted(user.subscribe(&id).await));
    let send = || Request::SendStreamingMessage("hi".into());
    assert!(is_exhausted(user.stream(send()).await));
    user.named("another").stream(send()).await.unwrap();
    drop(open);
    user.subscribe(&id).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_caller_over_its_rate_is_told_when_to_come_back() {
    let (per_second, burst) = (0.5, 3);
    let user = limited(|limits| limits.rate = Some(Rate { per_second, burst }));
    for _ in 0..burst {
        user.send("hi").await.unwrap();
    }
    let refusal = user.send("hi").await.unwrap_err();
    assert_eq!(refusal.retry_after(), Some(seconds(2)));
    user.named("another").send("hi").await.unwrap();
    sleep(seconds(2)).await;
    user.send("hi").await.unwrap();
    assert!(is_exhausted(user.send("hi").await));
}

#[tokio::test(start_paused = true)]
async fn a_task_ended_on_another_replica_leaves_the_account() {
    let (database, mut limits) = (Database::default(), Limits::default());
    limits.unfinished_tasks = 1;
    let user = User::of(
        demo::builder()
            .store(database.link())
            .limits(limits)
            .build(),
    );
    let elsewhere = User::of(demo::builder().store(database.link()).build());
    let id = user.send("ask").await.unwrap().id;
    elsewhere.cancel(&id).await.unwrap();
    sleep(seconds(75)).await;
    user.send("ask").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_store_full_of_unfinished_tasks_refuses_new_ones_and_keeps_the_old() {
    let user = User::of((demo::builder().store(MemoryStore::with_capacity(64 << 10))).build());
    let mut waiting = Vec::new();
    while let Ok(task) = user.send("ask").await {
        waiting.push(task.id);
        assert!(waiting.len() < 1000);
    }
    assert!(is_exhausted(user.send("ask").await));
    for id in &waiting {
        assert_eq!(user.state(id).await, TaskState::InputRequired);
        user.cancel(id).await.unwrap();
    }
    user.send("ask").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_streams_without_end_is_stopped() {
    let user = limited(|limits| limits.task_bytes = 1 << 20);
    let under = user.send("stream 2000").await.unwrap();
    assert_eq!(under.status.state, TaskState::Completed);
    for endless in ["stream", "artifacts"].map(|verb| format!("{verb} {}", u64::MAX)) {
        let task = user.send(endless).await.unwrap();
        assert_eq!(task.status.state, TaskState::Failed);
        assert!((1 << 18..2 << 20).contains(&task.weight()));
    }
}

#[tokio::test(start_paused = true)]
async fn answers_cannot_grow_a_task_without_end() {
    let user = limited(|limits| limits.task_bytes = 1 << 20);
    let id = user.send("ask").await.unwrap().id;
    let mut states = Vec::new();
    for _ in 0..3 {
        let parts = vec!["ask".into(), "x".repeat(400 << 10).into()];
        let task = user.send(Message::user(parts).with_task(&id)).await;
        states.push(task.unwrap().status.state);
    }
    let asked = TaskState::InputRequired;
    assert_eq!(states, [asked, asked, TaskState::Failed]);
}
