//! Reading a request object, and its parameters in the same pass where the order allows.

use std::borrow::Cow;
use std::fmt;

use a2akit_core::json_support::Text;
use a2akit_core::{Error, ErrorKind, MAX_ID_BYTES, Operation, Request, Result, from_json};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The members of a request object, not yet checked.
pub(super) struct Members<'a> {
    /// This and the method are `None` unless they are strings.
    jsonrpc: Option<Cow<'a, str>>,
    id: Option<&'a RawValue>,
    method: Option<Cow<'a, str>>,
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
        let pass = |is_strict| {
            let mut reader = serde_json::Deserializer::from_str(body);
            let members = reader.deserialize_map(Reader { is_strict })?;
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
    pub(super) fn take_method(&mut self) -> Result<Cow<'a, str>> {
        if self.jsonrpc.as_deref() != Some("2.0") {
            return Err(invalid("jsonrpc must be \"2.0\""));
        }
        (self.method.take()).ok_or_else(|| invalid("method must be a string"))
    }
}

/// A strict pass fails on a member of the wrong type, and a lenient one passes over it.
struct Reader {
    is_strict: bool,
}

impl Reader {
    fn text<'de, A: MapAccess<'de>>(&self, map: &mut A) -> Result<Option<Cow<'de, str>>, A::Error> {
        if self.is_strict {
            return map.next_value().map(|Text(text)| Some(text));
        }
        let json: &RawValue = map.next_value()?;
        Ok(serde_json::from_str(json.get()).ok().map(|Text(text)| text))
    }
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
        let mut has_method = false;
        while let Some(Text(key)) = map.next_key()? {
            match &*key {
                "jsonrpc" => members.jsonrpc = self.text(&mut map)?,
                "id" => members.id = Some(map.next_value()?),
                // A proxy that judged the first method must not see a second one run.
                "method" if has_method => return Err(de::Error::duplicate_field("method")),
                "method" => (members.method, has_method) = (self.text(&mut map)?, true),
                "params" => {
                    let method = members.method.as_deref().filter(|_| self.is_strict);
                    members.params = match method.and_then(Operation::from_name) {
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
