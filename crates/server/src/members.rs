//! Reading a stored JSON object one member at a time.

use std::collections::BTreeMap;

use a2akit_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// A caller's metadata is never made into a tree, which can be ninety times as large as its text.
pub(crate) struct Members<'a>(BTreeMap<&'a str, &'a RawValue>);

impl<'a> Members<'a> {
    pub(crate) fn read(stored: &'a [u8]) -> Result<Self> {
        (serde_json::from_slice(stored).map(Self)).map_err(Error::internal)
    }

    /// A member that is missing or `null` has its default value.
    pub(crate) fn get<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let text = self.0.get(name).map_or("null", |value| value.get());
        let member: Option<T> = serde_json::from_str(text).map_err(Error::internal)?;
        Ok(member.unwrap_or_default())
    }
}
