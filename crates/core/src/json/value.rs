//! Free-form JSON, kept as text.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer, ser};
use serde_json::Value;
use serde_json::value::RawValue;

use super::field::{Field, allocated};
use super::read::Text;
use crate::{Error, JsonWriter, MAX_JSON_DEPTH, Result, from_json};

/// Any JSON value, such as the content of a data part.
///
/// It is held as checked, compact text: cloning is free, writing is a copy, and an agent pays for
/// parsing only if it reads the value, straight into its own type.
///
/// ```
/// use a2akit_core::Json;
///
/// let json = Json::from(serde_json::json!([1, 2, 3]));
/// assert_eq!(json.as_str(), "[1,2,3]");
/// assert_eq!(json.parse::<Vec<u8>>()?, [1, 2, 3]);
/// # Ok::<(), a2akit_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Json(Arc<Compact>);

struct Compact {
    text: Box<str>,
    /// Only values made in this process can be. Validation keeps them out of tasks and off the wire.
    too_deep: bool,
}

impl Json {
    /// The JSON form of any serializable value.
    pub fn new<T: Serialize + ?Sized>(value: &T) -> Result<Self> {
        from_json(&serde_json::to_string(value).map_err(Error::internal)?)
    }

    /// Reads the value as a `T`. The error names the field that does not fit.
    pub fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        from_json(self.as_str())
    }

    /// The value as one line of JSON.
    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    pub(crate) fn is_too_deep(&self) -> bool {
        self.0.too_deep
    }

    /// For text that was put together from other values, and so can be wrong only in its depth.
    pub(super) fn assembled(text: &str) -> Self {
        serde_json::from_str(text).unwrap_or_else(|_| {
            Self(Arc::new(Compact {
                text: text.into(),
                too_deep: true,
            }))
        })
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self::deserialize(&value).unwrap_or_else(|_| Self::assembled(&value.to_string()))
    }
}

/// Values are equal whatever the order of their objects' keys.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        is_same(self.as_str(), other.as_str(), 0)
    }
}

/// Compares compact texts one level at a time, since a tree can be ninety times as large.
fn is_same(ours: &str, theirs: &str, depth: usize) -> bool {
    fn both<'a, T: Deserialize<'a>>(ours: &'a str, theirs: &'a str) -> Option<(T, T)> {
        (serde_json::from_str(ours).ok()).zip(serde_json::from_str(theirs).ok())
    }

    let inner = |(a, b): (&RawValue, &RawValue)| is_same(a.get(), b.get(), depth + 1);
    match (ours.bytes().next(), theirs.bytes().next()) {
        _ if ours == theirs => true,
        _ if depth == MAX_JSON_DEPTH => false,
        (Some(b'['), Some(b'[')) => both::<Vec<&RawValue>>(ours, theirs)
            .is_some_and(|(a, b)| a.len() == b.len() && a.into_iter().zip(b).all(inner)),
        (Some(b'{'), Some(b'{')) => both::<BTreeMap<Text<'_>, &RawValue>>(ours, theirs)
            .is_some_and(|(a, b)| {
                a.keys().eq(b.keys()) && a.into_values().zip(b.into_values()).all(inner)
            }),
        _ => matches!((ours, theirs), ("0.0", "-0.0") | ("-0.0", "0.0")),
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Field for Json {
    fn write(&self, out: &mut JsonWriter) {
        out.raw(self.as_str());
    }

    fn heap_bytes(&self) -> usize {
        allocated(size_of::<(usize, usize, Compact)>()) + allocated(self.as_str().len())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.parse::<Value>().map_err(ser::Error::custom)?;
        value.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut out = JsonWriter::with_capacity(128);
        let copier = Copier {
            out: &mut out,
            depth: 0,
        };
        copier.deserialize(deserializer)?;
        let text = String::from_utf8(out.into_vec()).map_err(de::Error::custom)?;
        Ok(Self(Arc::new(Compact {
            text: text.into(),
            too_deep: false,
        })))
    }
}

/// Writes whatever it reads, without building a tree.
struct Copier<'a> {
    out: &'a mut JsonWriter,
    depth: usize,
}

impl Copier<'_> {
    fn open<E: de::Error>(&mut self, bracket: &str) -> Result<(), E> {
        if self.depth == MAX_JSON_DEPTH {
            return Err(E::custom(format_args!(
                "nested more than {MAX_JSON_DEPTH} levels deep"
            )));
        }
        self.out.raw(bracket);
        Ok(())
    }

    fn inner(&mut self) -> Copier<'_> {
        Copier {
            out: self.out,
            depth: self.depth + 1,
        }
    }
}

impl<'de> DeserializeSeed<'de> for Copier<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Copier<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.out.raw("null");
        Ok(())
    }

    fn visit_none<E: de::Error>(self) -> Result<(), E> {
        self.visit_unit()
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        value.write(self.out);
        Ok(())
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.out.raw(itoa::Buffer::new().format(value));
        Ok(())
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.out.raw(itoa::Buffer::new().format(value));
        Ok(())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<(), E> {
        if !value.is_finite() {
            return Err(E::custom("JSON has no infinity or NaN"));
        }
        self.out.raw(zmij::Buffer::new().format_finite(value));
        Ok(())
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.out.string(value);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.open("[")?;
        while items.next_element_seed(self.inner())?.is_some() {
            self.out.raw(",");
        }
        self.out.close(b']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let mut next = members.next_key::<Text<'_>>()?;
        if next.as_ref().is_some_and(|key| announces_number(&key.0)) {
            let number = members.next_value::<String>()?.parse();
            return self.visit_f64(number.map_err(de::Error::custom)?);
        }
        self.open("{")?;
        while let Some(Text(key)) = next {
            self.out.string(&key);
            self.out.raw(":");
            members.next_value_seed(self.inner())?;
            self.out.raw(",");
            next = members.next_key()?;
        }
        self.out.close(b'}');
        Ok(())
    }
}

/// If any crate in the build turns on serde_json's `arbitrary_precision`, which is also what lets
/// it read `1e999`, fractions arrive as a map with this key.
pub(super) fn announces_number(key: &str) -> bool {
    key == "$serde_json::private::Number" && "1e999".parse::<serde_json::Number>().is_ok()
}
