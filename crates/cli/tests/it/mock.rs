//! An HTTP server that says what a test tells it to, and keeps what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub(crate) struct Mock {
    pub(crate) url: String,
    seen: Arc<Mutex<Vec<Call>>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    /// The mock's own URL.
    pub(crate) url: String,
    pub(crate) path: String,
    pub(crate) head: String,
    pub(crate) body: String,
}

impl Mock {
    /// It serves until the tests end. The body of a 302 is its location.
    pub(crate) fn new(mut answer: impl FnMut(&Call) -> (u16, Value) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<_>>>::default();
        let mock = Self {
            url: url.clone(),
            seen: seen.clone(),
        };
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let Some(call) = Call::read(&socket, &url) else {
                    continue;
                };
                let (status, body) = answer(&call);
                seen.lock().unwrap().push(call);
                let location = body.as_str().filter(|_| status == 302);
                let location = location.map_or(String::new(), |to| format!("location: {to}\r\n"));
                let body = body.to_string();
                let head = "content-type: application/json\r\nconnection: close\r\ncontent-length";
                let _ = write!(
                    socket,
                    "HTTP/1.1 {status} -\r\n{location}{head}: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        mock
    }

    /// A JSON-RPC agent that cannot stream. Its card is [`card`] with `changes`.
    pub(crate) fn agent(
        changes: Value,
        mut result: impl FnMut(&Call) -> Value + Send + 'static,
    ) -> Self {
        Self::new(move |call| match call.body.as_str() {
            "" if call.path.starts_with("/.well-known") => (200, card(&call.url, &changes)),
            "" => (200, result(call)),
            _ => (
                200,
                json!({"jsonrpc": "2.0", "id": call.json()["id"], "result": result(call)}),
            ),
        })
    }

    /// An agent that answers everything with this task.
    pub(crate) fn with_task(changes: Value, task: Value) -> Self {
        Self::agent(changes, move |call| call.answer(task.clone()))
    }

    pub(crate) fn seen(&self) -> Vec<Call> {
        self.seen.lock().unwrap().clone()
    }

    pub(crate) fn last(&self) -> Call {
        self.seen().pop().unwrap()
    }

    pub(crate) fn has_seen(&self, text: &str) -> bool {
        (self.seen().iter()).any(|call| call.head.contains(text) || call.body.contains(text))
    }
}

impl Call {
    fn read(socket: &TcpStream, url: &str) -> Option<Self> {
        let mut reader = BufReader::new(socket);
        let lines = (&mut reader).lines().map_while(Result::ok);
        let head = lines
            .take_while(|line| !line.is_empty())
            .collect::<Vec<_>>();
        let mut call = Self {
            url: url.to_owned(),
            path: head.first()?.split(' ').nth(1)?.to_owned(),
            head: head.join("\n"),
            body: String::new(),
        };
        let length = call
            .header("content-length")
            .map_or(0, |it| it.parse().unwrap());
        reader.take(length).read_to_string(&mut call.body).ok()?;
        Some(call)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        (self.head.lines()).find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The task, as the result of this call's method.
    pub(crate) fn answer(&self, task: Value) -> Value {
        match self.json()["method"].as_str() {
            Some("SendMessage") => json!({ "task": task }),
            _ => task,
        }
    }
}

pub(crate) fn card(url: &str, changes: &Value) -> Value {
    let mut card = json!({
        "name": "Mock",
        "description": "Says what it is told to",
        "version": "1",
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "say", "name": "Say", "description": "Says it", "tags": ["test"]}],
    });
    for (name, value) in changes.as_object().unwrap() {
        card[name] = serde_json::from_str(&value.to_string().replace("{url}", url)).unwrap();
    }
    card
}

/// The members of a card that requires one scheme.
pub(crate) fn requiring(scheme: Value) -> Value {
    json!({
        "securitySchemes": {"it": scheme},
        "securityRequirements": [{"schemes": {"it": {"list": []}}}],
    })
}

pub(crate) fn task(state: &str) -> Value {
    json!({"id": "t1", "contextId": "c1", "status": {"state": format!("TASK_STATE_{state}")}})
}

/// The URL of a port of the test's own that refuses connections, for as long as the socket lives.
pub(crate) fn closed_port() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}
