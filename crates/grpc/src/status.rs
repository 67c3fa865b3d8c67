//! The `google.rpc` messages that carry an error's details.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::messages;
use crate::wire::Time;

pub(crate) const CODE_HEADER: &str = "grpc-status";
pub(crate) const DETAILS_HEADER: &str = "grpc-status-details-bin";

pub(crate) const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
pub(crate) const BAD_REQUEST: &str = "type.googleapis.com/google.rpc.BadRequest";
pub(crate) const RETRY_INFO: &str = "type.googleapis.com/google.rpc.RetryInfo";

#[derive(Default)]
pub(crate) struct RpcStatus {
    pub(crate) code: i32,
    pub(crate) message: String,
    pub(crate) details: Vec<Any>,
}

#[derive(Default)]
pub(crate) struct Any {
    pub(crate) type_url: String,
    pub(crate) value: Bytes,
}

#[derive(Default)]
pub(crate) struct ErrorInfo {
    pub(crate) reason: String,
    pub(crate) domain: String,
    pub(crate) metadata: BTreeMap<String, String>,
}

#[derive(Default)]
pub(crate) struct BadRequest {
    pub(crate) field_violations: Vec<Violation>,
}

#[derive(Default)]
pub(crate) struct Violation {
    pub(crate) field: String,
    pub(crate) description: String,
}

#[derive(Default)]
pub(crate) struct RetryInfo {
    pub(crate) retry_delay: Time,
}

messages! {
    RpcStatus { 1 code, 2 message, 3 details }
    Any { 1 type_url, 2 value }
    ErrorInfo { 1 reason, 2 domain, 3 metadata }
    BadRequest { 1 field_violations }
    Violation { 1 field, 2 description }
    RetryInfo { 1 retry_delay }
}
