//! One task's webhooks.

use std::collections::BTreeMap;
use std::time::Duration;

use a2akit_core::PushConfigId;
use bytes::Bytes;
use tokio::time::Instant;

use super::row::after;
use crate::{Delivery, Hook, HookAdded, Key, Progress};

/// A webhook's share of its map and its id.
const HOOK_OVERHEAD: usize = 512;

#[derive(Default)]
pub(super) struct Hooks(BTreeMap<PushConfigId, Cursor>);

struct Cursor {
    settings: Bytes,
    delivered: u64,
    waited: Duration,
    due: Instant,
    token: Option<u64>,
}

impl Hooks {
    pub(super) fn put(&mut self, hook: &Hook, after_seq: u64, most: usize) -> HookAdded {
        if self.0.len() >= most && !self.0.contains_key(&hook.id) {
            return HookAdded::TooMany;
        }
        let cursor = self.0.entry(hook.id.clone()).or_insert_with(|| Cursor {
            settings: Bytes::new(),
            delivered: after_seq,
            waited: Duration::ZERO,
            due: Instant::now(),
            token: None,
        });
        cursor.settings = hook.settings.clone();
        cursor.waited = Duration::ZERO;
        cursor.due = Instant::now();
        cursor.token = None;
        HookAdded::Done
    }

    pub(super) fn remove(&mut self, id: &PushConfigId) {
        self.0.remove(id);
    }

    pub(super) fn all(&self) -> Vec<Hook> {
        self.0.iter().map(|(id, cursor)| cursor.hook(id)).collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn weight(&self) -> usize {
        let weigh = |cursor: &Cursor| cursor.settings.len() + HOOK_OVERHEAD;
        self.0.values().map(weigh).sum()
    }

    pub(super) fn needs_after(&self) -> u64 {
        let delivered = self.0.values().map(|cursor| cursor.delivered);
        delivered.min().unwrap_or(u64::MAX)
    }

    /// When the first webhook that has not delivered event `seq` is due.
    pub(super) fn due(&self, seq: u64) -> Option<Instant> {
        let behind = self.0.values().filter(|cursor| cursor.delivered < seq);
        behind.map(|cursor| cursor.due).min()
    }

    /// Leases the webhook that [`Self::due`] speaks of.
    pub(super) fn lease(
        &mut self,
        key: Key,
        seq: u64,
        token: u64,
        hold: Duration,
    ) -> Option<Delivery> {
        let behind = self
            .0
            .iter_mut()
            .filter(|(_, cursor)| cursor.delivered < seq);
        let (id, cursor) = behind.min_by_key(|(_, cursor)| cursor.due)?;
        cursor.token = Some(token);
        cursor.due = after(hold);
        Some(Delivery {
            key,
            hook: cursor.hook(id),
            token,
            delivered: cursor.delivered,
            waited: cursor.waited,
        })
    }

    pub(super) fn settle(&mut self, delivery: &Delivery, progress: Progress) -> bool {
        let Some(cursor) = self.0.get_mut(&delivery.hook.id) else {
            return false;
        };
        if cursor.token != Some(delivery.token) {
            return false;
        }
        cursor.delivered = progress.delivered;
        cursor.waited = progress.waited;
        cursor.due = after(progress.due_in);
        if progress.release {
            cursor.token = None;
        }
        true
    }
}

impl Cursor {
    fn hook(&self, id: &PushConfigId) -> Hook {
        Hook {
            id: id.clone(),
            settings: self.settings.clone(),
        }
    }
}
