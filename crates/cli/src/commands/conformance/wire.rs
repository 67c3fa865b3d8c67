//! The checks on JSON-RPC and REST that need requests which a client would never make, or replies
//! as they were written.

use a2akit::client::HttpClient;
use a2akit::{
    AgentInterface, Error, ErrorKind, Fetch, Task, TaskId, ToJson, VERSION_HEADER, from_json,
    http_url,
};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Response, StatusCode};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Findings, Objection, Outcome, Verdict, ensure, fail, refused};
use crate::connection::{Agent, Presented};
use crate::failure::Result;

pub(super) async fn check(
    agent: &Agent,
    http: &HttpClient,
    task: Option<&Task>,
    findings: &mut Findings<'_>,
) -> Result<()> {
    let interface = agent.client.interface();
    let is_jsonrpc = interface
        .protocol_binding
        .eq_ignore_ascii_case(AgentInterface::JSONRPC);
    if !is_jsonrpc
        && !interface
            .protocol_binding
            .eq_ignore_ascii_case(AgentInterface::REST)
    {
        return Ok(());
    }
    let wire = Wire {
        http,
        interface,
        is_jsonrpc,
        presented: agent.presented(),
    };
    if let Some(task) = task {
        findings
            .run(
                "JSON has the protocol's spelling",
                "5.5",
                wire.spelling(&task.id),
            )
            .await?;
    }
    let unknown = TaskId::random();
    let get = async {
        let reply = wire.get_task(&unknown, "99.0").await;
        refused(reply.and_then(success), ErrorKind::VersionNotSupported)
    };
    findings
        .run("an unknown version is refused", "3.6.2", get)
        .await?;
    if is_jsonrpc {
        let broken = async {
            wire.code_for("{\"jsonrpc\":".into(), ErrorKind::Parse)
                .await
        };
        findings
            .run("broken JSON is refused", "9.5", broken)
            .await?;
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "NoSuchMethod", "params": {}});
        let call = wire.code_for(call.to_string(), ErrorKind::MethodNotFound);
        findings
            .run("an unknown method is refused", "9.5", call)
            .await?;
    } else {
        let get = async {
            let status = wire.get_task(&unknown, "1.0").await?.status();
            ensure(
                status == StatusCode::NOT_FOUND,
                format!("the status is {status}"),
            )
        };
        findings
            .run("an unknown task has the status 404", "5.4", get)
            .await?;
    }
    let requirements = &agent.client.card().security_requirements;
    // The client that made the other calls would show its certificate here too.
    let needs_secret = !requirements.is_empty()
        && (requirements.iter()).all(|it| {
            let schemes = &agent.client.card().security_schemes;
            (it.schemes.keys()).any(|name| {
                !matches!(
                    schemes.get(name),
                    Some(a2akit::SecurityScheme::MutualTls(_))
                )
            })
        });
    if needs_secret {
        let stranger = Wire {
            presented: Presented::default(),
            ..wire
        };
        let get = async {
            let status = stranger.get_task(&unknown, "1.0").await?.status();
            let is_refused = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
            ensure(is_refused, format!("the status is {status}"))
        };
        findings
            .run("a call without credentials is refused", "7.4", get)
            .await?;
    }
    Ok(())
}

struct Wire<'a> {
    http: &'a HttpClient,
    interface: &'a AgentInterface,
    is_jsonrpc: bool,
    presented: Presented,
}

impl Wire<'_> {
    /// Our reader is lenient and our writer is not, so a reply is held against its own rewriting.
    async fn spelling(&self, id: &TaskId) -> Outcome {
        let mut received = success(self.get_task(id, "1.0").await?)?;
        if self.is_jsonrpc {
            let is_envelope = received["jsonrpc"] == "2.0" && received["id"] == 1;
            ensure(
                is_envelope,
                "the reply lacks \"jsonrpc\": \"2.0\" or the request's id",
            )?;
            received = received
                .get_mut("result")
                .map(Value::take)
                .unwrap_or_default();
        }
        let task: Task = from_json(&received.to_string()).map_err(Error::in_reply)?;
        compare("task", &from_json(&task.to_json())?, &received)?;
        match received.get("kind") {
            Some(_) => Err(Objection(
                Verdict::Warning,
                "the task has 0.3's member kind".into(),
            )),
            None => Ok(()),
        }
    }

    async fn code_for(&self, body: String, kind: ErrorKind) -> Outcome {
        let reply = self.send("", Some(body), "1.0").await?;
        let document: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        let (expected, status) = (kind.jsonrpc_code(), reply.status());
        match &document["error"]["code"] {
            code if *code == expected => Ok(()),
            Value::Null => fail(format!("expected the code {expected}, got only {status}")),
            code => fail(format!("expected the code {expected}, got {code}")),
        }
    }

    async fn get_task(&self, id: &str, version: &'static str) -> a2akit::Result<Response<Bytes>> {
        let tenant = self.interface.tenant.as_str();
        if self.is_jsonrpc {
            let mut call =
                json!({"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": id}});
            if !tenant.is_empty() {
                call["params"]["tenant"] = tenant.into();
            }
            return self.send("", Some(call.to_string()), version).await;
        }
        let segments = [tenant, "tasks", id]
            .into_iter()
            .filter(|it| !it.is_empty());
        let path = segments.map(|it| format!("/{}", utf8_percent_encode(it, NON_ALPHANUMERIC)));
        self.send(&path.collect::<String>(), None, version).await
    }

    async fn send(
        &self,
        path: &str,
        body: Option<String>,
        version: &'static str,
    ) -> a2akit::Result<Response<Bytes>> {
        let url = self.interface.url.trim();
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let base = if path.is_empty() {
            base
        } else {
            base.trim_end_matches('/')
        };
        let queries = [query, &self.presented.query]
            .into_iter()
            .filter(|it| !it.is_empty());
        let query = queries.collect::<Vec<_>>().join("&");
        let url = format!(
            "{base}{path}{}{query}",
            if query.is_empty() { "" } else { "?" }
        );

        let mut request = http::Request::new(Bytes::new());
        *request.uri_mut() = http_url(&url)?;
        *request.headers_mut() = self.presented.headers.clone();
        (request.headers_mut()).insert(VERSION_HEADER, HeaderValue::from_static(version));
        if let Some(body) = body {
            *request.method_mut() = Method::POST;
            *request.body_mut() = body.into();
            (request.headers_mut())
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        self.http.fetch(request).await
    }
}

/// The JSON of a reply, or the error that it holds.
fn success(reply: Response<Bytes>) -> a2akit::Result<Value> {
    let text = String::from_utf8_lossy(reply.body());
    if let Some(error) = a2akit::http::client::read_error(&text) {
        return Err(error.outbound());
    }
    let document = from_json(&text)
        .ok()
        .filter(|_| reply.status().is_success());
    document.ok_or_else(|| {
        let message = format!("{}, with no result or error in it", reply.status());
        Error::new(ErrorKind::InvalidAgentResponse, message).outbound()
    })
}

/// Whatever `proper` has must be in `received`, under the same name and in the same form.
fn compare(path: &str, proper: &Value, received: &Value) -> Outcome {
    match (proper, received) {
        (Value::Object(members), _) => members.iter().try_for_each(|(name, value)| {
            let path = format!("{path}.{name}");
            match received.get(name) {
                Some(received) => compare(&path, value, received),
                None => fail(format!("{path} is missing, or has another name")),
            }
        }),
        (Value::Array(items), Value::Array(received)) => (items.iter().zip(received).enumerate())
            .try_for_each(|(at, (item, received))| {
                compare(&format!("{path}[{at}]"), item, received)
            }),
        (_, Value::String(time)) if path == "task.status.timestamp" => ensure(
            time.ends_with('Z'),
            format!("{path} must be in UTC, and end with Z"),
        ),
        (Value::String(name), Value::Number(_)) => fail(format!("{path} must be {name:?}")),
        _ => Ok(()),
    }
}
