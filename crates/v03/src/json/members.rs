//! Reading objects member by member, with the shape at hand.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use a2akit_core::Result;
use a2akit_core::json_support::{Field, List, Nullable, Text, from_json_seed, limited};
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::Shape;

/// A type that 0.3 spells as a JSON object.
pub(crate) trait Object: Sized {
    fn read<'de, A: MapAccess<'de>>(members: Members<A>) -> Result<Self, A::Error>;
}

impl Shape {
    /// Reads a whole document. The error names the member that is wrong.
    pub(crate) fn object<T: Object>(self, json: &str) -> Result<T> {
        from_json_seed(One(self, PhantomData), json)
    }
}

/// The members of one object. Each value may be `null`, which means that it is not there.
pub(crate) struct Members<A> {
    map: A,
    pub(super) shape: Shape,
}

impl<'de, A: MapAccess<'de>> Members<A> {
    #[inline]
    pub(super) fn key(&mut self) -> Result<Option<Cow<'de, str>>, A::Error> {
        Ok(self.map.next_key::<Text<'de>>()?.map(|key| key.0))
    }

    /// A value that both versions spell alike.
    #[inline]
    pub(super) fn plain<T: Field + Default>(&mut self) -> Result<T, A::Error> {
        Ok(T::read(&mut self.map)?.unwrap_or_default())
    }

    #[inline]
    pub(super) fn text(&mut self) -> Result<Option<Cow<'de, str>>, A::Error> {
        Ok((self.map.next_value::<Option<Text<'de>>>()?).map(|text| text.0))
    }

    #[inline]
    pub(super) fn object<T: Object>(&mut self) -> Result<Option<T>, A::Error> {
        (self.map).next_value_seed(Nullable(One(self.shape, PhantomData)))
    }

    #[inline]
    pub(super) fn list<T: Object>(&mut self) -> Result<Vec<T>, A::Error> {
        let list = List::of(One(self.shape, PhantomData));
        Ok(self.map.next_value_seed(list)?.unwrap_or_default())
    }

    /// As [`list`](Self::list), for one of limited length.
    #[inline]
    pub(super) fn limited_list<T: Object>(&mut self) -> Result<Vec<T>, A::Error> {
        let list = List::limited(One(self.shape, PhantomData));
        Ok(self.map.next_value_seed(list)?.unwrap_or_default())
    }

    /// As [`plain`](Self::plain), for a list of limited length.
    pub(super) fn limited_plain<T: Field>(&mut self) -> Result<Vec<T>, A::Error> {
        Ok(limited(&mut self.map)?.unwrap_or_default())
    }

    /// The number of an enum's value, given as a number or as either shape's name.
    pub(super) fn number_in(&mut self, names: &'static [(&str, &str)]) -> Result<i32, A::Error> {
        let number = self
            .map
            .next_value_seed(Nullable(Named(self.shape, names)))?;
        Ok(number.unwrap_or(0) as i32)
    }

    #[inline]
    pub(super) fn skip(&mut self) -> Result<(), A::Error> {
        self.map.next_value::<IgnoredAny>().map(drop)
    }
}

pub(super) struct One<T>(pub(super) Shape, pub(super) PhantomData<T>);

impl<T> Clone for One<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for One<T> {}

impl<'de, T: Object> DeserializeSeed<'de> for One<T> {
    type Value = T;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<T, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de, T: Object> Visitor<'de> for One<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
        T::read(Members { map, shape: self.0 })
    }
}

struct Named(Shape, &'static [(&'static str, &'static str)]);

impl<'de> DeserializeSeed<'de> for Named {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<usize, D::Error> {
        json.deserialize_any(self)
    }
}

impl Visitor<'_> for Named {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = (self.1[1..].iter()).map(|(tagged, proto)| self.0.pick(*tagged, *proto));
        write!(f, "one of {}", names.collect::<Vec<_>>().join(", "))
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<usize, E> {
        let name_here = match name {
            "cancelled" | "TASK_STATE_CANCELED" => "canceled",
            "input_required" => "input-required",
            "auth_required" => "auth-required",
            _ => name,
        };
        (self.1.iter())
            .rposition(|(tagged, proto)| *tagged == name_here || *proto == name_here)
            .ok_or_else(|| E::invalid_value(de::Unexpected::Str(name), &self))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<usize, E> {
        let known = usize::try_from(number).ok().filter(|n| *n < self.1.len());
        known.ok_or_else(|| E::invalid_value(de::Unexpected::Unsigned(number), &self))
    }
}
