//! Delivering webhooks to receivers that fail.

use a2akit_core::{
    AuthenticationInfo, DeleteTaskPushNotificationConfigRequest, ErrorKind, Message, Part, Request,
    SendMessageRequest, TaskState,
};
use a2akit_server::{Limits, demo};
use a2akit_store::MemoryStore;
use tokio::time::{Instant, sleep};

use crate::link::Database;
use crate::support::{Receiver, User, config, hooked, seconds};

fn posting_to(receiver: &Receiver) -> User {
    User::of(demo::builder().webhooks(receiver.clone()).build())
}

fn pauses(receiver: &Receiver) -> Vec<f64> {
    let pause = |pair: &[crate::support::Post]| (pair[1].at - pair[0].at).as_secs_f64();
    receiver.posts().windows(2).map(pause).collect()
}

#[tokio::test(start_paused = true)]
async fn a_post_carries_the_token_under_both_names_and_the_credentials() {
    let (receiver, mut request) = (Receiver::answering(|_| 200), hooked("hi"));
    let mut config = config("hook");
    config.token = "token".into();
    config.authentication = Some(AuthenticationInfo {
        scheme: "Bearer".into(),
        credentials: "secret".into(),
    });
    (request.configuration.as_mut().unwrap()).task_push_notification_config = Some(config);
    let user = posting_to(&receiver);
    user.send(request).await.unwrap();
    sleep(seconds(1)).await;
    assert_eq!(receiver.outline(), "Submitted Working hi Completed");
    let headers = &receiver.posts()[0].head.headers;
    assert_eq!(headers["x-a2a-notification-token"], "token");
    assert_eq!(headers["a2a-notification-token"], "token");
    assert_eq!(headers["authorization"], "Bearer secret");
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_from_one_second_and_keep_the_order() {
    let receiver = Receiver::answering(|earlier| if (1..7).contains(&earlier) { 503 } else { 200 });
    let user = posting_to(&receiver);
    user.send(hooked("stream 2")).await.unwrap();
    sleep(seconds(120)).await;
    assert_eq!(receiver.outline(), "Submitted Working 0 1 Completed");
    let pauses = pauses(&receiver);
    assert!((0.8..1.3).contains(&pauses[1]), "{pauses:?}");
    assert!((7.0..32.0).contains(&pauses[6]), "{pauses:?}");
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured() {
    let receiver = Receiver::answering(|earlier| if earlier == 0 { 429 } else { 200 });
    let user = posting_to(&receiver);
    user.send(hooked("hi")).await.unwrap();
    sleep(seconds(120)).await;
    assert!((90.0..92.0).contains(&pauses(&receiver)[0]));
}

#[tokio::test(start_paused = true)]
async fn a_dead_receiver_is_given_up_after_the_stated_time() {
    let (receiver, mut limits) = (Receiver::answering(|_| 500), Limits::default());
    limits.webhook_retry_time = seconds(60);
    let user = User::of((demo::builder().webhooks(receiver.clone()).limits(limits)).build());
    let began = Instant::now();
    user.send(hooked("hi")).await.unwrap();
    sleep(seconds(1000)).await;
    let last = receiver.posts().last().unwrap().at - began;
    assert!((seconds(60)..seconds(140)).contains(&last), "{last:?}");
}

#[tokio::test(start_paused = true)]
async fn a_silent_receiver_delays_neither_the_task_nor_another_webhook() {
    let receiver = Receiver::answering(|_| 200);
    let user = posting_to(&receiver);
    let id = user.send("ask").await.unwrap().id;
    for mut config in ["a-silent-one", "hook"].map(config) {
        config.task_id = id.clone();
        user.call(Request::CreatePushConfig(config)).await.unwrap();
    }
    let began = Instant::now();
    let task = user
        .send(Message::user("blue").with_task(id))
        .await
        .unwrap();
    assert_eq!(task.status.state, TaskState::Completed);
    sleep(seconds(60)).await;
    assert_eq!(receiver.outline(), "Working blue Completed");
    assert!(receiver.posts().iter().all(|post| post.at == began));
}

/// A message whose webhook goes to a port that never answers.
fn unheard(message: impl Into<Message>, port: usize) -> SendMessageRequest {
    let (mut request, mut silent) = (hooked(message), config("silent"));
    silent.url = format!("http://127.0.0.1:{port}/silent");
    (request.configuration.as_mut().unwrap()).task_push_notification_config = Some(silent);
    request
}

fn anonymous(user: &User, address: &str) -> User {
    let mut user = user.clone();
    user.context.peer = Some(address.parse().unwrap());
    user
}

#[tokio::test(start_paused = true)]
async fn silent_receivers_leave_room_for_their_callers_other_receivers() {
    let receiver = Receiver::answering(|_| 200);
    let user = posting_to(&receiver);
    for n in 0..2400 {
        user.send(unheard("hi", 1 + n / 300)).await.unwrap();
    }
    sleep(seconds(1)).await;
    user.send(hooked("hi")).await.unwrap();
    sleep(seconds(1)).await;
    assert_eq!(receiver.outline(), "Submitted Working hi Completed");
}

#[tokio::test(start_paused = true)]
async fn any_number_of_silent_receivers_leaves_room_for_other_callers() {
    let receiver = Receiver::answering(|_| 200);
    let user = posting_to(&receiver);
    for careless in [user.named("careless"), anonymous(&user, "192.0.2.1:1")] {
        for n in 0..3000 {
            careless.send(unheard("hi", 1 + n)).await.unwrap();
        }
    }
    for other in [user.named("other"), anonymous(&user, "192.0.2.2:1")] {
        let before = receiver.posts().len();
        other.send(hooked("hi")).await.unwrap();
        sleep(seconds(2)).await;
        assert_eq!(receiver.posts().len(), before + 4);
    }
}

#[tokio::test(start_paused = true)]
async fn a_callers_large_posts_take_only_so_much_memory() {
    let receiver = Receiver::answering(|_| 200);
    let server = demo::builder().store(MemoryStore::with_capacity(usize::MAX));
    let user = User::of(server.webhooks(receiver.clone()).build());
    let large = || Message::user(vec!["hi".into(), Part::raw(vec![0; 1 << 20])]);
    for _ in 0..128 {
        user.send(unheard(large(), 9)).await.unwrap();
    }
    sleep(seconds(1)).await;
    user.send(hooked(large())).await.unwrap();
    sleep(seconds(5)).await;
    assert_eq!(receiver.posts().len(), 0);
    for (sender, message) in [(user.named("other"), large()), (user, "hi".into())] {
        let before = receiver.posts().len();
        sender.send(hooked(message)).await.unwrap();
        sleep(seconds(1)).await;
        assert_eq!(receiver.posts().len(), before + 4);
    }
}

#[tokio::test(start_paused = true)]
async fn failing_webhooks_count_against_their_caller_though_their_tasks_have_ended() {
    let receiver = Receiver::answering(|earlier| if earlier < 20 { 503 } else { 200 });
    let mut limits = Limits::default();
    limits.failing_webhooks = 2;
    let user = User::of((demo::builder().webhooks(receiver).limits(limits)).build());
    let user = anonymous(&user, "192.0.2.1:1");
    let add = async || {
        let sent = user.send(hooked("hi")).await;
        sleep(seconds(1)).await;
        sent
    };
    let first = add().await.unwrap();
    add().await.unwrap();
    let refusal = add().await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::ResourceExhausted);
    assert!(refusal.retry_after().is_some());
    let mut late = config("late");
    late.task_id = first.id.clone();
    assert!(user.call(Request::CreatePushConfig(late)).await.is_err());
    user.send("hi").await.expect("it has no webhook");
    let other = anonymous(&user, "192.0.2.2:1");
    other.send(hooked("hi")).await.unwrap();

    let delete = DeleteTaskPushNotificationConfigRequest {
        task_id: first.id,
        id: "hook".into(),
        ..Default::default()
    };
    user.call(Request::DeletePushConfig(delete)).await.unwrap();
    add().await.expect("a deletion makes room");
    add().await.unwrap_err();
    sleep(seconds(50)).await;
    add().await.expect("a delivery makes room");
}

#[tokio::test(start_paused = true)]
async fn a_deleted_config_gets_no_more_posts() {
    let receiver = Receiver::answering(|_| 200);
    let user = posting_to(&receiver);
    let delete = DeleteTaskPushNotificationConfigRequest {
        task_id: user.start(hooked("stream 3 10000")).await,
        id: "hook".into(),
        ..Default::default()
    };
    sleep(seconds(5)).await;
    user.call(Request::DeletePushConfig(delete)).await.unwrap();
    sleep(seconds(60)).await;
    assert_eq!(receiver.outline(), "Submitted Working 0");
}

#[tokio::test(start_paused = true)]
async fn another_replica_takes_over_a_dead_ones_backlog() {
    let database = Database::default();
    let (link, receiver) = (database.link(), Receiver::answering(|_| 200));
    let refusing = Receiver::answering(|_| 503);
    let doomed = User::of(
        demo::builder()
            .store(link.clone())
            .webhooks(refusing)
            .build(),
    );
    doomed.send(hooked("hi")).await.unwrap();
    sleep(seconds(2)).await;
    link.crash();
    let _heir = (demo::builder()
        .store(database.link())
        .webhooks(receiver.clone()))
    .build();
    sleep(seconds(20)).await;
    assert_eq!(receiver.outline(), "Submitted Working hi Completed");
}
