//! The headers that 0.3 has in another form.

use a2akit_core::{EXTENSIONS_HEADER, VERSION_HEADER};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::calls;

/// For a request.
pub(super) fn to_older(headers: &mut HeaderMap) {
    headers.insert(VERSION_HEADER, const { HeaderValue::from_static("0.3") });
    copy(headers, EXTENSIONS_HEADER, calls::EXTENSIONS_HEADER);
}

/// For a reply.
pub(super) fn to_current(headers: &mut HeaderMap) {
    copy(headers, calls::EXTENSIONS_HEADER, EXTENSIONS_HEADER);
}

fn copy(headers: &mut HeaderMap, from: HeaderName, to: HeaderName) {
    let values: Vec<_> = headers.get_all(from).iter().cloned().collect();
    if !headers.contains_key(&to) {
        // A map that is already at its limit of names stays as it is.
        let _ = values
            .into_iter()
            .try_for_each(|value| headers.try_append(&to, value).map(drop));
    }
}
