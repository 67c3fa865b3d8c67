//! Connections that are waiting for their next request.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use super::dial::Target;
use super::link::Link;

/// uvicorn and Node close a connection after five idle seconds. A send that crosses such a close
/// cannot be repeated, so connections are given up first.
const KEPT_FOR: Duration = Duration::from_secs(4);
/// After this long the peer may have hung up while the runtime was too busy to notice.
const TRUSTED_FOR: Duration = Duration::from_millis(50);
/// Over all hosts, so that webhooks to many of them cannot use up the file descriptors.
const MAX_IDLE: usize = 1024;

#[derive(Default)]
pub(super) struct Pool(Mutex<Shelves>);

#[derive(Default)]
struct Shelves {
    /// The latest is last.
    idle: HashMap<Target, Vec<(Instant, Box<Link>)>>,
    count: usize,
    next_sweep: Option<Instant>,
}

impl Pool {
    pub(super) async fn take(&self, target: &Target) -> Option<Box<Link>> {
        loop {
            let (since, mut link) = self.shelves().pop(target)?;
            match since.elapsed() {
                age if age >= KEPT_FOR => continue,
                age if age >= TRUSTED_FOR => tokio::task::yield_now().await,
                _ => {}
            }
            if link.is_ready() {
                return Some(link);
            }
        }
    }

    pub(super) fn put(&self, link: Box<Link>) {
        let now = Instant::now();
        let mut shelves = self.shelves();
        if shelves.next_sweep.is_none_or(|due| due <= now) {
            shelves.sweep(now);
        }
        if shelves.count < MAX_IDLE {
            shelves.count += 1;
            let shelf = shelves.idle.entry(link.target.clone()).or_default();
            shelf.push((now, link));
        }
    }

    fn shelves(&self) -> MutexGuard<'_, Shelves> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shelves {
    fn pop(&mut self, target: &Target) -> Option<(Instant, Box<Link>)> {
        let latest = self.idle.get_mut(target)?.pop()?;
        self.count -= 1;
        Some(latest)
    }

    fn sweep(&mut self, now: Instant) {
        self.idle.retain(|_, shelf| {
            shelf.retain(|(since, _)| now - *since < KEPT_FOR);
            !shelf.is_empty()
        });
        self.count = self.idle.values().map(Vec::len).sum();
        self.next_sweep = Some(now + KEPT_FOR);
    }
}
