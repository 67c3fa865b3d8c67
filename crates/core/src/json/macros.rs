//! One declaration per protocol type gives the type and its ProtoJSON in both directions.
//!
//! `serde_derive` cannot express ProtoJSON without a helper on every field: both spellings of each
//! name, `null` for any field, integers in quotes, and no arrays in place of objects.

/// Declares a message. Each field gives its JSON name, then `required` if it is always written,
/// then `=> limited` if it is a list of limited length.
macro_rules! message {
    ($(
        $(#[$meta:meta])*
        pub struct $name:ident {
            $($(#[$field_meta:meta])* pub $field:ident: $ty:ty = $json:literal $($required:ident)? $(=> $limited:ident)?,)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[$field_meta])* pub $field: $ty,)*
        }

        const _: () = {
            use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
            use serde::ser::{Serialize, SerializeMap, Serializer};
            use $crate::json::field::Field;
            use $crate::json::macros::{is_written, read_member, write_member};
            use $crate::json::read::Text;

            impl Field for $name {
                fn write(&self, out: &mut $crate::JsonWriter) {
                    out.raw("{");
                    $(write_member!(out, $json, self.$field $(, $required)?);)*
                    out.close(b'}');
                }

                fn heap_bytes(&self) -> usize {
                    0 $(+ self.$field.heap_bytes())*
                }
            }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    let members = 0 $(+ usize::from(is_written!(self.$field $(, $required)?)))*;
                    let mut map = serializer.serialize_map(Some(members))?;
                    $(if is_written!(self.$field $(, $required)?) {
                        map.serialize_entry($json, &self.$field)?;
                    })*
                    map.end()
                }
            }

            struct Members;

            impl<'de> Visitor<'de> for Members {
                type Value = $name;

                fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.write_str(concat!("an object (", stringify!($name), ")"))
                }

                fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<$name, A::Error> {
                    let mut message = $name::default();
                    while let Some(Text(key)) = map.next_key()? {
                        $(if key == $json || key == stringify!($field) {
                            if let Some(value) = read_member!(map $(, $limited)?)? {
                                message.$field = value;
                            }
                            continue;
                        })*
                        map.next_value::<IgnoredAny>()?;
                    }
                    Ok(message)
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    deserializer.deserialize_map(Members)
                }
            }
        };
    )*};
}

macro_rules! read_member {
    ($map:ident, limited) => {
        $crate::json::list::limited(&mut $map)
    };
    ($map:ident) => {
        $crate::json::field::Field::read(&mut $map)
    };
}

macro_rules! is_written {
    ($value:expr, required) => {
        true
    };
    ($value:expr) => {
        !$crate::json::field::Field::is_unset(&$value)
    };
}

/// Writes `"name":value,` unless the value is unset.
macro_rules! write_member {
    ($out:expr, $json:literal, $value:expr $(, $required:ident)?) => {
        if $crate::json::macros::is_written!($value $(, $required)?) {
            $out.raw(concat!("\"", $json, "\":"));
            $crate::json::field::Field::write(&$value, $out);
            $out.raw(",");
        }
    };
}

/// Declares a message that is a single `oneof`. Each variant gives its JSON and protobuf names.
/// With an `else` variant, an object that has none of them is read as that instead of refused.
macro_rules! oneof {
    ($(
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident($ty:ty) = $json:literal $(| $proto:literal)?,)*
        }
        $(else { $(#[$unset_meta:meta])* $unset:ident })?
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name {
            $($(#[$variant_meta])* $variant($ty),)*
            $($(#[$unset_meta])* $unset,)?
        }

        $(impl Default for $name {
            fn default() -> Self {
                Self::$unset
            }
        })?

        $(impl From<$ty> for $name {
            fn from(value: $ty) -> Self {
                Self::$variant(value)
            }
        })*

        const _: () = {
            use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
            use serde::ser::{Serialize, SerializeMap, Serializer};
            use $crate::json::field::Field;
            use $crate::json::read::Text;

            const EXPECTED: &str = concat!("an object with exactly one of:", $(" ", $json),*);

            impl Field for $name {
                fn write(&self, out: &mut $crate::JsonWriter) {
                    match self {
                        $(Self::$variant(value) => {
                            out.raw(concat!("{\"", $json, "\":"));
                            value.write(out);
                            out.raw("}");
                        })*
                        $(Self::$unset => out.raw("{}"),)?
                    }
                }

                fn heap_bytes(&self) -> usize {
                    match self {
                        $(Self::$variant(value) => value.heap_bytes(),)*
                        $(Self::$unset => 0,)?
                    }
                }
            }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    match self {
                        $(Self::$variant(value) => {
                            let mut map = serializer.serialize_map(Some(1))?;
                            map.serialize_entry($json, value)?;
                            map.end()
                        })*
                        $(Self::$unset => serializer.serialize_map(Some(0))?.end(),)?
                    }
                }
            }

            struct Members;

            impl<'de> Visitor<'de> for Members {
                type Value = $name;

                fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.write_str(EXPECTED)
                }

                fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<$name, A::Error> {
                    let not_one = || de::Error::custom(format_args!("expected {EXPECTED}"));
                    let mut chosen = None;
                    while let Some(Text(key)) = map.next_key()? {
                        let member = match &*key {
                            $($json $(| $proto)? => Field::read(&mut map)?.map($name::$variant),)*
                            _ => map.next_value::<IgnoredAny>().map(|_| None)?,
                        };
                        if member.is_some() && std::mem::replace(&mut chosen, member).is_some() {
                            return Err(not_one());
                        }
                    }
                    chosen$(.or(Some($name::$unset)))?.ok_or_else(not_one)
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    deserializer.deserialize_map(Members)
                }
            }
        };
    )*};
}

/// Declares an enum whose variants are listed in the order of their numbers, from zero.
macro_rules! enumeration {
    (
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$variant_meta:meta])* $variant:ident = $json:literal,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $name {
            /// Every value, in the order of its protobuf number.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name on the wire.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $json,)*
                }
            }

            /// The protobuf number.
            pub const fn number(self) -> i32 {
                self as i32
            }

            /// The value that has this protobuf number.
            pub fn from_number(number: i32) -> Option<Self> {
                Self::ALL.get(usize::try_from(number).ok()?).copied()
            }
        }

        const _: () = {
            use serde::de::{Deserialize, Deserializer, MapAccess};
            use serde::ser::{Serialize, Serializer};

            impl std::fmt::Display for $name {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.write_str(self.name())
                }
            }

            impl $crate::json::field::Field for $name {
                fn write(&self, out: &mut $crate::JsonWriter) {
                    match self {
                        $(Self::$variant => out.raw(concat!("\"", $json, "\"")),)*
                    }
                }

                fn read<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Self>, A::Error> {
                    Ok(map.next_value::<Option<Self>>()?.filter(|value| value.number() != 0))
                }
            }

            impl Serialize for $name {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    serializer.serialize_str(self.name())
                }
            }

            impl<'de> Deserialize<'de> for $name {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    let names = $crate::json::read::EnumVisitor(&[$($json),*]);
                    deserializer.deserialize_any(names).map(|place| Self::ALL[place])
                }
            }
        };
    };
}

pub(crate) use {enumeration, is_written, message, oneof, read_member, write_member};
