//! A served agent, and a client that reaches it by one route.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use a2akit::ServerBuilder;
use a2akit::{
    AgentCard, Client, Context, Error, ErrorKind, Event, EventStream, Handler, Message, Payload,
    Request, Result, SendMessageConfiguration, SendMessageRequest, SendMessageResponse, Server,
    StreamResponse, Task, TaskId, TaskState, Turn, Version, demo, webhooks,
};
use a2akit_gateway::{Gateway, Upstream};
use tokio::sync::Semaphore;

#[derive(Clone, Copy)]
pub(crate) struct Route {
    binding: &'static str,
    /// The binding on which a gateway reaches the agent, if there is one between.
    behind: Option<&'static str>,
}

pub(crate) struct Rig {
    client: Client,
}

impl Route {
    pub(crate) fn direct(binding: &'static str) -> Self {
        Self {
            binding,
            behind: None,
        }
    }

    pub(crate) fn gateway(binding: &'static str, behind: &'static str) -> Self {
        Self {
            binding,
            behind: Some(behind),
        }
    }

    /// The server lives as long as the test's runtime.
    pub(crate) async fn serve(self, agent: ServerBuilder) -> Rig {
        let server = agent.build().unwrap();
        let has_webhooks = server.card().capabilities.push_notifications == Some(true);
        let mut url = listen(a2akit::serve("127.0.0.1:0", server)).await;
        if let Some(behind) = self.behind {
            let upstream = Upstream::unsigned(url).connector(a2akit::connector().binding(behind));
            let mut gateway = Gateway::builder().agent("", upstream.required());
            if has_webhooks {
                gateway = gateway.webhooks(webhooks::sender_allowing(["127.0.0.1"]).unwrap());
            }
            url = listen(gateway.start().await.unwrap().serve("127.0.0.1:0")).await;
        }
        let connector = a2akit::connector().binding(self.binding);
        let connector = connector.version(Version::V1_0).retries(0);
        Rig {
            client: connector.connect(url.as_str()).await.unwrap(),
        }
    }

    pub(crate) async fn demo(self) -> Rig {
        self.serve(demo::builder()).await
    }
}

impl Rig {
    pub(crate) async fn task(&self, request: impl Into<SendMessageRequest>) -> Task {
        match self.send_message(request).await.unwrap() {
            SendMessageResponse::Task(task) => task,
            reply => panic!("expected a task: {reply:?}"),
        }
    }

    /// Sends without waiting for the task to settle.
    pub(crate) async fn start(&self, message: impl Into<Message>) -> Task {
        self.task(configured(message, |it| it.return_immediately = true))
            .await
    }

    /// The stream as the server sent it, which a `TaskStream` would mend.
    pub(crate) async fn stream(&self, request: impl Into<SendMessageRequest>) -> EventStream {
        let request = Request::SendStreamingMessage(request.into());
        self.open(request).await.unwrap()
    }

    pub(crate) async fn subscribe(&self, id: &TaskId) -> Result<EventStream> {
        self.open(Request::SubscribeToTask(id.into())).await
    }

    pub(crate) async fn open(&self, request: Request) -> Result<EventStream> {
        match self.call(request, Context::default()).await?.payload {
            Payload::Stream(events) => Ok(events),
            payload => panic!("expected a stream: {payload:?}"),
        }
    }
}

impl Deref for Rig {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Holds an agent at a point of the test's choosing.
#[derive(Clone)]
pub(crate) struct Gate(Arc<Semaphore>);

impl Gate {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Semaphore::new(0)))
    }

    pub(crate) fn open(&self) {
        self.0.close();
    }

    pub(crate) async fn pass(&self) {
        self.0.acquire().await.unwrap_err();
    }

    /// An agent that starts a task, passes the gate, and gives the artifact `done`.
    pub(crate) fn agent(&self) -> ServerBuilder {
        let gate = self.clone();
        Server::builder(card(), move |turn: Turn| {
            let gate = gate.clone();
            async move {
                let task = turn.start().await?;
                gate.pass().await;
                task.artifact("done").await?;
                Ok(task.complete())
            }
        })
    }
}

async fn listen(serving: a2akit::serve::Serve) -> String {
    let bound = (serving.shutdown_on(std::future::pending::<()>()).bind()).await;
    let bound = bound.unwrap();
    let url = bound.url();
    tokio::spawn(bound.run());
    url
}

pub(crate) async fn in_time(test: impl Future<Output = ()>) {
    let finished = tokio::time::timeout(Duration::from_secs(120), test).await;
    finished.expect("the test hangs");
}

pub(crate) fn card() -> AgentCard {
    AgentCard::new("Test", "An agent under test").with_input_modes(["*/*"])
}

pub(crate) fn configured(
    message: impl Into<Message>,
    configure: impl FnOnce(&mut SendMessageConfiguration),
) -> SendMessageRequest {
    let mut request = SendMessageRequest::from(message);
    configure(request.configuration.insert(Default::default()));
    request
}

pub(crate) fn answer(task: &TaskId, text: &str) -> Message {
    Message::user(text).with_task(task)
}

pub(crate) async fn next(events: &mut EventStream) -> Event {
    events.next().await.expect("the stream ended").unwrap()
}

pub(crate) async fn next_state(events: &mut EventStream, state: TaskState) -> TaskId {
    loop {
        let event = next(events).await;
        if event.status().is_some_and(|status| status.state == state) {
            return event.task_id().unwrap().clone();
        }
    }
}

/// The rest of a stream, a word or two for each event.
pub(crate) async fn outline(mut events: EventStream) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(event) = events.next().await {
        words.push(describe(&event.unwrap()));
    }
    words
}

pub(crate) fn describe(event: &StreamResponse) -> String {
    match event {
        StreamResponse::Task(task) => format!("task {:?}", task.status.state),
        StreamResponse::Message(message) => format!("message {}", message.text()),
        StreamResponse::StatusUpdate(update) => format!("{:?}", update.status.state),
        StreamResponse::ArtifactUpdate(update) => format!("artifact {}", update.artifact.text()),
    }
}

pub(crate) fn history(task: &Task) -> Vec<String> {
    task.history.iter().map(Message::text).collect()
}

#[track_caller]
pub(crate) fn assert_kind<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error:?}");
    error
}

#[track_caller]
pub(crate) fn assert_field<T: std::fmt::Debug>(result: Result<T>, field: &str) {
    let error = assert_kind(result, ErrorKind::InvalidParams);
    let named: Vec<_> = error.violations().iter().map(|it| &it.field).collect();
    assert_eq!(named, [field], "{error:?}");
}
