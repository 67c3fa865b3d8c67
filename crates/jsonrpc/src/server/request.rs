//! Reading a request object, and its parameters in the same pass where the order allows.

use std::borrow::Cow;
use std::fmt;

use a2akit_core::{Error, ErrorKind, MAX_ID_BYTES, Operation, Request, Result, from_json};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The members of a request object, not yet checked.
pub(super) struct Members<'a> {
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    pub(super) params: Params<'a>,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost every request an allocation"
)]
pub(super) enum Params<'a> {
    Read(Request),
    Unread(&'a str),
}

impl<'a> Members<'a> {
    /// Bad parameters are left unread, so that their error can carry the id and name the field.
    pub(super) fn read(body: &'a str) -> Result<Self> {
        let pass = |read_params| {
            let mut reader = serde_json::Deserializer::from_str(body);
            let members = reader.deserialize_map(Reader { read_params })?;
            reader.end().map(|()| members)
        };
        pass(true).or_else(|_| pass(false).map_err(|cause| not_a_request(body, &cause)))
    }

    /// The id as JSON. It is bounded, since every event of a stream repeats it.
    pub(super) fn id(&self) -> Result<Option<&'a str>> {
        let Some(id) = self.id.map(RawValue::get) else {
            return Ok(None);
        };
        if id.starts_with(['{', '[', 't', 'f']) {
            return Err(invalid("id must be a string, a number or null"));
        }
        if id.len() > MAX_ID_BYTES {
            return Err(invalid(format!("id is longer than {MAX_ID_BYTES} bytes")));
        }
        Ok(Some(id))
    }

    /// The method's name, if this is JSON-RPC 2.0.
    pub(super) fn method(&self) -> Result<Cow<'a, str>> {
        if self.jsonrpc.and_then(string).as_deref() != Some("2.0") {
            return Err(invalid("jsonrpc must be \"2.0\""));
        }
        (self.method.and_then(string)).ok_or_else(|| invalid("method must be a string"))
    }
}

struct Reader {
    read_params: bool,
}

impl<'de> Visitor<'de> for Reader {
    type Value = Members<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a request object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members<'de>, A::Error> {
        let mut members = Members {
            jsonrpc: None,
            id: None,
            method: None,
            params: Params::Unread("{}"),
        };
        while let Some(key) = map.next_key()? {
            match string(key).as_deref() {
                Some("jsonrpc") => members.jsonrpc = Some(map.next_value()?),
                Some("id") => members.id = Some(map.next_value()?),
                // A proxy that judged the first method must not see a second one run.
                Some("method") if members.method.is_some() => {
                    return Err(de::Error::duplicate_field("method"));
                }
                Some("method") => members.method = Some(map.next_value()?),
                Some("params") => {
                    let method = members.method.filter(|_| self.read_params).and_then(string);
                    members.params = match method.and_then(|name| Operation::from_name(&name)) {
                        Some(operation) => Params::Read(map.next_value_seed(ParamsOf(operation))?),
                        None => {
                            let params: Option<&RawValue> = map.next_value()?;
                            Params::Unread(params.map_or("{}", RawValue::get))
                        }
                    };
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(members)
    }
}

struct ParamsOf(Operation);

impl<'de> DeserializeSeed<'de> for ParamsOf {
    type Value = Request;

    fn deserialize<D: Deserializer<'de>>(self, params: D) -> Result<Request, D::Error> {
        Request::deserialize(self.0, params)
    }
}

fn string(json: &RawValue) -> Option<Cow<'_, str>> {
    let inside = json.get().strip_prefix('"')?.strip_suffix('"')?;
    if inside.bytes().any(|byte| byte == b'\\') {
        return serde_json::from_str(json.get()).ok().map(Cow::Owned);
    }
    Some(Cow::Borrowed(inside))
}

#[cold]
fn not_a_request(body: &str, cause: &serde_json::Error) -> Error {
    if let Err(not_json) = from_json::<IgnoredAny>(body) {
        return not_json;
    }
    match body.trim_start().as_bytes().first() {
        Some(b'{') => invalid(cause.to_string()),
        Some(b'[') => invalid("batches are not supported; send one request object"),
        _ => invalid("the body must be a request object"),
    }
}

fn invalid(message: impl Into<Cow<'static, str>>) -> Error {
    Error::new(ErrorKind::InvalidRequest, message)
}
