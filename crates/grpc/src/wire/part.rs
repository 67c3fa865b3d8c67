//! `Part`, the one message with both a `oneof` and other fields.

use a2akit_core::{Content, Part};

use super::{Fault, Field, Members, Message, Writer};

/// By number, from one.
const FIELDS: [&str; 7] = [
    "text",
    "raw",
    "url",
    "data",
    "metadata",
    "filename",
    "media_type",
];

impl Message for Part {
    fn write_members(&self, out: &mut Writer) {
        match &self.content {
            Content::Text(text) => text.write(1, out),
            Content::Raw(bytes) => bytes.write(2, out),
            Content::Url(url) => url.write(3, out),
            Content::Data(data) => data.write(4, out),
        }
        self.metadata.write_if_set(5, out);
        self.filename.write_if_set(6, out);
        self.media_type.write_if_set(7, out);
    }

    fn read_members(mut members: Members<'_>) -> Result<Self, Fault> {
        let (mut part, mut has_content) = (Self::text(""), false);
        while let Some((number, value)) = members.next_field()? {
            has_content |= number <= 4;
            match number {
                1 => Field::read(value).map(|text| part.content = Content::Text(text)),
                2 => Field::read(value).map(|bytes| part.content = Content::Raw(bytes)),
                3 => Field::read(value).map(|url| part.content = Content::Url(url)),
                4 => Field::read(value).map(|data| part.content = Content::Data(data)),
                5 => part.metadata.merge(value),
                6 => part.filename.merge(value),
                7 => part.media_type.merge(value),
                _ => Ok(()),
            }
            .map_err(|fault| fault.in_field(FIELDS[number as usize - 1]))?;
        }
        if !has_content {
            return Err(Fault::invalid(
                "a part has exactly one of text, raw, url and data",
            ));
        }
        Ok(part)
    }
}
