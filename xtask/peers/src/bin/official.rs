//! The demo agent on the official SDK, `a2a-server-lf`.

use std::sync::Arc;
use std::time::Duration;

use a2a::{
    A2AError, Artifact, Message, Part, Role, StreamResponse, TaskArtifactUpdateEvent, TaskState,
    TaskStatus, TaskStatusUpdateEvent,
};
use a2a_pb::proto::a2a_service_server::A2aServiceServer;
use clap::Parser;
use futures_util::stream::{self, BoxStream, StreamExt};
use peers::{Behaviour, LIFTED_MESSAGE_SIZE, Options, QUESTION, pause};
use tonic::transport::server::TcpIncoming;

/// The SDK cuts a stream whose reader is 32 events behind, and has no setting for that.
/// Yielding this often in a burst lets the reader keep up.
const LONGEST_BURST: usize = 8;

/// Builds a handler with the given version of the SDK. The two versions have the same API.
macro_rules! handler {
    ($sdk:ident, $options:expr) => {{
        struct Demo;

        impl $sdk::AgentExecutor for Demo {
            fn execute(&self, context: $sdk::ExecutorContext) -> Events {
                let parts = context.message.map(|message| message.parts);
                Ids(context.task_id, context.context_id).run(parts.unwrap_or_default())
            }

            fn cancel(&self, context: $sdk::ExecutorContext) -> Events {
                only(Ids(context.task_id, context.context_id).status(TaskState::Canceled, None))
            }
        }

        let mut handler = $sdk::DefaultRequestHandler::new(Demo, $sdk::InMemoryTaskStore::new());
        if $options.allow_private_webhooks {
            let sender = $sdk::HttpPushSender::new(Some($sdk::HttpPushSenderConfig {
                validate_urls: false,
                ..Default::default()
            }));
            handler = handler.with_push_notifications($sdk::InMemoryPushConfigStore::new(), sender);
        }
        if let Some((_, key)) = $options.caller() {
            let key = vec![key.to_owned()];
            handler =
                handler.with_authorizer(move |headers: &$sdk::ServiceParams, _: Option<&str>| {
                    let known = headers.get("x-api-key") == Some(&key);
                    known
                        .then_some(())
                        .ok_or_else(|| A2AError::invalid_request("unknown key"))
                });
        }
        Arc::new(handler)
    }};
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    anyhow::ensure!(options.store == "memory", "the SDK has no durable store");
    let listener = options.listener()?;
    if options.grpc {
        let handler = handler!(a2a_server_for_grpc, options);
        let mut service = A2aServiceServer::new(a2a_grpc::GrpcHandler::new(handler));
        if options.lift_limits {
            service = service.max_decoding_message_size(LIFTED_MESSAGE_SIZE);
        }
        let server = tonic::transport::Server::builder();
        server
            .serve_with_incoming(service, TcpIncoming::from(listener))
            .await?;
    } else {
        let handler = handler!(a2a_server, options);
        let router = a2a_server::jsonrpc::jsonrpc_router(handler.clone())
            .merge(a2a_server::rest::rest_router(handler));
        axum::serve(listener, router).await?;
    }
    Ok(())
}

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

/// The ids of a task and its context.
#[derive(Clone)]
struct Ids(String, String);

impl Ids {
    fn run(self, parts: Vec<Part>) -> Events {
        let say = |text| Message::new(Role::Agent, vec![Part::text(text)]);
        let numbered = |i| vec![Part::text(format!("{i} "))];
        let work = match Behaviour::of(parts.first().and_then(Part::as_text)) {
            Behaviour::Ping => return only(StreamResponse::Message(say("pong"))),
            Behaviour::Reject => return only(self.status(TaskState::Rejected, None)),
            Behaviour::Ask => {
                return only(self.status(TaskState::InputRequired, Some(say(QUESTION))));
            }
            Behaviour::Echo => only(self.artifact("echo".into(), parts, false, true)),
            Behaviour::Sleep(time) => {
                let done = self.artifact("done".into(), vec![Part::text("done")], false, true);
                stream::once(after(Some(time), done)).boxed()
            }
            Behaviour::Artifacts(count) => self.paced(count, None, move |ids, i| {
                ids.artifact(i.to_string(), numbered(i), false, true)
            }),
            Behaviour::Stream(count, gap) => self.paced(count, gap, move |ids, i| {
                ids.artifact("stream".into(), numbered(i), i > 0, i + 1 == count)
            }),
        };
        let [working, completed] = [TaskState::Working, TaskState::Completed]
            .map(|state| stream::iter([Ok(self.status(state, None))]));
        working.chain(work).chain(completed).boxed()
    }

    fn paced(
        &self,
        count: usize,
        gap: Option<Duration>,
        event: impl Fn(&Self, usize) -> StreamResponse + Send + 'static,
    ) -> Events {
        let ids = self.clone();
        let events = stream::iter(0..count).then(move |i| {
            let gap = gap.or((i % LONGEST_BURST == 0).then_some(Duration::ZERO));
            after(gap.filter(|_| i > 0), event(&ids, i))
        });
        events.boxed()
    }

    fn status(&self, state: TaskState, message: Option<Message>) -> StreamResponse {
        StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
            task_id: self.0.clone(),
            context_id: self.1.clone(),
            status: TaskStatus {
                state,
                message,
                timestamp: None,
            },
            metadata: None,
        })
    }

    fn artifact(&self, id: String, parts: Vec<Part>, append: bool, last: bool) -> StreamResponse {
        StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id: self.0.clone(),
            context_id: self.1.clone(),
            artifact: Artifact {
                artifact_id: id,
                name: None,
                description: None,
                parts,
                metadata: None,
                extensions: None,
            },
            append: Some(append),
            last_chunk: Some(last),
            metadata: None,
        })
    }
}

fn only(event: StreamResponse) -> Events {
    stream::iter([Ok(event)]).boxed()
}

async fn after(gap: Option<Duration>, event: StreamResponse) -> Result<StreamResponse, A2AError> {
    pause(gap).await;
    Ok(event)
}
