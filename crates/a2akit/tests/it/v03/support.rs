//! Servers, clients of either version, and plain HTTP.

use std::convert::Infallible;

use a2akit::client::{HttpClient, TaskStream};
use a2akit::serve::{HttpRequest, Serve};
use a2akit::v03::Flavor;
use a2akit::{
    AgentInterface, Agents, Client, Fetch, SendMessageRequest, SendMessageResponse, StreamResponse,
    Task, Version, demo,
};
use bytes::Bytes;
use futures_util::TryStreamExt;
use http_body_util::{BodyExt, Full};
use serde_json::{Value, json};
use tokio::task::JoinHandle;

pub(super) const CARD_PATH: &str = "/.well-known/agent-card.json";

/// Every way to speak 0.3. JSON-RPC has one flavor only.
pub(super) const WAYS: [Way; 5] = [
    Way(AgentInterface::JSONRPC, Flavor::Python),
    Way(AgentInterface::REST, Flavor::Python),
    Way(AgentInterface::REST, Flavor::JavaScript),
    Way(AgentInterface::GRPC, Flavor::Python),
    Way(AgentInterface::GRPC, Flavor::JavaScript),
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Way(pub(super) &'static str, pub(super) Flavor);

/// A server that ends when this is dropped.
pub(super) struct Running {
    pub(super) url: String,
    task: JoinHandle<()>,
}

impl Way {
    /// Starts a server in this flavor, and gives its 0.3 client and its 1.0 client.
    pub(super) async fn start(self, serve: Serve) -> (Running, Client, Client) {
        let server = Running::start(serve.v03_flavor(self.1)).await;
        let older = self.connect(&server, Version::V0_3).await;
        let current = self.connect(&server, Version::V1_0).await;
        (server, older, current)
    }

    pub(super) async fn connect(self, server: &Running, version: Version) -> Client {
        let connector = a2akit::v03::connector_with(HttpClient::default(), self.1);
        let connector = connector.binding(self.0).version(version).retries(0);
        connector.connect(&*server.url).await.unwrap()
    }
}

impl Running {
    pub(super) async fn start(serve: Serve) -> Self {
        let serve = serve.shutdown_on(std::future::pending::<Infallible>());
        let bound = serve.bind().await.unwrap();
        Self {
            url: bound.url(),
            task: tokio::spawn(bound.run()),
        }
    }

    /// A peer that is no A2A library. `card` gets its URL, and `result` a JSON-RPC request.
    pub(super) async fn by_hand(card: fn(&str) -> Value, result: fn(&Value) -> Value) -> Self {
        let publish = move |request: HttpRequest| async move {
            let host = request.headers()["host"].to_str().unwrap();
            json_reply(&card(&format!("http://{host}/")))
        };
        let answer = move |request: HttpRequest| async move {
            let body = request.into_body().collect().await.unwrap().to_bytes();
            let call: Value = serde_json::from_slice(&body).unwrap();
            json_reply(&json!({"jsonrpc": "2.0", "id": call["id"], "result": result(&call)}))
        };
        Self::start(
            on_loopback(Agents::new())
                .route(CARD_PATH, publish)
                .route("/", answer),
        )
        .await
    }

    pub(super) async fn get(&self, path: &str) -> Value {
        let request = http::Request::get(format!("{}{path}", self.url));
        json_of(&fetch(request, Bytes::new()).await)
    }

    pub(super) async fn post(&self, path: &str, body: &Value) -> http::Response<Bytes> {
        post(http::Request::post(format!("{}{path}", self.url)), body).await
    }

    /// Makes a JSON-RPC call that names no version, and gives its result.
    pub(super) async fn call(&self, method: &str, params: Value) -> Value {
        let mut reply = json_of(&self.post("/", &rpc(method, params)).await);
        assert!(reply.get("result").is_some(), "{reply}");
        reply["result"].take()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

pub(super) fn on_loopback(agents: impl Into<Agents>) -> Serve {
    a2akit::serve("127.0.0.1:0", agents)
}

pub(super) fn demo_agent() -> Serve {
    on_loopback(demo::builder().build().unwrap())
}

pub(super) async fn send(client: &Client, request: impl Into<SendMessageRequest>) -> Task {
    match client.send_message(request).await.unwrap() {
        SendMessageResponse::Task(task) => task,
        SendMessageResponse::Message(reply) => panic!("no task: {reply:?}"),
    }
}

pub(super) async fn events(stream: TaskStream) -> Vec<StreamResponse> {
    let events = stream.map_ok(a2akit::Event::into_inner);
    events.try_collect().await.unwrap()
}

pub(super) fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": "1", "method": method, "params": params})
}

/// The parameters of `message/send` as tutorials write them.
pub(super) fn tagged(text: &str) -> Value {
    let parts = json!([{"kind": "text", "text": text}]);
    json!({"message": {"role": "user", "messageId": "m1", "parts": parts}})
}

pub(super) async fn post(request: http::request::Builder, body: &Value) -> http::Response<Bytes> {
    let request = request.header("content-type", "application/json");
    fetch(request, body.to_string().into()).await
}

pub(super) fn json_reply(json: &Value) -> http::Response<Full<Bytes>> {
    let reply = http::Response::builder().header("content-type", "application/json");
    reply.body(json.to_string().into()).unwrap()
}

pub(super) fn json_of(reply: &http::Response<Bytes>) -> Value {
    serde_json::from_slice(reply.body()).unwrap()
}

async fn fetch(request: http::request::Builder, body: Bytes) -> http::Response<Bytes> {
    let http = HttpClient::default();
    http.fetch(request.body(body).unwrap()).await.unwrap()
}
