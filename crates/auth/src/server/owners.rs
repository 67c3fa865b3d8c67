//! Finding whose secret a caller has sent.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use a2akit_core::{BoxFuture, Caller, Context, Result, SecurityScheme};

use super::cache::Fingerprint;
use super::throttle::{LONG_SECRET, Throttle};
use super::unauthenticated;
use crate::misconfigured;

type Lookup = dyn Fn(String) -> BoxFuture<'static, Result<Option<Caller>>> + Send + Sync;

/// Who has which secret.
#[derive(Default)]
pub(super) struct Secrets {
    listed: HashMap<Fingerprint, Arc<Caller>>,
    pub(super) lookup: Option<Box<Lookup>>,
    throttle: Throttle,
    /// Reported at start-up, so that adding a caller cannot fail.
    pub(super) mistake: Option<String>,
}

impl Secrets {
    pub(super) fn add(&mut self, caller: Caller, secret: &str) {
        let id = Arc::clone(&caller.id);
        if secret.is_empty() || id.is_empty() {
            self.mistake = Some(format!("the caller {id:?} needs a name and a secret"));
        }
        let earlier = self
            .listed
            .insert(Fingerprint::of(secret), Arc::new(caller));
        if let Some(earlier) = earlier.filter(|earlier| earlier.id != id) {
            self.mistake = Some(format!("{:?} and {id:?} have the same secret", earlier.id));
        }
    }

    pub(super) fn declare(
        &self,
        scheme: impl Into<SecurityScheme>,
    ) -> Result<Option<SecurityScheme>> {
        match &self.mistake {
            Some(mistake) => Err(misconfigured(mistake.clone())),
            None => Ok(Some(scheme.into())),
        }
    }

    /// `private_bytes` is how much of `secret` a stranger would have to guess.
    pub(super) async fn owner(
        &self,
        secret: &str,
        private_bytes: usize,
        context: &Context,
    ) -> Result<Option<Arc<Caller>>> {
        let (fingerprint, is_short) = (Fingerprint::of(secret), private_bytes < LONG_SECRET);
        if is_short {
            self.throttle.wait(context.peer_network()).await;
        }
        let owner = match (self.listed.get(&fingerprint), &self.lookup) {
            (Some(caller), _) => Some(Arc::clone(caller)),
            (None, Some(find)) if !secret.is_empty() => find(secret.into()).await?.map(Arc::new),
            (None, _) => None,
        };
        if is_short && owner.is_none() {
            self.throttle.count(context.peer_network(), fingerprint);
        }
        owner
            .map(Some)
            .ok_or_else(|| unauthenticated("the credential is not valid"))
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets")
            .field("callers", &self.listed.len())
            .finish_non_exhaustive()
    }
}
