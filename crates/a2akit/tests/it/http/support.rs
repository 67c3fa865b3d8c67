//! A handler that does as it is told, and plain ways to call it.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit::serve::Serve;
use a2akit::{
    AgentCard, AgentInterface, BoxFuture, Client, Context, Error, ErrorKind, Event, EventStream,
    Handler, Message, Mount, Payload, Request, Response, Result, SendMessageResponse,
    StreamResponse, Task,
};
use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

pub(crate) const BINDINGS: [&str; 3] = [
    AgentInterface::JSONRPC,
    AgentInterface::REST,
    AgentInterface::GRPC,
];
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
pub(super) const SHORT: Duration = Duration::from_millis(100);
pub(super) const SUBSCRIBE: &str = "GET /tasks/t:subscribe HTTP/1.1\r\nhost: localhost\r\n\r\n";
pub(super) const JSON: (&str, &str) = ("content-type", "application/json");

type Script = dyn Fn(&Request) -> Result<Response> + Send + Sync;

/// Records its calls. It refuses admission to a request with the header `x-refuse`.
#[derive(Clone)]
pub(super) struct Scripted {
    script: Arc<Script>,
    calls: Arc<Mutex<Vec<(Request, Context)>>>,
}

impl Scripted {
    pub(super) fn new(
        script: impl Fn(&Request) -> Result<Response> + Send + Sync + 'static,
    ) -> Self {
        Self {
            script: Arc::new(script),
            calls: Arc::default(),
        }
    }

    /// Answers a message with itself, and anything else with nothing.
    pub(super) fn echo() -> Self {
        Self::new(|request| match request {
            Request::SendMessage(send) => Ok(Payload::SentMessage(send.message.clone()).into()),
            Request::GetExtendedAgentCard(_) => Ok(Payload::Card(Box::new(card())).into()),
            _ => Ok(Payload::Empty.into()),
        })
    }

    pub(super) fn failing(error: Error) -> Self {
        Self::new(move |_| Err(error.clone()))
    }

    /// Answers one call with the events that are sent to it.
    pub(super) fn streaming() -> (Self, mpsc::UnboundedSender<Result<Event>>) {
        let (events, mut sent) = mpsc::unbounded_channel();
        let stream = futures_util::stream::poll_fn(move |cx| sent.poll_recv(cx));
        let stream = Mutex::new(Some(EventStream::new(stream)));
        let script =
            move |_: &Request| Ok(Payload::Stream(stream.lock().unwrap().take().unwrap()).into());
        (Self::new(script), events)
    }

    pub(super) fn last_call(&self) -> (Request, Context) {
        self.calls.lock().unwrap().pop().expect("a call was made")
    }

    pub(super) fn was_called(&self) -> bool {
        !self.calls.lock().unwrap().is_empty()
    }

    pub(super) fn mount(&self) -> Mount {
        Mount::new(self.clone(), card())
    }

    pub(super) fn serve(&self) -> Serve {
        a2akit::serve("127.0.0.1:0", self.mount())
    }
}

impl Handler for Scripted {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        let response = (self.script)(&request);
        self.calls.lock().unwrap().push((request, context));
        Box::pin(async { response })
    }

    fn admit<'a>(&'a self, context: &'a mut Context) -> BoxFuture<'a, Result<()>> {
        let refusal =
            Error::new(ErrorKind::Unauthenticated, "who are you?").with_challenge("Bearer");
        let refused = context.headers.contains_key("x-refuse");
        Box::pin(async move { if refused { Err(refusal) } else { Ok(()) } })
    }
}

pub(super) fn card() -> AgentCard {
    AgentCard::new("Scripted", "Does as it is told")
}

pub(super) fn event(text: &str) -> Result<Event> {
    let message = Message {
        message_id: "m".into(),
        ..Message::agent(text)
    };
    Ok(StreamResponse::Message(message).into())
}

pub(super) fn send_params() -> Value {
    json!({"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "hi"}]}})
}

pub(super) fn rpc(method: &str, params: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":7,"method":"{method}","params":{params}}}"#)
}

/// A server that ends when this is dropped.
pub(crate) struct Running {
    pub(crate) address: SocketAddr,
    pub(crate) url: String,
    stop: Option<oneshot::Sender<()>>,
    task: JoinHandle<()>,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Running {
    pub(crate) async fn start(serve: Serve) -> Self {
        let (stop, stopped) = oneshot::channel();
        let bound = serve.shutdown_on(stopped).bind().await.unwrap();
        Self {
            address: bound.local_addr(),
            url: bound.url(),
            stop: Some(stop),
            task: tokio::spawn(bound.run()),
        }
    }

    /// Shuts down gracefully, and waits for the end.
    pub(crate) async fn stop(mut self) {
        self.stop = None;
        let ended = tokio::time::timeout(PATIENCE, &mut self.task).await;
        ended.expect("nothing holds the shutdown up").unwrap();
    }

    /// Closes the port and cuts every connection.
    pub(crate) async fn cut(mut self) {
        self.task.abort();
        (&mut self.task).await.unwrap_err();
    }

    pub(crate) async fn client(&self, binding: &str) -> Client {
        let connector = a2akit::connector().binding(binding);
        connector.connect(&*self.url).await.unwrap()
    }

    /// `line` is a method and a target.
    pub(super) async fn ask(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let (method, target) = line.split_once(' ').unwrap();
        let mut request = http::Request::builder().method(method).uri(target);
        if !headers.iter().any(|(name, _)| *name == "host") {
            request = request.header("host", self.address.to_string());
        }
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let request = request.body(Full::<Bytes>::from(body.to_owned())).unwrap();
        let socket = TokioIo::new(TcpStream::connect(self.address).await.unwrap());
        let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await.unwrap();
        tokio::spawn(connection);
        let (head, body) = sender.send_request(request).await.unwrap().into_parts();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.collect().await.unwrap().to_bytes(),
        }
    }

    pub(super) async fn get(&self, target: &str) -> Answer {
        self.ask(&format!("GET {target}"), &[], "").await
    }

    pub(super) async fn post(&self, target: &str, body: &str) -> Answer {
        self.ask(&format!("POST {target}"), &[JSON], body).await
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Answer {
    pub(super) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// The status and the `ErrorInfo` reason, in either binding.
    pub(super) fn refusal(&self) -> (u16, String) {
        let error = &self.json()["error"];
        let details = error.get("data").unwrap_or(&error["details"]);
        (
            self.status,
            details[0]["reason"].as_str().unwrap_or_default().to_owned(),
        )
    }
}

pub(super) fn refused(status: u16, reason: &str) -> (u16, String) {
    (status, reason.to_owned())
}

/// Waits for something that gives no signal.
pub(crate) async fn until(mut holds: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let waited = tokio::time::timeout(2 * PATIENCE, polling).await;
    waited.expect("it never came about");
}

/// Opens a connection and writes `text` on it.
pub(super) async fn dial(address: SocketAddr, text: &str) -> TcpStream {
    let mut socket = TcpStream::connect(address).await.unwrap();
    socket.write_all(text.as_bytes()).await.unwrap();
    socket
}

/// Reads until `wanted` has come.
pub(super) async fn read_until(socket: &mut TcpStream, wanted: &str) -> String {
    let mut read = Vec::new();
    while !String::from_utf8_lossy(&read).contains(wanted) {
        let more = tokio::time::timeout(PATIENCE, socket.read_buf(&mut read)).await;
        assert_ne!(
            more.unwrap().unwrap(),
            0,
            "{}",
            String::from_utf8_lossy(&read)
        );
    }
    String::from_utf8(read).unwrap()
}

/// Reads until the server closes the connection.
pub(super) async fn read_to_close(mut socket: TcpStream) -> String {
    let mut read = Vec::new();
    let closed = tokio::time::timeout(PATIENCE, socket.read_to_end(&mut read)).await;
    let _clean_or_reset = closed.expect("the server closes the connection");
    String::from_utf8(read).unwrap()
}

/// A self-signed certificate and its key in PEM, and the certificate in DER.
pub(crate) fn identity(name: &str) -> (String, String, Vec<u8>) {
    let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    (
        made.cert.pem(),
        made.signing_key.serialize_pem(),
        made.cert.der().to_vec(),
    )
}

/// The task that a send gave.
pub(crate) fn task_of(reply: Result<SendMessageResponse>) -> Task {
    match reply.unwrap() {
        SendMessageResponse::Task(task) => task,
        direct => panic!("no task: {direct:?}"),
    }
}
