//! `google.rpc` error details in JSON, as JSON-RPC and REST carry them.

use std::time::Duration;

use serde_json::{Value, json};

use super::{ERROR_DOMAIN, Error, FieldViolation};
use crate::ErrorKind;

const ERROR_INFO: &str = "type.googleapis.com/google.rpc.ErrorInfo";
const BAD_REQUEST: &str = "type.googleapis.com/google.rpc.BadRequest";
const RETRY_INFO: &str = "type.googleapis.com/google.rpc.RetryInfo";

impl Error {
    /// The details array: `ErrorInfo` first, then `BadRequest` and `RetryInfo` where they apply.
    pub fn details(&self) -> Value {
        let mut info =
            json!({"@type": ERROR_INFO, "reason": self.kind().reason(), "domain": ERROR_DOMAIN});
        if !self.metadata().is_empty() {
            info["metadata"] = json!(self.metadata());
        }
        let mut details = vec![info];
        if !self.violations().is_empty() {
            let violations: Value = (self.violations().iter())
                .map(|fault| json!({"field": fault.field, "description": fault.description}))
                .collect();
            details.push(json!({"@type": BAD_REQUEST, "fieldViolations": violations}));
        }
        if let Some(wait) = self.retry_after() {
            let delay = format!("{:.3}s", wait.as_secs_f64());
            details.push(json!({"@type": RETRY_INFO, "retryDelay": delay}));
        }
        details.into()
    }

    /// Takes in the details that a peer sent: an array, or one object. A known `ErrorInfo` reason
    /// decides the kind, since codes and statuses differ between versions of the specification.
    pub fn with_details(self, details: &Value) -> Self {
        match details {
            Value::Array(details) => details.iter().fold(self, Self::with_detail),
            detail => self.with_detail(detail),
        }
    }

    fn with_detail(mut self, detail: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match detail["@type"].as_str() {
            Some(ERROR_INFO) => {
                let named = detail["reason"].as_str().and_then(ErrorKind::from_reason);
                self.0.kind = named.unwrap_or(self.0.kind);
                let metadata = detail["metadata"].as_object().into_iter().flatten();
                let metadata = metadata.map(|(key, value)| (key.clone(), text(value)));
                self.0.metadata.extend(metadata);
            }
            Some(BAD_REQUEST) => {
                let faults = detail["fieldViolations"].as_array().into_iter().flatten();
                self.0.violations.extend(faults.map(|fault| FieldViolation {
                    field: text(&fault["field"]),
                    description: text(&fault["description"]),
                }));
            }
            Some(RETRY_INFO) => {
                let seconds = text(&detail["retryDelay"]).trim_end_matches('s').parse();
                let wait = seconds.ok().map(Duration::try_from_secs_f64);
                self.0.retry_after = wait.and_then(Result::ok).or(self.0.retry_after);
            }
            _ => {}
        }
        self
    }
}
