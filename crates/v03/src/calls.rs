//! What 0.3's bindings have in common.

use a2akit_core::{Error, ErrorKind, Event, Operation, StreamResponse};
use http::HeaderName;

/// 0.3's name for `A2A-Extensions`.
pub(crate) const EXTENSIONS: &str = "x-a2a-extensions";
pub(crate) const EXTENSIONS_HEADER: HeaderName = HeaderName::from_static(EXTENSIONS);

/// What every REST path starts with, and the one path that is not otherwise 1.0's.
pub(crate) const REST_PREFIX: &str = "/v1";
pub(crate) const REST_CARD: &str = "/v1/card";

/// Each operation with its JSON-RPC method and its gRPC method.
#[rustfmt::skip]
pub(crate) const METHODS: [(Operation, &str, &str); 10] = [
    (Operation::SendMessage, "message/send", "SendMessage"),
    (Operation::SendStreamingMessage, "message/stream", "SendStreamingMessage"),
    (Operation::GetTask, "tasks/get", "GetTask"),
    (Operation::CancelTask, "tasks/cancel", "CancelTask"),
    (Operation::SubscribeToTask, "tasks/resubscribe", "TaskSubscription"),
    (Operation::CreatePushConfig, "tasks/pushNotificationConfig/set", "CreateTaskPushNotificationConfig"),
    (Operation::GetPushConfig, "tasks/pushNotificationConfig/get", "GetTaskPushNotificationConfig"),
    (Operation::ListPushConfigs, "tasks/pushNotificationConfig/list", "ListTaskPushNotificationConfig"),
    (Operation::DeletePushConfig, "tasks/pushNotificationConfig/delete", "DeleteTaskPushNotificationConfig"),
    (Operation::GetExtendedAgentCard, "agent/getAuthenticatedExtendedCard", "GetAgentCard"),
];

pub(crate) fn no_task_list() -> Error {
    Error::new(
        ErrorKind::UnsupportedOperation,
        "protocol 0.3 cannot list tasks",
    )
}

/// An event as it was received. Some servers never set `final`.
pub(crate) fn event(value: StreamResponse, is_final: bool) -> Event {
    let has_ended = value
        .status()
        .is_some_and(|status| status.state.is_terminal());
    Event::new(value, is_final || has_ended)
}

/// The name that the 0.3 specification and the SDKs have for an error, such as `TaskNotFoundError`.
pub(crate) fn error_name(kind: ErrorKind) -> String {
    let capitalized = |word: &str| match word {
        "JSON" => word.to_owned(),
        _ => word[..1].to_owned() + &word[1..].to_ascii_lowercase(),
    };
    kind.reason()
        .split('_')
        .chain(["ERROR"])
        .map(capitalized)
        .collect()
}
