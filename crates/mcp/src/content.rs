//! Parts as content blocks.

use a2akit_core::json_support::encode_base64;
use a2akit_core::{Content, Part};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rmcp::model::{ContentBlock, Resource, ResourceContents};
use serde_json::Value;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Parts in both of the forms that a tool's result has.
#[derive(Default)]
pub(crate) struct Rendering {
    pub(crate) blocks: Vec<ContentBlock>,
    /// The values of the data parts.
    pub(crate) data: Vec<Value>,
}

impl Rendering {
    /// Adds a message's parts.
    pub(crate) fn add_all(&mut self, parts: Vec<Part>, origin: &str) {
        for part in parts {
            self.add(part, origin);
        }
    }

    /// Adds an artifact's parts. Its text is run together: a streamed artifact has a part for each
    /// chunk, and hosts put a line break between blocks.
    pub(crate) fn add_chunks(&mut self, parts: Vec<Part>, origin: &str) {
        let mut joined: Vec<Part> = Vec::new();
        for part in parts {
            if let (Some(last), Some(more)) = (joined.last_mut(), part.as_text())
                && let Content::Text(text) = &mut last.content
                && last.filename == part.filename
                && (last.media_type == part.media_type || part.media_type.is_empty())
            {
                text.push_str(more);
            } else {
                joined.push(part);
            }
        }
        self.add_all(joined, origin);
    }

    /// `origin` is the id of the part's artifact or message.
    fn add(&mut self, part: Part, origin: &str) {
        let Part {
            content,
            filename,
            media_type,
            ..
        } = part;
        let uri = || {
            let encode = |text| utf8_percent_encode(text, RESERVED);
            let place = self.blocks.len();
            format!("a2a:///{}/{place}/{}", encode(origin), encode(&filename))
        };
        let media_type_or = |default| match media_type.as_str() {
            "" => default,
            named => named,
        };
        let is_of_type = |prefix: &str| {
            (media_type.get(..prefix.len())).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        let block = match content {
            Content::Text(text) if filename.is_empty() => ContentBlock::text(text),
            Content::Text(text) => ContentBlock::resource(
                ResourceContents::text(text, uri()).with_mime_type(media_type_or("text/plain")),
            ),
            Content::Data(json) => {
                // The text keeps a number that is too large for a `Value`.
                let as_text = |_| json.as_str().into();
                self.data.push(json.parse().unwrap_or_else(as_text));
                ContentBlock::text(json.as_str())
            }
            Content::Raw(bytes) if is_of_type("image/") => {
                ContentBlock::image(encode_base64(&bytes), media_type)
            }
            Content::Raw(bytes) if is_of_type("audio/") => {
                ContentBlock::audio(encode_base64(&bytes), media_type)
            }
            Content::Raw(bytes) => {
                // Few hosts show a blob to their model.
                let contents = match is_of_type("text/").then(|| str::from_utf8(&bytes)) {
                    Some(Ok(text)) => ResourceContents::text(text, uri()),
                    _ => ResourceContents::blob(encode_base64(&bytes), uri()),
                };
                let media_type = media_type_or("application/octet-stream");
                ContentBlock::resource(contents.with_mime_type(media_type))
            }
            Content::Url(url) => {
                let name = if filename.is_empty() { &url } else { &filename };
                let mut link = Resource::new(&url, name);
                link.mime_type = Some(media_type).filter(|named| !named.is_empty());
                ContentBlock::resource_link(link)
            }
        };
        self.blocks.push(block);
    }
}
