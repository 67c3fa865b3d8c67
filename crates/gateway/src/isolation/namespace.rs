//! One caller's share of an agent's ids.
//!
//! The agent stores these prefixes, so every later release must derive the same ones.

use a2akit::{Caller, ContextId, Error, MAX_ID_BYTES, Message, Result, StreamResponse, Task};
use aws_lc_rs::digest::{SHA256, digest};

const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// 95 bits, so that nobody can choose a caller's id to share another's prefix.
const PREFIX_DIGITS: usize = 16;
/// 113 bits. With the prefix that makes 36 characters, which fit where an agent expects a UUID to.
const RANDOM_DIGITS: usize = 19;

/// A prefix that is derived from a caller's id. It is no secret: the gateway puts it before
/// whatever a caller sends, so knowing another's gains nothing.
pub(super) struct Namespace(String);

/// Whose prefix a context's id has.
#[derive(PartialEq)]
pub(super) enum Mark {
    Own,
    Other,
    None,
}

impl Namespace {
    /// Anonymous callers share one.
    pub(super) fn of(caller: Option<&Caller>) -> Self {
        let number = fingerprint(caller.map_or("", |caller| &caller.id));
        Self(digits(number, PREFIX_DIGITS).chain(['.']).collect())
    }

    /// The agent's name for an id that the caller sent in `field`.
    pub(super) fn wrap<T: From<String>>(&self, field: &str, id: &str) -> Result<T> {
        let most = MAX_ID_BYTES - self.0.len();
        if id.len() > most {
            let problem = format!("is longer than {most} bytes");
            return Err(Error::invalid_field(field, problem));
        }
        Ok([&self.0, id].concat().into())
    }

    /// The agent's name for a context that nobody has used.
    pub(super) fn new_context(&self) -> ContextId {
        let random = digits(uuid::Uuid::new_v4().as_u128(), RANDOM_DIGITS);
        String::from_iter(self.0.chars().chain(random)).into()
    }

    pub(super) fn prefix(&self) -> &str {
        &self.0
    }

    pub(super) fn mark_of(&self, context_id: &str) -> Mark {
        match context_id.as_bytes().get(..=PREFIX_DIGITS) {
            Some(prefix) if prefix == self.0.as_bytes() => Mark::Own,
            Some([digits @ .., b'.']) if digits.iter().all(u8::is_ascii_alphanumeric) => {
                Mark::Other
            }
            _ => Mark::None,
        }
    }

    /// Gives a task the caller's ids.
    pub(super) fn unwrap_task(&self, task: &mut Task) {
        let messages = task.history.iter_mut().chain(&mut task.status.message);
        messages.for_each(|message| self.unwrap_message(message));
        self.unwrap(&mut task.context_id);
    }

    pub(super) fn unwrap_event(&self, event: &mut StreamResponse) {
        match event {
            StreamResponse::Task(task) => self.unwrap_task(task),
            StreamResponse::Message(message) => self.unwrap_message(message),
            StreamResponse::StatusUpdate(update) => {
                (update.status.message.iter_mut()).for_each(|message| self.unwrap_message(message));
                self.unwrap(&mut update.context_id);
            }
            StreamResponse::ArtifactUpdate(update) => self.unwrap(&mut update.context_id),
        }
    }

    pub(super) fn unwrap_message(&self, message: &mut Message) {
        self.unwrap(&mut message.message_id);
        if let Some(context_id) = &mut message.context_id {
            self.unwrap(context_id);
        }
    }

    fn unwrap<T>(&self, id: &mut T)
    where
        T: std::ops::Deref<Target = str> + for<'a> From<&'a str>,
    {
        let bare = id.strip_prefix(&self.0).map(T::from);
        if let Some(bare) = bare {
            *id = bare;
        }
    }
}

/// The last 128 bits of a text's SHA-256.
pub(super) fn fingerprint(text: &str) -> u128 {
    let hash = digest(&SHA256, text.as_bytes());
    (hash.as_ref().iter()).fold(0, |number, byte| number << 8 | u128::from(*byte))
}

fn digits(mut number: u128, count: usize) -> impl Iterator<Item = char> {
    (0..count).map(move |_| {
        let digit = ALPHABET[(number % 62) as usize];
        number /= 62;
        digit.into()
    })
}
