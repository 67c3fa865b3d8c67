//! The limits on the lists of a document: on the length of some, and on the memory of all.
//!
//! An item of two bytes on the wire can take over a hundred in memory. So a list is cut short while
//! it is read, not once it is whole.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::MAX_LIST_ITEMS;

/// A `BTreeMap` allocates room for this many entries at a time.
const NODE_ENTRIES: usize = 11;

thread_local! {
    /// What is left for the document being read. Lists nest, and `Deserialize` passes no state down.
    static ROOM: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// Runs `read`, whose lists and maps must stay in proportion to a document of this length.
#[inline]
pub fn in_proportion<T>(document_bytes: usize, read: impl FnOnce() -> T) -> T {
    struct Outer(usize);

    impl Drop for Outer {
        fn drop(&mut self) {
            ROOM.set(self.0);
        }
    }

    let _outer = Outer(ROOM.replace(room_for(document_bytes)));
    read()
}

/// A text that was streamed letter by letter takes under 20 times its protobuf, and by default a
/// task stays under 320 MiB. No JSON that we write takes 10 times its size, so a stored task opens.
#[inline]
fn room_for(document_bytes: usize) -> usize {
    let times = |factor: usize| document_bytes.saturating_mul(factor);
    (times(20).saturating_add(32 << 20).min(320 << 20)).max(times(10))
}

/// Adds an item to a list that is being read [in proportion](in_proportion).
#[inline]
pub fn push<T, E: de::Error>(list: &mut Vec<T>, item: T) -> Result<(), E> {
    take_room(size_of::<T>())?;
    if list.is_empty() {
        // Most lists have one item, and `push` would make room for four.
        list.reserve_exact(1);
    }
    list.push(item);
    Ok(())
}

/// Adds an entry to a map that is being read [in proportion](in_proportion).
pub fn insert<T, E: de::Error>(
    map: &mut BTreeMap<String, T>,
    key: String,
    value: T,
) -> Result<(), E> {
    // Nodes are at least half full, but for the first.
    let entries = if map.is_empty() { NODE_ENTRIES } else { 2 };
    take_room(entries * size_of::<(String, T)>())?;
    map.insert(key, value);
    Ok(())
}

/// Refuses a list that is over [`MAX_LIST_ITEMS`].
#[inline]
pub fn check_length<T, E: de::Error>(items: &[T]) -> Result<(), E> {
    if items.len() > MAX_LIST_ITEMS {
        return Err(E::custom(format_args!(
            "has more than {MAX_LIST_ITEMS} items"
        )));
    }
    Ok(())
}

#[inline]
fn take_room<E: de::Error>(bytes: usize) -> Result<(), E> {
    match ROOM.get() {
        usize::MAX => {}
        room if room >= bytes => ROOM.set(room - bytes),
        _ => {
            return Err(E::custom(
                "has too many near-empty items to be held in memory",
            ));
        }
    }
    Ok(())
}

/// Reads a list, or `null`, with a seed for each item.
#[derive(Debug)]
pub struct List<S> {
    item: S,
    is_limited: bool,
}

impl<S> List<S> {
    /// A list of any length.
    pub fn of(item: S) -> Self {
        let is_limited = false;
        Self { item, is_limited }
    }

    /// A list of at most [`MAX_LIST_ITEMS`].
    pub fn limited(item: S) -> Self {
        let is_limited = true;
        Self { item, is_limited }
    }
}

/// Reads the value of the current key as a list of limited length.
#[inline]
pub fn limited<'de, A: MapAccess<'de>, T: Deserialize<'de>>(
    map: &mut A,
) -> Result<Option<Vec<T>>, A::Error> {
    map.next_value_seed(List::limited(PhantomData))
}

impl<'de, S: DeserializeSeed<'de> + Copy> DeserializeSeed<'de> for List<S> {
    type Value = Option<Vec<S::Value>>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_option(self)
    }
}

impl<'de, S: DeserializeSeed<'de> + Copy> Visitor<'de> for List<S> {
    type Value = Option<Vec<S::Value>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_seq(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(self.item)? {
            push(&mut list, item)?;
            if self.is_limited {
                check_length(&list)?;
            }
        }
        Ok(Some(list))
    }
}

/// Reads an object as a map.
pub(super) struct Entries<T>(pub(super) PhantomData<T>);

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for Entries<T> {
    type Value = BTreeMap<String, T>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_map(self)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = BTreeMap<String, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut map = BTreeMap::new();
        while let Some((key, value)) = entries.next_entry()? {
            insert(&mut map, key, value)?;
        }
        Ok(map)
    }
}
