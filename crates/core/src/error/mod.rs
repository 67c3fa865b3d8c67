//! The one error type.

mod details;
pub(crate) mod kind;
mod reply;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;

use crate::ErrorKind;

/// The `domain` of every `google.rpc.ErrorInfo` that A2A defines.
pub const ERROR_DOMAIN: &str = "a2a-protocol.org";

/// A result whose error is [`Error`] unless stated.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A failed call.
///
/// The kind, message and details go to the caller. The [source](std::error::Error::source) never
/// leaves the process.
#[derive(Clone)]
pub struct Error(Box<Inner>);

#[derive(Clone)]
struct Inner {
    kind: ErrorKind,
    message: Cow<'static, str>,
    violations: Vec<FieldViolation>,
    metadata: BTreeMap<String, String>,
    retry_after: Option<Duration>,
    challenges: Vec<String>,
    http_status: Option<StatusCode>,
    outbound: bool,
    unsent: bool,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// What is wrong with one field of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldViolation {
    /// The field's JSON path, such as `message.parts[0].raw`.
    pub field: String,
    /// What is wrong with it.
    pub description: String,
}

impl Error {
    /// An error whose message the caller may read.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Inner {
            kind,
            message: message.into(),
            violations: Vec::new(),
            metadata: BTreeMap::new(),
            retry_after: None,
            challenges: Vec::new(),
            http_status: None,
            outbound: false,
            unsent: false,
            source: None,
        }))
    }

    /// An error whose cause the caller must not see.
    pub fn internal(cause: impl Into<BoxError>) -> Self {
        Self::new(ErrorKind::Internal, "internal error").with_source(cause)
    }

    /// Invalid parameters, naming the field.
    pub fn invalid_field(field: impl Into<String>, description: impl Into<String>) -> Self {
        let (field, description) = (field.into(), description.into());
        Self::new(ErrorKind::InvalidParams, format!("{field}: {description}"))
            .with_violation(FieldViolation { field, description })
    }

    /// There is no such task, as far as this caller can tell.
    pub fn task_not_found(id: &str) -> Self {
        Self::new(ErrorKind::TaskNotFound, "task not found").with_metadata("taskId", id)
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The text for people. If the error [is outbound](Self::is_outbound), a peer may have written it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The fields at fault.
    pub fn violations(&self) -> &[FieldViolation] {
        &self.0.violations
    }

    /// The `metadata` of the error's `ErrorInfo`, such as `taskId`.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.0.metadata
    }

    /// How long to wait before trying again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The `WWW-Authenticate` values.
    pub fn challenges(&self) -> &[String] {
        &self.0.challenges
    }

    /// The HTTP status that the error came with, or must go with in place of its kind's.
    pub fn http_status(&self) -> Option<StatusCode> {
        self.0.http_status
    }

    /// Whether this is the failure of a call that this process made. When an agent returns such an
    /// error, its own caller sees an internal error, not what the other agent said.
    pub fn is_outbound(&self) -> bool {
        self.0.outbound
    }

    /// Whether the request is known never to have left, so that sending it again is safe.
    pub fn is_unsent(&self) -> bool {
        self.0.unsent
    }

    /// Changes the kind.
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Adds the cause, for the log.
    pub fn with_source(mut self, cause: impl Into<BoxError>) -> Self {
        self.0.source = Some(cause.into().into());
        self
    }

    /// Adds a field at fault.
    pub fn with_violation(mut self, violation: FieldViolation) -> Self {
        self.0.violations.push(violation);
        self
    }

    /// Adds to the `metadata` of the error's `ErrorInfo`.
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.0.metadata.insert(key.into(), value.into());
        self
    }

    /// Says how long to wait before trying again.
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.0.retry_after = Some(wait);
        self
    }

    /// Adds a `WWW-Authenticate` value.
    pub fn with_challenge(mut self, challenge: impl Into<String>) -> Self {
        self.0.challenges.push(challenge.into());
        self
    }

    /// Sets the [HTTP status](Self::http_status).
    pub fn with_http_status(mut self, status: StatusCode) -> Self {
        self.0.http_status = Some(status);
        self
    }

    /// Marks the error as [outbound](Self::is_outbound).
    pub fn outbound(mut self) -> Self {
        self.0.outbound = true;
        self
    }

    /// Marks the error as outbound, and its request as [unsent](Self::is_unsent).
    pub fn unsent(mut self) -> Self {
        self.0.unsent = true;
        self.outbound()
    }

    /// Takes back [`unsent`](Self::unsent), since an earlier attempt at the same call did leave.
    pub fn maybe_sent(mut self) -> Self {
        self.0.unsent = false;
        self
    }

    /// Recasts a failure to read a peer's reply as [`ErrorKind::InvalidAgentResponse`].
    pub fn in_reply(self) -> Self {
        let message = format!("the agent's reply is invalid: {}", self.message());
        Self::new(ErrorKind::InvalidAgentResponse, message).outbound()
    }
}

/// The message, with control characters escaped so that a peer cannot write to a log or terminal.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().chars().try_for_each(|character| {
            if character.is_control() {
                write!(f, "{}", character.escape_default())
            } else {
                fmt::Write::write_char(f, character)
            }
        })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Error");
        fields.field("kind", &self.kind());
        fields.field("message", &self.message());
        if let Some(source) = &self.0.source {
            fields.field("source", source);
        }
        fields.finish_non_exhaustive()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        Self::internal(cause)
    }
}
