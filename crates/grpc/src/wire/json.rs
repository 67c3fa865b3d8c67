//! `google.protobuf.Value` and `Struct`, to and from JSON text, with no tree in between.

use std::borrow::Cow;

use a2akit_core::{Json, Metadata};
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Fault, Members, Message, Value, Writer};

// The kinds of a `Value`.
const NULL: u32 = 1;
const NUMBER: u32 = 2;
const STRING: u32 = 3;
const BOOL: u32 = 4;
const STRUCT: u32 = 5;
const LIST: u32 = 6;
/// The one field of a `Struct` or `ListValue`.
const ITEM: u32 = 1;
// The fields of a `Struct`'s entry.
const KEY: u32 = 1;
const ENTRY_VALUE: u32 = 2;

impl Message for Json {
    fn write_members(&self, out: &mut Writer) {
        Compact(self.as_str()).value(out);
    }

    fn read_members(members: Members<'_>) -> Result<Self, Fault> {
        Self::deserialize(Kind::of(members)?)
    }
}

impl Message for Metadata {
    fn write_members(&self, out: &mut Writer) {
        Compact(self.as_json().as_str()).object(out);
    }

    fn read_members(members: Members<'_>) -> Result<Self, Fault> {
        Self::deserialize(Kind(Some((STRUCT, Value::Delimited(members)))))
    }

    /// Merging would rewrite the text for every piece, so its cost would be the square of its size.
    fn merge_members(&mut self, _: Members<'_>) -> Result<(), Fault> {
        Err(Fault::invalid("the field is sent more than once"))
    }
}

/// The rest of a [`Json`]'s text, which is valid and has no whitespace.
struct Compact<'a>(&'a str);

impl<'a> Compact<'a> {
    fn value(&mut self, out: &mut Writer) {
        match self.0.as_bytes().first() {
            Some(b'{') => out.nested(STRUCT, |out| self.object(out)),
            Some(b'[') => out.nested(LIST, |out| self.items(out, Self::value)),
            Some(b'"') => out.text(STRING, &self.string()),
            _ => {
                let end = self.0.bytes().position(|byte| b",]}".contains(&byte));
                match self.take(end.unwrap_or(self.0.len())) {
                    "null" => out.varint(NULL, 0),
                    "true" => out.varint(BOOL, 1),
                    "false" => out.varint(BOOL, 0),
                    number => out.double(NUMBER, number.parse().expect("the JSON is valid")),
                }
            }
        }
    }

    fn object(&mut self, out: &mut Writer) {
        self.items(out, |text, out| {
            let key = text.string();
            if !key.is_empty() {
                out.text(KEY, &key);
            }
            text.take(":".len());
            out.nested(ENTRY_VALUE, |out| text.value(out));
        });
    }

    /// Takes an opening bracket, the items and the closing bracket.
    fn items(&mut self, out: &mut Writer, item: impl Fn(&mut Self, &mut Writer)) {
        while !matches!(self.take(1), "]" | "}") {
            if !self.0.starts_with([']', '}']) {
                out.nested(ITEM, |out| item(self, out));
            }
        }
    }

    fn string(&mut self) -> Cow<'a, str> {
        let end = memchr::memchr2(b'"', b'\\', &self.0.as_bytes()[1..]);
        if let Some(end) = end.filter(|end| self.0.as_bytes()[end + 1] == b'"') {
            return Cow::Borrowed(&self.take(end + 2)[1..=end]);
        }
        let mut strings = serde_json::Deserializer::from_str(self.0).into_iter();
        let text = strings.next().and_then(Result::ok);
        self.take(strings.byte_offset());
        Cow::Owned(text.expect("the JSON is valid"))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(bytes);
        self.0 = rest;
        taken
    }
}

/// The member of a `Value`'s `oneof`. [`Json`] reads it through serde, and limits its depth.
#[derive(Default)]
struct Kind<'a>(Option<(u32, Value<'a>)>);

impl<'a> Kind<'a> {
    fn of(mut members: Members<'a>) -> Result<Self, Fault> {
        let mut kind = None;
        while let Some(field) = members.next_field()? {
            if field.0 <= LIST {
                kind = Some(field);
            }
        }
        Ok(Self(kind))
    }
}

impl<'de> Deserializer<'de> for Kind<'de> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.0 {
            Some((NUMBER, value)) => visit_number(value.double()?, visitor),
            Some((STRING, value)) => visitor.visit_borrowed_str(value.text()?),
            Some((BOOL, value)) => visitor.visit_bool(value.varint()? != 0),
            Some((STRUCT, value)) => visitor.visit_map(Items::of(value)?),
            Some((LIST, value)) => visitor.visit_seq(Items::of(value)?),
            _ => visitor.visit_unit(),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// Protobuf has only doubles. A whole one becomes an integer, so that `1` does not turn into `1.0`.
fn visit_number<'de, V: Visitor<'de>>(number: f64, visitor: V) -> Result<V::Value, Fault> {
    let is = |whole: f64| whole.to_bits() == number.to_bits();
    if number < u64::MAX as f64 && is(number as u64 as f64) {
        visitor.visit_u64(number as u64)
    } else if number < 0.0 && is(number as i64 as f64) {
        visitor.visit_i64(number as i64)
    } else {
        visitor.visit_f64(number)
    }
}

/// The entries of a `Struct`, or the values of a `ListValue`.
struct Items<'a> {
    members: Members<'a>,
    entry_value: Kind<'a>,
}

impl<'a> Items<'a> {
    fn of(value: Value<'a>) -> Result<Self, Fault> {
        Ok(Self {
            members: value.members()?,
            entry_value: Kind::default(),
        })
    }

    fn next_item(&mut self) -> Result<Option<Members<'a>>, Fault> {
        while let Some((number, value)) = self.members.next_field()? {
            if number == ITEM {
                return value.members().map(Some);
            }
        }
        Ok(None)
    }
}

impl<'de> SeqAccess<'de> for Items<'de> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let item = self.next_item()?;
        item.map(|item| seed.deserialize(Kind::of(item)?))
            .transpose()
    }
}

impl<'de> MapAccess<'de> for Items<'de> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some(mut entry) = self.next_item()? else {
            return Ok(None);
        };
        let mut key = "";
        while let Some((number, value)) = entry.next_field()? {
            match number {
                KEY => key = value.text()?,
                ENTRY_VALUE => self.entry_value = Kind::of(value.members()?)?,
                _ => {}
            }
        }
        seed.deserialize(BorrowedStrDeserializer::new(key))
            .map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(std::mem::take(&mut self.entry_value))
    }
}
