//! `a2a-protocol-client`, and the card verifier of `a2a-protocol-types`.

use a2a_protocol_client::{A2aClient, ClientBuilder};
use a2a_protocol_types::signing::{Jwks, verify_card_with_jwks};
use a2a_protocol_types::{
    AgentCard, Message, MessageSendParams, SendMessageResponse, StreamResponse, TaskState,
};
use anyhow::{Result, bail};
use bench_harness::client::{self, CARD_KEYS, Client, Outcome};
use bench_harness::{Binding, Chunks, Job, Sample, Work};

pub async fn run(job: &'static Job) -> Result<Sample> {
    if let Work::VerifyCard = job.work {
        let keys: Jwks = serde_json::from_str(CARD_KEYS)?;
        let verify = move |bytes: &[u8]| {
            let card: AgentCard = serde_json::from_slice(bytes)?;
            Ok(verify_card_with_jwks(&card, &keys)?)
        };
        return client::verify_cards(job, verify).await;
    }
    let builder = ClientBuilder::new(format!("http://{}", job.address));
    let connected = match job.binding {
        Binding::JsonRpc => builder.build()?,
        Binding::Rest => builder.with_protocol_binding("HTTP+JSON").build()?,
        Binding::Grpc => builder.with_protocol_binding("GRPC").build_grpc().await?,
        Binding::JsonRpc03 => bail!("the library does not speak 0.3"),
        Binding::Mcp => bail!("the library does not speak MCP"),
    };
    client::run(job, Protocol(connected)).await
}

struct Protocol(A2aClient);

impl Client for Protocol {
    type Message = Message;

    fn address(message: &mut Message, id: String, task_id: Option<String>) {
        message.id = id.into();
        message.task_id = task_id.map(Into::into);
    }

    async fn send(&self, message: Message) -> Result<Outcome> {
        let reply = self.0.send_message(MessageSendParams::new(message)).await?;
        let SendMessageResponse::Task(task) = reply else {
            bail!("the reply is not a task");
        };
        match task.status.state {
            TaskState::Completed => Ok(Outcome::Completed(task.artifacts.map_or(0, |a| a.len()))),
            TaskState::InputRequired => Ok(Outcome::Asked(task.id.to_string())),
            state => bail!("the task is {state:?}"),
        }
    }

    async fn stream(&self, message: Message, chunks: &mut Chunks) -> Result<bool> {
        let mut events = self
            .0
            .stream_message(MessageSendParams::new(message))
            .await?;
        let mut completed = false;
        while let Some(event) = events.next().await {
            match event? {
                StreamResponse::ArtifactUpdate(update) => {
                    update
                        .artifact
                        .texts()
                        .try_for_each(|text| chunks.push(text.as_bytes()))?;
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
