//! The errors that every database has.

use std::time::Duration;

use a2akit_core::{BoxError, Error, ErrorKind};

/// Why a database cannot be used for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    /// It cannot be reached, read or written.
    Away,
    /// It is locked or overloaded.
    Busy,
    /// Its disk is full.
    Full,
}

impl Outage {
    /// The error to give, whose `cause` only the log will show.
    pub fn error(self, cause: impl Into<BoxError>) -> Error {
        let message = match self {
            Self::Away => "the task database is unavailable",
            Self::Busy => "the task database is busy",
            Self::Full => "the task database is out of disk space",
        };
        (Error::new(ErrorKind::Unavailable, message).with_source(cause))
            .with_retry_after(Duration::from_secs(1))
    }
}

/// The error for a database that is in a `found` format, where this version knows up to `known`.
pub fn too_new(found: i64, known: usize) -> Error {
    let message = format!(
        "a newer a2akit has written this database (format {found}, where this version reads up \
         to {known}); upgrade to use it"
    );
    Error::new(ErrorKind::Internal, message)
}
