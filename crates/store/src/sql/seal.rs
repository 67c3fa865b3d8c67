//! Encrypting webhooks at rest.
//!
//! Stored settings are a zero byte and the plain text, or a one, a nonce and the AES-256-GCM
//! ciphertext. That is bound to its task and webhook, so it cannot be moved to another's row.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, Result};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};

use super::database::{Digest, HookRow};
use super::encoding::{damaged, text};
use crate::Hook;

const PLAIN: u8 = 0;
const ENCRYPTED: u8 = 1;

/// A key that encrypts webhooks' URLs and secrets in a database.
///
/// Its text form is 64 hexadecimal digits, such as `openssl rand -hex 32` prints.
#[derive(Clone)]
pub struct WebhookKey(Arc<RandomizedNonceKey>);

impl From<[u8; 32]> for WebhookKey {
    fn from(secret: [u8; 32]) -> Self {
        let key = RandomizedNonceKey::new(&AES_256_GCM, &secret);
        Self(Arc::new(key.expect("AES-256 takes any 32 bytes")))
    }
}

impl FromStr for WebhookKey {
    type Err = Error;

    fn from_str(digits: &str) -> Result<Self> {
        let mut secret = [0; 32];
        let digits = digits.trim_start_matches('\u{feff}').trim();
        // The decoder's own error would quote a character of the key.
        hex::decode_to_slice(digits, &mut secret).map_err(|_| {
            let message = "a webhook key must be 64 hexadecimal digits; \
                           `openssl rand -hex 32` makes one";
            Error::new(ErrorKind::InvalidParams, message)
        })?;
        Ok(secret.into())
    }
}

impl fmt::Debug for WebhookKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WebhookKey").finish_non_exhaustive()
    }
}

pub(super) fn close(keys: &[WebhookKey], task: Digest, hook: &Hook) -> Result<HookRow> {
    let id = hook.id.as_bytes().to_vec();
    let settings = match keys.first() {
        None => [&[PLAIN], &hook.settings[..]].concat(),
        Some(WebhookKey(key)) => {
            let mut sealed = hook.settings.to_vec();
            let nonce = (key.seal_in_place_append_tag(place(task, &id), &mut sealed))
                .map_err(|_| Error::internal("a webhook could not be encrypted"))?;
            [&[ENCRYPTED], &nonce.as_ref()[..], &sealed].concat()
        }
    };
    Ok(HookRow { id, settings })
}

pub(super) fn open(keys: &[WebhookKey], task: Digest, row: HookRow) -> Result<Hook> {
    let settings = match row.settings.split_first() {
        Some((&PLAIN, plain)) => plain.to_vec(),
        Some((&ENCRYPTED, rest)) => {
            let (nonce, sealed) = (rest.split_first_chunk::<NONCE_LEN>())
                .ok_or_else(|| damaged("a webhook is cut short"))?;
            let decrypt = |WebhookKey(key): &WebhookKey| {
                let (nonce, mut sealed) = (Nonce::from(nonce), sealed.to_vec());
                let plain = key.open_in_place(nonce, place(task, &row.id), &mut sealed);
                plain.ok().map(|plain| plain.to_vec())
            };
            keys.iter().find_map(decrypt).ok_or_else(|| {
                Error::internal("a webhook is encrypted with a key that this server was not given")
            })?
        }
        _ => return Err(damaged("a webhook is in an unknown form")),
    };
    Ok(Hook {
        id: text(&row.id)?.into(),
        settings: settings.into(),
    })
}

fn place(task: Digest, hook_id: &[u8]) -> Aad<Vec<u8>> {
    Aad::from([&task.0, hook_id].concat())
}
