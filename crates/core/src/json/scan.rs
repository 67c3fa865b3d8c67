//! Reading JSON without going through serde, for as long as it is spelled the usual way.
//!
//! A scan gives exactly what serde would, or gives up. It gives up at an unknown or snake_case
//! member, at `null` and at anything wrong, and then serde reads the text from its start. So serde
//! alone decides what is valid, and words every error.

use std::borrow::Cow;

use serde::Deserialize;

use super::field::Field;
use super::read::{Text, from_json};
use crate::{MAX_LIST_ITEMS, Result};

/// [`from_json`] for a protocol message, by the faster way where there is one.
#[inline]
pub fn read_message<T: Field>(text: &str) -> Result<T> {
    Scanner::whole(text, T::scan).map_or_else(|| from_json(text), Ok)
}

/// The JSON that is still to be read. After a `None` it is at no particular place.
#[derive(Clone, Copy, Debug)]
pub struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    /// Reads a text that holds one value and nothing else.
    #[inline]
    pub fn whole<T>(text: &'a str, value: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut json = Self(text);
        let value = value(&mut json)?;
        json.skip_space();
        json.is_empty().then_some(value)
    }

    /// Whether all has been read.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes `token`, if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        self.0
            .strip_prefix(token)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    /// Takes a member's name and colon, if they come next.
    #[inline(always)]
    pub fn key(&mut self, name: &str) -> bool {
        let mut ahead = *self;
        let found = ahead.eat("\"") && ahead.eat(name) && ahead.eat("\":");
        if found {
            ahead.skip_space();
            *self = ahead;
        }
        found
    }

    /// Reads an object. `member` takes one name and its value.
    #[inline(always)]
    pub fn object(&mut self, member: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.items("{", "}", member)
    }

    /// Reads an object that has exactly one member.
    #[inline(always)]
    pub fn sole_member<T>(&mut self, member: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.eat("{").then(|| self.skip_space())?;
        let value = member(self)?;
        self.skip_space();
        self.eat("}").then_some(value)
    }

    /// Reads an array. `item` takes one value.
    #[inline(always)]
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.items("[", "]", item)
    }

    /// Reads a string.
    #[inline]
    pub fn string(&mut self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?;
        let (text, rest) = inside.split_at_checked(plain_len(inside.as_bytes()))?;
        let Some(rest) = rest.strip_prefix('"') else {
            return self.by_serde().map(|Text(text)| text);
        };
        self.0 = rest;
        Some(Cow::Borrowed(text))
    }

    /// Reads the next value with serde.
    #[inline(never)]
    pub fn by_serde<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        self.0 = self.0.get(values.byte_offset()..)?;
        Some(value)
    }

    /// What stands between two quotes, unchecked: for a decoder that refuses a backslash and a
    /// control character by itself.
    pub(crate) fn between_quotes(&mut self) -> Option<&'a str> {
        let inside = self.0.strip_prefix('"')?;
        let end = memchr::memchr(b'"', inside.as_bytes())?;
        self.0 = &inside[end + 1..];
        Some(&inside[..end])
    }

    #[inline]
    pub(crate) fn list<T: Field>(&mut self) -> Option<Vec<T>> {
        let mut items = Vec::new();
        self.array(|json| {
            if items.is_empty() {
                // Most lists have one item, and `push` would make room for four.
                items = Vec::with_capacity(1);
            }
            items.push(T::scan(json)?);
            (items.len() <= MAX_LIST_ITEMS).then_some(())
        })?;
        Some(items)
    }

    #[inline(always)]
    fn items(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.eat(open).then(|| self.skip_space())?;
        if self.eat(close) {
            return Some(());
        }
        loop {
            item(self)?;
            if !self.eat(",") {
                self.skip_space();
                return self.eat(close).then_some(());
            }
            self.skip_space();
        }
    }

    #[inline(always)]
    fn skip_space(&mut self) {
        if self.0.as_bytes().first().is_some_and(|byte| *byte <= b' ') {
            self.0 = without_space(self.0);
        }
    }
}

#[inline(never)]
fn without_space(text: &str) -> &str {
    text.trim_start_matches([' ', '\n', '\r', '\t'])
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(super) fn plain_len(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 0xff;
    // Sets the top bit of the first byte that is below `bound`, and of none before it.
    let below = |word: u64, bound: u64| word.wrapping_sub(ONES * bound) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, rest) = bytes.as_chunks();
    for (place, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = below(word, 0x20) | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return place * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, ..0x20 | b'"' | b'\\');
    words.len() * 8 + rest.iter().take_while(is_plain).count()
}
