//! An agent that tells what it sees, and a client for every way to reach it.

use std::net::SocketAddr;
use std::time::Duration;

use a2akit::auth::{ApiKey, Auth, Credential, Credentials, WithCredentials};
use a2akit::client::Connector;
use a2akit::serve::Serve;
use a2akit::{
    AgentCard, AgentInterface, AgentResult, AgentSkill, Agents, Client, ErrorKind, Message, Mount,
    Result, SendMessageResponse, Server, ServerBuilder, Task, TaskId, TaskPushNotificationConfig,
    Turn, Version, demo,
};
use bytes::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

/// A binding in one protocol version.
pub(super) type Way = (&'static str, Version);

pub(super) const WAYS: [Way; 6] = [
    (AgentInterface::JSONRPC, Version::V1_0),
    (AgentInterface::REST, Version::V1_0),
    (AgentInterface::GRPC, Version::V1_0),
    (AgentInterface::JSONRPC, Version::V0_3),
    (AgentInterface::REST, Version::V0_3),
    (AgentInterface::GRPC, Version::V0_3),
];

/// The demo agent, which also answers `who` with its caller and `recall` with the tasks it can see.
async fn agent(turn: Turn) -> AgentResult {
    let said = match &*turn.text() {
        "who" => (turn.caller()).map_or("anonymous".to_owned(), |caller| caller.id.to_string()),
        "recall" => {
            let earlier = turn.earlier_tasks(10).await?.len();
            let referenced = turn.referenced_tasks().await?.len();
            format!("{earlier} earlier, {referenced} referenced")
        }
        _ => return demo::agent(turn).await,
    };
    Ok(turn.reply(said))
}

/// Its extended card has one more skill, named after the caller. Its webhooks go nowhere.
pub(super) fn builder(card: AgentCard) -> ServerBuilder {
    Server::builder(card, agent)
        .webhooks(Unsent)
        .extended_card(|card, caller| card.with_skill(AgentSkill::new(&*caller.id, "Theirs alone")))
}

pub(super) fn mount() -> Mount {
    builder(demo::card()).build().unwrap().into()
}

struct Unsent;

impl a2akit::Fetch for Unsent {
    fn fetch(
        &self,
        _: http::Request<Bytes>,
    ) -> a2akit::BoxFuture<'_, Result<http::Response<Bytes>>> {
        Box::pin(async { Ok(http::Response::default()) })
    }
}

/// Keys for `alice` and `bob`, each the name with `-key` after it.
pub(super) fn keys() -> ApiKey {
    (ApiKey::header("X-API-Key").caller("alice", "alice-key")).caller("bob", "bob-key")
}

pub(super) fn by_key() -> Auth {
    Auth::new().scheme("key", keys())
}

pub(super) fn on_loopback(agents: impl Into<Agents>) -> Serve {
    a2akit::serve("127.0.0.1:0", agents).shutdown_on(std::future::pending::<()>())
}

pub(super) fn connector((binding, version): Way) -> Connector {
    a2akit::connector()
        .binding(binding)
        .version(version)
        .retries(0)
}

/// A server that ends when this is dropped.
pub(super) struct Running {
    pub(super) url: String,
    address: SocketAddr,
    task: JoinHandle<()>,
}

impl Running {
    pub(super) async fn agents(agents: impl Into<Agents>) -> Self {
        Self::start(on_loopback(agents)).await
    }

    pub(super) async fn start(serve: Serve) -> Self {
        let bound = serve.bind().await.unwrap();
        Self {
            url: bound.url(),
            address: bound.local_addr(),
            task: tokio::spawn(bound.run()),
        }
    }

    pub(super) fn credentials(&self, held: impl IntoIterator<Item = Credential>) -> Credentials {
        let add = |all: Credentials, one| all.with(&self.url, one).unwrap();
        held.into_iter().fold(Credentials::new(), add)
    }

    pub(super) async fn anonymous(&self, way: Way) -> Client {
        connector(way).connect(&*self.url).await.unwrap()
    }

    pub(super) async fn holding(&self, way: Way, credential: Credential) -> Client {
        let connector = connector(way).with_credentials(self.credentials([credential]));
        connector.connect(&*self.url).await.unwrap()
    }

    /// A client with this person's [key](keys).
    pub(super) async fn client(&self, way: Way, name: &str) -> Client {
        self.holding(way, Credential::api_key(&format!("{name}-key")))
            .await
    }

    /// Sends a request as it is written, and gives the head of the reply in lower case.
    pub(super) async fn reply_head(&self, line: &str, rest: &str) -> String {
        let mut socket = TcpStream::connect(self.address).await.unwrap();
        let request = format!("{line} HTTP/1.1\r\nhost: {}\r\n{rest}", self.address);
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            let byte = tokio::time::timeout(Duration::from_secs(20), socket.read_u8()).await;
            head.push(byte.expect("the server answers").unwrap());
        }
        String::from_utf8(head).unwrap().to_lowercase()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Whom the agent takes this client for.
pub(super) async fn who(client: &Client) -> Result<String, ErrorKind> {
    let reply = client.send_message("who").await;
    reply
        .map(|reply| reply.text())
        .map_err(|error| error.kind())
}

/// A task that waits for an answer.
pub(super) async fn waiting_task(client: &Client) -> Task {
    match client.send_message(Message::user("ask")).await.unwrap() {
        SendMessageResponse::Task(task) => task,
        other => panic!("{other:?} is not a task"),
    }
}

pub(super) fn config(task_id: &TaskId, id: &str) -> TaskPushNotificationConfig {
    TaskPushNotificationConfig {
        id: id.into(),
        task_id: task_id.clone(),
        url: "http://127.0.0.1/hook".into(),
        ..Default::default()
    }
}
