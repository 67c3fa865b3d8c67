//! Reading JSON, with errors that name the field.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::error::Category;

use super::list::in_proportion;
use super::value::announces_number;
use crate::{Error, ErrorKind, Result};

/// Reads a value from JSON text.
///
/// Text that is not JSON gives [`ErrorKind::Parse`]. JSON of the wrong shape gives
/// [`ErrorKind::InvalidParams`], with the path of the field.
pub fn from_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    from_json_seed(PhantomData, text)
}

/// [`from_json`] for a reader that has state.
pub fn from_json_seed<'a, S: DeserializeSeed<'a> + Copy>(
    seed: S,
    text: &'a str,
) -> Result<S::Value> {
    let mut reader = serde_json::Deserializer::from_str(text);
    in_proportion(text.len(), || seed.deserialize(&mut reader))
        .and_then(|value| reader.end().map(|()| value))
        .map_err(|error| explain(seed, text, &error))
}

/// Tracking the path costs an allocation per key, so only input that has already failed pays it.
#[cold]
fn explain<'a>(seed: impl DeserializeSeed<'a>, text: &'a str, error: &serde_json::Error) -> Error {
    let problem = shorten(error.to_string());
    if error.classify() != Category::Data {
        return Error::new(ErrorKind::Parse, format!("invalid JSON: {problem}"));
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    let mut track = serde_path_to_error::Track::new();
    let tracked = serde_path_to_error::Deserializer::new(&mut reader, &mut track);
    let _same_failure = in_proportion(text.len(), || seed.deserialize(tracked));
    let path = track.path();
    if path.iter().len() == 0 {
        return Error::new(ErrorKind::InvalidParams, problem);
    }
    Error::invalid_field(shorten(path.to_string()), problem)
}

/// serde quotes the offending input, which may be megabytes long.
fn shorten(mut text: String) -> String {
    const KEPT_AT_EACH_END: usize = 150;
    if text.len() > 3 * KEPT_AT_EACH_END {
        let from = text.floor_char_boundary(KEPT_AT_EACH_END);
        let to = text.floor_char_boundary(text.len() - KEPT_AT_EACH_END);
        text.replace_range(from..to, "…");
    }
    text
}

/// A string that is borrowed from the input wherever the input allows.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Text<'de>(pub Cow<'de, str>);

impl<'de> Deserialize<'de> for Text<'de> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(TextVisitor)
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = Text<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Text<'de>, E> {
        Ok(Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Text<'de>, E> {
        Ok(Text(Cow::Owned(text.to_owned())))
    }
}

/// Reads what its seed reads, or `null`.
#[derive(Clone, Copy, Debug)]
pub struct Nullable<S>(pub S);

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Nullable<S> {
    type Value = Option<S::Value>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_option(self)
    }
}

impl<'de, S: DeserializeSeed<'de>> Visitor<'de> for Nullable<S> {
    type Value = Option<S::Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or null")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        self.0.deserialize(json).map(Some)
    }
}

/// An `int32`, which ProtoJSON also allows in quotes, with a zero fraction or with an exponent.
pub(crate) struct Int32(pub(crate) i32);

impl<'de> Deserialize<'de> for Int32 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Int32Visitor)
    }
}

struct Int32Visitor;

impl<'de> Visitor<'de> for Int32Visitor {
    type Value = Int32;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a 32-bit integer")
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Int32, E> {
        let exact = (f64::from(number as i32) == number).then_some(Int32(number as i32));
        exact.ok_or_else(|| E::custom("expected a 32-bit integer"))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Int32, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Int32, E> {
        self.visit_f64(number as f64)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Int32, E> {
        self.visit_f64(text.parse().unwrap_or(f64::NAN))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Int32, A::Error> {
        match members.next_key()? {
            Some(Text(key)) if announces_number(&key) => {
                self.visit_str(&members.next_value::<String>()?)
            }
            _ => Err(de::Error::invalid_type(de::Unexpected::Map, &self)),
        }
    }
}

/// Reads an enum by name or number, and gives its place in `names`.
pub(crate) struct EnumVisitor(pub(crate) &'static [&'static str]);

impl Visitor<'_> for EnumVisitor {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "one of {}", self.0[1..].join(", "))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<usize, E> {
        let place = self.0.iter().position(|known| *known == name);
        place.ok_or_else(|| E::invalid_value(de::Unexpected::Str(name), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<usize, E> {
        let place = usize::try_from(number).ok().filter(|n| *n < self.0.len());
        place.ok_or_else(|| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<usize, E> {
        match u64::try_from(number) {
            Ok(number) => self.visit_u64(number),
            Err(_) => Err(E::invalid_value(de::Unexpected::Signed(number), &self)),
        }
    }
}
