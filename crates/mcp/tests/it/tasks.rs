//! Hosts with the tasks extension.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_client::Client;
use a2akit_core::{BoxFuture, Context, Handler, Request, Response, TaskState, Timestamp};
use rmcp::ServiceError;
use rmcp::model::*;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::host::*;

/// `call_tool` would refuse the handle.
pub(crate) async fn start(host: &Connection, text: &str) -> String {
    match host
        .call_tool_once(request("demo", json!({"text": text})))
        .await
        .unwrap()
    {
        CallToolResponse::Task(created) => created.task.task_id,
        other => panic!("{other:?}"),
    }
}

/// Polls as the bridge asks, until the task is no longer working.
pub(crate) async fn settle(host: &Connection, id: &str) -> Value {
    loop {
        let polled = host.get_task(GetTaskParams::new(id)).await.unwrap().task;
        if polled.status() != TaskStatus::Working {
            return json!(polled);
        }
        sleep(Duration::from_millis(polled.task.poll_interval_ms.unwrap())).await;
    }
}

pub(crate) async fn respond(
    host: &Connection,
    asked: &Value,
    response: ElicitResult,
) -> Result<(), ServiceError> {
    let key = asked["inputRequests"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    let responses = [(key.clone(), json!(response))].into();
    let id = asked["taskId"].as_str().unwrap();
    host.update_task(UpdateTaskParams::new(id, responses)).await
}

#[tokio::test(start_paused = true)]
async fn a_handle_and_its_questions_outlive_each_bridge() {
    let agent = interviewer();
    let restart = || Host::on(CURRENT).with_tasks().join(bridge(&agent));
    let id = start(&restart().await, "Go").await;

    let first = settle(&restart().await, &id).await;
    assert_eq!(
        [&first["status"], &first["statusMessage"]],
        ["input_required", "First name?"]
    );
    assert_eq!(
        first["inputRequests"],
        settle(&restart().await, &id).await["inputRequests"]
    );
    respond(&restart().await, &first, typed("Ada"))
        .await
        .unwrap();

    let second = settle(&restart().await, &id).await;
    assert_eq!(second["statusMessage"], "Last name?");
    respond(&restart().await, &first, typed("Too late"))
        .await
        .unwrap();
    respond(&restart().await, &second, typed("Byron"))
        .await
        .unwrap();

    let done = settle(&restart().await, &id).await;
    assert_eq!(done["status"], "completed");
    assert_eq!(first_text(&done["result"]), "Ada Byron");
    assert_eq!(done["taskId"], id);
}

#[tokio::test]
async fn a_handle_keeps_its_time_of_creation() {
    let agent = demo();
    let restart = || Host::on(CURRENT).with_tasks().join(bridge(&agent));
    let call = request("demo", json!({"text": "sleep 20"}));
    let Ok(CallToolResponse::Task(created)) = restart().await.call_tool_once(call).await else {
        panic!("no handle");
    };
    let done = settle(&restart().await, &created.task.task_id).await;
    assert_eq!(done["createdAt"], created.task.created_at);
    let ended = agent.get_task(task_id(&done["result"])).await.unwrap();
    let time = |name: &str| done[name].as_str().unwrap().parse::<Timestamp>().unwrap();
    let latest = ended.status.timestamp.unwrap().max(time("createdAt"));
    assert_eq!(time("lastUpdatedAt"), latest);
}

#[tokio::test]
async fn an_older_revision_has_no_tasks_whatever_its_host_declares() {
    let bridge = bridge(&demo());
    let current = Host::on(CURRENT).with_tasks().join(bridge.clone()).await;
    let id = start(&current, "ask").await;
    let older = Host::on(ProtocolVersion::V_2025_11_25).with_tasks();
    let older = older.join(bridge).await;
    assert_eq!(first_text(&say(&older, "Hello").await), "Hello");
    let error = older.get_task(GetTaskParams::new(id)).await.unwrap_err();
    assert!(matches!(error, ServiceError::McpError(it) if it.code == ErrorCode::METHOD_NOT_FOUND));
}

#[tokio::test(start_paused = true)]
async fn a_long_job_gives_its_handle_at_once() {
    let host = Host::on(CURRENT).with_tasks().join(bridge(&demo())).await;
    let begun = Instant::now();
    let id = start(&host, "sleep 120000").await;
    assert_eq!(begun.elapsed(), Duration::ZERO);
    assert_eq!(first_text(&settle(&host, &id).await["result"]), "done");
}

#[tokio::test(start_paused = true)]
async fn a_failed_task_completes_with_a_tool_error() {
    let host = Host::on(CURRENT).with_tasks().join(bridge(&demo())).await;
    for text in ["fail", "reject"] {
        let ended = settle(&host, &start(&host, text).await).await;
        assert_eq!(ended["status"], "completed");
        assert_eq!(ended["result"]["isError"], true);
    }
}

#[tokio::test(start_paused = true)]
async fn cancel_crosses_over_and_is_acknowledged_after_the_end() {
    let agent = demo();
    let host = Host::on(CURRENT).with_tasks().join(bridge(&agent)).await;
    let id = start(&host, "sleep 120000").await;
    host.cancel_task(CancelTaskParams::new(&id)).await.unwrap();
    assert_eq!(settle(&host, &id).await["status"], "cancelled");
    task_in(&agent, TaskState::Canceled).await;

    let id = start(&host, "Hello").await;
    settle(&host, &id).await;
    host.cancel_task(CancelTaskParams::new(&id)).await.unwrap();
    assert_eq!(settle(&host, &id).await["status"], "completed");
}

#[tokio::test(start_paused = true)]
async fn an_empty_form_is_refused_and_a_declined_one_cancels() {
    let host = Host::on(CURRENT).with_tasks().join(bridge(&demo())).await;
    let id = start(&host, "ask").await;
    let asked = settle(&host, &id).await;
    let empty = ElicitResult::new(ElicitationAction::Accept);
    assert!(respond(&host, &asked, empty).await.is_err());
    assert_eq!(settle(&host, &id).await["status"], "input_required");
    let declined = ElicitResult::new(ElicitationAction::Decline);
    respond(&host, &asked, declined).await.unwrap();
    assert_eq!(settle(&host, &id).await["status"], "cancelled");
}

#[tokio::test]
async fn an_unknown_task_is_invalid_params() {
    let host = Host::on(CURRENT).with_tasks().join(bridge(&demo())).await;
    for id in ["none", "none@1", "none@-1", "none@9223372036854775807", "@"] {
        let error = host.get_task(GetTaskParams::new(id)).await.unwrap_err();
        assert!(
            matches!(error, ServiceError::McpError(it) if it.code == ErrorCode::INVALID_PARAMS)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_poll_and_a_cancel_stay_in_the_hosts_trace() {
    struct Witness(Client, Arc<Mutex<Vec<bool>>>);
    impl Handler for Witness {
        fn call(
            &self,
            request: Request,
            context: Context,
        ) -> BoxFuture<'_, a2akit_core::Result<Response>> {
            let is_traced = context.headers.contains_key("traceparent");
            self.1.lock().unwrap().push(is_traced);
            self.0.call(request, context)
        }
    }
    let (agent, traced) = (demo(), Arc::new(Mutex::new(Vec::new())));
    let agent = Client::new(agent.card().clone(), Witness(agent, traced.clone()));
    let host = Host::on(CURRENT).with_tasks().join(bridge(&agent)).await;
    let id = start(&host, "sleep 120000").await;
    let parent = "00-5d0c1a7e93b24f68a1c4e7f20b9d3856-7c3e91a04fd25b68-01";
    let (mut poll, mut cancel) = (GetTaskParams::new(&id), CancelTaskParams::new(&id));
    poll.meta.get_or_insert_default().set_traceparent(parent);
    cancel.meta.get_or_insert_default().set_traceparent(parent);
    host.get_task(poll).await.unwrap();
    host.cancel_task(cancel).await.unwrap();
    assert_eq!(*traced.lock().unwrap(), [false, true, true]);
}
