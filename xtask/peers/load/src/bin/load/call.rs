//! Requests, encoded once and sent many times.

use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use a2a_pb::protojson as proto;
use anyhow::{Context, Result};
use bench_harness::{Binding, Job};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Stands where each send of a message writes a new id.
const MESSAGE_ID: &str = "message-################";

const MCP_HEADERS: &str = "accept: application/json, text/event-stream\r\n\
    mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: demo\r\n";

/// An encoded request.
#[derive(Clone)]
pub struct Call {
    pub method: Method,
    /// A whole HTTP/1.1 request, or a gRPC frame.
    bytes: Vec<u8>,
    message_id_at: Option<usize>,
}

/// The operations that the load uses, by their names in JSON-RPC and gRPC.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    SendMessage,
    SendStreamingMessage,
    GetTask,
    ListTasks,
    SubscribeToTask,
}

impl Call {
    pub fn send(job: &Job, message: Value) -> Result<Self> {
        Self::new(job, Method::SendMessage, json!({"message": message}))
    }

    pub fn stream(job: &Job, message: Value) -> Result<Self> {
        Self::new(
            job,
            Method::SendStreamingMessage,
            json!({"message": message}),
        )
    }

    /// Encodes a request, given in ProtoJSON, for the job's binding.
    pub fn new(job: &Job, method: Method, mut params: Value) -> Result<Self> {
        if let Some(message) = params.get_mut("message") {
            message["messageId"] = MESSAGE_ID.into();
        }
        let bytes = match job.binding {
            Binding::JsonRpc => json_rpc(job, &format!("{method:?}"), params),
            Binding::JsonRpc03 => json_rpc(job, "message/send", send_in_0_3(&params)),
            Binding::Mcp => tool_call(job, &params),
            Binding::Rest => rest(job, method, &params)?,
            Binding::Grpc => grpc(method, params)?,
        };
        let message_id_at = memchr::memmem::find(&bytes, MESSAGE_ID.as_bytes());
        Ok(Self {
            method,
            bytes,
            message_id_at,
        })
    }

    /// The bytes to send next. A message gets an id that no earlier round has used.
    pub fn next_bytes(&mut self) -> Result<&[u8]> {
        static NEXT_ID: LazyLock<AtomicU64> =
            LazyLock::new(|| AtomicU64::new(u64::from(std::process::id()) << 32));
        if let Some(start) = self.message_id_at {
            let mut place = &mut self.bytes[start..start + MESSAGE_ID.len()];
            write!(
                place,
                "message-{:016x}",
                NEXT_ID.fetch_add(1, Ordering::Relaxed)
            )?;
        }
        Ok(&self.bytes)
    }
}

fn json_rpc(job: &Job, method: &str, params: Value) -> Vec<u8> {
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    http(job, "POST /", &body.to_string())
}

/// A blocking send of the message's text.
fn send_in_0_3(params: &Value) -> Value {
    let parts = json!([{"kind": "text", "text": params["message"]["parts"][0]["text"]}]);
    json!({
        "message": {"kind": "message", "messageId": MESSAGE_ID, "role": "user", "parts": parts},
        "configuration": {"blocking": true},
    })
}

/// A call of the demo agent's tool with the message's text, by a host with no capabilities.
fn tool_call(job: &Job, params: &Value) -> Vec<u8> {
    let params = json!({
        "name": "demo",
        "arguments": {"text": params["message"]["parts"][0]["text"]},
        "_meta": {
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "load", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        },
    });
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    http(job, "POST /mcp", &body.to_string())
}

fn rest(job: &Job, method: Method, params: &Value) -> Result<Vec<u8>> {
    let id = params["id"].as_str().unwrap_or_default();
    Ok(match method {
        Method::SendMessage => http(job, "POST /message:send", &params.to_string()),
        Method::SendStreamingMessage => http(job, "POST /message:stream", &params.to_string()),
        Method::GetTask => http(job, &format!("GET /tasks/{id}"), ""),
        Method::SubscribeToTask => http(job, &format!("GET /tasks/{id}:subscribe"), ""),
        Method::ListTasks => {
            let fields = params.as_object().context("the request is not an object")?;
            let pairs = fields.iter().map(|(name, value)| format!("{name}={value}"));
            let query = pairs.collect::<Vec<_>>().join("&").replace('"', "");
            http(job, &format!("GET /tasks?{query}"), "")
        }
    })
}

fn http(job: &Job, target: &str, body: &str) -> Vec<u8> {
    let mut request = format!("{target} HTTP/1.1\r\nhost: {}\r\n", job.address);
    request += match job.binding {
        Binding::JsonRpc03 => "",
        Binding::Mcp => MCP_HEADERS,
        _ => "a2a-version: 1.0\r\n",
    };
    if let Some(key) = &job.api_key {
        request += &format!("x-api-key: {key}\r\n");
    }
    if !body.is_empty() {
        request += &format!(
            "content-type: application/json\r\ncontent-length: {}\r\n",
            body.len()
        );
    }
    (request + "\r\n" + body).into_bytes()
}

fn grpc(method: Method, params: Value) -> Result<Vec<u8>> {
    fn frame<M: prost::Message + DeserializeOwned>(params: Value) -> Result<Vec<u8>> {
        let message = serde_json::from_value::<M>(params)?.encode_to_vec();
        let length = u32::try_from(message.len())?.to_be_bytes();
        Ok([&[0][..], &length, &message].concat())
    }
    match method {
        Method::SendMessage | Method::SendStreamingMessage => {
            frame::<proto::SendMessageRequest>(params)
        }
        Method::GetTask => frame::<proto::GetTaskRequest>(params),
        Method::ListTasks => frame::<proto::ListTasksRequest>(params),
        Method::SubscribeToTask => frame::<proto::SubscribeToTaskRequest>(params),
    }
}
