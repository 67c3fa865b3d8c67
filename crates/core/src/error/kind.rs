//! The table of errors: each kind with its code in every binding.

use http::StatusCode;

macro_rules! error_table {
    ($($(#[$meta:meta])* $kind:ident: $reason:literal, $jsonrpc:literal, $grpc:ident, $http:ident;)*) => {
        /// What went wrong, in terms that every binding can carry.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$meta])* $kind,)*
        }

        impl ErrorKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// The `reason` of the error's `google.rpc.ErrorInfo`.
            pub const fn reason(self) -> &'static str {
                match self { $(Self::$kind => $reason,)* }
            }

            /// The JSON-RPC error code.
            pub const fn jsonrpc_code(self) -> i32 {
                match self { $(Self::$kind => $jsonrpc,)* }
            }

            /// The number of the gRPC status.
            pub const fn grpc_code(self) -> i32 {
                match self { $(Self::$kind => grpc::$grpc,)* }
            }

            /// The name of the gRPC status, which REST errors carry too.
            pub const fn grpc_name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($grpc),)* }
            }

            /// The HTTP status in the REST binding.
            pub const fn http_status(self) -> StatusCode {
                match self { $(Self::$kind => StatusCode::$http,)* }
            }
        }
    };
}

// Where kinds share a code, a bare code from a peer means the one listed first.
error_table! {
    /// A parameter is missing or wrong.
    InvalidParams: "INVALID_PARAMS", -32602, INVALID_ARGUMENT, BAD_REQUEST;
    /// The request is not a well-formed call.
    InvalidRequest: "INVALID_REQUEST", -32600, INVALID_ARGUMENT, BAD_REQUEST;
    /// The request is not valid JSON or protobuf.
    Parse: "JSON_PARSE", -32700, INVALID_ARGUMENT, BAD_REQUEST;
    /// Something broke on the other side. The cause is in its log.
    Internal: "INTERNAL", -32603, INTERNAL, INTERNAL_SERVER_ERROR;
    /// There is no such task, or it is someone else's.
    TaskNotFound: "TASK_NOT_FOUND", -32001, NOT_FOUND, NOT_FOUND;
    /// There is no such method or route.
    MethodNotFound: "METHOD_NOT_FOUND", -32601, UNIMPLEMENTED, NOT_FOUND;
    /// The agent does not do this, or not for a task in this state.
    UnsupportedOperation: "UNSUPPORTED_OPERATION", -32004, FAILED_PRECONDITION, BAD_REQUEST;
    /// The task has already ended.
    TaskNotCancelable: "TASK_NOT_CANCELABLE", -32002, FAILED_PRECONDITION, BAD_REQUEST;
    /// The agent sends no webhooks.
    PushNotificationNotSupported: "PUSH_NOTIFICATION_NOT_SUPPORTED", -32003, FAILED_PRECONDITION, BAD_REQUEST;
    /// The agent does not take this media type.
    ContentTypeNotSupported: "CONTENT_TYPE_NOT_SUPPORTED", -32005, INVALID_ARGUMENT, BAD_REQUEST;
    /// The agent's reply or card breaks the protocol.
    InvalidAgentResponse: "INVALID_AGENT_RESPONSE", -32006, INTERNAL, INTERNAL_SERVER_ERROR;
    /// The card promises an extended card, and there is none.
    ExtendedAgentCardNotConfigured: "EXTENDED_AGENT_CARD_NOT_CONFIGURED", -32007, FAILED_PRECONDITION, BAD_REQUEST;
    /// The agent requires an extension that the caller did not ask for.
    ExtensionSupportRequired: "EXTENSION_SUPPORT_REQUIRED", -32008, FAILED_PRECONDITION, BAD_REQUEST;
    /// The two sides share no protocol version.
    VersionNotSupported: "VERSION_NOT_SUPPORTED", -32009, FAILED_PRECONDITION, BAD_REQUEST;
    /// Credentials are missing or wrong.
    Unauthenticated: "UNAUTHENTICATED", -32000, UNAUTHENTICATED, UNAUTHORIZED;
    /// The caller is known, and may not do this.
    PermissionDenied: "PERMISSION_DENIED", -32000, PERMISSION_DENIED, FORBIDDEN;
    /// A rate or capacity limit was reached. Trying later may work.
    ResourceExhausted: "RESOURCE_EXHAUSTED", -32000, RESOURCE_EXHAUSTED, TOO_MANY_REQUESTS;
    /// A request or reply is over the size limit.
    PayloadTooLarge: "PAYLOAD_TOO_LARGE", -32600, RESOURCE_EXHAUSTED, PAYLOAD_TOO_LARGE;
    /// The agent or its store cannot be reached, or is shutting down. Trying later may work.
    Unavailable: "UNAVAILABLE", -32603, UNAVAILABLE, SERVICE_UNAVAILABLE;
    /// A time limit passed. The task, if there is one, goes on.
    DeadlineExceeded: "DEADLINE_EXCEEDED", -32603, DEADLINE_EXCEEDED, GATEWAY_TIMEOUT;
}

mod grpc {
    pub(super) const INVALID_ARGUMENT: i32 = 3;
    pub(super) const DEADLINE_EXCEEDED: i32 = 4;
    pub(super) const NOT_FOUND: i32 = 5;
    pub(super) const PERMISSION_DENIED: i32 = 7;
    pub(super) const RESOURCE_EXHAUSTED: i32 = 8;
    pub(super) const FAILED_PRECONDITION: i32 = 9;
    pub(super) const UNIMPLEMENTED: i32 = 12;
    pub(super) const INTERNAL: i32 = 13;
    pub(super) const UNAVAILABLE: i32 = 14;
    pub(super) const UNAUTHENTICATED: i32 = 16;
}

impl ErrorKind {
    /// The kind with this `ErrorInfo` reason.
    pub fn from_reason(reason: &str) -> Option<Self> {
        Self::find(|kind| kind.reason() == reason)
    }

    /// The kind that a JSON-RPC code stands for. -32000 is any server's to define, so it has none.
    pub fn from_jsonrpc_code(code: i64) -> Option<Self> {
        Self::find(|kind| code != -32000 && i64::from(kind.jsonrpc_code()) == code)
    }

    /// The kind that a gRPC status most likely stands for.
    pub fn from_grpc_code(code: i32) -> Option<Self> {
        Self::find(|kind| kind.grpc_code() == code)
    }

    /// The kind that an HTTP status most likely stands for.
    pub fn from_http_status(status: StatusCode) -> Option<Self> {
        match status {
            StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => {
                Some(Self::MethodNotFound)
            }
            StatusCode::UNSUPPORTED_MEDIA_TYPE => Some(Self::ContentTypeNotSupported),
            StatusCode::BAD_GATEWAY => Some(Self::Unavailable),
            StatusCode::REQUEST_TIMEOUT => Some(Self::DeadlineExceeded),
            _ => Self::find(|kind| kind.http_status() == status),
        }
    }

    fn find(wanted: impl Fn(Self) -> bool) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| wanted(*kind))
    }
}
