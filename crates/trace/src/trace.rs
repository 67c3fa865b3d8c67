//! The `traceparent` and `tracestate` headers of W3C Trace Context.

use std::fmt;

/// The only flag that can be trusted in a version that is not known.
pub(crate) const SAMPLED: u8 = 1;
const STATE_MEMBERS: usize = 32;
/// The longest key, and the longest value, of a `tracestate` member.
const STATE_FIELD_BYTES: usize = 256;
/// Room for the most that the grammar allows, with separators.
const STATE_BYTES: usize = STATE_MEMBERS * (2 * STATE_FIELD_BYTES + 3);

/// The id of a distributed trace. It displays as 32 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TraceId(pub(crate) u128);

/// A place in a trace.
#[derive(Clone, PartialEq)]
pub(crate) struct Trace {
    pub(crate) id: TraceId,
    pub(crate) span: u64,
    pub(crate) flags: u8,
    /// A valid `tracestate` as it was received, or nothing.
    pub(crate) state: String,
}

impl Trace {
    /// It is marked as sampled, since the default samplers drop the children of one that is not.
    pub(crate) fn random() -> Self {
        // The generator's own seed is only the time and the thread.
        let seed = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
        let mut random = fastrand::Rng::with_seed(seed);
        Self {
            id: TraceId(random.u128(1..)),
            span: random.u64(1..),
            flags: SAMPLED,
            state: String::new(),
        }
    }

    /// `None` if `parent` is invalid. A `state` that is invalid is left out.
    pub(crate) fn parse(parent: &str, state: &str) -> Option<Self> {
        let mut fields = parent.trim_ascii().split('-');
        let mut field = |digits: usize| fields.next().and_then(|text| hex(text, digits));
        let (version, id, span, flags) = (field(2)?, field(32)?, field(16)?, field(2)? as u8);
        let flags = match version {
            0 if fields.next().is_none() => flags,
            0 | 0xff => return None,
            _ => flags & SAMPLED,
        };
        (id != 0 && span != 0).then(|| Self {
            id: TraceId(id),
            span: span as u64,
            flags,
            state: if is_state(state) { state } else { "" }.to_owned(),
        })
    }

    pub(crate) fn parent(&self) -> String {
        format!("00-{}-{:016x}-{:02x}", self.id, self.span, self.flags)
    }
}

fn hex(text: &str, digits: usize) -> Option<u128> {
    let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    (text.len() == digits && text.bytes().all(is_digit))
        .then(|| u128::from_str_radix(text, 16).ok())?
}

/// The members of a header's list, without the empty ones.
pub(crate) fn members(list: &str) -> impl Iterator<Item = &str> {
    (list
        .split(',')
        .map(|member| member.trim_matches([' ', '\t'])))
    .filter(|member| !member.is_empty())
}

fn is_state(list: &str) -> bool {
    list.len() <= STATE_BYTES
        && (1..=STATE_MEMBERS).contains(&members(list).count())
        && members(list).all(is_state_member)
}

fn is_state_member(member: &str) -> bool {
    let Some((key, value)) = member.split_once('=') else {
        return false;
    };
    let fits = |field: &str| (1..=STATE_FIELD_BYTES).contains(&field.len());
    let begins_key = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    fits(key)
        && fits(value)
        && key.starts_with(begins_key)
        && (key.chars()).all(|letter| begins_key(letter) || "_-*/@".contains(letter))
        && (value.bytes()).all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
