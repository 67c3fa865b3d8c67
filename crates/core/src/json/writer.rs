//! Writing JSON without going through serde.

use std::collections::VecDeque;

use bytes::{Buf, Bytes};

use super::base64;

/// Files from this size on are encoded as they leave, in pieces of this size. It is a multiple of
/// three, so that only the last piece is padded, and each piece stays in the processor's cache.
const FILE_PIECE_BYTES: usize = 48 << 10;

/// Escaping sets six times a text's length aside, so a longer text is escaped piece by piece.
const TEXT_PIECE_BYTES: usize = 64 << 10;

/// A value that can write itself as ProtoJSON.
pub trait ToJson {
    /// Appends the value to `out`, with no whitespace or line break.
    fn write_json(&self, out: &mut JsonWriter);

    /// The value as one line of JSON.
    fn to_json(&self) -> String {
        let mut out = JsonWriter::default();
        self.write_json(&mut out);
        String::from_utf8(out.into_vec()).expect("JSON is UTF-8")
    }
}

/// A buffer for JSON and the framing around it.
///
/// Large files are held by reference, and become base64 only as [`JsonPieces`] hands them out.
#[derive(Debug, Default)]
pub struct JsonWriter {
    text: Vec<u8>,
    /// Each deferred file, with the place in `text` where it belongs.
    files: Vec<(usize, Bytes)>,
    encoded_file_bytes: usize,
}

impl JsonWriter {
    /// An empty writer with room for `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            text: Vec::with_capacity(bytes),
            ..Self::default()
        }
    }

    /// Appends bytes as they are: punctuation, framing or finished JSON.
    #[inline]
    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) {
        self.text.extend_from_slice(bytes.as_ref());
    }

    /// Appends a quoted and escaped string.
    #[inline]
    pub fn string(&mut self, text: &str) {
        if text.len() > TEXT_PIECE_BYTES {
            return self.long_string(text);
        }
        json_escape_simd::escape_into(text, &mut self.text);
    }

    #[cold]
    fn long_string(&mut self, mut rest: &str) {
        self.text.reserve(rest.len() + 7 * TEXT_PIECE_BYTES);
        self.text.push(b'"');
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(rest.floor_char_boundary(TEXT_PIECE_BYTES));
            // Each piece comes in quotes. The first lands on the last byte, which is then put back.
            let place = self.text.len() - 1;
            let last = self.text.remove(place);
            json_escape_simd::escape_into(piece, &mut self.text);
            self.text[place] = last;
            self.text.pop();
        }
        self.text.push(b'"');
    }

    /// Appends bytes as a quoted base64 string.
    pub fn base64(&mut self, bytes: &Bytes) {
        self.text.push(b'"');
        if bytes.len() < FILE_PIECE_BYTES {
            base64::append(bytes, &mut self.text);
        } else {
            self.encoded_file_bytes += base64::encoded_len(bytes);
            self.files.push((self.text.len(), bytes.clone()));
        }
        self.text.push(b'"');
    }

    /// Ends an object or array with `bracket`, in place of a trailing comma if there is one.
    #[inline]
    pub fn close(&mut self, bracket: u8) {
        match self.text.last_mut() {
            Some(last @ b',') => *last = bracket,
            _ => self.text.push(bracket),
        }
    }

    /// The length of the output so far.
    #[inline]
    pub fn len(&self) -> usize {
        self.text.len() + self.encoded_file_bytes
    }

    /// Whether nothing has been written.
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The output in one buffer.
    pub fn into_vec(self) -> Vec<u8> {
        if self.files.is_empty() {
            return self.text;
        }
        let mut whole = Vec::with_capacity(self.len());
        for piece in self.into_pieces() {
            whole.extend_from_slice(&piece);
        }
        whole
    }

    /// The output as consecutive pieces: one, unless it holds a large file.
    pub fn into_pieces(self) -> JsonPieces {
        JsonPieces {
            remaining: self.len(),
            text: self.text.into(),
            text_taken: 0,
            files: self.files.into(),
        }
    }

    pub(crate) fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.text
    }
}

/// The output of a [`JsonWriter`], encoded as it is consumed.
#[derive(Clone, Debug, Default)]
pub struct JsonPieces {
    text: Bytes,
    text_taken: usize,
    files: VecDeque<(usize, Bytes)>,
    remaining: usize,
}

impl JsonPieces {
    /// The exact number of bytes still to come.
    pub fn remaining(&self) -> usize {
        self.remaining
    }
}

impl From<Bytes> for JsonPieces {
    fn from(text: Bytes) -> Self {
        Self {
            remaining: text.len(),
            text,
            ..Self::default()
        }
    }
}

impl Iterator for JsonPieces {
    type Item = Bytes;

    fn next(&mut self) -> Option<Bytes> {
        let piece = match self.files.front_mut() {
            None if self.text.is_empty() => return None,
            None => std::mem::take(&mut self.text),
            Some((place, _)) if *place > self.text_taken => {
                let taken = std::mem::replace(&mut self.text_taken, *place);
                self.text.split_to(*place - taken)
            }
            Some((_, file)) => {
                let length = file.len().min(FILE_PIECE_BYTES);
                let mut piece = Vec::new();
                base64::append(&file[..length], &mut piece);
                file.advance(length);
                if file.is_empty() {
                    self.files.pop_front();
                }
                piece.into()
            }
        };
        self.remaining -= piece.len();
        Some(piece)
    }
}
