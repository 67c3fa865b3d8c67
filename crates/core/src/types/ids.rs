//! Identifiers: opaque strings that are cheap to clone and cannot be mixed up.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::de::MapAccess;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::JsonWriter;
use crate::json::field::{Field, allocated};
use crate::json::read::Text;

macro_rules! ids {
    ($($(#[$meta:meta])* $name:ident,)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            /// A new id that nobody can guess: a version 4 UUID.
            pub fn random() -> Self {
                let mut text = uuid::Uuid::encode_buffer();
                Self::from(&*uuid::Uuid::new_v4().hyphenated().encode_lower(&mut text))
            }

            /// The id as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id.into())
            }
        }

        impl From<&Self> for $name {
            fn from(id: &Self) -> Self {
                id.clone()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.as_str() == *other
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl Field for $name {
            #[inline]
            fn write(&self, out: &mut JsonWriter) {
                out.string(&self.0);
            }

            fn heap_bytes(&self) -> usize {
                allocated(size_of::<[usize; 2]>() + self.len())
            }

            fn is_unset(&self) -> bool {
                self.is_empty()
            }

            fn read<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Self>, A::Error> {
                Ok(map.next_value::<Option<Self>>()?.filter(|id| !id.is_empty()))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(&self.0)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Ok(Self::from(&*Text::deserialize(deserializer)?.0))
            }
        }
    )*};
}

ids! {
    /// Names a task. The server chooses it.
    TaskId,
    /// Names a conversation: a group of tasks and messages.
    ContextId,
    /// Names a message. Its sender chooses it.
    MessageId,
    /// Names an artifact within its task.
    ArtifactId,
    /// Names a push notification config within its task.
    PushConfigId,
}
