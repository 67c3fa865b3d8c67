//! Relays calls through a2akit's client, in the line protocol of `xtask/src/interop/client.rs`.
//!
//! Usage: `interop-client URL BINDING FLAVOR`

use a2akit::client::{HttpClient, TaskStream};
use a2akit::v03::Flavor;
use a2akit::{Client, Operation, Request};
use anyhow::{Context, bail};
use serde_json::{Value, json};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, binding, flavor] = &arguments[..] else {
        bail!("usage: interop-client URL BINDING FLAVOR");
    };
    let flavor = match flavor.as_str() {
        "python" => Flavor::Python,
        "javascript" => Flavor::JavaScript,
        _ => bail!("the flavor is python or javascript"),
    };
    let runtime = tokio::runtime::Runtime::new()?;
    let connector = a2akit::v03::connector_with(HttpClient::default(), flavor).binding(binding);
    let client = runtime.block_on(connector.connect(url.as_str()))?;

    for line in std::io::stdin().lines() {
        let line: Value = serde_json::from_str(&line?)?;
        let operation = line["method"].as_str().and_then(Operation::from_name);
        let operation = operation.context("no such method")?;
        let request = Request::from_json(operation, &line["params"].to_string())?;
        let reply = match runtime.block_on(call(&client, request)) {
            Ok(results) => json!({"results": results}),
            Err(error) => {
                json!({"error": format!("{:?}", error.kind()), "message": format!("{error:?}")})
            }
        };
        println!("{reply}");
    }
    Ok(())
}

async fn call(client: &Client, request: Request) -> a2akit::Result<Vec<Value>> {
    Ok(vec![match request {
        Request::SendStreamingMessage(send) => {
            return events(client.send_streaming_message(send).await?).await;
        }
        Request::SubscribeToTask(task) => {
            return events(client.subscribe_to_task(task).await?).await;
        }
        Request::SendMessage(send) => json!(client.send_message(send).await?),
        Request::GetTask(get) => json!(client.get_task(get).await?),
        Request::ListTasks(list) => json!(client.list_tasks(list).await?),
        Request::CancelTask(cancel) => json!(client.cancel_task(cancel).await?),
        Request::CreatePushConfig(config) => json!(client.create_push_config(config).await?),
        Request::GetPushConfig(get) => json!(client.get_push_config(get.task_id, get.id).await?),
        Request::ListPushConfigs(list) => json!(client.list_push_configs(list).await?),
        Request::DeletePushConfig(delete) => {
            client.delete_push_config(delete.task_id, delete.id).await?;
            json!({})
        }
        Request::GetExtendedAgentCard(_) => json!(client.get_extended_agent_card().await?),
    }])
}

async fn events(mut stream: TaskStream) -> a2akit::Result<Vec<Value>> {
    let mut events = Vec::new();
    while let Some(event) = stream.next().await {
        events.push(json!(*event?));
    }
    Ok(events)
}
