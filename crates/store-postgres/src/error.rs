//! Sorting PostgreSQL's errors into those that will pass and those that will not.

use a2akit_core::Error;
use a2akit_store::sql::database::Outage;

/// Whatever an operator can put right is an outage, so that running tasks wait for that.
pub(crate) fn failed(cause: sqlx::Error) -> Error {
    let code = code(&cause);
    let outage = match (&cause, code.get(..2)) {
        _ if code == "53100" => Outage::Full,
        (sqlx::Error::ColumnDecode { .. } | sqlx::Error::Encode(_), _)
        // Bad data, a broken constraint, and a limit on size.
        | (_, Some("22" | "23" | "54")) => return Error::internal(cause),
        (_, Some("40" | "53" | "55")) => Outage::Busy,
        _ => Outage::Away,
    };
    outage.error(cause)
}

/// Whether the transaction lost a race and was rolled back.
pub(crate) fn lost_race(cause: &sqlx::Error) -> bool {
    matches!(&*code(cause), "40001" | "40P01")
}

/// An operator reads this one, so the message has the cause. It never has the URL's password.
pub(crate) fn opening(error: Error) -> Error {
    let cause = std::error::Error::source(&error).unwrap_or(&error);
    let message = format!("cannot open the task database: {cause}");
    Error::new(error.kind(), message)
}

/// Like [`opening`], with the ways out if TLS was the trouble.
pub(crate) fn connecting(cause: sqlx::Error) -> Error {
    let is_tls = match &cause {
        // This is how rustls refuses a certificate.
        sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
        other => matches!(other, sqlx::Error::Tls(_)),
    };
    let error = opening(failed(cause));
    if !is_tls {
        return error;
    }
    let advice = "in the URL, sslrootcert=FILE trusts a private authority, and sslmode=disable \
                  does without TLS on a network that you trust";
    Error::new(error.kind(), format!("{}; {advice}", error.message()))
}

fn code(cause: &sqlx::Error) -> String {
    let code = cause.as_database_error().and_then(|error| error.code());
    code.unwrap_or_default().into_owned()
}
