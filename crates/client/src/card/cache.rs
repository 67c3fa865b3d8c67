//! A private HTTP cache of cards, by RFC 9111.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{
    AGE, CACHE_CONTROL, DATE, ETAG, EXPIRES, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, VARY,
};
use http::{HeaderMap, HeaderName, Uri};
use tokio::time::Instant;

/// How long a card is fresh if its server does not say.
const HEURISTIC_LIFETIME: Duration = Duration::from_secs(60);
const MAX_ENTRIES: usize = 1024;
const MAX_BYTES: usize = 64 << 20;

/// Cards by the URL that the caller gave.
#[derive(Clone, Default)]
pub(super) struct Cache(Arc<Mutex<HashMap<Uri, Arc<Entry>>>>);

/// A card as it was received.
pub(super) struct Entry {
    pub(super) body: Bytes,
    /// Where it was found.
    pub(super) url: Uri,
    /// The caller's headers. A reply to one set is never used for another, whatever `Vary` says.
    asked_with: HeaderMap,
    headers: HeaderMap,
    asked_at: Instant,
}

impl Cache {
    pub(super) fn get(&self, given: &Uri, asked_with: &HeaderMap) -> Option<Arc<Entry>> {
        let entry = self.entries().get(given).cloned();
        entry.filter(|entry| entry.asked_with == *asked_with)
    }

    pub(super) fn put(&self, given: &Uri, entry: Entry) {
        let mut entries = self.entries();
        if entry.directive("no-store").is_some() || entry.list(VARY).any(|name| name == "*") {
            entries.remove(given);
            return;
        }
        entries.insert(given.clone(), Arc::new(entry));
        let mut bytes: usize = entries.values().map(|entry| entry.body.len()).sum();
        while (entries.len() > MAX_ENTRIES || bytes > MAX_BYTES)
            && let Some((oldest, entry)) = entries.iter().min_by_key(|(_, entry)| entry.asked_at)
        {
            bytes -= entry.body.len();
            let oldest = oldest.clone();
            entries.remove(&oldest);
        }
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<Uri, Arc<Entry>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entry {
    pub(super) fn new(
        url: Uri,
        asked_with: &HeaderMap,
        asked_at: Instant,
        reply: http::Response<Bytes>,
    ) -> Self {
        let (head, body) = reply.into_parts();
        let mut entry = Self {
            body,
            url,
            asked_with: asked_with.clone(),
            headers: head.headers,
            asked_at,
        };
        // The age on arrival is the greater of what the reply states and what its date implies.
        let implied = (entry.date(DATE)).and_then(|date| date.elapsed().ok());
        if let Some(implied) = implied.filter(|implied| *implied > entry.stated_age()) {
            entry.headers.insert(AGE, implied.as_secs().into());
        }
        entry
    }

    /// The reply that a 304 stands for: this body, and these headers under the newer ones.
    pub(super) fn confirmed_by(&self, newer: HeaderMap) -> http::Response<Bytes> {
        let mut reply = http::Response::new(self.body.clone());
        let headers = reply.headers_mut();
        headers.clone_from(&self.headers);
        headers.remove(AGE);
        headers.remove(DATE);
        headers.extend(newer);
        reply
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.directive("no-cache").is_none()
            && self.asked_at.elapsed().saturating_add(self.stated_age()) < self.lifetime()
    }

    /// Whether it may stand in, however old, while no newer card can be had.
    pub(super) fn may_be_stale(&self) -> bool {
        self.directive("no-cache").is_none() && self.directive("must-revalidate").is_none()
    }

    /// The headers that ask whether it has changed.
    pub(super) fn conditions(&self) -> HeaderMap {
        [(ETAG, IF_NONE_MATCH), (LAST_MODIFIED, IF_MODIFIED_SINCE)]
            .into_iter()
            .filter_map(|(stored, asked)| Some((asked, self.headers.get(stored)?.clone())))
            .collect()
    }

    /// A lifetime that cannot be read means that the card is stale.
    fn lifetime(&self) -> Duration {
        if let Some(seconds) = self.directive("max-age") {
            return Duration::from_secs(seconds.parse().unwrap_or(0));
        }
        if !self.headers.contains_key(EXPIRES) {
            return HEURISTIC_LIFETIME;
        }
        let received = || SystemTime::now() - self.asked_at.elapsed();
        let issued = self.date(DATE).unwrap_or_else(received);
        let lifetime = (self.date(EXPIRES)).and_then(|end| end.duration_since(issued).ok());
        lifetime.unwrap_or_default()
    }

    fn stated_age(&self) -> Duration {
        let seconds = self.list(AGE).next().and_then(|age| age.parse().ok());
        Duration::from_secs(seconds.unwrap_or(0))
    }

    /// The argument of a `Cache-Control` directive, which is empty if it has none.
    fn directive(&self, wanted: &str) -> Option<&str> {
        self.list(CACHE_CONTROL).find_map(|directive| {
            let (name, argument) = directive.split_once('=').unwrap_or((directive, ""));
            (name.eq_ignore_ascii_case(wanted)).then(|| argument.trim_matches('"'))
        })
    }

    fn list(&self, name: HeaderName) -> impl Iterator<Item = &str> {
        (self.headers.get_all(name).into_iter())
            .filter_map(|value| value.to_str().ok())
            .flat_map(|list| list.split(',').map(str::trim))
    }

    fn date(&self, name: HeaderName) -> Option<SystemTime> {
        httpdate::parse_http_date(self.headers.get(name)?.to_str().ok()?).ok()
    }
}
