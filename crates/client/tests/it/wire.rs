//! What peers say, in either HTTP binding, and clients for them.

use std::time::Duration;

use a2akit_client::{Client, Connector, TaskStream};
use a2akit_core::{
    AgentCard, AgentExtension, AgentInterface, DEDUPLICATION_EXTENSION, Event, StreamResponse,
    Version,
};
use a2akit_http::client::HttpClient;
use a2akit_jsonrpc::client::JsonRpcClient;
use a2akit_rest::client::RestClient;
use serde_json::{Value, json};

use crate::peer::{Peer, Reply};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Binding {
    JsonRpc,
    Rest,
}

pub(crate) const BINDINGS: [Binding; 2] = [Binding::JsonRpc, Binding::Rest];

impl Binding {
    pub(crate) fn interface(self, url: &str) -> AgentInterface {
        match self {
            Self::JsonRpc => AgentInterface::new(AgentInterface::JSONRPC, url),
            Self::Rest => AgentInterface::new(AgentInterface::REST, url),
        }
    }

    /// The card of an agent that streams.
    pub(crate) fn card(self, url: &str) -> AgentCard {
        let mut card = AgentCard::new("peer", "Misbehaves");
        card.supported_interfaces = vec![self.interface(url)];
        card.capabilities.streaming = Some(true);
        card
    }

    pub(crate) async fn client(self, peer: &Peer) -> Client {
        connector().connect(self.card(&peer.url)).await.unwrap()
    }

    pub(crate) fn wrap(self, result: Value) -> Value {
        match self {
            Self::JsonRpc => json!({"jsonrpc": "2.0", "id": 1, "result": result}),
            Self::Rest => result,
        }
    }

    pub(crate) fn ok(self, result: Value) -> Reply {
        Reply::json(200, self.wrap(result))
    }

    /// A stream that stays open after these events.
    pub(crate) fn events(self, events: impl IntoIterator<Item = Value>) -> Reply {
        let data = |event| format!("data: {}\n\n", self.wrap(event));
        (events.into_iter().map(data)).fold(Reply::stream(), Reply::chunk)
    }

    /// An error whose code says nothing, so that only its reason can tell what it is.
    pub(crate) fn error(self, reason: &str) -> Value {
        let details = json!([{"@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": reason, "metadata": {"why": "because"}}]);
        match self {
            Self::JsonRpc => json!({"jsonrpc": "2.0", "id": 1,
                "error": {"code": -32603, "message": "no", "data": details}}),
            Self::Rest => json!({"error": {"code": 500, "message": "no", "details": details}}),
        }
    }

    pub(crate) fn refusal(self, reason: &str) -> Reply {
        Reply::json(400, self.error(reason))
    }
}

pub(crate) fn connector() -> Connector {
    connector_with(HttpClient::default())
}

pub(crate) fn connector_with(http: HttpClient) -> Connector {
    let (for_jsonrpc, for_rest) = (http.clone(), http.clone());
    Connector::new(http)
        .transport(AgentInterface::JSONRPC, Version::V1_0, move |interface| {
            JsonRpcClient::new(&for_jsonrpc, &interface.url)
        })
        .transport(AgentInterface::REST, Version::V1_0, move |interface| {
            RestClient::new(&for_rest, &interface.url)
        })
}

pub(crate) fn deduplicating(mut card: AgentCard) -> AgentCard {
    card.capabilities.extensions.push(AgentExtension {
        uri: DEDUPLICATION_EXTENSION.to_owned(),
        ..AgentExtension::default()
    });
    card
}

pub(crate) fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// The task `t`, with a part of the artifact `a` for each text.
pub(crate) fn task(state: &str, texts: &[&str]) -> Value {
    let parts: Vec<_> = texts.iter().map(|text| json!({"text": text})).collect();
    let artifacts = (!texts.is_empty()).then(|| json!([{"artifactId": "a", "parts": parts}]));
    json!({"id": "t", "contextId": "c", "status": {"state": format!("TASK_STATE_{state}")},
        "artifacts": artifacts})
}

pub(crate) fn snapshot(state: &str, texts: &[&str]) -> Value {
    json!({"task": task(state, texts)})
}

pub(crate) fn status(state: &str) -> Value {
    json!({"statusUpdate": {"taskId": "t", "contextId": "c",
        "status": {"state": format!("TASK_STATE_{state}")}}})
}

pub(crate) fn chunk(text: &str) -> Value {
    json!({"artifactUpdate": {"taskId": "t", "contextId": "c", "append": true,
        "artifact": {"artifactId": "a", "parts": [{"text": text}]}}})
}

pub(crate) fn message(text: &str) -> Value {
    json!({"message": {"messageId": text, "role": "ROLE_AGENT", "parts": [{"text": text}]}})
}

/// An event in a word: `task:STATE`, `STATE`, `+appended`, `=replaced` or `said:text`.
pub(crate) fn word(event: &Event) -> String {
    let state = |status: &a2akit_core::TaskStatus| status.state.name().replace("TASK_STATE_", "");
    match &**event {
        StreamResponse::Task(task) => format!("task:{}", state(&task.status)),
        StreamResponse::StatusUpdate(update) => state(&update.status),
        StreamResponse::ArtifactUpdate(new) if new.append => format!("+{}", new.artifact.text()),
        StreamResponse::ArtifactUpdate(new) => format!("={}", new.artifact.text()),
        StreamResponse::Message(message) => format!("said:{}", message.text()),
    }
}

/// The rest of a stream in words, an error as `!Kind`.
pub(crate) async fn words(stream: &mut TaskStream) -> String {
    let mut words = Vec::new();
    while let Some(item) = stream.next().await {
        words.push(item.map_or_else(|error| format!("!{:?}", error.kind()), |event| word(&event)));
    }
    words.join(" ")
}
