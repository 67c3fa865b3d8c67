//! How each type is written as a field and read back, and the macros for field tables.

use std::collections::BTreeMap;

use a2akit_core::json_support::{insert, push};
use a2akit_core::{
    ArtifactId, ContextId, MessageId, PushConfigId, Role, Secret, TaskId, TaskState, Timestamp,
};
use bytes::Bytes;

use super::{Fault, Members, Value, Writer};

/// A protobuf message.
pub trait Message: Sized {
    /// Writes the fields, with nothing around them.
    fn write_members(&self, out: &mut Writer);

    /// Reads a message from its fields.
    fn read_members(members: Members<'_>) -> Result<Self, Fault>;

    /// Takes in a second occurrence of the message.
    fn merge_members(&mut self, members: Members<'_>) -> Result<(), Fault> {
        Self::read_members(members).map(|newer| *self = newer)
    }
}

/// The type of a field.
pub trait Field: Sized {
    /// Whether an `Option` of this type is `None` for the unset value, as it is for an empty id.
    const UNSET_IS_NONE: bool = false;

    /// Writes the field, even if it is unset.
    fn write(&self, number: u32, out: &mut Writer);

    /// Reads the first occurrence of the field.
    fn read(value: Value<'_>) -> Result<Self, Fault>;

    /// Takes in any occurrence of the field.
    #[inline]
    fn merge(&mut self, value: Value<'_>) -> Result<(), Fault> {
        Self::read(value).map(|newer| *self = newer)
    }

    /// Whether proto3 leaves the value out.
    #[inline]
    fn is_unset(&self) -> bool {
        false
    }

    /// Writes the field unless it is unset.
    #[inline]
    fn write_if_set(&self, number: u32, out: &mut Writer) {
        if !self.is_unset() {
            self.write(number, out);
        }
    }
}

/// Gives structs their protobuf form, from the number of each field: `Name { 1 id, 2 parts }`.
/// A list of limited length is `2 parts => check_length`.
#[doc(hidden)]
#[macro_export]
macro_rules! messages {
    ($($name:ty { $($number:literal $field:ident $(=> $check:path)?),* $(,)? })*) => {$(const _: () = {
        use std::result::Result;
        use $crate::wire::{Fault, Field, Members, Writer};

        impl $crate::wire::Message for $name {
            fn write_members(&self, out: &mut Writer) {
                // A field that the table lacks is an error here.
                let Self { $($field),* } = self;
                $($field.write_if_set($number, out);)*
            }

            fn read_members(members: Members<'_>) -> Result<Self, Fault> {
                let mut message = Self::default();
                message.merge_members(members).map(|()| message)
            }

            fn merge_members(&mut self, mut members: Members<'_>) -> Result<(), Fault> {
                while let Some((number, value)) = members.next_field()? {
                    match number {
                        $($number => Field::merge(&mut self.$field, value)
                            $(.and_then(|()| $check(&self.$field)))?
                            .map_err(|fault| fault.in_field(stringify!($field)))?,)*
                        _ => {}
                    }
                }
                Ok(())
            }
        }
    };)*};
}

/// Gives enums the protobuf form of a message that is one `oneof`: `Name { 1 task => Task }`.
/// With `else Variant`, a message that has none of the fields is read as that instead of refused.
#[doc(hidden)]
#[macro_export]
macro_rules! oneofs {
    ($($name:ty {
        $($number:literal $field:ident => $variant:ident),* $(,)?
    } $(else $unset:ident)?;)*) => {$(const _: () = {
        use std::result::Result;
        use $crate::wire::{Fault, Field, Members, Writer};

        impl $crate::wire::Message for $name {
            fn write_members(&self, out: &mut Writer) {
                match self {
                    $(Self::$variant(value) => Field::write(value, $number, out),)*
                    $(Self::$unset => {})?
                }
            }

            fn read_members(mut members: Members<'_>) -> Result<Self, Fault> {
                let mut chosen = None $(.or(Some(Self::$unset)))?;
                while let Some((number, value)) = members.next_field()? {
                    match number {
                        $($number => match &mut chosen {
                            Some(Self::$variant(known)) => Field::merge(known, value),
                            _ => Field::read(value).map(|new| chosen = Some(Self::$variant(new))),
                        }
                        .map_err(|fault| fault.in_field(stringify!($field)))?,)*
                        _ => {}
                    }
                }
                let expected = concat!("expected one of:", $(" ", stringify!($field)),*);
                chosen.ok_or_else(|| Fault::invalid(expected))
            }
        }
    };)*};
}

impl<M: Message> Field for M {
    #[inline]
    fn write(&self, number: u32, out: &mut Writer) {
        out.nested(number, |out| self.write_members(out));
    }

    #[inline]
    fn read(value: Value<'_>) -> Result<Self, Fault> {
        M::read_members(value.members()?)
    }

    #[inline]
    fn merge(&mut self, value: Value<'_>) -> Result<(), Fault> {
        self.merge_members(value.members()?)
    }
}

impl<T: Field> Field for Option<T> {
    #[inline]
    fn write(&self, number: u32, out: &mut Writer) {
        if let Some(value) = self {
            value.write(number, out);
        }
    }

    #[inline]
    fn read(value: Value<'_>) -> Result<Self, Fault> {
        Ok(Some(T::read(value)?).filter(|value| !(T::UNSET_IS_NONE && value.is_unset())))
    }

    #[inline]
    fn merge(&mut self, value: Value<'_>) -> Result<(), Fault> {
        match self {
            Some(known) if !T::UNSET_IS_NONE => known.merge(value),
            _ => Self::read(value).map(|new| *self = new),
        }
    }
}

impl<T: Field> Field for Vec<T> {
    #[inline]
    fn write(&self, number: u32, out: &mut Writer) {
        self.iter().for_each(|item| item.write(number, out));
    }

    fn read(value: Value<'_>) -> Result<Self, Fault> {
        let mut items = Self::new();
        items.merge(value).map(|()| items)
    }

    #[inline]
    fn merge(&mut self, value: Value<'_>) -> Result<(), Fault> {
        let item = T::read(value).map_err(|fault| fault.within(&format!("[{}]", self.len())))?;
        push(self, item)
    }
}

impl<T: Field + Default> Field for BTreeMap<String, T> {
    fn write(&self, number: u32, out: &mut Writer) {
        for (key, value) in self {
            out.nested(number, |out| {
                key.write(1, out);
                value.write(2, out);
            });
        }
    }

    fn read(value: Value<'_>) -> Result<Self, Fault> {
        let mut map = Self::new();
        Field::merge(&mut map, value).map(|()| map)
    }

    fn merge(&mut self, entry: Value<'_>) -> Result<(), Fault> {
        let (mut key, mut item, mut members) = (String::new(), T::default(), entry.members()?);
        while let Some((number, value)) = members.next_field()? {
            match number {
                1 => key.merge(value)?,
                2 => item.merge(value)?,
                _ => {}
            }
        }
        insert(self, key, item)
    }
}

macro_rules! integers {
    ($($name:ty),*) => {$(
        impl Field for $name {
            #[inline]
            fn write(&self, number: u32, out: &mut Writer) {
                out.varint(number, *self as u64);
            }

            #[inline]
            fn read(value: Value<'_>) -> Result<Self, Fault> {
                Ok(value.varint()? as Self)
            }

            #[inline]
            fn is_unset(&self) -> bool {
                *self == 0
            }
        }
    )*};
}

integers!(i32, i64);

macro_rules! strings {
    ($($name:ty: $text:ident, $unset_is_none:literal;)*) => {$(
        impl Field for $name {
            const UNSET_IS_NONE: bool = $unset_is_none;

            #[inline]
            fn write(&self, number: u32, out: &mut Writer) {
                out.text(number, self.$text());
            }

            #[inline]
            fn read(value: Value<'_>) -> Result<Self, Fault> {
                value.text().map(Self::from)
            }

            #[inline]
            fn is_unset(&self) -> bool {
                self.is_empty()
            }
        }
    )*};
}

strings! {
    String: as_str, false;
    Secret: expose, false;
    TaskId: as_str, true;
    ContextId: as_str, true;
    MessageId: as_str, true;
    ArtifactId: as_str, true;
    PushConfigId: as_str, true;
}

macro_rules! enums {
    ($($name:ty),*) => {$(
        impl Field for $name {
            const UNSET_IS_NONE: bool = true;

            fn write(&self, number: u32, out: &mut Writer) {
                self.number().write(number, out);
            }

            fn read(value: Value<'_>) -> Result<Self, Fault> {
                let number = i32::read(value)?;
                Self::from_number(number).ok_or_else(|| {
                    Fault::invalid(format_args!("{number} is not a {}", stringify!($name)))
                })
            }

            fn is_unset(&self) -> bool {
                self.number() == 0
            }
        }
    )*};
}

enums!(Role, TaskState);

impl Field for bool {
    fn write(&self, number: u32, out: &mut Writer) {
        out.varint(number, u64::from(*self));
    }

    fn read(value: Value<'_>) -> Result<Self, Fault> {
        Ok(value.varint()? != 0)
    }

    fn is_unset(&self) -> bool {
        !*self
    }
}

impl Field for Bytes {
    fn write(&self, number: u32, out: &mut Writer) {
        out.bytes(number, self);
    }

    fn read(value: Value<'_>) -> Result<Self, Fault> {
        value.bytes()
    }

    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

/// The fields of both `google.protobuf.Timestamp` and `google.protobuf.Duration`.
#[derive(Default)]
pub(crate) struct Time {
    pub(crate) seconds: i64,
    pub(crate) nanos: i32,
}

messages!(Time { 1 seconds, 2 nanos });

impl Message for Timestamp {
    fn write_members(&self, out: &mut Writer) {
        let (seconds, nanos) = (self.seconds(), self.nanos());
        Time { seconds, nanos }.write_members(out);
    }

    fn read_members(members: Members<'_>) -> Result<Self, Fault> {
        let Time { seconds, nanos } = Time::read_members(members)?;
        Self::new(seconds, nanos)
            .ok_or_else(|| Fault::invalid("expected a time in the years 1 to 9999"))
    }
}

/// `google.protobuf.Empty`.
impl Message for () {
    fn write_members(&self, _: &mut Writer) {}

    fn read_members(_: Members<'_>) -> Result<Self, Fault> {
        Ok(())
    }
}
