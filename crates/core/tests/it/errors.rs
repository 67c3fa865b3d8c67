//! The table of errors.

use std::time::Duration;

use a2akit_core::{Error, ErrorKind};

#[test]
fn the_protocols_errors_have_the_codes_of_the_specification() {
    let table = [
        ("TASK_NOT_FOUND", -32001, "NOT_FOUND", 404),
        ("TASK_NOT_CANCELABLE", -32002, "FAILED_PRECONDITION", 400),
        (
            "PUSH_NOTIFICATION_NOT_SUPPORTED",
            -32003,
            "FAILED_PRECONDITION",
            400,
        ),
        ("UNSUPPORTED_OPERATION", -32004, "FAILED_PRECONDITION", 400),
        (
            "CONTENT_TYPE_NOT_SUPPORTED",
            -32005,
            "INVALID_ARGUMENT",
            400,
        ),
        ("INVALID_AGENT_RESPONSE", -32006, "INTERNAL", 500),
        (
            "EXTENDED_AGENT_CARD_NOT_CONFIGURED",
            -32007,
            "FAILED_PRECONDITION",
            400,
        ),
        (
            "EXTENSION_SUPPORT_REQUIRED",
            -32008,
            "FAILED_PRECONDITION",
            400,
        ),
        ("VERSION_NOT_SUPPORTED", -32009, "FAILED_PRECONDITION", 400),
    ];
    for (reason, jsonrpc, grpc, http) in table {
        let kind = ErrorKind::from_reason(reason).unwrap();
        assert_eq!(ErrorKind::from_jsonrpc_code(jsonrpc), Some(kind));
        assert_eq!(
            (kind.grpc_name(), kind.http_status().as_u16()),
            (grpc, http)
        );
    }
}

#[test]
fn details_carry_every_kind_with_what_goes_with_it() {
    for &kind in ErrorKind::ALL {
        let sent = Error::invalid_field("a.b", "is wrong").with_kind(kind);
        let sent =
            (sent.with_metadata("taskId", "t")).with_retry_after(Duration::from_millis(1500));
        let received = Error::new(ErrorKind::Internal, "?").with_details(&sent.details());
        assert_eq!(received.kind(), kind);
        assert_eq!(received.violations(), sent.violations());
        assert_eq!(received.metadata(), sent.metadata());
        assert_eq!(received.retry_after(), sent.retry_after());
    }
}

#[test]
fn an_internal_cause_is_kept_out_of_what_is_sent() {
    let error = Error::internal("swordfish");
    assert!(!format!("{} {}", error.message(), error.details()).contains("swordfish"));
    assert_eq!(
        std::error::Error::source(&error).unwrap().to_string(),
        "swordfish"
    );
}
