//! The bridge over HTTP.

use std::collections::HashMap;

use a2akit_core::{DEFAULT_MAX_MESSAGE_BYTES, Origins, TaskState};
use a2akit_http::server::Listener;
use a2akit_mcp::{Bridge, HttpServer};
use reqwest::RequestBuilder;
use rmcp::model::ProtocolVersion;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::oneshot;

use crate::host::*;

/// A bridge that is served until this is dropped.
pub(crate) struct Served {
    url: String,
    _stop: oneshot::Sender<()>,
}

impl Served {
    pub(crate) fn new(bridge: Bridge) -> Self {
        Self::run(listening(bridge))
    }

    fn run(server: HttpServer) -> Self {
        let url = format!("http://127.0.0.1:{}/mcp", server.local_addr().port());
        let (_stop, stopped) = oneshot::channel();
        tokio::spawn(server.run(async { drop(stopped.await) }));
        Self { url, _stop }
    }

    pub(crate) async fn admit(&self, host: Host, key: &str) -> Result<Connection, String> {
        let key = [("x-api-key".parse().unwrap(), key.parse().unwrap())];
        let config = StreamableHttpClientTransportConfig::with_uri(&*self.url);
        let config = config.custom_headers(HashMap::from(key));
        host.connect(StreamableHttpClientTransport::with_client(http(), config))
            .await
    }

    pub(crate) fn post(&self, method: &str, params: Value) -> RequestBuilder {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        (http().post(&self.url).json(&body)).header("accept", "application/json, text/event-stream")
    }

    pub(crate) fn initialize(&self) -> RequestBuilder {
        self.handshake(&OLDEST)
    }

    pub(crate) fn handshake(&self, revision: &ProtocolVersion) -> RequestBuilder {
        let info = json!({"name": "test", "version": "1"});
        let params = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": info});
        self.post("initialize", params)
    }
}

fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

fn listening(bridge: Bridge) -> HttpServer {
    let listener = Listener::bind(([127, 0, 0, 1], 0).into()).unwrap();
    bridge.listen(listener).unwrap()
}

#[tokio::test]
async fn a_question_is_answered_on_every_revision() {
    let served = Served::new(bridge(&demo()));
    for revision in REVISIONS {
        let host = Host::on(revision).with_forms([typed("blue")]);
        let host = served.admit(host, "").await.unwrap();
        assert_eq!(first_text(&say(&host, "ask").await), "blue");
    }
}

#[tokio::test]
async fn cancel_crosses_over_on_every_revision() {
    for revision in REVISIONS {
        let agent = demo();
        let served = Served::new(bridge(&agent));
        let host = served.admit(Host::on(revision), "").await.unwrap();
        let call = begin(&host, "demo", json!({"text": "sleep 600000"})).await;
        task_in(&agent, TaskState::Working).await;
        call.cancel(None).await.unwrap();
        task_in(&agent, TaskState::Canceled).await;
    }
}

#[tokio::test]
async fn at_a_stop_a_waiting_call_gets_the_id_of_its_task() {
    for revision in [OLDEST, CURRENT] {
        let agent = demo();
        let served = Served::new(bridge(&agent));
        let host = served.admit(Host::on(revision), "").await.unwrap();
        let call = begin(&host, "demo", json!({"text": "sleep 600000"})).await;
        task_in(&agent, TaskState::Working).await;
        drop(served);
        let result = json!(call.await_response().await.unwrap());
        let task = agent.get_task(task_id(&result)).await.unwrap();
        assert_eq!(task.status.state, TaskState::Working);
    }
}

#[tokio::test]
async fn only_allowed_origins_and_own_hosts_get_in() {
    let allowed = Origins::parse(["https://app.example"]).unwrap();
    let served = Served::run(listening(bridge(&demo())).with_allowed_origins(allowed));
    let with = async |name, value| {
        served
            .initialize()
            .header(name, value)
            .send()
            .await
            .unwrap()
    };
    for origin in ["https://other.example", "http://localhost:1", "null"] {
        assert_eq!(with("origin", origin).await.status(), 403, "{origin}");
    }
    assert_eq!(with("host", "rebound.example").await.status(), 403);
    let shared = with("origin", "https://app.example").await;
    assert_eq!(shared.status(), 200);
    assert_eq!(
        shared.headers()["access-control-allow-origin"],
        "https://app.example"
    );
}

#[tokio::test]
async fn a_session_ends_with_no_content() {
    let served = Served::new(bridge(&demo()));
    let opened = served.initialize().send().await.unwrap();
    let session = &opened.headers()["mcp-session-id"];
    let end = http().delete(&served.url).header("mcp-session-id", session);
    assert_eq!(end.send().await.unwrap().status(), 204);
}

#[tokio::test]
async fn beyond_loopback_it_needs_authentication() {
    let anywhere = Listener::bind(([0, 0, 0, 0], 0).into()).unwrap();
    let refusal = bridge(&demo()).listen(anywhere).unwrap_err();
    assert!(
        refusal.message().contains("needs authentication"),
        "{refusal}"
    );
}

#[tokio::test]
async fn a_request_over_the_limit_is_refused_from_its_head() {
    let served = Served::new(bridge(&demo()));
    let address = served.url.split('/').nth(2).unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: {address}\r\ncontent-type: application/json\r\n\
         accept: application/json, text/event-stream\r\ncontent-length: {}\r\n\r\n",
        DEFAULT_MAX_MESSAGE_BYTES + 1
    );
    let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
    socket.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

#[tokio::test]
async fn a_public_bridge_takes_no_page_for_its_own() {
    let public = "https://bridge.example";
    let served =
        Served::run(listening(bridge(&demo())).with_public_origin(public.parse().unwrap()));
    let request = || served.initialize().header("host", "bridge.example");
    assert_eq!(request().send().await.unwrap().status(), 200);
    let from_page = request().header("origin", public).send().await.unwrap();
    assert_eq!(from_page.status(), 403);
}
