//! gRPC statuses as errors.

use std::time::Duration;

use a2akit_core::{BoxError, Error, ErrorKind, FieldViolation, Result};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use http::response::Parts;
use http::{HeaderMap, StatusCode};
use percent_encoding::percent_decode;
use tonic::Code;

use crate::status::{
    Any, BAD_REQUEST, BadRequest, CODE_HEADER, DETAILS_HEADER, ERROR_INFO, ErrorInfo, RETRY_INFO,
    RetryInfo, RpcStatus,
};
use crate::wire::decode;

/// Gives the error in a response's head, or else whether a body and trailers follow.
pub(super) fn read_head(head: &Parts) -> Result<bool> {
    if head.headers.contains_key(CODE_HEADER) {
        return read_trailers(&head.headers).map(|()| false);
    }
    let media_type = head.headers.get(CONTENT_TYPE);
    let is_grpc = media_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"));
    let kind = match head.status {
        StatusCode::OK if is_grpc => return Ok(true),
        StatusCode::NOT_FOUND => Some(ErrorKind::MethodNotFound),
        status => ErrorKind::from_http_status(status),
    };
    let message = format!("the reply is HTTP {}, not gRPC", head.status);
    let error = Error::new(kind.unwrap_or(ErrorKind::InvalidAgentResponse), message);
    Err(error.with_reply_head(head.status, &head.headers))
}

pub(super) fn read_trailers(trailers: &HeaderMap) -> Result<()> {
    let code = trailers.get(CODE_HEADER);
    let code = code.ok_or_else(|| broken("the reply has no status"))?;
    let code = Code::from_bytes(code.as_bytes());
    let kind = match code {
        Code::Ok => return Ok(()),
        // What a server that is stopping sends for its open calls.
        Code::Cancelled => ErrorKind::Unavailable,
        Code::OutOfRange => ErrorKind::InvalidParams,
        code => ErrorKind::from_grpc_code(code as i32).unwrap_or(ErrorKind::Internal),
    };
    let message = match trailers.get("grpc-message") {
        Some(message) => percent_decode(message.as_bytes()).decode_utf8_lossy(),
        None => code.description().into(),
    };
    let error = with_challenges(Error::new(kind, message.into_owned()), trailers);
    // Details that cannot be read take nothing away from the code and the message.
    let details = details(trailers).unwrap_or_default();
    Err(details.iter().fold(error, with_detail).outbound())
}

/// The connection failed, perhaps after the agent had seen the request.
pub(super) fn broken(cause: impl Into<BoxError>) -> Error {
    let error = Error::new(ErrorKind::Unavailable, "the connection to the agent broke");
    error.with_source(cause).outbound()
}

fn with_challenges(error: Error, headers: &HeaderMap) -> Error {
    (headers.get_all(WWW_AUTHENTICATE).iter())
        .filter_map(|challenge| challenge.to_str().ok())
        .fold(error, Error::with_challenge)
}

fn details(trailers: &HeaderMap) -> Option<Vec<Any>> {
    let base64 = trailers.get(DETAILS_HEADER)?.to_str().ok()?;
    let status = STANDARD_NO_PAD.decode(base64.trim_end_matches('=')).ok()?;
    Some(decode::<RpcStatus>(&status.into()).ok()?.details)
}

fn with_detail(error: Error, detail: &Any) -> Error {
    match detail.type_url.as_str() {
        ERROR_INFO if let Ok(info) = decode::<ErrorInfo>(&detail.value) => {
            // The reason decides, since codes differ between versions of the specification.
            let kind = ErrorKind::from_reason(&info.reason).unwrap_or(error.kind());
            (info.metadata.into_iter()).fold(error.with_kind(kind), |error, (key, value)| {
                error.with_metadata(key, value)
            })
        }
        BAD_REQUEST if let Ok(request) = decode::<BadRequest>(&detail.value) => {
            (request.field_violations.into_iter())
                .map(|fault| FieldViolation {
                    field: fault.field,
                    description: fault.description,
                })
                .fold(error, Error::with_violation)
        }
        RETRY_INFO if let Ok(RetryInfo { retry_delay }) = decode(&detail.value) => {
            let seconds = retry_delay.seconds.try_into().unwrap_or(0);
            let nanos = retry_delay.nanos.try_into().unwrap_or(0);
            error.with_retry_after(Duration::new(seconds, nanos))
        }
        _ => error,
    }
}
