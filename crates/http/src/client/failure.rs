//! The errors that peers send, in whichever shape and under whichever status.

use a2akit_core::{Error, ErrorKind, Result};
use http::StatusCode;
use serde_json::Value;

use crate::{json_text, status};

/// An `error` member is looked for this far into a reply. Further in, it is found only when the
/// reply turns out to be nothing else.
const OPENING_BYTES: usize = 48;

/// A longer document is not searched for an error: its tree could be ninety times as large.
const ERROR_BYTES: usize = 1 << 20;

/// Reads the error that a document holds, if it holds one: an `error` member as JSON-RPC or REST
/// has it, or a bare `code` and `message`.
pub fn read_error(json: &str) -> Option<Error> {
    let document = parse(json)?;
    let is_bare = document["code"].is_i64() && document["message"].is_string();
    (is_bare || !document["error"].is_null()).then(|| described(&document, StatusCode::OK))
}

/// Decodes what should be a success, unless it is an error after all.
pub(super) fn read_success<T>(body: &[u8], decode: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    let text = json_text(body).map_err(Error::in_reply)?;
    let opening = &text[..text.floor_char_boundary(OPENING_BYTES)];
    if opening.contains("\"error\"")
        && let Some(error) = read_error(text)
    {
        return Err(error);
    }
    decode(text).map_err(|problem| match problem.is_outbound() {
        true => read_error(text).unwrap_or(problem),
        false => read_error(text).unwrap_or_else(|| problem.in_reply()),
    })
}

/// The error in a body that is known to report one.
pub(super) fn refusal(status: StatusCode, body: &[u8]) -> Error {
    let document = json_text(body).ok().and_then(parse);
    described(&document.unwrap_or_default(), status)
}

fn parse(json: &str) -> Option<Value> {
    (json.len() <= ERROR_BYTES).then(|| serde_json::from_str(json).ok())?
}

fn described(document: &Value, status: StatusCode) -> Error {
    let error = Some(&document["error"]).filter(|error| error.is_object());
    let error = error.unwrap_or(document);
    if error["message"].is_string() || error["code"].is_i64() {
        let read = status::read(error, status).with_details(&error["data"]);
        return read.outbound();
    }
    // This is a proxy or a web framework talking, whose 404 is not about a task.
    let kind = match status {
        StatusCode::NOT_FOUND => ErrorKind::MethodNotFound,
        _ if status.is_redirection() => ErrorKind::InvalidAgentResponse,
        _ => ErrorKind::from_http_status(status).unwrap_or(ErrorKind::Internal),
    };
    let explanation = (["detail", "title", "error"].iter()).find_map(|key| error[key].as_str());
    let message = match explanation {
        Some(explanation) => explanation.to_owned(),
        None if status.is_success() => "the agent reported an error".to_owned(),
        None => format!("the agent answered with HTTP {status}"),
    };
    Error::new(kind, message).outbound()
}
