//! `a2akit mcp`, restarted under its hosts.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use a2akit::Fetch;
use a2akit::client::HttpClient;
use rmcp::model::*;
use rmcp::service::RunningService;
use rmcp::{ClientLifecycleMode, ClientServiceExt, RoleClient};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::run::Home;

type Host = RunningService<RoleClient, ClientConfig>;

/// Starts the bridge as a host with the tasks extension does.
async fn launch(home: &Home, flags: &str) -> (Host, Child) {
    let mut command = Command::from(home.command(&format!("mcp {flags}")));
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut bridge = command.kill_on_drop(true).spawn().unwrap();
    let pipes = (bridge.stdout.take().unwrap(), bridge.stdin.take().unwrap());
    let mut config = ClientConfig::default();
    config.capabilities = ClientCapabilities::builder().enable_tasks().build();
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    let host =
        config.serve_with_lifecycle(pipes, ClientLifecycleMode::Discover { preferred_versions });
    (host.await.unwrap(), bridge)
}

async fn settle(host: &Host, id: &str) -> TaskPayload {
    loop {
        match host
            .get_task(GetTaskParams::new(id))
            .await
            .unwrap()
            .task
            .payload
        {
            TaskPayload::Working => tokio::time::sleep(std::time::Duration::from_millis(20)).await,
            settled => return settled,
        }
    }
}

/// The result of one tool call over HTTP, or the status that refused it.
async fn post(url: &str, key: &str, arguments: Value) -> Result<Value, u16> {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "demo", "arguments": arguments, "_meta": meta});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let request = http::Request::post(url)
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2026-07-28")
        .header("mcp-method", "tools/call")
        .header("mcp-name", "demo")
        .header("x-api-key", key)
        .body(body.to_string().into());
    let reply = HttpClient::default().fetch(request.unwrap()).await.unwrap();
    match reply.status().as_u16() {
        200 => Ok(serde_json::from_slice::<Value>(reply.body()).unwrap()["result"].take()),
        status => Err(status),
    }
}

#[tokio::test]
async fn a_task_and_its_question_outlive_a_bridge_that_is_killed() {
    let home = Home::new();
    let agent = home.serve("--demo");
    let flags = format!("-a {}", agent.url);
    let (host, mut bridge) = launch(&home, &flags).await;
    let ask = CallToolRequestParams::new("demo").with_arguments(object(json!({"text": "ask"})));
    let CallToolResponse::Task(created) = host.call_tool_once(ask).await.unwrap() else {
        panic!("no handle");
    };
    let id = created.task.task_id;
    bridge.kill().await.unwrap();

    let (host, mut bridge) = launch(&home, &flags).await;
    let TaskPayload::InputRequired { input_requests } = settle(&host, &id).await else {
        panic!("no question");
    };
    let answer = json!({"action": "accept", "content": {"text": "blue"}});
    let responses = input_requests.into_keys().map(|key| (key, answer.clone()));
    let update = UpdateTaskParams::new(&id, responses.collect());
    host.update_task(update).await.unwrap();
    let TaskPayload::Completed { result } = settle(&host, &id).await else {
        panic!("no result");
    };
    assert_eq!(result["content"][0]["text"], "blue");

    host.cancel().await.unwrap();
    assert!(bridge.wait().await.unwrap().success());
}

#[tokio::test]
async fn several_agents_are_served_but_share_no_credential() {
    let home = Home::new();
    let (one, other) = (home.serve("--demo"), home.serve("--demo"));
    let flags = format!("-a {} -a {}", one.url, other.url);
    let (host, _bridge) = launch(&home, &flags).await;
    let tools = host.list_all_tools().await.unwrap();
    assert_eq!(
        [&tools[0].name, &tools[1].name],
        ["a2akit_demo_demo", "a2akit_demo_2_demo"]
    );

    let refused = home.run(&format!("A2ACLI_BEARER=secret mcp {flags}"));
    assert_eq!(refused.status, 2, "{refused:?}");
    assert!(
        refused.stderr.contains("every one of these agents"),
        "{refused:?}"
    );
    assert_eq!(home.run(&format!("send {flags} Hello")).status, 2);
}

#[tokio::test]
async fn callers_stay_apart_across_a_restart_with_one_credential_for_the_agent() {
    let home = Home::new();
    let agent = home.serve("--demo --caller bridge=shared");
    let line = format!(
        "mcp -a {} --api-key shared --listen 127.0.0.1:0 --caller alice=a --caller bob=b",
        agent.url
    );
    let mut bridge = home.start(&line);
    let url = bridge.field("URL");
    assert_eq!(post(&url, "shared", json!({"text": "ask"})).await, Err(401));
    let asked = post(&url, "a", json!({"text": "ask"})).await.unwrap();
    assert_eq!(bridge.stop_with(Signal::TERM), Some(0));
    let secret = home.path(".config/a2a-cli/a2akit-mcp-secret");
    assert_eq!(
        secret.metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );

    // A replica's copy of the secret has been through an editor.
    home.write(
        "copy",
        format!("\u{feff}{}\r\n", std::fs::read_to_string(secret).unwrap()),
    );
    let answer = json!({"text": "blue", "task_id": asked["structuredContent"]["taskId"]});
    for (flags, reply) in [("", "blue"), ("--secret-file copy", "the task has ended")] {
        let mut bridge = home.start(&format!("{line} {flags}"));
        let url = bridge.field("URL");
        for (key, expected) in [("b", "not found"), ("a", reply)] {
            let result = post(&url, key, answer.clone()).await.unwrap();
            assert!(
                result["content"][0]["text"]
                    .as_str()
                    .unwrap()
                    .contains(expected),
                "{result}"
            );
        }
    }
}

#[test]
fn callers_are_not_silently_ignored_on_stdio() {
    let refused = Home::new().run("mcp -a localhost:1 --caller alice=a");
    assert_eq!(refused.status, 2, "{refused:?}");
    assert!(refused.stderr.contains("need --listen"), "{refused:?}");
}
