//! The messages that callers send, and the chunks that they expect.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Pace;

/// What a message to be echoed holds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Payload {
    /// 100 bytes of text.
    Small,
    /// A file of this many bytes.
    File(usize),
    /// A data part of 1,000 records, about 100 KB.
    Data,
    /// 100 bytes of text, with 100 metadata entries on the part and on the message.
    Metadata,
    /// 16 KB of text in several scripts, with characters that JSON escapes.
    NonAscii,
}

impl Payload {
    /// The message, in ProtoJSON.
    pub fn message(self) -> Value {
        let small = "0123456789".repeat(10);
        match self {
            Self::Small => text_message(&small),
            Self::File(size) => {
                message(json!({"raw": base64_of_size(size), "mediaType": "image/png"}))
            }
            Self::Data => {
                let records: Vec<_> = (0..1000).map(record).collect();
                message(json!({"data": {"records": records}}))
            }
            Self::Metadata => {
                let entries = (0..100).map(|i| (format!("key-{i}"), record(i)));
                let metadata: Map<_, _> = entries.collect();
                let mut message = message(json!({"text": small, "metadata": metadata}));
                message["metadata"] = metadata.into();
                message
            }
            Self::NonAscii => {
                text_message(&"Grüße, \"мир\"! こんにちは世界 🌍 مرحبا\tκόσμε\n".repeat(210))
            }
        }
    }
}

/// A user's message of one text part, in ProtoJSON.
pub fn text_message(text: &str) -> Value {
    message(json!({"text": text}))
}

/// Checks that a stream's chunks arrive whole and in order.
#[derive(Debug)]
pub struct Chunks {
    expected: String,
    received: usize,
}

impl Chunks {
    /// The message that makes the demo agent stream.
    pub fn message(count: usize, pace: Pace) -> Value {
        text_message(&match pace {
            Pace::Burst => format!("stream {count}"),
            Pace::Yielding => format!("stream {count} 0"),
            Pace::Every(milliseconds) => format!("stream {count} {milliseconds}"),
        })
    }

    /// Expects streams of `count` chunks, one after another.
    pub fn new(count: usize) -> Self {
        Self {
            expected: (0..count).map(|i| format!("{i} ")).collect(),
            received: 0,
        }
    }

    /// Takes the next text of the artifact.
    pub fn push(&mut self, text: &[u8]) -> Result<()> {
        let rest = &self.expected.as_bytes()[self.received..];
        ensure!(rest.starts_with(text), "a chunk was lost or repeated");
        self.received += text.len();
        Ok(())
    }

    /// How many bytes of the artifact have arrived.
    pub fn received(&self) -> usize {
        self.received
    }

    /// Ends a stream, which must have brought every chunk and then completed its task.
    pub fn finish(&mut self, completed: bool) -> Result<()> {
        let whole = std::mem::take(&mut self.received) == self.expected.len();
        ensure!(whole && completed, "a stream was cut");
        Ok(())
    }
}

fn message(part: Value) -> Value {
    json!({"messageId": "unset", "role": "ROLE_USER", "parts": [part]})
}

fn record(i: usize) -> Value {
    json!({
        "id": i,
        "name": format!("item number {i}"),
        "price": i as f64 + 0.25,
        "inStock": i.is_multiple_of(3),
        "tags": ["red", "large"],
    })
}

/// Base64 text for `size` bytes, rounded down to whole groups of three.
fn base64_of_size(size: usize) -> String {
    const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    ALPHABET.chars().cycle().take(size / 3 * 4).collect()
}
