//! The parser of server-sent events, as the HTML standard defines them.

use a2akit_core::{Error, ErrorKind, Result};
use bytes::{Buf, Bytes, BytesMut};

/// Room for a line's field name beside its data.
const FIELD_BYTES: usize = 16;

/// Splits a stream, cut at any bytes, into events. Data that arrives in one piece is not copied.
pub(super) struct Parser {
    input: Bytes,
    /// The start of a line whose end has yet to come.
    open_line: BytesMut,
    at_start: bool,
    after_cr: bool,
    name: Name,
    data: Data,
    limit: usize,
}

/// What the `event` field says of an event.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Name {
    #[default]
    Other,
    Error,
    KeepAlive,
}

#[derive(Default)]
enum Data {
    #[default]
    None,
    Line(Bytes),
    Lines(BytesMut),
}

impl Parser {
    /// A parser that refuses an event with more than `limit` bytes of data.
    pub(super) fn new(limit: usize) -> Self {
        Self {
            input: Bytes::new(),
            open_line: BytesMut::new(),
            at_start: true,
            after_cr: false,
            name: Name::Other,
            data: Data::None,
            limit,
        }
    }

    /// Gives it more of the stream, once [`next`](Self::next) has run out.
    pub(super) fn feed(&mut self, input: Bytes) {
        self.input = input;
    }

    pub(super) fn next(&mut self) -> Result<Option<(Name, Bytes)>> {
        while let Some(mut line) = self.next_line()? {
            if std::mem::take(&mut self.at_start) && line.starts_with("\u{feff}".as_bytes()) {
                line.advance(3);
            }
            if !line.is_empty() {
                self.take_field(line)?;
                continue;
            }
            let name = std::mem::take(&mut self.name);
            match std::mem::take(&mut self.data) {
                Data::None => {}
                Data::Line(data) => return Ok(Some((name, data))),
                Data::Lines(data) => return Ok(Some((name, data.freeze()))),
            }
        }
        Ok(None)
    }

    fn next_line(&mut self) -> Result<Option<Bytes>> {
        if self.input.is_empty() {
            return Ok(None);
        }
        if std::mem::take(&mut self.after_cr) && self.input[0] == b'\n' {
            self.input.advance(1);
        }
        let end = memchr::memchr2(b'\n', b'\r', &self.input);
        let length = self.open_line.len() + end.unwrap_or(self.input.len());
        self.check_size(length.saturating_sub(FIELD_BYTES))?;
        let Some(end) = end else {
            (self.open_line).extend_from_slice(&std::mem::take(&mut self.input));
            return Ok(None);
        };
        let line = if self.open_line.is_empty() {
            self.input.slice(..end)
        } else {
            self.open_line.extend_from_slice(&self.input[..end]);
            std::mem::take(&mut self.open_line).freeze()
        };
        self.after_cr = self.input[end] == b'\r';
        self.input.advance(end + 1);
        Ok(Some(line))
    }

    fn take_field(&mut self, mut line: Bytes) -> Result<()> {
        if let Some(value) = value_of(b"event", &line) {
            self.name = match value {
                b"error" => Name::Error,
                b"ping" | b"heartbeat" | b"keepalive" | b"keep-alive" => Name::KeepAlive,
                _ => Name::Other,
            };
        } else if let Some(value) = value_of(b"data", &line) {
            self.check_size(value.len())?;
            line.advance(line.len() - value.len());
            self.data = match std::mem::take(&mut self.data) {
                Data::None => Data::Line(line),
                Data::Line(first) => joined(first[..].into(), &line),
                Data::Lines(earlier) => joined(earlier, &line),
            };
        }
        Ok(())
    }

    fn check_size(&self, more: usize) -> Result<()> {
        let held = match &self.data {
            Data::None => 0,
            Data::Line(data) => data.len(),
            Data::Lines(data) => data.len(),
        };
        if held + more > self.limit {
            let message = format!("an event is larger than the limit of {} bytes", self.limit);
            return Err(Error::new(ErrorKind::PayloadTooLarge, message).outbound());
        }
        Ok(())
    }
}

fn value_of<'a>(field: &[u8], line: &'a [u8]) -> Option<&'a [u8]> {
    match line.strip_prefix(field)? {
        [b':', b' ', value @ ..] | [b':', value @ ..] | value @ [] => Some(value),
        _ => None,
    }
}

fn joined(mut earlier: BytesMut, line: &[u8]) -> Data {
    earlier.extend_from_slice(b"\n");
    earlier.extend_from_slice(line);
    Data::Lines(earlier)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM: &str = "\u{feff}data: one\n\n: comment\nid: 7\nretry: 5\n\nevent: error\n\
        data:two\ndata\ndata:  ünï\n\ndatum: no\nevent: ping\ndata: 3\n\ndata: four\n\ndata: open";

    fn parse<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<(Name, Bytes)>> {
        let mut parser = Parser::new(32);
        let mut events = Vec::new();
        for piece in pieces {
            parser.feed(Bytes::copy_from_slice(piece));
            while let Some(event) = parser.next()? {
                events.push(event);
            }
        }
        Ok(events)
    }

    #[test]
    fn any_line_ending_and_any_split_give_the_same_events() {
        let expected = [
            (Name::Other, Bytes::from("one")),
            (Name::Error, Bytes::from("two\n\n ünï")),
            (Name::KeepAlive, Bytes::from("3")),
            (Name::Other, Bytes::from("four")),
        ];
        for ending in ["\n", "\r", "\r\n"] {
            let stream = STREAM.replace('\n', ending).into_bytes();
            assert_eq!(parse(stream.chunks(1)).unwrap(), expected);
            for second in 0..stream.len() {
                for first in 0..=second {
                    let pieces = [&stream[..first], &stream[first..second], &stream[second..]];
                    assert_eq!(parse(pieces).unwrap(), expected, "{first} {second}");
                }
            }
        }
    }

    #[test]
    fn the_limit_holds_for_one_line_for_many_and_for_one_without_end() {
        let fits = format!("data: {}\n\n", "x".repeat(32));
        assert_eq!(parse(fits.repeat(3).as_bytes().chunks(5)).unwrap().len(), 3);
        for stream in [
            fits.replace(": ", ": x"),
            "data\n".repeat(40),
            ":".repeat(60),
        ] {
            let error = parse(stream.as_bytes().chunks(5)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::PayloadTooLarge);
        }
    }
}
