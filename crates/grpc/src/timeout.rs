//! The `grpc-timeout` header: up to eight digits and a unit.

use std::time::Duration;

use http::{HeaderName, HeaderValue};

pub(crate) const HEADER: HeaderName = HeaderName::from_static("grpc-timeout");

const MAX_AMOUNT: u32 = 99_999_999;
const UNITS: [(char, Duration); 6] = [
    ('n', Duration::from_nanos(1)),
    ('u', Duration::from_micros(1)),
    ('m', Duration::from_millis(1)),
    ('S', Duration::from_secs(1)),
    ('M', Duration::from_secs(60)),
    ('H', Duration::from_secs(3600)),
];

#[cfg(feature = "server")]
pub(crate) fn read(value: &HeaderValue) -> Option<Duration> {
    let text = value.to_str().ok()?;
    UNITS.into_iter().find_map(|(letter, unit)| {
        let amount = text.strip_suffix(letter)?.parse().ok()?;
        (amount <= MAX_AMOUNT).then(|| unit * amount)
    })
}

/// Rounds up, so that the server never gives up first. `None` is for ever.
#[cfg(feature = "client")]
pub(crate) fn write(timeout: Duration) -> Option<HeaderValue> {
    UNITS.into_iter().find_map(|(letter, unit)| {
        let amount = timeout.as_nanos().div_ceil(unit.as_nanos());
        let text = (amount <= MAX_AMOUNT.into()).then(|| format!("{amount}{letter}"))?;
        text.try_into().ok()
    })
}
