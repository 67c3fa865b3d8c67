//! Our client on older agents that were written by hand, and its choice of a version.

use a2akit::serve::HttpRequest;
use a2akit::v03::Flavor;
use a2akit::{AgentInterface, ErrorKind, TaskPushNotificationConfig, TaskState, Version};
use http_body_util::BodyExt;
use serde_json::{Value, json};

use super::support::{Running, Way, demo_agent, json_of, json_reply, rpc, send, tagged};

fn tutorial_card(url: &str) -> Value {
    json!({"name": "Echo", "description": "Echoes", "url": url, "version": "1.0", "capabilities": {}})
}

/// A completed task with no `kind`, `contextId`, timestamp or artifact id.
fn tutorial_reply(call: &Value) -> Value {
    assert_eq!(call["method"], "message/send");
    let parts = &call["params"]["message"]["parts"];
    assert_eq!(parts[0]["kind"], "text");
    json!({"id": "t1", "status": {"state": "completed"}, "artifacts": [{"parts": parts}]})
}

#[tokio::test]
async fn a_tutorial_server_is_called_as_it_is() {
    let peer = Running::by_hand(tutorial_card, tutorial_reply).await;
    let client = a2akit::connect(&*peer.url).await.unwrap();
    let task = send(&client, "Hello").await;
    assert_eq!(
        (task.status.state, task.text()),
        (TaskState::Completed, "Hello".to_owned())
    );
    assert_eq!(client.delegate("Again").await.unwrap().text(), "Again");
}

#[tokio::test]
async fn an_interface_labelled_0_2_is_called_as_0_3() {
    let card = |url: &str| {
        let mut card = tutorial_card(url);
        card["protocolVersion"] = json!("0.2.5");
        card
    };
    let peer = Running::by_hand(card, tutorial_reply).await;
    let client = a2akit::connect(&*peer.url).await.unwrap();
    assert_eq!(client.interface().protocol_version, "0.2");
    assert_eq!(send(&client, "Hello").await.text(), "Hello");
}

#[tokio::test]
async fn a_reply_that_is_no_task_or_message_is_invalid() {
    let replies: [fn(&Value) -> Value; 4] = [
        |_| json!("Hello"),
        |_| json!({"kind": "task", "id": "t1"}),
        |_| json!({"kind": "task", "id": "t1", "status": {"state": "dancing"}}),
        |_| json!({"kind": "status-update", "taskId": "t1", "status": {"state": "working"}}),
    ];
    for reply in replies {
        let peer = Running::by_hand(tutorial_card, reply).await;
        let client = a2akit::connect(&*peer.url).await.unwrap();
        let error = client.send_message("Hello").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse, "{error}");
    }
}

#[tokio::test]
async fn a_rest_webhook_is_posted_in_the_forms_that_each_flavor_reads() {
    let echo = |post: HttpRequest| async move {
        let body = post.into_body().collect().await.unwrap().to_bytes();
        let body: Value = serde_json::from_slice(&body).unwrap();
        let mut config = body["config"].clone();
        let is_also_bare = body["pushNotificationConfig"] == config["pushNotificationConfig"];
        config["pushNotificationConfig"]["token"] = json!(is_also_bare.to_string());
        json_reply(&config)
    };
    let serve = demo_agent().route("/v1/tasks/t1/pushNotificationConfigs", echo);
    let peer = Running::start(serve).await;
    for (flavor, is_also_bare) in [(Flavor::Python, "false"), (Flavor::JavaScript, "true")] {
        let client = Way(AgentInterface::REST, flavor)
            .connect(&peer, Version::V0_3)
            .await;
        let config = TaskPushNotificationConfig {
            task_id: "t1".into(),
            url: peer.url.clone(),
            ..Default::default()
        };
        let created = client.create_push_config(config).await.unwrap();
        assert_eq!(
            (&created.url, created.token.expose()),
            (&peer.url, is_also_bare)
        );
    }
}

#[tokio::test]
async fn the_highest_shared_version_is_taken() {
    let server = Running::start(demo_agent()).await;
    let client = a2akit::connect(&*server.url).await.unwrap();
    assert_eq!(client.interface().protocol_version, "1.0");
}

#[tokio::test]
async fn pinning_1_0_gives_an_error_instead_of_a_downgrade() {
    let peer = Running::by_hand(tutorial_card, tutorial_reply).await;
    let pinned = a2akit::connector().version(Version::V1_0);
    let error = pinned.connect(&*peer.url).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::VersionNotSupported);
    assert!(error.message().contains("0.3"), "{error}");
}

#[tokio::test]
async fn a_server_without_0_3_neither_offers_nor_answers_it() {
    let server = Running::start(demo_agent().without_v03()).await;
    let pinned = a2akit::connector().version(Version::V0_3);
    let error = pinned.connect(&*server.url).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::VersionNotSupported);
    let reply = json_of(
        &server
            .post("/", &rpc("message/send", tagged("Hello")))
            .await,
    );
    assert_eq!(reply["error"]["code"], -32009);
}
