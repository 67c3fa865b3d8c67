//! Finding credentials in a request's head.

use a2akit_core::Result;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName};

use super::unauthenticated;

/// The bearer token that came with a request, to exchange it for one that acts on the caller's behalf.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    authorization(headers, "Bearer").ok().flatten()
}

/// What follows `scheme` in the `Authorization` header.
pub(super) fn authorization<'h>(headers: &'h HeaderMap, scheme: &str) -> Result<Option<&'h str>> {
    Ok(header(headers, &AUTHORIZATION)?
        .and_then(|value| value.split_once(' '))
        .filter(|(name, _)| name.eq_ignore_ascii_case(scheme))
        .map(|(_, credential)| credential.trim_start()))
}

pub(super) fn header<'h>(headers: &'h HeaderMap, name: &HeaderName) -> Result<Option<&'h str>> {
    let value = at_most_one(headers.get_all(name).iter())?;
    let text = value
        .map(|value| str::from_utf8(value.as_bytes()))
        .transpose();
    text.map_err(|_| unauthenticated("the credential is not text"))
}

/// Of two credentials in one place, a proxy might check one and this server the other.
pub(super) fn at_most_one<T>(mut credentials: impl Iterator<Item = T>) -> Result<Option<T>> {
    match (credentials.next(), credentials.next()) {
        (first, None) => Ok(first),
        _ => Err(unauthenticated("the credential was sent more than once")),
    }
}
