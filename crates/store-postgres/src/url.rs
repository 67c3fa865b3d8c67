//! Reading a database's URL, with a safer default for TLS than libpq's.

use std::env;
use std::net::IpAddr;

use a2akit_core::{Error, ErrorKind, Result};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

/// Unless the operator has chosen an `sslmode`, a server on another machine must prove who it is.
/// libpq's `prefer` would give the password and the tasks to whoever answers.
pub(crate) fn options(url: &str) -> Result<PgConnectOptions> {
    let options: PgConnectOptions = url.parse().map_err(|cause| {
        let message = format!("the task database's URL is not valid: {cause}");
        Error::new(ErrorKind::InvalidParams, message)
    })?;
    // sqlx does not say whether its mode was chosen, nor what `hostaddr` is.
    let mode = setting(url, &["sslmode", "ssl-mode"], "PGSSLMODE");
    let is_chosen = mode.is_some_and(|mode| mode.parse::<PgSslMode>().is_ok());
    let (host, address) = (
        options.get_host(),
        setting(url, &["hostaddr"], "PGHOSTADDR"),
    );
    let is_local = options.get_socket().is_some()
        || host.starts_with('/')
        || is_loopback(host) && address.as_deref().is_none_or(is_loopback);
    Ok(match is_chosen || is_local {
        true => options,
        false => options.ssl_mode(PgSslMode::VerifyFull),
    })
}

fn setting(url: &str, names: &[&str], variable: &str) -> Option<String> {
    let url = url.split_once('#').map_or(url, |(url, _)| url);
    let query = url.split_once('?').map_or("", |(_, query)| query);
    let given =
        form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| names.contains(&&**name));
    (given.last().map(|(_, value)| value.into_owned())).or_else(|| env::var(variable).ok())
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// These URLs are only read: a test cannot connect to another machine.
    #[test]
    fn only_a_local_server_or_a_chosen_mode_goes_unverified() {
        let verifies = |rest: &str| {
            let options = options(&format!("postgres://agent@{rest}")).unwrap();
            matches!(options.get_ssl_mode(), PgSslMode::VerifyFull)
        };
        for remote in [
            "db.example/app",
            "192.0.2.1/app",
            "localhost.example/app",
            "localhost/app?host=db.example",
            "localhost/app?hostaddr=192.0.2.1",
            "db.example/app?ssl_mode=disable",
            "db.example/app#?sslmode=disable",
        ] {
            assert!(verifies(remote), "{remote}");
        }
        for exempt in [
            "127.0.0.1/app",
            "[::1]:5433/app",
            "localhost/app",
            "%2Frun%2Fpostgresql/app",
            "db.example/app?host=/run/postgresql",
            "db.example/app?sslmode=prefer",
            "db.example/app?ssl-mode=disable",
        ] {
            assert!(!verifies(exempt), "{exempt}");
        }
    }
}
