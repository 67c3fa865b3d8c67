//! Calling agents that speak 0.3.
//!
//! Each function gives a [`Handler`] that takes 1.0's calls. Those that 0.3 cannot express, which
//! are listing tasks and naming a tenant, are refused before anything is sent.

#[cfg(feature = "grpc")]
mod grpc;
#[cfg(any(feature = "jsonrpc", feature = "rest"))]
mod headers;
#[cfg(feature = "jsonrpc")]
mod jsonrpc;
#[cfg(feature = "rest")]
mod rest;

use a2akit_core::{
    BoxFuture, Context, Error, ErrorKind, Event, EventStream, Handler, Operation, Payload, Request,
    Response, Result, StreamResponse, TaskSnapshot,
};
use futures_util::StreamExt;
use http::StatusCode;

#[cfg(feature = "grpc")]
pub use self::grpc::grpc;
#[cfg(feature = "jsonrpc")]
pub use self::jsonrpc::jsonrpc;
#[cfg(feature = "rest")]
pub use self::rest::rest;
use crate::calls::{error_name, no_task_list};

/// Gives a 0.3 agent's answers the meaning that they have in 1.0.
struct Upgraded<H>(H);

impl<H: Handler> Handler for Upgraded<H> {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            if !request.tenant().is_empty() {
                let refusal = "protocol 0.3 cannot name a tenant";
                return Err(Error::new(ErrorKind::UnsupportedOperation, refusal).unsent());
            }
            let (operation, history_length) = (request.operation(), history_length(&request));
            if operation == Operation::ListTasks {
                return Err(no_task_list().unsent());
            }
            let response = self.0.call(request, context).await;
            let mut response = response.map_err(|error| refined(error, operation))?;
            response.payload = trimmed(response.payload, operation, history_length);
            Ok(response)
        })
    }
}

fn history_length(request: &Request) -> Option<i32> {
    match request {
        Request::GetTask(get) => get.history_length,
        Request::SendMessage(send) | Request::SendStreamingMessage(send) => {
            send.configuration.as_ref()?.history_length
        }
        _ => None,
    }
}

/// To many 0.3 agents, a history length of zero means all of it.
fn trimmed(payload: Payload, operation: Operation, length: Option<i32>) -> Payload {
    let upgraded = move |event: Result<Event>| {
        let event = event.map_err(|error| refined(error, operation))?;
        Ok(match (&*event, length) {
            (StreamResponse::Task(task), Some(_)) => {
                let task = TaskSnapshot::from(task.clone()).with_history_length(length);
                Event::new(task.into_task().into(), event.is_last())
            }
            _ => event,
        })
    };
    match payload {
        Payload::Task(task) => Payload::Task(task.with_history_length(length)),
        Payload::SentTask(task) => Payload::SentTask(task.with_history_length(length)),
        Payload::Stream(events) => Payload::Stream(EventStream::new(events.map(upgraded))),
        other => other,
    }
}

/// 0.3 has no `ErrorInfo`. The Python SDK starts a gRPC message with the error's name, and the SDKs
/// have statuses that 1.0 does not. An error with no HTTP status came over gRPC.
fn refined(error: Error, operation: Operation) -> Error {
    let name = error.message().split_once(": ").map(|(name, _)| name);
    let named = name.and_then(|name| {
        ErrorKind::ALL
            .iter()
            .find(|kind| error_name(**kind) == name)
    });
    let is_push = operation.name().contains("PushNotification");
    let kind = match (named, error.kind(), error.http_status()) {
        (Some(named), ..) => *named,
        (_, ErrorKind::Internal, Some(StatusCode::CONFLICT)) => ErrorKind::TaskNotCancelable,
        (_, ErrorKind::Internal, Some(StatusCode::UNPROCESSABLE_ENTITY)) => {
            ErrorKind::InvalidParams
        }
        (_, ErrorKind::MethodNotFound, Some(StatusCode::NOT_IMPLEMENTED) | None) => match is_push {
            true => ErrorKind::PushNotificationNotSupported,
            false => ErrorKind::UnsupportedOperation,
        },
        (_, ErrorKind::UnsupportedOperation, None) if operation == Operation::CancelTask => {
            ErrorKind::TaskNotCancelable
        }
        (_, kind, _) => kind,
    };
    error.with_kind(kind)
}
