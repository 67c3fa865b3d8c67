//! Callers stay apart at an agent that cannot tell them apart.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use a2akit::auth::Credential;
use a2akit::store::{MemoryStore, Store};
use a2akit::{
    BoxFuture, Client, Context, ErrorKind, Handler, ListTaskPushNotificationConfigsRequest,
    ListTasksRequest, Message, Mount, Payload, Request, Response, Result, TaskId, demo,
};
use a2akit_gateway::Upstream;

use crate::support::*;

/// Every way to name a task gives the answer that a task which does not exist gets.
async fn assert_hidden(stranger: &Client, id: &TaskId) {
    let (mut config, _posts) = receiver();
    config.task_id = id.clone();
    let mut referring = Message::user("hi");
    referring.reference_task_ids.push(id.clone());
    let configs = ListTaskPushNotificationConfigsRequest {
        task_id: id.clone(),
        ..Default::default()
    };
    let outcomes = [
        stranger.get_task(id).await.map(drop),
        stranger.cancel_task(id).await.map(drop),
        open(stranger, Request::SubscribeToTask(id.into()))
            .await
            .map(drop),
        stranger
            .send_message(Message::user("mine").with_task(id))
            .await
            .map(drop),
        stranger.send_message(referring).await.map(drop),
        stranger.create_push_config(config).await.map(drop),
        stranger.get_push_config(id, "hook").await.map(drop),
        stranger.list_push_configs(configs).await.map(drop),
        stranger.delete_push_config(id, "hook").await,
    ];
    let missing = stranger.get_task("missing").await.unwrap_err();
    for outcome in outcomes {
        assert_eq!(
            refused(outcome, ErrorKind::TaskNotFound).message(),
            missing.message()
        );
    }
}

async fn listed(client: &Client, context: Option<&str>) -> Vec<TaskId> {
    let request = ListTasksRequest {
        context_id: context.map(Into::into),
        ..Default::default()
    };
    let page = client.list_tasks(request).await.unwrap();
    assert_eq!(page.total_size as usize, page.tasks.len());
    page.tasks.into_iter().map(|task| task.id).collect()
}

#[tokio::test]
async fn tasks_stay_their_callers_after_a_restart_and_on_a_replica() {
    let agent = agent(demo_server()).await;
    let (first, replica) = (run(guarding(&agent)).await, run(guarding(&agent)).await);
    let asked = task(&first.client_as("alice", "").await, "ask").await;
    assert_hidden(&first.client_as("bob", "").await, &asked.id).await;
    first.stop().await;

    let restarted = run(guarding(&agent)).await;
    for gateway in [&restarted, &replica] {
        let (alice, bob) = (
            gateway.client_as("alice", "").await,
            gateway.client_as("bob", "").await,
        );
        assert_hidden(&bob, &asked.id).await;
        assert!(listed(&bob, None).await.is_empty());
        assert_eq!(listed(&alice, None).await, std::slice::from_ref(&asked.id));
        assert_eq!(alice.get_task(&asked.id).await.unwrap(), asked);
    }
    let mut answer = Message::user("blue")
        .with_task(&asked.id)
        .with_context(&asked.context_id);
    answer.reference_task_ids.push(asked.id.clone());
    let done = task(&replica.client_as("alice", "").await, answer).await;
    assert_eq!(
        (done.text(), done.context_id),
        ("blue".into(), asked.context_id)
    );
}

#[tokio::test]
async fn a_context_cannot_be_joined_by_either_of_its_names() {
    let agent = agent(demo_server()).await;
    let (gateway, direct) = (run(guarding(&agent)).await, agent.client("").await);
    let (alice, bob) = (
        gateway.client_as("alice", "").await,
        gateway.client_as("bob", "").await,
    );
    let in_context = |context: &str| Message::user("hi").with_context(context);
    let hers = task(&alice, in_context("chat")).await;
    assert_eq!(hers.context_id, "chat");
    assert_eq!(hers.history[0].context_id.as_deref(), Some("chat"));
    let inner = direct.get_task(&hers.id).await.unwrap().context_id;
    // Agents store this, so it must never change.
    assert_eq!(inner, "OwrJTdzoFRVKh4ga.chat");

    for name in ["chat", inner.as_str()] {
        assert!(listed(&bob, Some(name)).await.is_empty());
        let his = task(&bob, in_context(name)).await;
        assert_eq!(his.context_id, name);
        assert_eq!(listed(&bob, Some(name)).await, [his.id]);
    }
    assert_eq!(
        listed(&direct, Some(&inner)).await,
        std::slice::from_ref(&hers.id)
    );
    assert_eq!(listed(&alice, Some("chat")).await, [hers.id]);

    let fresh = task(&alice, "hi").await.id;
    assert_eq!(direct.get_task(fresh).await.unwrap().context_id.len(), 36);
    let long = alice.send_message(in_context(&"x".repeat(500))).await;
    let error = refused(long, ErrorKind::InvalidParams);
    assert_eq!(error.violations()[0].field, "message.contextId");
}

#[tokio::test]
async fn a_stream_shows_the_callers_own_context() {
    let agent = agent(demo_server()).await;
    let gateway = run(guarding(&agent)).await;
    let alice = gateway.client_as("alice", "").await;
    let mut events = stream(&alice, Message::user("ask").with_context("chat")).await;
    let mut count = 0;
    while let Some(event) = events.next().await {
        let json = a2akit::ToJson::to_json(&event.unwrap());
        assert!(
            json.contains(r#""chat""#) && !json.contains(".chat"),
            "{json}"
        );
        count += 1;
    }
    assert_eq!(count, 3);
}

#[tokio::test]
async fn one_message_id_is_each_callers_own_at_an_agent_that_deduplicates() {
    let agent = agent(demo::builder().deduplicate().build().unwrap()).await;
    let (gateway, message) = (run(guarding(&agent)).await, Message::user("hi"));
    let mut ids = BTreeSet::new();
    for caller in ["alice", "bob", "alice", "bob"] {
        let task = task(&gateway.client_as(caller, "").await, message.clone()).await;
        assert_eq!(task.history[0].message_id, message.message_id);
        ids.insert(task.id);
    }
    assert_eq!(ids.len(), 2);
}

/// Makes up its own context in place of the gateway's.
struct Replacer(a2akit::Server);

impl Handler for Replacer {
    fn call(&self, mut request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        if let Request::SendMessage(send) | Request::SendStreamingMessage(send) = &mut request {
            send.message.context_id.take_if(|id| id.contains('.'));
        }
        self.0.call(request, context)
    }
}

#[tokio::test]
async fn callers_stay_apart_at_an_agent_that_chooses_its_own_contexts() {
    let store = Arc::new(MemoryStore::default());
    claims_are_shared(store.clone(), store).await;
}

#[tokio::test]
async fn claims_hold_in_a_database() {
    let folder = tempfile::tempdir().unwrap();
    let open = async || {
        let store = a2akit::sqlite::open(folder.path().join("gateway.db")).await;
        Arc::new(store.unwrap().with_namespace("gateway"))
    };
    claims_are_shared(open().await, open().await).await;
}

/// The stores are two replicas' views of one.
async fn claims_are_shared(store: Arc<dyn Store>, replicas: Arc<dyn Store>) {
    let server = demo_server();
    let card = server.card().clone();
    let agent = agent(Mount::new(Replacer(server), card)).await;
    let first = run(guarding(&agent).store(store)).await;
    let alice = first.client_as("alice", "").await;
    let asked = task(&alice, "ask").await;
    until(&mut stream(&alice, "stream 2").await, "Completed").await;

    first.stop().await;
    let replica = run(guarding(&agent).store(replicas)).await;
    let alice = replica.client_as("alice", "").await;
    let bob = replica.client_as("bob", "").await;
    assert_hidden(&bob, &asked.id).await;
    let joining = || Message::user("hi").with_context(&asked.context_id);
    let his = task(&bob, joining()).await;
    assert_ne!(his.context_id, asked.context_id);
    assert_eq!(listed(&bob, None).await, [his.id]);
    assert!(listed(&bob, Some(&asked.context_id)).await.is_empty());

    assert_eq!(task(&alice, joining()).await.context_id, asked.context_id);
    let answer = Message::user("blue").with_task(&asked.id);
    assert_eq!(task(&alice, answer).await.text(), "blue");
    assert_eq!(listed(&alice, Some(&asked.context_id)).await.len(), 2);
    assert_eq!(listed(&alice, None).await.len(), 3);

    let forgetful = run(guarding(&agent)).await;
    assert_hidden(&forgetful.client_as("alice", "").await, &asked.id).await;
}

/// Answers every message as it did the first.
#[derive(Default)]
struct Repeater(OnceLock<Message>);

impl Handler for Repeater {
    fn call(&self, request: Request, _: Context) -> BoxFuture<'_, Result<Response>> {
        let Request::SendMessage(send) = request else {
            panic!("unexpected {request:?}")
        };
        let mut reply = self.0.get_or_init(|| send.message).clone();
        reply.role = a2akit::Role::Agent;
        Box::pin(async { Ok(Payload::SentMessage(reply).into()) })
    }
}

#[tokio::test]
async fn a_direct_reply_is_not_repeated_to_another_caller() {
    let card = demo_server().card().clone();
    let agent = agent(Mount::new(Repeater::default(), card)).await;
    let gateway = run(guarding(&agent)).await;
    let send = async |caller: &str| gateway.client_as(caller, "").await.send_message("hi").await;
    send("alice").await.unwrap();
    refused(send("bob").await, ErrorKind::InvalidAgentResponse);
}

#[tokio::test]
async fn an_answer_goes_with_its_tasks_context() {
    let seen = Seen::default();
    let agent = agent(seen.mount(demo_server())).await;
    let gateway = run(guarding(&agent)).await;
    let alice = gateway.client_as("alice", "").await;
    let asked = task(&alice, Message::user("ask").with_context("chat")).await;
    let mut answer = Message::user("blue").with_task(&asked.id);
    answer.reference_task_ids.push(task(&alice, "hi").await.id);
    assert_eq!(task(&alice, answer).await.context_id, "chat");
    let (_, sent) = seen.0.lock().unwrap().pop().unwrap();
    assert!(sent.contains("blue") && sent.contains(".chat"), "{sent}");
}

#[tokio::test]
async fn anonymous_callers_do_not_inherit_the_gateways_view() {
    let agent = agent(demo_server()).await;
    let hers = run(guarding(&agent)).await;
    let hers = task(&hers.client_as("alice", "").await, "ask").await.id;
    let upstream = || Upstream::unsigned(&agent.url).required();
    for gateway in [
        builder()
            .auth(keys().allow_anonymous())
            .agent("", upstream()),
        builder().agent("", upstream().credential(Credential::bearer("t"))),
        builder().agent("", upstream().authenticated_connector(a2akit::connector())),
    ] {
        let gateway = run(gateway).await;
        let anyone = gateway.client("").await;
        assert_hidden(&anyone, &hers).await;
        refused(
            anyone.list_tasks(Default::default()).await,
            ErrorKind::InvalidParams,
        );
        let guessed = ListTasksRequest {
            context_id: Some("default".into()),
            ..Default::default()
        };
        refused(anyone.list_tasks(guessed).await, ErrorKind::InvalidParams);
        let own = task(&anyone, "hi").await;
        assert_eq!(listed(&anyone, Some(&own.context_id)).await, [own.id]);
    }
}

#[tokio::test]
async fn each_agent_has_its_own_callers_and_lists_only_to_them() {
    let agent = agent(demo_server()).await;
    let upstream = || Upstream::unsigned(&agent.url).required();
    let gateway = (builder().auth(keys()).agent("open", upstream()))
        .agent("private", upstream().allow(["alice"]))
        .agent("scoped", upstream().require_scopes(["admin"]));
    let gateway = run(gateway).await;
    task(&gateway.client_as("alice", "/private").await, "hi").await;
    for binding in ["JSONRPC", "HTTP+JSON", "GRPC"] {
        let anyone = gateway
            .connect(a2akit::connector().binding(binding), "/private")
            .await;
        refused(anyone.send_message("hi").await, ErrorKind::Unauthenticated);
        let bob = anyone.with_header("x-api-key".parse().unwrap(), "bob-key".parse().unwrap());
        refused(bob.send_message("hi").await, ErrorKind::PermissionDenied);
    }
    assert_eq!(gateway.get("/agents", None).await.0, 401);
    for (caller, expected) in [("alice", &["open", "private"][..]), ("bob", &["open"])] {
        let (_, body) = gateway.get("/agents", Some(caller)).await;
        let body: serde_json::Value = serde_json::from_str(&body).unwrap();
        let agents = body["agents"].as_array().unwrap();
        assert_eq!(
            Vec::from_iter(agents.iter().map(|it| it["id"].as_str().unwrap())),
            expected
        );
        assert_eq!(agents[0]["card"], "./open/.well-known/agent-card.json");
    }
}
