//! What a webhook's receiver can cost the server.

use std::time::Duration;

use a2akit::client::HttpClient;
use a2akit::{
    Client, SendMessageConfiguration, SendMessageRequest, TaskPushNotificationConfig, demo,
};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::support::{Running, mount, on_loopback};

#[tokio::test]
async fn a_2xx_is_a_success_whatever_its_body() {
    let (posted, mut posts) = mpsc::unbounded_channel();
    let answer = move |post: a2akit::serve::HttpRequest| {
        let posted = posted.clone();
        async move {
            let body = a2akit::http::read_body(post.into_body(), 1 << 20).await;
            let _ = posted.send(body.unwrap());
            http::Response::new("x".repeat(64 << 10))
        }
    };
    let receiver = Running::start(on_loopback(mount()).route("/hook", answer)).await;
    let sender = HttpClient::builder().max_reply_bytes(1024).build().unwrap();
    let agent = demo::builder().webhooks(sender).build().unwrap();
    let request = SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            task_push_notification_config: Some(TaskPushNotificationConfig {
                url: format!("{}/hook", receiver.url),
                ..Default::default()
            }),
            ..Default::default()
        }),
        .."hi".into()
    };
    let client = Client::new(demo::card(), agent);
    client.send_message(request).await.unwrap();
    let mut next = async || {
        timeout(Duration::from_secs(20), posts.recv())
            .await
            .unwrap()
    };
    assert_ne!(next().await, next().await, "the first event was repeated");
}
