//! The least that an echo can cost: bare hyper or stock tonic, which parses the request and
//! returns a completed task of the usual size. It runs no agent and stores nothing.

use std::convert::Infallible;

use a2a_pb::proto;
use anyhow::Result;
use bytes::Bytes;
use clap::Parser;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response, header};
use hyper_util::rt::TokioIo;
use peers::Options;
use serde::Deserialize;
use serde_json::value::RawValue;
use tonic::transport::server::TcpIncoming;

const ID: &str = "00000000-0000-4000-8000-000000000000";

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let listener = options.listener()?;
    if options.grpc {
        let service = tower::service_fn(async |request: Request<tonic::body::Body>| {
            let mut grpc = tonic::server::Grpc::new(tonic_prost::ProstCodec::default());
            Ok::<_, Infallible>(grpc.unary(tower::service_fn(echo_protobuf), request).await)
        });
        let server = tonic::transport::Server::builder();
        return Ok(server
            .serve_with_incoming(service, TcpIncoming::from(listener))
            .await?);
    }
    loop {
        let socket = TokioIo::new(listener.accept().await?.0);
        let service = hyper::service::service_fn(echo_json);
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(socket, service));
    }
}

/// A JSON-RPC request, which has `params`, or a REST one, which has `message`.
#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    params: Option<Box<Body<'a>>>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    message_id: &'a str,
    #[serde(borrow)]
    parts: &'a RawValue,
}

async fn echo_json(request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
    let bytes = request.into_body().collect().await?.to_bytes();
    let body: Body = serde_json::from_slice(&bytes)?;
    let (open, message, close) = match body.params {
        Some(params) => (r#"{"jsonrpc":"2.0","id":1,"result":"#, params.message, "}"),
        None => ("", body.message, ""),
    };
    let Message { message_id, parts } = anyhow::Context::context(message, "no message")?;
    let reply = format!(
        r#"{open}{{"task":{{"id":"{ID}","contextId":"{ID}","status":{{"state":"TASK_STATE_COMPLETED","timestamp":"2000-01-01T00:00:00.000Z"}},"artifacts":[{{"artifactId":"{ID}","parts":{parts}}}],"history":[{{"messageId":"{message_id}","role":"ROLE_USER","parts":{parts}}}]}}}}{close}"#
    );
    let json = header::HeaderValue::from_static("application/json");
    Ok(Response::builder()
        .header(header::CONTENT_TYPE, json)
        .body(reply.into())?)
}

async fn echo_protobuf(
    request: tonic::Request<proto::SendMessageRequest>,
) -> tonic::Result<tonic::Response<proto::SendMessageResponse>> {
    let message = request.into_inner().message.unwrap_or_default();
    let task = proto::Task {
        id: ID.into(),
        context_id: ID.into(),
        status: Some(proto::TaskStatus {
            state: proto::TaskState::Completed.into(),
            message: None,
            timestamp: Some(std::time::SystemTime::now().into()),
        }),
        artifacts: vec![proto::Artifact {
            artifact_id: ID.into(),
            parts: message.parts.clone(),
            ..Default::default()
        }],
        history: vec![message],
        metadata: None,
    };
    let payload = Some(proto::send_message_response::Payload::Task(task));
    Ok(tonic::Response::new(proto::SendMessageResponse { payload }))
}
