//! The `baggage` header of W3C Baggage.

use a2akit_core::{Error, Result};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::trace::members;

/// What every platform must pass on.
const MAX_BYTES: usize = 8192;
/// The most that the grammar allows.
const MAX_MEMBERS: usize = 180;
/// The plus sign is allowed as it is, but some readers take it for a space.
const ESCAPED: &AsciiSet = &(CONTROLS.add(b' ').add(b'"').add(b','))
    .add(b';')
    .add(b'\\')
    .add(b'%')
    .add(b'+');

/// A valid list of members, which may be empty.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Baggage(String);

impl Baggage {
    /// Keeps the valid members that fit, each one whole.
    pub(crate) fn parse(list: &str) -> Self {
        let mut baggage = Self::default();
        let valid = members(list).filter(|member| is_member(member));
        for member in valid.take(MAX_MEMBERS) {
            if baggage.0.len() + usize::from(!baggage.0.is_empty()) + member.len() <= MAX_BYTES {
                baggage.push(member);
            }
        }
        baggage
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn get(&self, key: &str) -> Option<String> {
        let (_, value) = (members(&self.0).filter_map(entry)).find(|(name, _)| *name == key)?;
        Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
    }

    pub(crate) fn with(&self, key: &str, value: &str) -> Result<Self> {
        if !is_token(key) {
            return Err(Error::invalid_field(
                "baggage",
                "a key must be an HTTP token",
            ));
        }
        let mut baggage = Self::default();
        let is_other = |member: &&str| entry(member).is_some_and(|(name, _)| name != key);
        (members(&self.0).filter(is_other)).for_each(|member| baggage.push(member));
        baggage.push(&format!("{key}={}", utf8_percent_encode(value, ESCAPED)));
        if baggage.0.len() > MAX_BYTES || members(&baggage.0).count() > MAX_MEMBERS {
            let problem = format!("holds at most {MAX_MEMBERS} entries in {MAX_BYTES} bytes");
            return Err(Error::invalid_field("baggage", problem));
        }
        Ok(baggage)
    }

    fn push(&mut self, member: &str) {
        if !self.0.is_empty() {
            self.0.push(',');
        }
        self.0.push_str(member);
    }
}

/// A member's key and encoded value, without its properties.
fn entry(member: &str) -> Option<(&str, &str)> {
    let (key, value) = member.split(';').next()?.split_once('=')?;
    Some((key.trim_ascii(), value.trim_ascii()))
}

fn is_member(member: &str) -> bool {
    let is_octet = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    let is_pair = |pair: &str| {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        let blanks = [' ', '\t'];
        is_token(key.trim_matches(blanks)) && value.trim_matches(blanks).bytes().all(is_octet)
    };
    entry(member).is_some() && member.split(';').all(is_pair)
}

fn is_token(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    !text.is_empty() && text.bytes().all(is_allowed)
}
