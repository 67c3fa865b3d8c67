//! Splitting a message into its fields.

use bytes::Bytes;

use super::Fault;

/// Smaller files are copied, since the buffer around them may be many times their size.
const SHARED_FILE_BYTES: usize = 16 << 10;

/// The fields of one message that are still to be read.
#[derive(Clone, Copy, Debug)]
pub struct Members<'a> {
    rest: &'a [u8],
    whole: &'a Bytes,
}

/// One occurrence of a field, by wire type.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// An integer, enum or boolean.
    Varint(u64),
    /// A double.
    Fixed64([u8; 8]),
    /// A string, bytes or a message.
    Delimited(Members<'a>),
    /// A type that no A2A field has.
    Fixed32,
}

impl<'a> Members<'a> {
    /// The fields of a whole message.
    pub fn new(whole: &'a Bytes) -> Self {
        Self { rest: whole, whole }
    }

    /// The next field's number and value.
    #[inline(always)]
    pub fn next_field(&mut self) -> Result<Option<(u32, Value<'a>)>, Fault> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        let Ok(key @ 8..) = u32::try_from(self.varint()?) else {
            return Err(Fault::malformed("a field number is out of range"));
        };
        let value = match key & 7 {
            0 => Value::Varint(self.varint()?),
            1 => Value::Fixed64(self.fixed()?),
            2 => {
                let length = usize::try_from(self.varint()?).unwrap_or(usize::MAX);
                let rest = self.rest.split_off(..length).ok_or_else(cut_short)?;
                Value::Delimited(Self { rest, ..*self })
            }
            5 => self.fixed::<4>().map(|_| Value::Fixed32)?,
            _ => return Err(Fault::malformed("a wire type is not one of proto3's")),
        };
        Ok(Some((key >> 3, value)))
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64, Fault> {
        match self.rest {
            [byte @ ..0x80, rest @ ..] => {
                self.rest = rest;
                Ok(u64::from(*byte))
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> Result<u64, Fault> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.rest.split_off_first().ok_or_else(cut_short)?;
            number |= u64::from(byte & 0x7f) << shift;
            if *byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Fault::malformed("an integer is over ten bytes long"))
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*bytes)
    }
}

impl<'a> Value<'a> {
    /// The value of an integer, enum or boolean field.
    #[inline]
    pub fn varint(self) -> Result<u64, Fault> {
        match self {
            Self::Varint(number) => Ok(number),
            _ => Err(Fault::invalid("expected an integer, enum or boolean")),
        }
    }

    /// The value of a `double` field.
    pub fn double(self) -> Result<f64, Fault> {
        match self {
            Self::Fixed64(bytes) => Ok(f64::from_le_bytes(bytes)),
            _ => Err(Fault::invalid("expected a double")),
        }
    }

    /// The fields of a message.
    #[inline]
    pub fn members(self) -> Result<Members<'a>, Fault> {
        match self {
            Self::Delimited(members) => Ok(members),
            _ => Err(Fault::invalid("expected a message, string or bytes")),
        }
    }

    /// The value of a `string` field.
    #[inline]
    pub fn text(self) -> Result<&'a str, Fault> {
        let text = simdutf8::basic::from_utf8(self.members()?.rest);
        text.map_err(|_| Fault::malformed("a string is not UTF-8"))
    }

    /// The value of a `bytes` field. It shares the message's buffer only if it is most of it, so
    /// that a stored file never keeps much more memory alive than its length says.
    pub fn bytes(self) -> Result<Bytes, Fault> {
        let Members { rest, whole } = self.members()?;
        if rest.len() >= SHARED_FILE_BYTES && whole.len() - rest.len() <= rest.len() / 8 {
            Ok(whole.slice_ref(rest))
        } else {
            Ok(Bytes::copy_from_slice(rest))
        }
    }
}

fn cut_short() -> Fault {
    Fault::malformed("the message ends in the middle of a field")
}
