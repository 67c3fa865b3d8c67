//! Hearing of commits.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use a2akit_core::Event;

use crate::{Head, Key};

/// Hears of the commits to one task.
pub trait Listener: Send + Sync + 'static {
    /// The task has reached `head`. `events` are the latest ones, ending with number `head.seq`:
    /// as many as the store has at hand, which may be none. This must not block or call the store.
    fn advanced(&self, head: Head, events: &[Event]);

    /// The listener may still [`read`](crate::Store::read) the events after this number.
    fn needs_after(&self) -> u64 {
        u64::MAX
    }
}

/// Stops a [`Listener`] when dropped.
#[must_use]
pub struct Watch(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Watch {
    /// A watch that calls `stop` when it is dropped.
    pub fn new(stop: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(stop)))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(stop) = self.0.take() {
            stop();
        }
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}

/// The listeners in this process, for a store to build [`watch`](crate::Store::watch) on.
#[derive(Debug, Default)]
pub struct Watchers(Mutex<HashMap<Key, Audience>>);

impl Watchers {
    /// Adds a listener.
    pub fn add(&self, key: &Key, listener: Arc<dyn Listener>) {
        self.lock().entry(key.clone()).or_default().add(listener);
    }

    /// Removes a listener, and says whether it was the task's last.
    pub fn remove(&self, key: &Key, listener: &Arc<dyn Listener>) -> bool {
        let mut audiences = self.lock();
        let Some(audience) = audiences.get_mut(key) else {
            return true;
        };
        audience.remove(listener) && audiences.remove(key).is_some()
    }

    /// A task's listeners at this moment, if it has any.
    pub fn of(&self, key: &Key) -> Option<Audience> {
        self.lock().get(key).cloned()
    }

    /// The tasks that have listeners.
    pub fn keys(&self) -> Vec<Key> {
        self.lock().keys().cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Key, Audience>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The listeners of one task, as one.
#[derive(Clone, Default)]
pub struct Audience(Arc<Vec<Arc<dyn Listener>>>);

impl Audience {
    pub(crate) fn add(&mut self, listener: Arc<dyn Listener>) {
        Arc::make_mut(&mut self.0).push(listener);
    }

    /// Removes a listener, and says whether none is left.
    pub(crate) fn remove(&mut self, listener: &Arc<dyn Listener>) -> bool {
        let listeners = Arc::make_mut(&mut self.0);
        if let Some(place) = listeners.iter().position(|one| Arc::ptr_eq(one, listener)) {
            listeners.swap_remove(place);
        }
        listeners.is_empty()
    }
}

impl Listener for Audience {
    fn advanced(&self, head: Head, events: &[Event]) {
        for listener in self.0.iter() {
            listener.advanced(head, events);
        }
    }

    fn needs_after(&self) -> u64 {
        let needs = self.0.iter().map(|listener| listener.needs_after());
        needs.min().unwrap_or(u64::MAX)
    }
}

impl fmt::Debug for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Audience").field(&self.0.len()).finish()
    }
}
