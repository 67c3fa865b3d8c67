//! Keeping one slow receiver from taking all the senders.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use http::Uri;
use http::uri::Authority;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::SENDERS;
use crate::sync::lock;

const SHARE: usize = SENDERS as usize / 4;
/// A receiver that is only busy has room by then. Meanwhile the sender is of no use to others.
const QUEUE_TIME: Duration = Duration::from_millis(500);

/// The room that each host and port has for posts.
#[derive(Default)]
pub(super) struct Receivers(Mutex<HashMap<Option<Authority>, Weak<Semaphore>>>);

impl Receivers {
    /// A place among those who post to `url`. A refusal is retried like a failed post.
    pub(super) async fn enter(&self, url: &Uri) -> Result<OwnedSemaphorePermit> {
        let place = timeout(QUEUE_TIME, self.room(url).acquire_owned()).await;
        (place.ok().and_then(|place| place.ok())).ok_or_else(|| {
            let message = "the receiver has yet to answer many other posts";
            Error::new(ErrorKind::Unavailable, message)
        })
    }

    fn room(&self, url: &Uri) -> Arc<Semaphore> {
        let mut rooms = lock(&self.0);
        if rooms.len() >= 2 * SENDERS as usize {
            rooms.retain(|_, room| room.strong_count() > 0);
        }
        let known = rooms.entry(url.authority().cloned()).or_default();
        known.upgrade().unwrap_or_else(|| {
            let room = Arc::new(Semaphore::new(SHARE));
            *known = Arc::downgrade(&room);
            room
        })
    }
}
