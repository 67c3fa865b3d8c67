//! Health, metrics, the access log and the drain.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit::Request;
use a2akit_gateway::{Prometheus, Upstream};

use crate::support::*;

#[tokio::test]
async fn a_gateway_is_healthy_at_once_and_ready_with_its_first_agent() {
    let (agent, card) = (
        agent(demo_server()).await,
        Document::serve(String::new()).await,
    );
    let gateway = run(builder()
        .auth(keys())
        .agent("a", Upstream::unsigned(card.url())))
    .await;
    assert_eq!(gateway.get("/healthz", None).await.0, 200);
    assert_eq!(gateway.get("/readyz", None).await.0, 503);
    card.replace(agent.get("/.well-known/agent-card.json", None).await.1);
    eventually("ready", async || {
        gateway.get("/readyz", None).await.0 == 200
    })
    .await;
}

#[tokio::test]
async fn metrics_name_agents_as_the_operator_does() {
    let agent = agent(demo_server()).await;
    let gateway = (builder()
        .auth(keys())
        .metrics(Prometheus::install().unwrap()))
    .agent("measured", Upstream::unsigned(&agent.url).required());
    let gateway = run(gateway).await;
    task(&gateway.client_as("alice", "/measured").await, "hi").await;
    assert_eq!(gateway.get("/metrics", None).await.0, 401);
    let (_, text) = gateway.get("/metrics", Some("bob")).await;
    for line in [
        r#"a2a_gateway_agent_admitted{agent="measured"} 1"#,
        r#"a2a_requests_total{agent="measured",operation="SendMessage",outcome="OK"} 1"#,
    ] {
        assert!(text.lines().any(|known| known == line), "{text}");
    }
}

#[tokio::test]
async fn metrics_are_not_for_callers_that_may_use_only_some_agents() {
    let agent = agent(demo_server()).await;
    let gateway = |private: Upstream| {
        (builder().auth(keys().allow_anonymous()))
            .metrics(Prometheus::install().unwrap())
            .agent("open", Upstream::unsigned(&agent.url))
            .agent("other", private)
    };
    let open = || Upstream::unsigned(&agent.url);
    let hers = || open().allow(["alice"]);
    for (gateway, expected) in [
        (gateway(open()), [200, 200, 403]),
        (gateway(hers()), [200, 403, 403]),
        (gateway(hers()).metrics_readers(["bob"]), [403, 200, 403]),
    ] {
        let gateway = run(gateway).await;
        for (caller, status) in [Some("alice"), Some("bob"), None].into_iter().zip(expected) {
            assert_eq!(
                gateway.get("/metrics", caller).await.0,
                status,
                "{caller:?}"
            );
        }
    }
}

#[tokio::test]
async fn the_access_log_has_every_call_and_none_of_its_content() {
    let (agent, lines) = (agent(demo_server()).await, Arc::new(Mutex::new(Vec::new())));
    let log = lines.clone();
    let gateway =
        guarding(&agent).access_log(move |access| log.lock().unwrap().push(access.to_string()));
    let gateway = run(gateway).await;
    let alice = gateway.client_as("alice", "").await;
    task(&alice, "confidential").await;
    until(&mut stream(&alice, "confidential").await, "Completed").await;
    alice.get_task("confidential").await.unwrap_err();
    let stranger = gateway.client_as("confidential", "").await;
    stranger.send_message("hi").await.unwrap_err();

    let summary = |line: &String| {
        assert!(!line.contains("confidential") && !line.contains("-key"));
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        format!(
            "{} {} {}",
            line["caller"], line["operation"], line["outcome"]
        )
    };
    let expected = [
        r#""alice" "SendMessage" "OK""#,
        r#""alice" "SendStreamingMessage" "OK""#,
        r#""alice" "GetTask" "TASK_NOT_FOUND""#,
        r#"null null "UNAUTHENTICATED""#,
    ];
    assert_eq!(
        Vec::from_iter(lines.lock().unwrap().iter().map(summary)),
        expected
    );
}

#[tokio::test]
async fn a_drain_lets_work_finish_and_does_not_wait_for_idle_streams() {
    let agent = agent(demo_server()).await;
    let serve = guarding(&agent).start().await.unwrap().serve("127.0.0.1:0");
    let gateway = Running::start(serve.grace(Duration::from_secs(3600))).await;
    let alice = gateway.client_as("alice", "").await;
    let subscribe = Request::SubscribeToTask(task(&alice, "ask").await.id.into());
    let mut idle = open(&alice, subscribe).await.unwrap();
    until(&mut idle, "task InputRequired").await;
    let mut working = stream(&alice, "sleep 300").await;
    let stopping = tokio::spawn(gateway.stop());
    assert_eq!(until(&mut idle, "Unavailable").await, "Unavailable");
    assert!(
        until(&mut working, "Completed")
            .await
            .ends_with("done|Completed")
    );
    stopping.await.unwrap();
}

#[tokio::test]
async fn a_stream_that_outlasts_the_grace_period_is_told_so_and_its_task_goes_on() {
    let agent = agent(demo_server()).await;
    let serve = guarding(&agent).start().await.unwrap().serve("127.0.0.1:0");
    let gateway = Running::start(serve.grace(Duration::ZERO)).await;
    let mut events = stream(&gateway.client_as("alice", "").await, "sleep 3600000").await;
    until(&mut events, "Working").await;
    gateway.stop().await;
    let error = events.next().await.unwrap().unwrap_err();
    assert!(error.message().contains("its task goes on"), "{error}");
    let tasks = agent
        .client("")
        .await
        .list_tasks(Default::default())
        .await
        .unwrap()
        .tasks;
    assert_eq!(tasks[0].status.state, a2akit::TaskState::Working);
}
