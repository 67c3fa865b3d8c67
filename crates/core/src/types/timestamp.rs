//! Points in time, as protobuf has them.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimePrinter, Pieces};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::json::field::Field;
use crate::json::read::Text;
use crate::{Error, ErrorKind, JsonWriter, Result, ToJson};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// The years 1 to 9999.
const SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

/// An instant in the years 1 to 9999. Its text form is RFC 3339, in UTC.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    seconds: i64,
    nanos: i32,
}

impl Timestamp {
    /// The current time, to the millisecond.
    pub fn now() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self::from_micros(since_epoch.as_millis() as i64 * 1000)
    }

    /// The instant `seconds` and `nanos` after the Unix epoch, if both are in range.
    pub fn new(seconds: i64, nanos: i32) -> Option<Self> {
        (SECONDS.contains(&seconds) && (0..1_000_000_000).contains(&nanos))
            .then_some(Self { seconds, nanos })
    }

    /// The instant this many microseconds after the Unix epoch, held to the valid years.
    pub fn from_micros(micros: i64) -> Self {
        Self {
            seconds: (micros.div_euclid(1_000_000)).clamp(*SECONDS.start(), *SECONDS.end()),
            nanos: micros.rem_euclid(1_000_000) as i32 * 1000,
        }
    }

    /// Whole seconds since the Unix epoch.
    pub fn seconds(self) -> i64 {
        self.seconds
    }

    /// Nanoseconds past the second.
    pub fn nanos(self) -> i32 {
        self.nanos
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        let seconds = Duration::from_secs(time.seconds.unsigned_abs());
        let second = match time.seconds {
            0.. => Self::UNIX_EPOCH.checked_add(seconds),
            _ => Self::UNIX_EPOCH.checked_sub(seconds),
        };
        second.unwrap_or(Self::UNIX_EPOCH) + Duration::from_nanos(time.nanos as u64)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let pieces = Pieces::parse(text).ok()?;
            let local = pieces.date().to_datetime(pieces.time()?);
            let offset = i64::from(pieces.to_numeric_offset()?.seconds());
            let nanos = local.subsec_nanosecond();
            let whole = local.duration_since(EPOCH) - SignedDuration::new(0, nanos);
            Self::new(whole.as_secs() - offset, nanos)
        };
        parse().ok_or_else(|| {
            let expected = "expected an RFC 3339 time such as 2027-01-31T09:30:00Z";
            Error::new(ErrorKind::InvalidParams, expected)
        })
    }
}

impl Field for Timestamp {
    fn write(&self, out: &mut JsonWriter) {
        let digits = match self.nanos {
            0 => 0,
            nanos if nanos % 1_000_000 == 0 => 3,
            nanos if nanos % 1000 == 0 => 6,
            _ => 9,
        };
        let time = EPOCH.saturating_add(SignedDuration::new(self.seconds, self.nanos));
        out.raw("\"");
        DateTimePrinter::new()
            .precision(Some(digits))
            .print_datetime(&time, out.buffer())
            .expect("writing to a Vec cannot fail");
        out.raw("Z\"");
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_json().trim_matches('"'))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Text(text) = Text::deserialize(deserializer)?;
        text.parse().map_err(de::Error::custom)
    }
}
