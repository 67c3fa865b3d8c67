//! Getting cards.

mod cache;
mod download;
mod reference;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use a2akit_core::{AgentCard, BoxFuture, Error, ErrorKind, Fetch, MAX_CARD_BYTES, Result, ToJson};
use bytes::Bytes;
use http::Uri;

pub use reference::CardRef;
pub(crate) use reference::origin_of;

use crate::backoff::is_transient;
use crate::connector::Access;
use crate::dispatch::Policy;
use cache::{Cache, Entry};
use download::Download;
use reference::Location;

type Reader = Arc<dyn Fn(&str) -> Result<AgentCard> + Send + Sync>;
type Verifier =
    Arc<dyn Fn(Bytes, Option<Uri>) -> BoxFuture<'static, Result<AgentCard>> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Cards {
    pub(crate) reader: Reader,
    verifier: Option<Verifier>,
    fetch: Arc<dyn Fetch>,
    cache: Cache,
}

impl Cards {
    pub(crate) fn new(fetch: Arc<dyn Fetch>, reader: Reader) -> Self {
        Self {
            reader,
            verifier: None,
            fetch,
            cache: Cache::default(),
        }
    }

    /// It starts a cache of its own, which a connector that does not verify cannot write to.
    pub(crate) fn verify_with(&mut self, verifier: Verifier) {
        self.verifier = Some(verifier);
        self.cache = Cache::default();
    }

    pub(crate) async fn card(
        &self,
        location: &Location,
        access: &Access,
        policy: Policy,
    ) -> Result<AgentCard> {
        match location {
            Location::Url(url) => self.cached(url, access, policy).await,
            Location::Value(card) if self.verifier.is_none() => Ok((**card).clone()),
            _ => (self.read(self.bytes(location, access, policy).await?, None)).await,
        }
    }

    pub(crate) async fn bytes(
        &self,
        location: &Location,
        access: &Access,
        policy: Policy,
    ) -> Result<Bytes> {
        match location {
            Location::Url(url) => Ok(self.download(url, access, None, policy).await?.body),
            Location::Json(json) => Ok(json.clone()),
            Location::Value(card) => Ok(card.to_json().into()),
            Location::File(path) => read_file(path).await,
        }
    }

    /// Only a card that reads and verifies enters the cache, so a bad one never replaces a good one.
    async fn cached(&self, url: &Uri, access: &Access, policy: Policy) -> Result<AgentCard> {
        access.admit(&origin_of(url)?, None)?;
        let known = self.cache.get(url, &access.headers);
        if let Some(fresh) = known.as_ref().filter(|known| known.is_fresh())
            && let Ok(card) = self.read(fresh.body.clone(), Some(url)).await
        {
            return Ok(card);
        }
        let error = match self.download(url, access, known.as_deref(), policy).await {
            Ok(entry) => match self.read(entry.body.clone(), Some(url)).await {
                Ok(card) => {
                    self.cache.put(url, entry);
                    return Ok(card);
                }
                Err(refused) => refused,
            },
            Err(outage) if is_transient(&outage) => outage,
            Err(error) => return Err(error),
        };
        let Some(stale) = known.filter(|known| known.may_be_stale()) else {
            return Err(error);
        };
        tracing::warn!(%error, "keeping the earlier agent card");
        (self.read(stale.body.clone(), Some(url)).await).map_err(|_| error)
    }

    async fn download(
        &self,
        given: &Uri,
        access: &Access,
        known: Option<&Entry>,
        policy: Policy,
    ) -> Result<Entry> {
        let download = Download {
            fetch: &*self.fetch,
            access,
            given,
            known,
        };
        download.run(policy.retries).await
    }

    async fn read(&self, bytes: Bytes, url: Option<&Uri>) -> Result<AgentCard> {
        if bytes.len() > MAX_CARD_BYTES {
            return Err(invalid(&format!("it is over {MAX_CARD_BYTES} bytes")));
        }
        if let Some(verify) = &self.verifier {
            return verify(bytes, url.cloned()).await.map_err(Error::outbound);
        }
        let text = std::str::from_utf8(&bytes).map_err(|_| invalid("it is not UTF-8 text"))?;
        (self.reader)(text.trim_start_matches('\u{feff}')).map_err(|error| invalid(error.message()))
    }
}

async fn read_file(path: &Path) -> Result<Bytes> {
    let owned = path.to_owned();
    let reading = tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        let mut file = File::open(owned)?.take(MAX_CARD_BYTES as u64 + 1);
        match file.read_to_end(&mut bytes)? {
            0..=MAX_CARD_BYTES => Ok(Bytes::from(bytes)),
            _ => Err(io::Error::from(io::ErrorKind::FileTooLarge)),
        }
    });
    reading.await.map_err(Error::internal)?.map_err(|cause| {
        let message = format!("cannot read the card {}: {cause}", path.display());
        Error::new(ErrorKind::InvalidParams, message).unsent()
    })
}

fn invalid(why: &str) -> Error {
    let message = format!("the agent's card is invalid: {why}");
    Error::new(ErrorKind::InvalidAgentResponse, message).outbound()
}
