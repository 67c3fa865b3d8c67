//! Sharing out the posts that may be in flight, so that receivers which hang starve nobody else.
//!
//! Half of the places go to whoever comes first. The rest are a reserve, of which each caller, and
//! each of its receivers, can take only a little.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::Poll;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result};
use http::Uri;
use http::uri::Authority;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::SENDERS;
use crate::ledger::Client;
use crate::sync::lock;

/// A receiver that is only busy has room by then. Meanwhile the sender is of no use to others.
const QUEUE_TIME: Duration = Duration::from_millis(500);

/// Posts that share a number of places. A host includes its port.
#[derive(PartialEq, Eq, Hash)]
enum Pool {
    Common,
    CommonOfHost(Option<Authority>),
    Reserve,
    ReserveOfCaller(Client),
    ReserveOfReceiver(Client, Option<Authority>),
    /// A large post has its own copy of its event, and takes a place for each mebibyte.
    Bulk,
    BulkOfCaller(Client),
}

/// The pools that are in use.
#[derive(Default)]
pub(super) struct Places(Mutex<HashMap<Pool, Weak<Semaphore>>>);

/// The right to post, until it is dropped.
pub(super) type Place = Vec<OwnedSemaphorePermit>;

impl Places {
    /// A place for a caller's posts to `url`. A refusal is retried like a failed post.
    pub(super) async fn take(&self, caller: &Client, url: &Uri) -> Result<Place> {
        let host = || url.authority().cloned();
        let mut common = pin!(self.in_each([Pool::CommonOfHost(host()), Pool::Common], 1));
        let mut reserved = pin!(self.in_each(
            [
                Pool::ReserveOfReceiver(caller.clone(), host()),
                Pool::ReserveOfCaller(caller.clone()),
                Pool::Reserve,
            ],
            1
        ));
        let first = poll_fn(|cx| match common.as_mut().poll(cx) {
            Poll::Pending => reserved.as_mut().poll(cx),
            taken => taken,
        });
        in_time(first).await
    }

    /// Room for a body of about this size. One of under a mebibyte needs none.
    pub(super) async fn take_bulk(&self, caller: &Client, bytes: usize) -> Result<Place> {
        if bytes >> 20 == 0 {
            return Ok(Place::new());
        }
        let own = Pool::BulkOfCaller(caller.clone());
        let mebibytes = (bytes >> 20).min(own.size());
        in_time(self.in_each([own, Pool::Bulk], mebibytes as u32)).await
    }

    /// The narrowest pool comes first, so that waiting for it holds nothing of a wider one.
    async fn in_each<const N: usize>(&self, pools: [Pool; N], count: u32) -> Place {
        let mut place = Vec::with_capacity(N);
        for pool in pools {
            place.extend(self.open(pool).acquire_many_owned(count).await);
        }
        place
    }

    fn open(&self, pool: Pool) -> Arc<Semaphore> {
        let mut pools = lock(&self.0);
        // A sender uses three pools of its own at most, so this frees at least a quarter.
        if pools.len() >= 4 * SENDERS as usize {
            pools.retain(|_, places| places.strong_count() > 0);
        }
        let size = pool.size();
        let known = pools.entry(pool).or_default();
        known.upgrade().unwrap_or_else(|| {
            let places = Arc::new(Semaphore::new(size));
            *known = Arc::downgrade(&places);
            places
        })
    }
}

impl Pool {
    fn size(&self) -> usize {
        match self {
            Self::Common | Self::Reserve | Self::Bulk => 512,
            Self::CommonOfHost(_) => 256,
            Self::BulkOfCaller(_) => 128,
            Self::ReserveOfCaller(_) => 32,
            Self::ReserveOfReceiver(..) => 2,
        }
    }
}

async fn in_time(taking: impl Future<Output = Place>) -> Result<Place> {
    timeout(QUEUE_TIME, taking).await.map_err(|_| {
        let message = "many other posts have yet to be answered";
        Error::new(ErrorKind::Unavailable, message)
    })
}
