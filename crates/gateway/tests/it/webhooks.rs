//! Webhooks that the gateway keeps, for agents that know nothing of them.

use std::sync::Arc;

use a2akit::store::{MemoryStore, Store};
use a2akit::{
    ErrorKind, Message, Request, SendMessageRequest, Server, TaskPushNotificationConfig, TaskState,
    Version, demo,
};
use a2akit_gateway::{Gateway, Upstream};

use crate::support::*;

fn with_hook(message: impl Into<Message>, hook: &TaskPushNotificationConfig) -> SendMessageRequest {
    let mut request = SendMessageRequest::from(message);
    (request.configuration.get_or_insert_default()).task_push_notification_config =
        Some(hook.clone());
    request
}

#[tokio::test]
async fn every_event_is_posted_once_and_no_secret_goes_upstream() {
    let seen = Seen::default();
    let agent = agent(seen.mount(demo_server())).await;
    let (gateway, (hook, mut posts)) = (run(guarding(&agent)).await, receiver());
    let alice = gateway.client_as("alice", "").await;
    let asked = task(
        &alice,
        with_hook(Message::user("ask").with_context("chat"), &hook),
    )
    .await;
    assert_eq!(
        (asked.status.state, &*asked.context_id),
        (TaskState::InputRequired, "chat")
    );
    assert_eq!(
        until(&mut posts, "InputRequired").await,
        "task Submitted|Working|InputRequired"
    );

    // The answer repeats the webhook, as clients do.
    let answer = with_hook(Message::user("blue").with_task(&asked.id), &hook);
    let mut events = open(&alice, Request::SendStreamingMessage(answer))
        .await
        .unwrap();
    assert_eq!(
        until(&mut events, "Completed").await,
        "task Working|blue|Completed"
    );
    assert_eq!(
        until(&mut posts, "Completed").await,
        "Working|blue|Completed"
    );
    let list = a2akit::ListTaskPushNotificationConfigsRequest {
        task_id: asked.id,
        ..Default::default()
    };
    assert_eq!(
        alice.list_push_configs(list).await.unwrap().configs.len(),
        1
    );
    assert!(
        seen.0
            .lock()
            .unwrap()
            .iter()
            .all(|(_, json)| !json.contains("hook"))
    );
}

#[tokio::test]
async fn the_task_is_followed_after_its_caller_has_left() {
    let agent = agent(demo_server()).await;
    let (gateway, (hook, mut posts)) = (run(guarding(&agent)).await, receiver());
    let mut request = with_hook("stream 2 100", &hook);
    request.configuration.as_mut().unwrap().return_immediately = true;
    let begun = task(&gateway.client_as("alice", "").await, request).await;
    assert!(!begun.status.state.is_settled());
    assert_eq!(
        until(&mut posts, "Completed").await,
        "task Submitted|Working|0 |1 |Completed"
    );
}

#[tokio::test]
async fn a_replica_goes_on_where_one_has_stopped() {
    let (agent, store) = (agent(demo_server()).await, Arc::new(MemoryStore::default()));
    let replica = || run(guarding(&agent).store(store.clone() as Arc<dyn Store>));
    let (first, (mut hook, mut posts)) = (replica().await, receiver());
    let alice = first.client_as("alice", "").await;
    (hook.task_id, hook.id) = (task(&alice, "ask").await.id, "hook".into());
    alice.create_push_config(hook.clone()).await.unwrap();
    first.stop().await;

    task(
        &agent.client("").await,
        Message::user("blue").with_task(&hook.task_id),
    )
    .await;
    let second = replica().await;
    assert_eq!(until(&mut posts, "Completed").await, "blue|Completed");
    let alice = second.client_as("alice", "").await;
    assert_eq!(
        alice.get_push_config(&hook.task_id, "hook").await.unwrap(),
        hook
    );
}

#[tokio::test]
async fn a_gateway_to_another_agent_leaves_the_task_alone() {
    let (spy, store) = (Seen::default(), Arc::new(MemoryStore::default()));
    let (own, other) = (
        agent(demo_server()).await,
        agent(spy.mount(demo_server())).await,
    );
    let gateway = |agent| run(guarding(agent).store(store.clone() as Arc<dyn Store>));
    let (first, (mut hook, mut posts)) = (gateway(&own).await, receiver());
    let alice = first.client_as("alice", "").await;
    (hook.task_id, hook.id) = (task(&alice, "ask").await.id, "hook".into());
    alice.create_push_config(hook.clone()).await.unwrap();
    first.stop().await;

    let stranger = gateway(&other).await;
    eventually("the other agent is asked", async || {
        !spy.0.lock().unwrap().is_empty()
    })
    .await;
    stranger.stop().await;
    let answer = Message::user("blue").with_task(&hook.task_id);
    task(&own.client("").await, answer).await;
    let _second = gateway(&own).await;
    assert_eq!(until(&mut posts, "Completed").await, "blue|Completed");
}

#[tokio::test]
async fn a_cancel_is_posted_in_the_version_of_the_config() {
    let agent = agent(demo_server()).await;
    let gateway = run(builder().agent("a", Upstream::unsigned(&agent.url).required())).await;
    let client = gateway
        .connect(a2akit::connector().version(Version::V0_3), "/a")
        .await;
    let (mut hook, mut posts) = receiver();
    hook.task_id = task(&client, "ask").await.id;
    client.create_push_config(hook.clone()).await.unwrap();
    client.cancel_task(hook.task_id).await.unwrap();
    assert_eq!(until(&mut posts, "task Canceled").await, "task Canceled");
}

#[tokio::test]
async fn an_agent_that_does_not_stream_is_polled() {
    let mut card = demo::card();
    card.capabilities.streaming = Some(false);
    let agent = agent(Server::builder(card, demo::agent).build().unwrap()).await;
    let (gateway, (hook, mut posts)) = (run(guarding(&agent)).await, receiver());
    let mut request = with_hook("sleep 300", &hook);
    request.configuration.as_mut().unwrap().return_immediately = true;
    task(&gateway.client_as("alice", "").await, request).await;
    assert!(
        until(&mut posts, "Completed")
            .await
            .ends_with("|done|Completed")
    );
}

#[tokio::test]
async fn a_private_receiver_is_refused_before_the_agent_is_called() {
    let seen = Seen::default();
    let (agent, (hook, _posts)) = (agent(seen.mount(demo_server())).await, receiver());
    let gateway = || Gateway::builder().agent("", Upstream::unsigned(&agent.url).required());
    for (gateway, kind) in [
        (
            gateway().webhooks(a2akit::webhooks::sender()),
            ErrorKind::InvalidParams,
        ),
        (gateway(), ErrorKind::PushNotificationNotSupported),
    ] {
        let gateway = run(gateway).await;
        refused(
            gateway
                .client("")
                .await
                .send_message(with_hook("hi", &hook))
                .await,
            kind,
        );
    }
    assert!(seen.0.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_task_that_streams_without_end_is_mirrored_only_so_far() {
    let agent = agent(demo_server()).await;
    let (store, mut limits) = (Arc::new(MemoryStore::default()), a2akit::Limits::default());
    limits.task_bytes = 20_000;
    let gateway = run(guarding(&agent)
        .store(store.clone() as Arc<dyn Store>)
        .limits(limits))
    .await;
    let (alice, (hook, _posts)) = (gateway.client_as("alice", "").await, receiver());
    let mut request = with_hook("stream 1000000 1", &hook);
    (request.configuration.get_or_insert_default()).return_immediately = true;
    let id = task(&alice, request).await.id;
    let key = a2akit::store::Scope::new("", "alice").key(&id);
    let stored = async || store.load(&key).await.unwrap().unwrap();
    eventually("it is given up", async || {
        stored().await.state.is_terminal()
    })
    .await;
    assert!(stored().await.head.seq < 200);
    assert_eq!(
        alice.get_task(&id).await.unwrap().status.state,
        TaskState::Working
    );
}
