//! Servers on loopback, and clients for them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit::auth::{ApiKey, Auth};
use a2akit::client::{Connector, HttpClient};
use a2akit::http::server::Listener;
use a2akit::serve::{HttpRequest, Serve};
use a2akit::{
    AgentCard, AgentInterface, Agents, BoxFuture, Client, Context, Error, ErrorKind, EventStream,
    Fetch, Handler, Message, Mount, Payload, Request, Response, Result, SendMessageRequest,
    SendMessageResponse, Server, StreamResponse, Task, TaskPushNotificationConfig, ToJson, Version,
    demo,
};
use a2akit_gateway::{Gateway, GatewayBuilder, Upstream};
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::Full;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

const PATIENCE: Duration = Duration::from_secs(30);

/// A server, which shuts down when this is dropped.
pub(crate) struct Running {
    pub(crate) url: String,
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

/// Every call that has reached an agent, as its headers and its JSON.
#[derive(Clone, Default)]
pub(crate) struct Seen(pub(crate) Arc<Mutex<Vec<(HeaderMap, String)>>>);

/// A file on a web server, which says that it must not be used without asking again.
pub(crate) struct Document {
    pub(crate) server: Running,
    text: Arc<Mutex<String>>,
}

struct Spy<H>(H, Seen);

struct Published(AgentCard);

impl Running {
    pub(crate) async fn start(serve: Serve) -> Self {
        let (stop, stopped) = oneshot::channel();
        let bound = serve.shutdown_on(stopped).bind().await.unwrap();
        Self {
            url: bound.url(),
            stop,
            task: tokio::spawn(bound.run()),
        }
    }

    pub(crate) async fn stop(self) {
        drop(self.stop);
        self.task.await.unwrap();
    }

    pub(crate) async fn client(&self, path: &str) -> Client {
        self.connect(a2akit::connector(), path).await
    }

    /// A client for one of the callers of [`keys`].
    pub(crate) async fn client_as(&self, caller: &str, path: &str) -> Client {
        let key = format!("{caller}-key").parse().unwrap();
        (self.client(path).await).with_header("x-api-key".parse().unwrap(), key)
    }

    pub(crate) async fn connect(&self, connector: Connector, path: &str) -> Client {
        let card = format!("{}{path}", self.url);
        connector.retries(0).connect(card).await.unwrap()
    }

    pub(crate) async fn get(&self, path: &str, caller: Option<&str>) -> (StatusCode, String) {
        let mut request = http::Request::get(format!("{}{path}", self.url));
        if let Some(caller) = caller {
            request = request.header("x-api-key", format!("{caller}-key"));
        }
        let request = request.body(Bytes::new()).unwrap();
        let reply = HttpClient::default().fetch(request).await.unwrap();
        (reply.status(), String::from_utf8_lossy(reply.body()).into())
    }

    pub(crate) async fn serves(&self, agent: &str) -> bool {
        let path = format!("{agent}/.well-known/agent-card.json");
        self.get(&path, None).await.0.is_success()
    }
}

impl Seen {
    pub(crate) fn mount(&self, server: Server) -> Mount {
        let card = server.card().clone();
        Mount::new(self.spy(server), card)
    }

    pub(crate) fn spy<H: Handler>(&self, agent: H) -> impl Handler + use<H> {
        Spy(agent, self.clone())
    }

    pub(crate) fn last_headers(&self) -> HeaderMap {
        self.0.lock().unwrap().last().unwrap().0.clone()
    }
}

impl<H: Handler> Handler for Spy<H> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let call = (context.headers.clone(), request.to_json());
        self.1.0.lock().unwrap().push(call);
        self.0.call(request, context)
    }
}

impl Document {
    pub(crate) async fn serve(text: String) -> Self {
        let text = Arc::new(Mutex::new(text));
        let current = text.clone();
        let answer = move |_: HttpRequest| {
            let body = Full::new(Bytes::from(current.lock().unwrap().clone()));
            let reply = http::Response::builder().header("cache-control", "max-age=0");
            std::future::ready(reply.body(body).unwrap())
        };
        let serve = a2akit::serve("127.0.0.1:0", Agents::new()).route("/file.json", answer);
        let server = Running::start(serve).await;
        Self { server, text }
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/file.json", self.server.url)
    }

    pub(crate) fn replace(&self, text: String) {
        *self.text.lock().unwrap() = text;
    }
}

impl Fetch for Published {
    fn fetch(&self, _: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        Box::pin(async { Ok(http::Response::new(self.0.to_json().into())) })
    }
}

/// A demo agent whose card is at `home` and names `interface`. Both are only names: the card and
/// the calls stay in this process.
pub(crate) fn in_process(home: &str, interface: &str) -> Upstream {
    let server = demo_server();
    let mut card = server.card().clone();
    card.supported_interfaces = vec![AgentInterface {
        url: interface.to_owned(),
        protocol_binding: "JSONRPC".into(),
        protocol_version: "1.0".into(),
        ..Default::default()
    }];
    let open = move |_: &AgentInterface| Ok(server.clone());
    let connector = Connector::new(Published(card)).transport("JSONRPC", Version::V1_0, open);
    Upstream::unsigned(home).connector(connector).required()
}

pub(crate) fn demo_server() -> Server {
    demo::builder().build().unwrap()
}

pub(crate) async fn agent(agent: impl Into<Agents>) -> Running {
    Running::start(a2akit::serve("127.0.0.1:0", agent)).await
}

pub(crate) fn builder() -> GatewayBuilder {
    let sender = a2akit::webhooks::sender_allowing(["127.0.0.1"]).unwrap();
    (Gateway::builder().webhooks(sender)).check_every(Duration::from_millis(25))
}

/// A gateway for Alice and Bob, with an agent at its root.
pub(crate) fn guarding(agent: &Running) -> GatewayBuilder {
    (builder().auth(keys())).agent("", Upstream::unsigned(&agent.url).required())
}

pub(crate) async fn run(gateway: GatewayBuilder) -> Running {
    Running::start(gateway.start().await.unwrap().serve("127.0.0.1:0")).await
}

pub(crate) fn keys() -> Auth {
    let keys = ApiKey::header("X-API-Key").caller("alice", "alice-key");
    Auth::new().scheme("apiKey", keys.caller("bob", "bob-key"))
}

pub(crate) fn receiver() -> (TaskPushNotificationConfig, EventStream) {
    let (receiver, posts) = a2akit::webhooks::receiver("hook-secret").unwrap();
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let config = TaskPushNotificationConfig {
        url: format!("http://{}/hook", listener.local_addr()),
        token: "hook-secret".into(),
        ..Default::default()
    };
    tokio::spawn(listener.serve(move |post, _| receiver.answer(post), std::future::pending()));
    (config, posts)
}

pub(crate) async fn task(client: &Client, request: impl Into<SendMessageRequest>) -> Task {
    match client.send_message(request).await.unwrap() {
        SendMessageResponse::Task(task) => task,
        reply => panic!("expected a task: {reply:?}"),
    }
}

/// The stream as the gateway sent it, which a `TaskStream` would mend.
pub(crate) async fn open(client: &Client, request: Request) -> Result<EventStream> {
    match client.call(request, Context::default()).await?.payload {
        Payload::Stream(events) => Ok(events),
        payload => panic!("expected a stream: {payload:?}"),
    }
}

pub(crate) async fn stream(client: &Client, message: impl Into<Message>) -> EventStream {
    let request = Request::SendStreamingMessage(message.into().into());
    open(client, request).await.unwrap()
}

/// A word or two for each event, up to the one that is `last`, or an error.
pub(crate) async fn until(events: &mut EventStream, last: &str) -> String {
    let mut words = Vec::<String>::new();
    while words.last().is_none_or(|word| word != last) {
        let event = tokio::time::timeout(PATIENCE, events.next()).await;
        let Ok(Some(event)) = event else {
            panic!("no {last} after {words:?}")
        };
        words.push(match event.as_deref() {
            Ok(StreamResponse::Task(task)) => format!("task {:?}", task.status.state),
            Ok(StreamResponse::Message(message)) => message.text(),
            Ok(StreamResponse::StatusUpdate(update)) => format!("{:?}", update.status.state),
            Ok(StreamResponse::ArtifactUpdate(update)) => update.artifact.text(),
            Err(error) => format!("{:?}", error.kind()),
        });
    }
    words.join("|")
}

pub(crate) async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(PATIENCE, waiting).await.expect(what);
}

#[track_caller]
pub(crate) fn refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error:?}");
    error
}
