//! Small tools for sharing state.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use slab::Slab;
use tokio::sync::Notify;

/// No agent code runs under our locks, so a poisoned one guards nothing half done.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Things that are live now, such as turns or streams.
pub(crate) struct Registry<T> {
    members: Mutex<Slab<Arc<T>>>,
    emptied: Notify,
}

/// Leaves the registry when dropped.
pub(crate) struct Membership<T> {
    registry: Arc<Registry<T>>,
    slot: usize,
}

impl<T> Registry<T> {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            members: Mutex::default(),
            emptied: Notify::new(),
        })
    }

    pub(crate) fn join(self: &Arc<Self>, member: Arc<T>) -> Membership<T> {
        Membership {
            slot: lock(&self.members).insert(member),
            registry: self.clone(),
        }
    }

    pub(crate) fn members(&self) -> Vec<Arc<T>> {
        let members = lock(&self.members);
        members.iter().map(|(_, member)| member.clone()).collect()
    }

    pub(crate) async fn until_empty(&self) {
        loop {
            let emptied = self.emptied.notified();
            if lock(&self.members).is_empty() {
                return;
            }
            emptied.await;
        }
    }
}

impl<T> Drop for Membership<T> {
    fn drop(&mut self) {
        let mut members = lock(&self.registry.members);
        members.remove(self.slot);
        if members.is_empty() {
            self.registry.emptied.notify_waiters();
        }
    }
}
