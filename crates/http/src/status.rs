//! Errors as a `google.rpc.Status` in JSON: the error body of REST, and of plain HTTP refusals.

use a2akit_core::{Error, ErrorKind, JsonWriter};
use http::StatusCode;
use serde_json::Value;

/// The HTTP status that an error is sent with. The one that an outbound error came with is left
/// aside, since it may be the 200 of another binding.
pub fn of(error: &Error) -> StatusCode {
    (error.http_status().filter(|_| !error.is_outbound())).unwrap_or(error.kind().http_status())
}

/// The error for a path that takes only these methods, which become the reply's `Allow` header.
pub fn method_not_allowed(allowed: &str) -> Error {
    Error::new(
        ErrorKind::MethodNotFound,
        format!("this URL takes only {allowed}"),
    )
    .with_http_status(StatusCode::METHOD_NOT_ALLOWED)
    .with_metadata("allow", allowed)
}

/// Writes `{"error":{"code":…,"status":…,"message":…,"details":[…]}}`.
pub fn write(error: &Error, out: &mut JsonWriter) {
    out.raw("{\"error\":{\"code\":");
    out.raw(of(error).as_str());
    out.raw(",\"status\":");
    out.string(error.kind().grpc_name());
    out.raw(",\"message\":");
    out.string(error.message());
    out.raw(",\"details\":");
    out.raw(error.details().to_string());
    out.raw("}}");
}

/// Reads the object that [`write()`] puts under `error`. The kind comes from its `ErrorInfo`, or
/// else its `code`, or else the `status` of the reply.
pub fn read(error: &Value, status: StatusCode) -> Error {
    let code = error["code"].as_i64();
    let stated = code.and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
    let kind = (code.and_then(ErrorKind::from_jsonrpc_code))
        .or_else(|| ErrorKind::from_http_status(stated.unwrap_or(status)))
        .unwrap_or(ErrorKind::Internal);
    let message = error["message"].as_str().unwrap_or(kind.reason());
    Error::new(kind, message.to_owned()).with_details(&error["details"])
}
