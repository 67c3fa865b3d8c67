//! Where one caller's listing goes on.
//!
//! The agent's own token may name another caller's task, or count those, so it is encrypted. The key
//! lives only in this process. Any other finds the place again from the caller's last task.

use a2akit::{Error, Result, TaskId, Timestamp};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::namespace::Namespace;

/// Otherwise a token's length would give away the size of an offset.
const PADDED_TO: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) struct PageToken {
    /// As the first page counted it.
    pub(super) total: u32,
    pub(super) last: Listed,
    /// The agent's token for the place after `last`, as a [`Seal`] closed it.
    pub(super) sealed: String,
}

/// A task's place in a listing, which is in descending order of time.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Listed {
    pub(super) id: TaskId,
    pub(super) time: Option<Timestamp>,
}

pub(super) struct Seal(RandomizedNonceKey);

impl PageToken {
    /// `None` for the first page.
    pub(super) fn read(text: &str) -> Result<Option<Self>> {
        let read = || serde_json::from_slice(&URL_SAFE_NO_PAD.decode(text).ok()?).ok();
        let foreign = || Error::invalid_field("pageToken", "is not one that the gateway gave out");
        (!text.is_empty())
            .then(|| read().ok_or_else(foreign))
            .transpose()
    }

    pub(super) fn write(&self) -> Result<String> {
        Ok(URL_SAFE_NO_PAD.encode(serde_json::to_vec(self).map_err(Error::internal)?))
    }
}

impl Seal {
    pub(super) fn new() -> Result<Self> {
        let mut secret = [0; 32];
        let key = aws_lc_rs::rand::fill(&mut secret)
            .and_then(|()| RandomizedNonceKey::new(&AES_256_GCM, &secret));
        key.map(Self).map_err(Error::internal)
    }

    pub(super) fn close(&self, token: &str, owner: &Namespace) -> Result<String> {
        let mut text = serde_json::to_vec(token).map_err(Error::internal)?;
        text.resize(text.len().next_multiple_of(PADDED_TO), b' ');
        let nonce = (self.0).seal_in_place_append_tag(Aad::from(owner.prefix()), &mut text);
        text.extend(nonce.map_err(Error::internal)?.as_ref());
        Ok(URL_SAFE_NO_PAD.encode(text))
    }

    /// `None` unless this seal closed it for this caller.
    pub(super) fn open(&self, sealed: &str, owner: &Namespace) -> Option<String> {
        let mut bytes = URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (text, nonce) = bytes.split_last_chunk_mut::<NONCE_LEN>()?;
        let text = (self.0).open_in_place(Nonce::from(&*nonce), Aad::from(owner.prefix()), text);
        serde_json::from_slice(text.ok()?).ok()
    }
}
