//! Runs a job of the benchmark on a2akit's client.

use a2akit::{AgentInterface, Message, SendMessageResponse, StreamResponse, TaskState};
use a2akit_jws::{KeySet, Publisher, TrustStore};
use anyhow::{Result, bail};
use bench_harness::client::{self, CARD_KEYS, Client, Outcome};
use bench_harness::{Binding, Chunks, Job, Sample, Work};

fn main() -> Result<()> {
    bench_harness::answer_job(run)
}

async fn run(job: &'static Job) -> Result<Sample> {
    if let Work::VerifyCard = job.work {
        let keys = KeySet::from_jwks(CARD_KEYS)?;
        let trust = TrustStore::from(Publisher::of_any_origin("bench").with_keys(keys));
        return client::verify_cards(job, move |bytes| Ok(trust.verify(bytes).map(drop)?)).await;
    }
    let binding = match job.binding {
        Binding::JsonRpc => AgentInterface::JSONRPC,
        Binding::Rest => AgentInterface::REST,
        Binding::Grpc => AgentInterface::GRPC,
        Binding::JsonRpc03 => bail!("no row measures the client on 0.3"),
        Binding::Mcp => bail!("the client does not speak MCP"),
    };
    let connector = a2akit::connector().binding(binding);
    let connected = connector.connect(format!("http://{}", job.address)).await?;
    client::run(job, Ours(connected)).await
}

struct Ours(a2akit::Client);

impl Client for Ours {
    type Message = Message;

    fn address(message: &mut Message, id: String, task_id: Option<String>) {
        message.message_id = id.into();
        message.task_id = task_id.map(Into::into);
    }

    async fn send(&self, message: Message) -> Result<Outcome> {
        let SendMessageResponse::Task(task) = self.0.send_message(message).await? else {
            bail!("the reply is not a task");
        };
        match task.status.state {
            TaskState::Completed => Ok(Outcome::Completed(task.artifacts.len())),
            TaskState::InputRequired => Ok(Outcome::Asked(task.id.to_string())),
            state => bail!("the task is {state:?}"),
        }
    }

    async fn stream(&self, message: Message, chunks: &mut Chunks) -> Result<bool> {
        let mut events = self.0.send_streaming_message(message).await?;
        let mut completed = false;
        while let Some(event) = events.next().await {
            match &*event? {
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
