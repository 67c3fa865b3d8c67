//! What `serve` wires up for a real agent.

use a2akit::client::HttpClient;
use a2akit::{
    AgentInterface, ErrorKind, SendMessageConfiguration, SendMessageRequest, StreamResponse,
    TaskPushNotificationConfig, TaskState, Version, demo, webhooks,
};
use serde_json::json;
use tokio::time::timeout;

use super::support::{
    BINDINGS, JSON, PATIENCE, Running, Scripted, refused, rpc, send_params, task_of,
};

async fn posting_through(sender: HttpClient) -> Running {
    let agent = demo::builder().webhooks(sender).build().unwrap();
    Running::start(a2akit::serve("127.0.0.1:0", agent)).await
}

fn with_webhook(url: String) -> SendMessageRequest {
    let webhook = TaskPushNotificationConfig {
        url,
        token: "s3cret".into(),
        ..Default::default()
    };
    SendMessageRequest {
        configuration: Some(SendMessageConfiguration {
            task_push_notification_config: Some(webhook),
            ..Default::default()
        }),
        .."stream 3".into()
    }
}

#[tokio::test]
async fn a_webhook_reaches_our_receiver_in_the_version_that_registered_it() {
    let server = posting_through(webhooks::sender_allowing(["127.0.0.1"]).unwrap()).await;
    for binding in BINDINGS {
        for version in [Version::V1_0, Version::V0_3] {
            let (receiver, mut events) = webhooks::receiver("s3cret").unwrap();
            let hook = Scripted::echo()
                .serve()
                .route("/hook", move |post| receiver.answer(post));
            let hook = Running::start(hook).await;
            let connector = a2akit::connector().binding(binding).version(version);
            let client = connector.connect(&*server.url).await.unwrap();
            let task = task_of(
                client
                    .send_message(with_webhook(format!("{}/hook", hook.url)))
                    .await,
            );
            let last = loop {
                let event = timeout(PATIENCE, events.next())
                    .await
                    .unwrap()
                    .unwrap()
                    .unwrap();
                assert_eq!(event.task_id(), Some(&task.id));
                if event
                    .status()
                    .is_some_and(|it| it.state == TaskState::Completed)
                {
                    break event;
                }
            };
            let is_whole_task = matches!(*last, StreamResponse::Task(_));
            assert_eq!(is_whole_task, version == Version::V0_3, "{binding}");
        }
    }
}

#[tokio::test]
async fn the_default_sender_refuses_a_receiver_on_loopback() {
    let hook = Running::start(Scripted::echo().serve()).await;
    let server = posting_through(webhooks::sender()).await;
    let client = server.client(AgentInterface::JSONRPC).await;
    for host in ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"] {
        let url = format!("http://{host}:{}/hook", hook.address.port());
        let error = client.send_message(with_webhook(url)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidParams, "{host}: {error}");
    }
    assert!(webhooks::sender_allowing(["10.0.0.0/33"]).is_err());
}

#[tokio::test]
async fn the_extended_card_names_the_same_interfaces_as_the_public_one() {
    let agent = demo::builder().extended_card(|mut card, caller| {
        card.description = format!("For {}", caller.id);
        card
    });
    let agent = agent.build().unwrap();
    let mount = a2akit::Mount::new(AsAlice(agent.clone()), agent.card().clone());
    let server = Running::start(a2akit::serve("127.0.0.1:0", mount)).await;
    for binding in BINDINGS {
        let client = server.client(binding).await;
        let extended = client.get_extended_agent_card().await.unwrap();
        assert_eq!(extended.description, "For alice");
        assert_eq!(
            extended.supported_interfaces,
            client.card().supported_interfaces
        );
    }
}

struct AsAlice(a2akit::Server);

impl a2akit::Handler for AsAlice {
    fn call(
        &self,
        request: a2akit::Request,
        mut context: a2akit::Context,
    ) -> a2akit::BoxFuture<'_, a2akit::Result<a2akit::Response>> {
        context.caller = Some(a2akit::Caller::new("alice").into());
        self.0.call(request, context)
    }
}

#[tokio::test]
async fn a_caller_past_its_rate_gets_429_with_retry_after() {
    let mut limits = a2akit::Limits::default();
    limits.rate = Some(a2akit::Rate {
        per_second: 0.001,
        burst: 1,
    });
    let agent = demo::builder().limits(limits).build().unwrap();
    let server = Running::start(a2akit::serve("127.0.0.1:0", agent)).await;
    assert_eq!(server.get("/tasks").await.status, 200);
    let call = rpc("ListTasks", &json!({}));
    for answer in [server.get("/tasks").await, server.post("/", &call).await] {
        assert_eq!(answer.refusal(), refused(429, "RESOURCE_EXHAUSTED"));
        assert!(answer.header("retry-after").parse::<u32>().unwrap() > 900);
    }
}

#[tokio::test]
async fn a_required_extension_is_enforced_and_echoed() {
    let mut card = demo::card();
    card.capabilities.extensions.push(a2akit::AgentExtension {
        uri: "urn:needed".to_owned(),
        required: true,
        ..Default::default()
    });
    let agent = a2akit::Server::builder(card, demo::agent).build().unwrap();
    let server = Running::start(a2akit::serve("127.0.0.1:0", agent)).await;
    let params = send_params();
    for (line, body) in [
        ("POST /", rpc("SendStreamingMessage", &params)),
        ("POST /message:send", params.to_string()),
    ] {
        let without = server.ask(line, &[JSON], &body).await;
        assert_eq!(without.refusal().1, "EXTENSION_SUPPORT_REQUIRED");
        let headers = [JSON, ("a2a-extensions", "urn:unknown, urn:needed")];
        let with = server.ask(line, &headers, &body).await;
        assert_eq!(
            (with.status, with.header("a2a-extensions")),
            (200, "urn:needed")
        );
    }
}

#[tokio::test]
async fn an_empty_list_has_all_its_members() {
    let agent = demo::builder().build().unwrap();
    let server = Running::start(a2akit::serve("127.0.0.1:0", agent)).await;
    let page = server.get("/tasks?pageSize=5").await.json();
    assert_eq!(
        page,
        json!({"tasks": [], "nextPageToken": "", "pageSize": 5, "totalSize": 0})
    );
}
