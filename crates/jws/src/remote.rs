//! Key sets that are fetched from a URL.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;

use a2akit_core::{BoxFuture, Fetch, Origins, confidential_url};
use bytes::Bytes;
use http::header::{ACCEPT, CACHE_CONTROL};
use http::{HeaderMap, Uri};
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use crate::{KeyError, KeySet, VerifyError};

/// Anyone can name an unknown key, so this is the fastest that they can make us fetch.
const MIN_REFRESH: Duration = Duration::from_secs(30);
/// With no keys at all nothing verifies, so a failed fetch is repeated sooner.
const MIN_RETRY: Duration = Duration::from_secs(2);
/// How long a set is kept when its reply does not say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(5 * 60);
/// The longest that a withdrawn key goes on verifying, also while its host cannot be reached.
const MAX_LIFETIME: Duration = Duration::from_secs(60 * 60);
const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: usize = 1024 * 1024;
/// A card chooses its `jku`, so this bounds both memory and the fetches in one `MIN_REFRESH`.
const MAX_LINKED_SETS: usize = 32;

/// A JWK Set at a URL, fetched when it is first needed and then cached.
///
/// It is kept for the reply's `max-age` (between 30 seconds and an hour; five minutes without one).
/// An unknown key id refreshes it, at most every 30 seconds. One fetch is in flight at a time. While
/// fetches fail, the last set serves until it is an hour old.
pub struct RemoteKeySet {
    source: Arc<Source>,
    cached: RwLock<Option<Cached>>,
    refresh: tokio::sync::Mutex<Refresh>,
}

struct Source {
    url: Uri,
    /// If set, `url` is this issuer's discovery document, which says where the keys are.
    issuer: Option<String>,
    fetch: Arc<dyn Fetch>,
}

#[derive(Clone)]
struct Cached {
    keys: Arc<KeySet>,
    fetched: Instant,
    lifetime: Duration,
}

#[derive(Default)]
struct Refresh {
    started: Option<Instant>,
    /// Kept here, not in the caller's future, so that the next caller finishes it if that one leaves.
    pending: Option<BoxFuture<'static, Result<(KeySet, Duration), String>>>,
    failure: Option<String>,
}

impl RemoteKeySet {
    /// The key set at `url`, which must be HTTPS unless it is on loopback.
    pub fn new(url: &str, fetch: impl Fetch) -> Result<Self, KeyError> {
        Ok(Self::of(Source {
            url: parse_url(url)?,
            issuer: None,
            fetch: Arc::new(fetch),
        }))
    }

    /// The key set that the OpenID Connect or RFC 8414 document at `url` names. The document must be
    /// that of `issuer`.
    pub fn discovered(url: &str, issuer: &str, fetch: impl Fetch) -> Result<Self, KeyError> {
        let issuer = Some(issuer.to_owned());
        Ok(Self::of(Source {
            url: parse_url(url)?,
            issuer,
            fetch: Arc::new(fetch),
        }))
    }

    /// The keys, fetched again if they are old or lack `key_id`. Cancel-safe.
    pub async fn keys(&self, key_id: Option<&str>) -> Result<Arc<KeySet>, VerifyError> {
        let has_key = |cached: &Cached| cached.keys.named(key_id).next().is_some();
        let mut refresh = match self.usable().filter(has_key) {
            Some(cached) if cached.is_fresh() => return Ok(cached.keys),
            Some(stale) => match self.refresh.try_lock() {
                Ok(refresh) => refresh,
                Err(_) => return Ok(stale.keys),
            },
            None => self.refresh.lock().await,
        };
        self.refresh_if_due(&mut refresh).await;
        match (self.usable(), &refresh.failure) {
            (Some(cached), failure) if failure.is_none() || has_key(&cached) => Ok(cached.keys),
            (_, failure) => Err(VerifyError::KeysUnavailable(
                failure.clone().unwrap_or_default(),
            )),
        }
    }

    fn of(source: Source) -> Self {
        Self {
            source: Arc::new(source),
            cached: RwLock::default(),
            refresh: Default::default(),
        }
    }

    fn usable(&self) -> Option<Cached> {
        let cached = self
            .cached
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        cached.filter(|cached| cached.fetched.elapsed() < MAX_LIFETIME)
    }

    async fn refresh_if_due(&self, refresh: &mut Refresh) {
        let pause = match (&refresh.pending, self.usable()) {
            (Some(_), _) => TIMEOUT,
            (None, Some(_)) => MIN_REFRESH,
            (None, None) => MIN_RETRY,
        };
        if refresh
            .started
            .is_none_or(|started| started.elapsed() >= pause)
        {
            refresh.started = Some(Instant::now());
            refresh.pending = Some(Box::pin(Arc::clone(&self.source).load()));
        }
        let (Some(pending), Some(started)) = (&mut refresh.pending, refresh.started) else {
            return;
        };
        let loaded = timeout_at(started + TIMEOUT, pending).await;
        refresh.pending = None;
        refresh.failure = None;
        match loaded.unwrap_or_else(|_| Err("there was no answer in time".into())) {
            Ok((keys, lifetime)) => {
                let cached = Cached {
                    keys: Arc::new(keys),
                    fetched: started,
                    lifetime,
                };
                *self.cached.write().unwrap_or_else(PoisonError::into_inner) = Some(cached);
            }
            Err(reason) => {
                tracing::warn!(
                    host = self.source.url.host(),
                    reason,
                    "cannot fetch a key set"
                );
                // The pause counts from now, or all who queued behind a slow failure would repeat it.
                refresh.started = Some(Instant::now());
                refresh.failure = Some(reason);
            }
        }
    }

    /// Whether forgetting the set neither loses keys in use nor lifts the bound on fetches.
    fn is_idle(&self) -> bool {
        let is_quiet = |refresh: tokio::sync::MutexGuard<'_, Refresh>| {
            refresh
                .started
                .is_none_or(|started| started.elapsed() >= MIN_REFRESH)
        };
        !self.usable().is_some_and(|c| c.is_fresh()) && self.refresh.try_lock().is_ok_and(is_quiet)
    }
}

impl fmt::Debug for RemoteKeySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = &self.source.url;
        (f.debug_struct("RemoteKeySet")
            .field("host", &url.host())
            .field("path", &url.path()))
        .finish_non_exhaustive()
    }
}

impl Cached {
    fn is_fresh(&self) -> bool {
        self.fetched.elapsed() < self.lifetime
    }
}

impl Source {
    async fn load(self: Arc<Self>) -> Result<(KeySet, Duration), String> {
        let url = match &self.issuer {
            Some(issuer) => self.discover(issuer).await?,
            None => self.url.clone(),
        };
        let reply = self.get(url).await?;
        let keys = KeySet::from_published(reply.body()).map_err(|error| error.0)?;
        Ok((keys, lifetime(reply.headers())))
    }

    async fn discover(&self, issuer: &str) -> Result<Uri, String> {
        let reply = self.get(self.url.clone()).await?;
        let document: Value = serde_json::from_slice(reply.body())
            .map_err(|error| format!("the discovery document is not JSON: {error}"))?;
        if document["issuer"] != issuer {
            let found = &document["issuer"];
            return Err(format!(
                "the discovery document is of the issuer {found}, not {issuer:?}"
            ));
        }
        let url = document["jwks_uri"]
            .as_str()
            .ok_or("the discovery document has no jwks_uri")?;
        let url = parse_url(url).map_err(|error| error.0)?;
        if self.url.scheme_str() == Some("https") && url.scheme_str() != Some("https") {
            return Err("the discovery document's jwks_uri is not https".into());
        }
        Ok(url)
    }

    async fn get(&self, url: Uri) -> Result<http::Response<Bytes>, String> {
        let request = http::Request::get(url)
            .header(ACCEPT, "application/json")
            .body(Bytes::new());
        let request = request.map_err(|error| error.to_string())?;
        let reply = self
            .fetch
            .fetch(request)
            .await
            .map_err(|error| error.to_string())?;
        if !reply.status().is_success() {
            return Err(format!("the answer was {}", reply.status()));
        }
        if reply.body().len() > MAX_BODY_BYTES {
            return Err("the answer is larger than 1 MiB".into());
        }
        Ok(reply)
    }
}

/// The key sets that signatures name in their `jku`.
pub(crate) struct LinkedKeySets {
    hosts: Origins,
    fetch: Arc<dyn Fetch>,
    sets: Mutex<HashMap<Uri, Arc<RemoteKeySet>>>,
}

impl LinkedKeySets {
    pub(crate) fn new(hosts: Origins, fetch: Arc<dyn Fetch>) -> Self {
        Self {
            hosts,
            fetch,
            sets: Mutex::default(),
        }
    }

    /// The set at `url`, if that may be followed. With a query it may not: that would give one
    /// set endless names, and could ask the host to echo a key.
    pub(crate) fn at(&self, url: &str) -> Option<Arc<RemoteKeySet>> {
        let url = parse_url(url)
            .ok()
            .filter(|uri| self.hosts.contains_url(url) && uri.query().is_none())?;
        let mut sets = self.sets.lock().unwrap_or_else(PoisonError::into_inner);
        if sets.len() >= MAX_LINKED_SETS && !sets.contains_key(&url) {
            sets.retain(|_, set| Arc::strong_count(set) > 1 || !set.is_idle());
            if sets.len() >= MAX_LINKED_SETS {
                return None;
            }
        }
        let source = Source {
            url: url.clone(),
            issuer: None,
            fetch: Arc::clone(&self.fetch),
        };
        Some(Arc::clone(
            sets.entry(url)
                .or_insert_with(|| Arc::new(RemoteKeySet::of(source))),
        ))
    }
}

impl fmt::Debug for LinkedKeySets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LinkedKeySets")
            .field("hosts", &self.hosts)
            .finish_non_exhaustive()
    }
}

fn parse_url(url: &str) -> Result<Uri, KeyError> {
    confidential_url(url)
        .map_err(|error| KeyError(format!("keys cannot be fetched from there: {error}")))
}

fn lifetime(headers: &HeaderMap) -> Duration {
    let seconds = (headers.get_all(CACHE_CONTROL).iter())
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','))
        .filter_map(|directive| match &*directive.trim().to_ascii_lowercase() {
            "no-store" | "no-cache" => Some(0),
            directive => directive.strip_prefix("max-age=")?.parse().ok(),
        })
        .min();
    seconds
        .map_or(DEFAULT_LIFETIME, Duration::from_secs)
        .clamp(MIN_REFRESH, MAX_LIFETIME)
}
