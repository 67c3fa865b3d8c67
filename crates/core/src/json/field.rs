//! What a type must offer to be a field of a protocol message.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::{DeserializeOwned, MapAccess};

use super::list::{Entries, List};
use super::read::{Int32, Nullable};
use crate::{JsonWriter, ToJson};

/// What the allocator spends on an allocation beyond the bytes asked for.
pub(crate) const ALLOCATION_OVERHEAD: usize = 16;

/// A type that a protocol message can have as a field.
pub trait Field: Serialize + DeserializeOwned {
    /// Appends the value as ProtoJSON.
    fn write(&self, out: &mut JsonWriter);

    /// About how many bytes of heap the value holds.
    fn heap_bytes(&self) -> usize {
        0
    }

    /// Whether ProtoJSON leaves the value out.
    fn is_unset(&self) -> bool {
        false
    }

    /// Reads the value of the current key. `null` means that the field is not there.
    #[inline]
    fn read<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Self>, A::Error> {
        map.next_value()
    }
}

pub(crate) fn allocated(bytes: usize) -> usize {
    if bytes == 0 {
        0
    } else {
        bytes + ALLOCATION_OVERHEAD
    }
}

impl Field for String {
    #[inline]
    fn write(&self, out: &mut JsonWriter) {
        out.string(self);
    }

    fn heap_bytes(&self) -> usize {
        allocated(self.capacity())
    }

    #[inline]
    fn is_unset(&self) -> bool {
        self.is_empty()
    }
}

impl Field for bool {
    #[inline]
    fn write(&self, out: &mut JsonWriter) {
        out.raw(if *self { "true" } else { "false" });
    }

    fn is_unset(&self) -> bool {
        !*self
    }
}

impl Field for i32 {
    fn write(&self, out: &mut JsonWriter) {
        out.raw(itoa::Buffer::new().format(*self));
    }

    fn is_unset(&self) -> bool {
        *self == 0
    }

    fn read<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Self>, A::Error> {
        Ok(map.next_value::<Option<Int32>>()?.map(|number| number.0))
    }
}

impl<T: Field> Field for Option<T> {
    #[inline]
    fn write(&self, out: &mut JsonWriter) {
        match self {
            Some(value) => value.write(out),
            None => out.raw("null"),
        }
    }

    fn heap_bytes(&self) -> usize {
        self.as_ref().map_or(0, T::heap_bytes)
    }

    #[inline]
    fn is_unset(&self) -> bool {
        self.is_none()
    }

    #[inline]
    fn read<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Self>, A::Error> {
        T::read(map).map(Some)
    }
}

impl<T: Field> Field for Vec<T> {
    fn write(&self, out: &mut JsonWriter) {
        write_list(self, out);
    }

    fn heap_bytes(&self) -> usize {
        allocated(self.capacity() * size_of::<T>()) + self.iter().map(T::heap_bytes).sum::<usize>()
    }

    #[inline]
    fn is_unset(&self) -> bool {
        self.is_empty()
    }

    #[inline]
    fn read<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Self>, A::Error> {
        map.next_value_seed(List::of(PhantomData))
    }
}

pub(crate) fn write_list<T: Field>(items: &[T], out: &mut JsonWriter) {
    out.raw("[");
    for item in items {
        item.write(out);
        out.raw(",");
    }
    out.close(b']');
}

impl<T: Field> Field for BTreeMap<String, T> {
    fn write(&self, out: &mut JsonWriter) {
        out.raw("{");
        for (key, value) in self {
            out.string(key);
            out.raw(":");
            value.write(out);
            out.raw(",");
        }
        out.close(b'}');
    }

    fn heap_bytes(&self) -> usize {
        let entry = |(key, value): (&String, &T)| {
            size_of::<(String, T)>() + key.heap_bytes() + value.heap_bytes()
        };
        self.iter().map(entry).sum()
    }

    fn is_unset(&self) -> bool {
        self.is_empty()
    }

    fn read<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<Self>, A::Error> {
        map.next_value_seed(Nullable(Entries(PhantomData)))
    }
}

impl<T: Field> ToJson for T {
    #[inline]
    fn write_json(&self, out: &mut JsonWriter) {
        self.write(out);
    }
}
