//! The unit of content in messages and artifacts.

use std::fmt;

use bytes::Bytes;
use serde::de::{self, IgnoredAny, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::base64;
use crate::json::field::{Field, allocated};
use crate::json::macros::write_member;
use crate::json::read::Text;
use crate::{Json, JsonWriter, Metadata};

/// One piece of content: text, a file, a link to a file, or structured data.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The content itself.
    pub content: Content,
    /// Anything else that the sender attaches.
    pub metadata: Option<Metadata>,
    /// A name for the file. It comes from the sender: never use it as a path unchecked.
    pub filename: String,
    /// The media type, such as `image/png`.
    pub media_type: String,
}

/// What a [`Part`] holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// Text.
    Text(String),
    /// The bytes of a file.
    Raw(Bytes),
    /// Where a file can be fetched.
    Url(String),
    /// Any JSON value.
    Data(Json),
}

impl Part {
    /// A text part.
    pub fn text(text: impl Into<String>) -> Self {
        Content::Text(text.into()).into()
    }

    /// A part that holds a file.
    pub fn raw(bytes: impl Into<Bytes>) -> Self {
        Content::Raw(bytes.into()).into()
    }

    /// A part that points to a file.
    pub fn url(url: impl Into<String>) -> Self {
        Content::Url(url.into()).into()
    }

    /// A part with structured data: a `serde_json::Value`, or [`Json::new`] of your own type.
    pub fn data(data: impl Into<Json>) -> Self {
        Content::Data(data.into()).into()
    }

    /// Sets the media type.
    pub fn with_media_type(mut self, media_type: impl Into<String>) -> Self {
        self.media_type = media_type.into();
        self
    }

    /// Sets the file name.
    pub fn with_filename(mut self, filename: impl Into<String>) -> Self {
        self.filename = filename.into();
        self
    }

    /// The text, if this is a text part.
    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The bytes, if this part holds a file.
    pub fn as_raw(&self) -> Option<&Bytes> {
        match &self.content {
            Content::Raw(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// The data, if this is a data part.
    pub fn as_data(&self) -> Option<&Json> {
        match &self.content {
            Content::Data(data) => Some(data),
            _ => None,
        }
    }
}

impl From<Content> for Part {
    fn from(content: Content) -> Self {
        Self {
            content,
            metadata: None,
            filename: String::new(),
            media_type: String::new(),
        }
    }
}

impl From<String> for Part {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Part {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

impl Field for Part {
    fn write(&self, out: &mut JsonWriter) {
        match &self.content {
            Content::Text(text) => {
                out.raw("{\"text\":");
                out.string(text);
            }
            Content::Raw(bytes) => {
                out.raw("{\"raw\":");
                out.base64(bytes);
            }
            Content::Url(url) => {
                out.raw("{\"url\":");
                out.string(url);
            }
            Content::Data(data) => {
                out.raw("{\"data\":");
                data.write(out);
            }
        }
        out.raw(",");
        write_member!(out, "metadata", self.metadata);
        write_member!(out, "filename", self.filename);
        write_member!(out, "mediaType", self.media_type);
        out.close(b'}');
    }

    fn heap_bytes(&self) -> usize {
        let content = match &self.content {
            Content::Text(text) | Content::Url(text) => text.heap_bytes(),
            Content::Raw(bytes) => allocated(bytes.len()),
            Content::Data(data) => data.heap_bytes(),
        };
        content
            + self.metadata.heap_bytes()
            + self.filename.heap_bytes()
            + self.media_type.heap_bytes()
    }
}

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let labels = [
            ("filename", &self.filename),
            ("mediaType", &self.media_type),
        ];
        let mut labels = labels.into_iter().filter(|(_, label)| !label.is_empty());
        let members = 1 + usize::from(self.metadata.is_some()) + labels.clone().count();
        let mut map = serializer.serialize_map(Some(members))?;
        match &self.content {
            Content::Text(text) => map.serialize_entry("text", text)?,
            Content::Raw(bytes) => map.serialize_entry("raw", &base64::encode(bytes))?,
            Content::Url(url) => map.serialize_entry("url", url)?,
            Content::Data(data) => map.serialize_entry("data", data)?,
        }
        if let Some(metadata) = &self.metadata {
            map.serialize_entry("metadata", metadata)?;
        }
        labels.try_for_each(|(name, label)| map.serialize_entry(name, label))?;
        map.end()
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(PartMembers)
    }
}

struct PartMembers;

impl<'de> Visitor<'de> for PartMembers {
    type Value = Part;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object (Part)")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Part, A::Error> {
        let not_one = || de::Error::custom("a part has exactly one of text, raw, url and data");
        let (mut content, mut null_data) = (None, false);
        let (mut metadata, mut filename, mut media_type) = (None, None, None);
        while let Some(Text(key)) = map.next_key()? {
            let mut found = None;
            match &*key {
                "text" => found = Field::read(&mut map)?.map(Content::Text),
                "url" => found = Field::read(&mut map)?.map(Content::Url),
                "raw" => found = map.next_value::<Option<Raw>>()?.map(|raw| raw.0),
                "data" => {
                    found = Field::read(&mut map)?.map(Content::Data);
                    null_data = found.is_none();
                }
                "metadata" => metadata = Field::read(&mut map)?,
                "filename" => filename = Field::read(&mut map)?,
                "mediaType" | "media_type" => media_type = Field::read(&mut map)?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
            if found.is_some() && std::mem::replace(&mut content, found).is_some() {
                return Err(not_one());
            }
        }
        // `null` is a value of `data`, unless the sender wrote it beside the real content.
        let null = || null_data.then(|| Content::Data(serde_json::Value::Null.into()));
        Ok(Part {
            content: content.or_else(null).ok_or_else(not_one)?,
            metadata,
            filename: filename.unwrap_or_default(),
            media_type: media_type.unwrap_or_default(),
        })
    }
}

struct Raw(Content);

/// Asked for bytes, serde_json finds the end of a string with SIMD. It then lets control characters
/// through, which are not base64 either.
impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(Base64)
    }
}

struct Base64;

impl Visitor<'_> for Base64 {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E: de::Error>(self, text: &[u8]) -> Result<Raw, E> {
        match base64::decode_bytes(text) {
            Ok(bytes) => Ok(Raw(Content::Raw(bytes.into()))),
            Err(error) => Err(E::custom(format_args!("not base64: {error}"))),
        }
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Raw, E> {
        self.visit_bytes(text.as_bytes())
    }
}
