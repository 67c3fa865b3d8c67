//! The official SDK's client, `a2a-client-lf`.

use a2a::{Message, SendMessageRequest, SendMessageResponse, StreamResponse, TaskState};
use a2a_client::jsonrpc::JsonRpcTransport;
use a2a_client::rest::RestTransport;
use a2a_client::{A2AClient, Transport, default_reqwest_client};
use anyhow::{Result, bail};
use bench_harness::client::{self, Client, Outcome};
use bench_harness::{Binding, Chunks, Job, Sample};
use futures_util::StreamExt;

pub async fn run(job: &'static Job) -> Result<Sample> {
    let url = format!("http://{}", job.address);
    let transport: Box<dyn Transport> = match job.binding {
        Binding::JsonRpc => Box::new(JsonRpcTransport::new(default_reqwest_client(None)?, url)),
        Binding::Rest => Box::new(RestTransport::new(default_reqwest_client(None)?, url)),
        Binding::Grpc => Box::new(a2a_grpc::GrpcTransport::connect(url).await?),
        Binding::JsonRpc03 => bail!("the library does not speak 0.3"),
        Binding::Mcp => bail!("the library does not speak MCP"),
    };
    client::run(job, Official(A2AClient::new(transport))).await
}

struct Official(A2AClient<Box<dyn Transport>>);

impl Client for Official {
    type Message = Message;

    fn address(message: &mut Message, id: String, task_id: Option<String>) {
        message.message_id = id;
        message.task_id = task_id;
    }

    async fn send(&self, message: Message) -> Result<Outcome> {
        let SendMessageResponse::Task(task) = self.0.send_message(&request(message)).await? else {
            bail!("the reply is not a task");
        };
        match task.status.state {
            TaskState::Completed => Ok(Outcome::Completed(task.artifacts.map_or(0, |a| a.len()))),
            TaskState::InputRequired => Ok(Outcome::Asked(task.id)),
            state => bail!("the task is {state:?}"),
        }
    }

    async fn stream(&self, message: Message, chunks: &mut Chunks) -> Result<bool> {
        let mut events = self.0.send_streaming_message(&request(message)).await?;
        let mut completed = false;
        while let Some(event) = events.next().await {
            match event? {
                StreamResponse::ArtifactUpdate(update) => {
                    for part in &update.artifact.parts {
                        chunks.push(part.as_text().unwrap_or_default().as_bytes())?;
                    }
                }
                StreamResponse::StatusUpdate(update) => {
                    completed = update.status.state == TaskState::Completed;
                }
                _ => {}
            }
        }
        Ok(completed)
    }
}

fn request(message: Message) -> SendMessageRequest {
    SendMessageRequest {
        message,
        configuration: None,
        metadata: None,
        tenant: None,
    }
}
