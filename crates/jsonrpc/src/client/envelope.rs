//! What JSON-RPC 2.0 wraps around parameters and results, in any version of A2A.

use std::fmt;

use a2akit_core::json_support::{Nullable, from_json_seed};
use a2akit_core::{Error, JsonWriter, Result};
use a2akit_http::client::{Outgoing, read_error};
use http::Method;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// A call of `method`. Each call has an HTTP exchange to itself, so its id is always 1.
pub fn write(method: &str, params: impl FnOnce(&mut JsonWriter)) -> Outgoing {
    let mut out = JsonWriter::with_capacity(512);
    out.raw(r#"{"jsonrpc":"2.0","id":1,"method":"#);
    out.string(method);
    out.raw(r#","params":"#);
    params(&mut out);
    out.raw("}");
    Outgoing {
        method: Method::POST,
        path: String::new(),
        body: Some(out),
    }
}

/// Reads a reply and its result in one pass. An empty reply, or one whose result is missing or
/// `null`, gives `None`; a reply with an error gives that error.
pub fn read<'de, S>(reply: &'de str, result: S) -> Result<Option<S::Value>>
where
    S: DeserializeSeed<'de> + Copy,
{
    if reply.trim_ascii().is_empty() {
        return Ok(None);
    }
    (from_json_seed(Nullable(Reply(result)), reply).map(Option::flatten))
        .map_err(|problem| read_error(reply).unwrap_or_else(|| Error::in_reply(problem)))
}

#[derive(Clone, Copy)]
struct Reply<S>(S);

enum Member {
    Id,
    Result,
    Error,
    Other,
}

impl<'de, S: DeserializeSeed<'de> + Copy> DeserializeSeed<'de> for Reply<S> {
    type Value = Option<S::Value>;

    fn deserialize<D: Deserializer<'de>>(self, reply: D) -> Result<Self::Value, D::Error> {
        reply.deserialize_map(self)
    }
}

impl<'de, S: DeserializeSeed<'de> + Copy> Visitor<'de> for Reply<S> {
    type Value = Option<S::Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC response")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut result = None;
        while let Some(member) = members.next_key()? {
            match member {
                Member::Result => result = members.next_value_seed(Nullable(self.0))?,
                Member::Id => {
                    let id: &RawValue = members.next_value()?;
                    if !matches!(id.get(), "1" | "1.0" | "\"1\"" | "null") {
                        return Err(de::Error::custom("it answers another request"));
                    }
                }
                Member::Error => members.next_value::<()>()?,
                Member::Other => drop(members.next_value::<IgnoredAny>()?),
            }
        }
        Ok(result)
    }
}

impl<'de> Deserialize<'de> for Member {
    fn deserialize<D: Deserializer<'de>>(key: D) -> Result<Self, D::Error> {
        key.deserialize_str(Self::Other)
    }
}

impl Visitor<'_> for Member {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self, E> {
        Ok(match name {
            "id" => Self::Id,
            "result" => Self::Result,
            "error" => Self::Error,
            _ => Self::Other,
        })
    }
}
