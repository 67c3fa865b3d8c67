//! A webhook gets the version that it was registered in.

use std::time::Duration;

use a2akit::serve::HttpRequest;
use a2akit::store::MemoryStore;
use a2akit::{
    Agents, AuthenticationInfo, ListTaskPushNotificationConfigsRequest, Message, Mount,
    SendMessageConfiguration, SendMessageRequest, Server, TaskId, TaskPushNotificationConfig,
    TaskState, Tenants, demo,
};
use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Empty};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::support::{Running, WAYS, on_loopback, send, tagged};

const PATIENCE: Duration = Duration::from_secs(30);

struct Receiver {
    server: Running,
    posts: mpsc::UnboundedReceiver<(HeaderMap, Bytes)>,
}

impl Receiver {
    async fn start() -> Self {
        let (received, posts) = mpsc::unbounded_channel();
        let take = move |post: HttpRequest| {
            let (received, (head, body)) = (received.clone(), post.into_parts());
            async move {
                let body = body.collect().await.unwrap().to_bytes();
                let _test_is_over = received.send((head.headers, body));
                http::Response::new(Empty::<Bytes>::new())
            }
        };
        let server = Running::start(on_loopback(Agents::new()).route("/hook", take)).await;
        Self { server, posts }
    }

    fn config(&self, task_id: &TaskId, id: &str) -> TaskPushNotificationConfig {
        TaskPushNotificationConfig {
            tenant: String::new(),
            task_id: task_id.clone(),
            id: id.into(),
            url: format!("{}/hook", self.server.url),
            token: "token".into(),
            authentication: Some(AuthenticationInfo {
                scheme: "Bearer".into(),
                credentials: "secret".into(),
            }),
        }
    }

    fn attached_to(&self, message: Message) -> SendMessageRequest {
        let configuration = SendMessageConfiguration {
            task_push_notification_config: Some(self.config(&TaskId::default(), "")),
            ..Default::default()
        };
        SendMessageRequest {
            configuration: Some(configuration),
            ..message.into()
        }
    }

    /// The post that says that the task has completed.
    async fn completion(&mut self) -> Value {
        loop {
            let post = tokio::time::timeout(PATIENCE, self.posts.recv()).await;
            let (headers, body) = post.expect("a post comes").unwrap();
            assert_eq!(headers["x-a2a-notification-token"], "token");
            assert_eq!(headers["authorization"], "Bearer secret");
            let event = a2akit::v03::read_webhook(str::from_utf8(&body).unwrap()).unwrap();
            if event
                .status()
                .is_some_and(|status| status.state == TaskState::Completed)
            {
                return serde_json::from_slice(&body).unwrap();
            }
        }
    }
}

fn agent(store: &MemoryStore) -> Server {
    let sender = a2akit::webhooks::sender_allowing(["127.0.0.1"]).unwrap();
    demo::builder()
        .store(store.clone())
        .webhooks(sender)
        .build()
        .unwrap()
}

#[tokio::test]
async fn a_webhook_keeps_its_version_across_a_restart() {
    for way in WAYS {
        let (mut of_older, mut of_current) = (Receiver::start().await, Receiver::start().await);
        let store = MemoryStore::default();
        let first = agent(&store);
        let (server, older, current) = way.start(on_loopback(first.clone())).await;
        let id = send(&current, "ask").await.id;
        older
            .create_push_config(of_older.config(&id, "older"))
            .await
            .unwrap();
        current
            .create_push_config(of_current.config(&id, "current"))
            .await
            .unwrap();
        first.shutdown(PATIENCE).await;
        drop((server, first));

        let (_server, _, current) = way.start(on_loopback(agent(&store))).await;
        send(&current, Message::user("blue").with_task(&id)).await;
        let task = of_older.completion().await;
        assert_eq!(
            (&task["kind"], &task["id"]),
            (&json!("task"), &json!(id)),
            "{way:?}"
        );
        assert_eq!(
            task["artifacts"][0]["parts"],
            json!([{"kind": "text", "text": "blue"}])
        );
        assert_eq!(
            of_current.completion().await["statusUpdate"]["taskId"],
            json!(id)
        );
    }
}

#[tokio::test]
async fn a_webhook_in_a_send_is_posted_to_although_the_server_is_wrapped() {
    for way in WAYS {
        let mut receiver = Receiver::start().await;
        let agent = agent(&MemoryStore::default());
        let mount = Mount::new(Tenants::new().with("", agent.clone()), agent.card().clone());
        let (_server, older, _) = way.start(on_loopback(mount)).await;
        let id = send(&older, receiver.attached_to("Hello".into())).await.id;
        assert_eq!(receiver.completion().await["id"], json!(id), "{way:?}");
    }
}

#[tokio::test]
async fn a_webhook_that_every_message_repeats_is_registered_once() {
    let receiver = Receiver::start().await;
    let (_server, older, current) = WAYS[0]
        .start(on_loopback(agent(&MemoryStore::default())))
        .await;
    for client in [older, current] {
        let task_id = send(&client, receiver.attached_to("ask".into())).await.id;
        send(
            &client,
            receiver.attached_to(Message::user("blue").with_task(&task_id)),
        )
        .await;
        let list = ListTaskPushNotificationConfigsRequest {
            task_id,
            ..Default::default()
        };
        assert_eq!(
            client.list_push_configs(list).await.unwrap().configs.len(),
            1
        );
    }
}

#[tokio::test]
async fn configs_are_shared_between_the_versions() {
    let receiver = Receiver::start().await;
    for way in WAYS {
        let (_server, older, current) =
            way.start(on_loopback(agent(&MemoryStore::default()))).await;
        for (maker, other) in [(&older, &current), (&current, &older)] {
            let task_id = send(maker, "ask").await.id;
            let config = receiver.config(&task_id, "a/b c");
            assert_eq!(
                maker.create_push_config(config.clone()).await.unwrap(),
                config,
                "{way:?}"
            );
            assert_eq!(
                other.get_push_config(&task_id, "a/b c").await.unwrap(),
                config
            );
            let list = ListTaskPushNotificationConfigsRequest {
                task_id: task_id.clone(),
                ..Default::default()
            };
            assert_eq!(
                other.list_push_configs(list.clone()).await.unwrap().configs,
                [config]
            );
            other.delete_push_config(&task_id, "a/b c").await.unwrap();
            assert_eq!(maker.list_push_configs(list).await.unwrap().configs, []);
        }
    }
}

#[tokio::test]
async fn a_config_that_was_set_without_an_id_is_replaced_and_found_without_one() {
    let receiver = Receiver::start().await;
    let server = Running::start(on_loopback(agent(&MemoryStore::default()))).await;
    let id = server.call("message/send", tagged("ask")).await["id"].take();
    let url = format!("{}/hook", receiver.server.url);
    for token in ["first", "second"] {
        let set = json!({"taskId": id, "pushNotificationConfig": {"url": url, "token": token}});
        let created = server.call("tasks/pushNotificationConfig/set", set).await;
        let got = server
            .call("tasks/pushNotificationConfig/get", json!({"id": id}))
            .await;
        assert_eq!(got, created);
        let all = server
            .call("tasks/pushNotificationConfig/list", json!({"id": id}))
            .await;
        assert_eq!(all, json!([created]));
    }
}
