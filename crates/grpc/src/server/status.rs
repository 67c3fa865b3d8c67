//! Errors as gRPC statuses.

use std::error::Error as _;

use a2akit_core::{ERROR_DOMAIN, Error};
use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use tonic::Status;
use tonic::metadata::MetadataMap;

use crate::status::{
    Any, BAD_REQUEST, BadRequest, ERROR_INFO, ErrorInfo, RETRY_INFO, RetryInfo, RpcStatus,
    Violation,
};
use crate::wire::{self, Message, Time};

/// A status travels in headers, which clients drop whole, code included, from 8 KiB on. So each
/// text is clipped, and so are the lists of details together.
const TEXT_BYTES: usize = 512;
const LISTED_BYTES: usize = 2048;

/// The status for an error. Its source is logged, and not sent.
pub fn status_of(error: &Error) -> Status {
    if let Some(cause) = error.source() {
        if error.kind().http_status().is_server_error() {
            tracing::error!(%error, cause, "a gRPC call failed");
        } else {
            tracing::debug!(%error, cause, "a gRPC call was refused");
        }
    }
    let status = RpcStatus {
        code: error.kind().grpc_code(),
        message: clip(error.message()),
        details: details(error),
    };
    let challenges: HeaderMap = (error.challenges().iter())
        .filter_map(|challenge| Some((WWW_AUTHENTICATE, challenge.try_into().ok()?)))
        .collect();
    let details = wire::encode(&status).into();
    let metadata = MetadataMap::from_headers(challenges);
    Status::with_details_and_metadata(status.code.into(), status.message, details, metadata)
}

fn details(error: &Error) -> Vec<Any> {
    let mut listed_bytes = 0;
    let mut listed = |name: &str, text: &str| {
        let pair = (clip(name), clip(text));
        listed_bytes += pair.0.len() + pair.1.len() + size_of::<u64>();
        (listed_bytes <= LISTED_BYTES).then_some(pair)
    };
    let info = ErrorInfo {
        reason: error.kind().reason().to_owned(),
        domain: ERROR_DOMAIN.to_owned(),
        metadata: (error.metadata().iter())
            .map_while(|(key, value)| listed(key, value))
            .collect(),
    };
    let mut details = vec![any(ERROR_INFO, &info)];
    let field_violations: Vec<_> = (error.violations().iter())
        .map_while(|fault| listed(&fault.field, &fault.description))
        .map(|(field, description)| Violation { field, description })
        .collect();
    if !field_violations.is_empty() {
        details.push(any(BAD_REQUEST, &BadRequest { field_violations }));
    }
    if let Some(wait) = error.retry_after() {
        let retry_delay = Time {
            seconds: wait.as_secs().try_into().unwrap_or(i64::MAX),
            nanos: wait.subsec_nanos() as i32,
        };
        details.push(any(RETRY_INFO, &RetryInfo { retry_delay }));
    }
    details
}

fn any(type_url: &str, message: &impl Message) -> Any {
    Any {
        type_url: type_url.to_owned(),
        value: wire::encode(message).into(),
    }
}

fn clip(text: &str) -> String {
    if text.len() <= TEXT_BYTES {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(TEXT_BYTES)])
}
