//! The JSON object that most messages can carry.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

use super::field::Field;
use crate::{Error, ErrorKind, Json, JsonWriter, Result};

/// A JSON object with keys of the sender's choice.
///
/// ```
/// use a2akit_core::Metadata;
///
/// let metadata = Metadata::from_iter([("priority", 2)]);
/// assert_eq!(metadata.get("priority"), Some(2.into()));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata(Json);

impl Metadata {
    /// The value under one key. Each call parses the object: for several keys, use
    /// [`to_map`](Self::to_map), or [`Json::parse`] with a type of your own.
    pub fn get(&self, key: &str) -> Option<Value> {
        self.to_map().remove(key)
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
                let mut merged = current.to_map();
                merged.extend(newer.to_map());
                *current = merged.into();
            }
        }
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
