//! The JSON object that most messages can carry.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::field::Field;
use super::read::Text;
use crate::{Error, ErrorKind, Json, JsonWriter, Result};

/// A JSON object with keys of the sender's choice.
///
/// ```
/// use a2akit_core::Metadata;
///
/// let mut metadata = Metadata::from_iter([("priority", 2)]);
/// metadata.insert("priority", serde_json::json!(3));
/// assert_eq!(metadata.get("priority"), Some(3.into()));
/// assert_eq!(metadata.remove("priority").unwrap().as_str(), "3");
/// assert!(metadata.is_empty());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata(Json);

impl Metadata {
    /// The value under one key. Each call reads through the object: for several keys, use
    /// [`to_map`](Self::to_map), or [`Json::parse`] with a type of your own.
    pub fn get(&self, key: &str) -> Option<Value> {
        serde_json::from_str(self.member(key)?).ok()
    }

    /// Sets the value under a key.
    pub fn insert(&mut self, key: &str, value: impl Into<Json>) {
        let mut out = self.open_without(|known| known == key);
        write_member(&mut out, key, value.into().as_str());
        *self = Self::close(out);
    }

    /// Takes a key out, and gives its value.
    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let value = Json::assembled(self.member(key)?);
        *self = Self::close(self.open_without(|known| known == key));
        Some(value)
    }

    /// Whether the object has no keys.
    pub fn is_empty(&self) -> bool {
        self.0.as_str() == "{}"
    }

    /// The object as a map.
    pub fn to_map(&self) -> Map<String, Value> {
        self.0.parse().unwrap_or_default()
    }

    /// The object as JSON.
    pub fn as_json(&self) -> &Json {
        &self.0
    }

    /// Lays `newer` over `current`, key by key.
    pub(crate) fn merge(current: &mut Option<Self>, newer: Option<&Self>) {
        let Some(newer) = newer else { return };
        match current {
            None => *current = Some(newer.clone()),
            Some(current) if current.0.as_str() == newer.0.as_str() => {}
            Some(current) => {
                let mut replaced = HashSet::new();
                newer.each_member(|key, _| _ = replaced.insert(key));
                let mut out = current.open_without(|key| replaced.contains(key));
                newer.each_member(|key, value| write_member(&mut out, &key, value));
                *current = Self::close(out);
            }
        }
    }

    /// The last of a repeated key counts, as it does in a map.
    fn member(&self, key: &str) -> Option<&str> {
        let mut found = None;
        self.each_member(|known, value| found = (known == key).then_some(value).or(found));
        found
    }

    /// The object's text up to its closing brace, without some keys.
    fn open_without(&self, is_dropped: impl Fn(&str) -> bool) -> JsonWriter {
        let mut out = JsonWriter::with_capacity(self.0.as_str().len());
        out.raw("{");
        self.each_member(|key, value| {
            if !is_dropped(&key) {
                write_member(&mut out, &key, value);
            }
        });
        out
    }

    fn close(mut out: JsonWriter) -> Self {
        out.close(b'}');
        Self(Json::assembled(&String::from_utf8_lossy(&out.into_vec())))
    }

    /// Values stay text, because a tree of them can be ninety times as large.
    fn each_member<'a>(&'a self, visit: impl FnMut(Cow<'a, str>, &'a str)) {
        let mut text = serde_json::Deserializer::from_str(self.0.as_str());
        (text.deserialize_map(EachMember(visit))).expect("metadata is a JSON object");
    }
}

fn write_member(out: &mut JsonWriter, key: &str, value: &str) {
    out.string(key);
    out.raw(":");
    out.raw(value);
    out.raw(",");
}

struct EachMember<F>(F);

impl<'de, F: FnMut(Cow<'de, str>, &'de str)> Visitor<'de> for EachMember<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        while let Some((Text(key), value)) = members.next_entry::<_, &RawValue>()? {
            self.0(key, value.get());
        }
        Ok(())
    }
}

impl Default for Metadata {
    fn default() -> Self {
        Map::new().into()
    }
}

impl From<Map<String, Value>> for Metadata {
    fn from(map: Map<String, Value>) -> Self {
        Self(Value::Object(map).into())
    }
}

impl<K: Into<String>, V: Into<Value>> FromIterator<(K, V)> for Metadata {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(members: I) -> Self {
        Self(Value::from_iter(members).into())
    }
}

impl TryFrom<Json> for Metadata {
    type Error = Error;

    fn try_from(json: Json) -> Result<Self> {
        if json.as_str().starts_with('{') {
            Ok(Self(json))
        } else {
            Err(Error::new(ErrorKind::InvalidParams, "expected an object"))
        }
    }
}

impl Field for Metadata {
    fn write(&self, out: &mut JsonWriter) {
        self.0.write(out);
    }

    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes()
    }
}

impl Serialize for Metadata {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::try_from(Json::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
