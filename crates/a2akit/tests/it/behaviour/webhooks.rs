//! Push configs, and the posts that they bring to a real receiver.

use a2akit::client::HttpClient;
use a2akit::http::server::{Listener, WebhookReceiver};
use a2akit::{
    ErrorKind, EventStream, ListTaskPushNotificationConfigsRequest, TaskPushNotificationConfig,
    demo,
};

use super::rig::{Rig, Route, answer, assert_kind, configured, describe, next};

on_every_route!(
    an_inline_config_gets_every_event_in_order,
    a_config_made_later_gets_what_follows,
    configs_are_made_read_listed_and_deleted,
);

async fn an_inline_config_gets_every_event_in_order(route: Route) {
    let (rig, (config, mut posts)) = (serve(route).await, receiver());
    let inline = |it: &mut a2akit::SendMessageConfiguration| {
        it.task_push_notification_config = Some(config);
    };
    rig.task(configured("stream 2", inline)).await;
    let expected = "task Submitted|Working|artifact 0 |artifact 1 |Completed";
    assert_eq!(until_completed(&mut posts).await, expected);
}

async fn a_config_made_later_gets_what_follows(route: Route) {
    let (rig, (mut config, mut posts)) = (serve(route).await, receiver());
    config.task_id = rig.task("ask").await.id;
    let made = rig.create_push_config(config).await.unwrap();
    assert!(!made.id.is_empty());
    rig.task(answer(&made.task_id, "blue")).await;
    let expected = "Working|artifact blue|Completed";
    assert_eq!(until_completed(&mut posts).await, expected);
}

async fn configs_are_made_read_listed_and_deleted(route: Route) {
    let (rig, (mut config, _posts)) = (serve(route).await, receiver());
    let finished = rig.task("hello").await.id;
    config.task_id = finished.clone();
    for id in ["second", "first:1"] {
        config.id = id.into();
        assert_eq!(
            rig.create_push_config(config.clone()).await.unwrap(),
            config
        );
    }
    let read = rig.get_push_config(&finished, "first:1").await.unwrap();
    assert_eq!(read, config);

    let mut list = ListTaskPushNotificationConfigsRequest {
        task_id: finished.clone(),
        page_size: 1,
        ..Default::default()
    };
    let page = rig.list_push_configs(list.clone()).await.unwrap();
    assert_eq!(page.configs, [config.clone()]);
    list.page_token = page.next_page_token;
    let page = rig.list_push_configs(list).await.unwrap();
    assert_eq!(page.configs[0].id.as_str(), "second");
    assert_eq!(page.next_page_token, "");

    for _twice in 0..2 {
        rig.delete_push_config(&finished, "second").await.unwrap();
    }
    let deleted = rig.get_push_config(&finished, "second").await;
    assert_kind(deleted, ErrorKind::TaskNotFound);
    config.task_id = "nothing".into();
    let orphan = rig.create_push_config(config).await;
    assert_kind(orphan, ErrorKind::TaskNotFound);
}

async fn serve(route: Route) -> Rig {
    let sender = HttpClient::builder().allow_private("127.0.0.1");
    (route.serve(demo::builder().webhooks(sender.build().unwrap()))).await
}

fn receiver() -> (TaskPushNotificationConfig, EventStream) {
    let (receiver, posts) = WebhookReceiver::new("token").unwrap();
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let config = TaskPushNotificationConfig {
        url: format!("http://{}/hook", listener.local_addr()),
        token: "token".into(),
        ..Default::default()
    };
    let answer = move |post, _| receiver.answer(post);
    tokio::spawn(listener.serve(answer, std::future::pending()));
    (config, posts)
}

async fn until_completed(posts: &mut EventStream) -> String {
    let mut seen = Vec::new();
    while seen.last().is_none_or(|last| last != "Completed") {
        seen.push(describe(&*next(posts).await));
    }
    seen.join("|")
}
