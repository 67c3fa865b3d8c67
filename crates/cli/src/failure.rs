//! Why a command could not do its job: a code for programs, a message and a hint for people.

use std::fmt::Display;

use a2akit::{Error, ErrorKind};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) code: Code,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
    /// Whether the command has printed a result that says it all, so that JSON gets no envelope.
    pub(crate) is_shown: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Code {
    Usage,
    CardNotFound,
    CardInvalid,
    Unreachable,
    CredentialsMissing,
    AuthFailed,
    Timeout,
    Internal,
    Interrupted,
    Unverified,
    Nonconforming,
    /// An error that the protocol names.
    Protocol(ErrorKind),
}

impl Failure {
    pub(crate) fn new(code: Code, message: impl Display) -> Self {
        Self {
            code,
            message: message.to_string(),
            hint: None,
            is_shown: false,
        }
    }

    /// A mistake in the command line, or in a file that it names.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self::new(Code::Usage, message)
    }

    /// A failure that has no better code.
    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(Code::Internal, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(Code::Interrupted, "interrupted")
    }

    pub(crate) fn hint(mut self, hint: impl Display) -> Self {
        self.hint = Some(hint.to_string());
        self
    }

    pub(crate) fn shown(mut self) -> Self {
        self.is_shown = true;
        self
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let is_remote = error.is_outbound() && !error.is_unsent();
        let code = match error.kind() {
            ErrorKind::Unauthenticated if !is_remote => Code::CredentialsMissing,
            ErrorKind::Unauthenticated => Code::AuthFailed,
            ErrorKind::PermissionDenied if is_remote => Code::AuthFailed,
            ErrorKind::PermissionDenied => Code::CardInvalid,
            ErrorKind::Unavailable if error.is_outbound() => Code::Unreachable,
            ErrorKind::DeadlineExceeded => Code::Timeout,
            ErrorKind::InvalidParams if !is_remote => Code::Usage,
            _ if !error.is_outbound() => Code::Internal,
            kind => Code::Protocol(kind),
        };
        let mut failure = Self::new(code, error.message());
        failure.hint = code.hint().map(str::to_owned);
        for field in error.violations() {
            if !failure.message.contains(&field.description) {
                failure.message += &format!("; {}: {}", field.field, field.description);
            }
        }
        // A peer's own words are in the message; a cause is this side's account of what broke.
        let mut cause = std::error::Error::source(&error);
        while let Some(error) = cause {
            let text = error.to_string();
            if !failure.message.contains(&text) {
                failure.message = format!("{}: {text}", failure.message);
            }
            cause = error.source();
        }
        failure
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::internal(error)
    }
}

impl Code {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Usage => "A2ACLI_ERR_USAGE",
            Self::CardNotFound => "A2ACLI_ERR_CARD_NOT_FOUND",
            Self::CardInvalid => "A2ACLI_ERR_CARD_INVALID",
            Self::Unreachable => "A2ACLI_ERR_UNREACHABLE",
            Self::CredentialsMissing => "A2ACLI_ERR_CREDENTIALS_MISSING",
            Self::AuthFailed => "A2ACLI_ERR_AUTH_FAILED",
            Self::Timeout => "A2ACLI_ERR_TIMEOUT",
            Self::Internal => "A2ACLI_ERR_INTERNAL",
            Self::Interrupted => "A2AKIT_ERR_INTERRUPTED",
            Self::Nonconforming => "A2AKIT_ERR_NONCONFORMING",
            Self::Unverified => "A2AKIT_ERR_CARD_UNVERIFIED",
            Self::Protocol(kind) => protocol_name(kind),
        }
    }

    /// The error's code in JSON-RPC, so that it is the same whichever binding was used.
    pub(crate) fn a2a_code(self) -> Option<i32> {
        match self {
            Self::Protocol(kind) => Some(kind.jsonrpc_code()),
            _ => None,
        }
    }

    fn hint(self) -> Option<&'static str> {
        Some(match self {
            Self::CredentialsMissing => "give --api-key or --bearer, or run `a2akit auth login`",
            Self::AuthFailed => "`a2akit config show` says where the credentials came from",
            Self::Protocol(ErrorKind::ExtensionSupportRequired) => {
                "`a2akit card get` lists the extensions; ask for one with --extension URI"
            }
            Self::Protocol(_) => "add --debug to see the exchange with the agent",
            _ => return None,
        })
    }

    pub(crate) fn exit_status(self) -> u8 {
        match self {
            Self::CardInvalid | Self::Internal | Self::Protocol(_) => 1,
            Self::Unverified | Self::Nonconforming => 1,
            Self::Usage => 2,
            Self::CardNotFound | Self::Unreachable => 3,
            Self::CredentialsMissing | Self::AuthFailed => 4,
            Self::Timeout => 5,
            // What a shell reports for a process that SIGINT ended.
            Self::Interrupted => 130,
        }
    }
}

/// The names of the protocol's §3.3.2 and §9.5, and ours for the limits that it does not name.
pub(crate) fn protocol_name(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::InvalidParams => "InvalidParamsError",
        ErrorKind::InvalidRequest => "InvalidRequestError",
        ErrorKind::Parse => "JSONParseError",
        ErrorKind::TaskNotFound => "TaskNotFoundError",
        ErrorKind::MethodNotFound => "MethodNotFoundError",
        ErrorKind::UnsupportedOperation => "UnsupportedOperationError",
        ErrorKind::TaskNotCancelable => "TaskNotCancelableError",
        ErrorKind::PushNotificationNotSupported => "PushNotificationNotSupportedError",
        ErrorKind::ContentTypeNotSupported => "ContentTypeNotSupportedError",
        ErrorKind::InvalidAgentResponse => "InvalidAgentResponseError",
        ErrorKind::ExtendedAgentCardNotConfigured => "ExtendedAgentCardNotConfiguredError",
        ErrorKind::ExtensionSupportRequired => "ExtensionSupportRequiredError",
        ErrorKind::VersionNotSupported => "VersionNotSupportedError",
        ErrorKind::ResourceExhausted => "A2AKIT_ERR_RESOURCE_EXHAUSTED",
        ErrorKind::PayloadTooLarge => "A2AKIT_ERR_PAYLOAD_TOO_LARGE",
        _ => "InternalError",
    }
}
