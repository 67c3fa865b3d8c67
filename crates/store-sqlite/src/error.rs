//! Sorting SQLite's errors into those that will pass and those that will not.

use std::path::Path;

use a2akit_core::{Error, ErrorKind};
use a2akit_store::sql::database::Outage;
use rusqlite::ErrorCode;

pub(crate) fn failed(cause: rusqlite::Error) -> Error {
    let outage = match cause.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => Outage::Full,
        Some(
            ErrorCode::DatabaseBusy
            | ErrorCode::DatabaseLocked
            | ErrorCode::FileLockingProtocolFailed,
        ) => Outage::Busy,
        Some(
            ErrorCode::SystemIoFailure
            | ErrorCode::CannotOpen
            | ErrorCode::ReadOnly
            | ErrorCode::OutOfMemory,
        ) => Outage::Away,
        _ => return Error::internal(cause),
    };
    outage.error(cause)
}

pub(crate) fn refused(reason: impl ToString) -> Error {
    Error::new(ErrorKind::Internal, reason.to_string())
}

/// An operator reads this one, so the message has the path and the cause.
pub(crate) fn opening(path: &Path, error: Error) -> Error {
    let cause = std::error::Error::source(&error).unwrap_or(&error);
    let message = format!("cannot open the task database {path:?}: {cause}");
    Error::new(error.kind(), message)
}
