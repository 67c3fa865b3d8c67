//! The limit on the lists of a message.
//!
//! An item of four bytes on the wire can take over a hundred in memory. So a list is cut short while
//! it is read, not once it is whole.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::MAX_LIST_ITEMS;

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

/// Reads a list of limited length, or `null`, with this seed for each item.
#[derive(Debug)]
pub struct Limited<S>(pub S);

/// Reads the value of the current key as a list of limited length.
#[inline]
pub fn limited<'de, A: MapAccess<'de>, T: Deserialize<'de>>(
    map: &mut A,
) -> Result<Option<Vec<T>>, A::Error> {
    map.next_value_seed(Limited(PhantomData))
}

impl<'de, S: DeserializeSeed<'de> + Copy> DeserializeSeed<'de> for Limited<S> {
    type Value = Option<Vec<S::Value>>;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_option(self)
    }
}

impl<'de, S: DeserializeSeed<'de> + Copy> Visitor<'de> for Limited<S> {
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
        while let Some(item) = items.next_element_seed(self.0)? {
            list.push(item);
            check_length(&list)?;
        }
        Ok(Some(list))
    }
}
