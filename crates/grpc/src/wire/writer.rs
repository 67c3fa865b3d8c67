//! Writing protobuf in one pass.
//!
//! A nested message's length comes before its content. Measuring first walks each level once for
//! every level above it. Instead one byte is left for the length, which is enough for most, and
//! the other bytes of a longer one are spliced in as the output is copied to its destination.

use bytes::{BufMut, Bytes};

/// Room for a small task, so that most replies allocate once.
const INITIAL_BYTES: usize = 1024;
/// A quiet stream keeps no larger buffer than this, and larger files are not copied into it.
const KEPT_BYTES: usize = 4096;

const VARINT: u32 = 0;
const FIXED64: u32 = 1;
const DELIMITED: u32 = 2;

/// A message being written.
#[derive(Debug, Default)]
pub struct Writer {
    bytes: Vec<u8>,
    /// What belongs at each place in `bytes`, in order.
    splices: Vec<(usize, Splice)>,
    spliced_bytes: usize,
}

#[derive(Debug)]
enum Splice {
    /// What is left of a length after its lowest seven bits.
    Length(u64),
    File(Bytes),
}

impl Writer {
    /// Writes an integer, enum or boolean field.
    #[inline]
    pub fn varint(&mut self, number: u32, value: u64) {
        self.key(number, VARINT);
        self.push_varint(value);
    }

    /// Writes a `double` field.
    pub fn double(&mut self, number: u32, value: f64) {
        self.key(number, FIXED64);
        self.bytes.extend_from_slice(&value.to_le_bytes());
    }

    /// Writes a `string` field.
    #[inline]
    pub fn text(&mut self, number: u32, text: &str) {
        self.key(number, DELIMITED);
        self.push_varint(text.len() as u64);
        self.bytes.extend_from_slice(text.as_bytes());
    }

    /// Writes a `bytes` field.
    pub fn bytes(&mut self, number: u32, bytes: &Bytes) {
        self.key(number, DELIMITED);
        self.push_varint(bytes.len() as u64);
        if bytes.len() < KEPT_BYTES {
            return self.bytes.extend_from_slice(bytes);
        }
        (self.splices).push((self.bytes.len(), Splice::File(bytes.clone())));
        self.spliced_bytes += bytes.len();
    }

    /// Writes a message field, whose own fields `members` writes.
    #[inline]
    pub fn nested(&mut self, number: u32, members: impl FnOnce(&mut Self)) {
        self.key(number, DELIMITED);
        self.bytes.push(0);
        let (place, slot, start) = (self.bytes.len(), self.splices.len(), self.len());
        members(self);
        let length = (self.len() - start) as u64;
        if length < 0x80 {
            self.bytes[place - 1] = length as u8;
        } else {
            self.bytes[place - 1] = length as u8 | 0x80;
            (self.splices).insert(slot, (place, Splice::Length(length >> 7)));
            self.spliced_bytes += (length.ilog2() / 7) as usize;
        }
    }

    /// Appends fields that are already encoded.
    pub(crate) fn fields(&mut self, encoded: &[u8]) {
        self.bytes.extend_from_slice(encoded);
    }

    pub(crate) fn into_vec(mut self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len());
        self.drain_into(&mut bytes);
        bytes
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len() + self.spliced_bytes
    }

    /// Moves the output to `destination`, and leaves the writer ready for another message.
    pub(crate) fn drain_into(&mut self, destination: &mut impl BufMut) {
        let mut copied = 0;
        for (place, splice) in self.splices.drain(..) {
            destination.put_slice(&self.bytes[copied..place]);
            copied = place;
            match splice {
                Splice::Length(rest) => varint(rest, |byte| destination.put_u8(byte)),
                Splice::File(bytes) => destination.put_slice(&bytes),
            }
        }
        destination.put_slice(&self.bytes[copied..]);
        self.bytes.clear();
        self.spliced_bytes = 0;
        if self.bytes.capacity() > KEPT_BYTES {
            *self = Self::default();
        }
    }

    #[inline]
    fn key(&mut self, number: u32, wire_type: u32) {
        if self.bytes.capacity() == 0 {
            self.bytes.reserve(INITIAL_BYTES);
        }
        self.push_varint(u64::from(number << 3 | wire_type));
    }

    #[inline]
    fn push_varint(&mut self, value: u64) {
        varint(value, |byte| self.bytes.push(byte));
    }
}

#[inline]
fn varint(mut value: u64, mut push: impl FnMut(u8)) {
    while value >= 0x80 {
        push(value as u8 | 0x80);
        value >>= 7;
    }
    push(value as u8);
}
