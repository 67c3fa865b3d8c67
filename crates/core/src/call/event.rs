//! Stream items that many readers share.

use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use futures_core::Stream;

use crate::json::field::Field;
use crate::{JsonWriter, Result, StreamResponse, ToJson};

/// Larger events keep no copy of their JSON, which would double their memory.
const CACHED_WEIGHT: usize = 16 << 10;
/// Up to this weight, much of an event is its ids and its allocations.
const SMALL_WEIGHT: usize = 1 << 10;

/// A [`StreamResponse`] that is cheap to clone, and whose JSON all of its readers share.
#[derive(Clone)]
pub struct Event(Arc<Shared>);

struct Shared {
    value: StreamResponse,
    last: bool,
    weight: usize,
    written: AtomicBool,
    json: OnceLock<Box<[u8]>>,
}

impl Event {
    /// An event, which is the `last` of its stream or not.
    pub fn new(value: StreamResponse, last: bool) -> Self {
        Self(Arc::new(Shared {
            weight: size_of::<Shared>() + value.heap_bytes(),
            value,
            last,
            written: AtomicBool::new(false),
            json: OnceLock::new(),
        }))
    }

    /// Whether the sender has said that the stream ends with this event.
    pub fn is_last(&self) -> bool {
        self.0.last
    }

    /// About how many bytes of memory the event takes.
    pub fn weight(&self) -> usize {
        self.0.weight
    }

    /// Whether the event has clones.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Whether all that the event does is to add a little content to an artifact.
    pub fn is_small_chunk(&self) -> bool {
        let StreamResponse::ArtifactUpdate(chunk) = &**self else {
            return false;
        };
        let artifact = &chunk.artifact;
        (chunk.append && self.weight() <= SMALL_WEIGHT)
            && (chunk.metadata.is_none() && artifact.metadata.is_none())
            && (artifact.name.is_empty() && artifact.description.is_empty())
            && artifact.extensions.is_empty()
    }

    /// Takes in `next` if it is a [small chunk](Self::is_small_chunk) of this event's artifact, and
    /// nobody shares this event. Applying the result is the same as applying both. Otherwise it
    /// gives `next` back.
    pub fn absorb(&mut self, next: Self) -> Option<Self> {
        let (Some(shared), StreamResponse::ArtifactUpdate(chunk)) =
            (Arc::get_mut(&mut self.0), &*next)
        else {
            return Some(next);
        };
        let StreamResponse::ArtifactUpdate(update) = &mut shared.value else {
            return Some(next);
        };
        if !next.is_small_chunk() || chunk.artifact.artifact_id != update.artifact.artifact_id {
            return Some(next);
        }
        update.last_chunk = chunk.last_chunk;
        shared.weight += chunk.artifact.parts.heap_bytes();
        shared.json.take();
        if let StreamResponse::ArtifactUpdate(mut chunk) = next.into_inner() {
            update.artifact.parts.append(&mut chunk.artifact.parts);
        }
        None
    }

    /// The value, cloned if it is shared.
    pub fn into_inner(self) -> StreamResponse {
        Arc::try_unwrap(self.0).map_or_else(|shared| shared.value.clone(), |only| only.value)
    }
}

/// The event is the last if it reports a state that has ended.
impl From<StreamResponse> for Event {
    fn from(value: StreamResponse) -> Self {
        let last = (value.status()).is_some_and(|status| status.state.is_terminal());
        Self::new(value, last)
    }
}

impl Deref for Event {
    type Target = StreamResponse;

    fn deref(&self) -> &StreamResponse {
        &self.0.value
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        self.is_last() == other.is_last() && **self == **other
    }
}

impl ToJson for Event {
    fn write_json(&self, out: &mut JsonWriter) {
        let shared = &*self.0;
        if let Some(json) = shared.json.get() {
            return out.raw(json);
        }
        let start = out.buffer().len();
        shared.value.write(out);
        // Most events have one reader, so only a second one makes a copy worth keeping.
        if shared.weight <= CACHED_WEIGHT && shared.written.swap(true, Ordering::Relaxed) {
            shared.json.get_or_init(|| out.buffer()[start..].into());
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.value.fmt(f)
    }
}

/// The events of a streaming call. An error is the last item. Dropping the stream closes it, and
/// leaves the task running.
pub struct EventStream(Pin<Box<dyn Stream<Item = Result<Event>> + Send>>);

impl EventStream {
    /// Boxes a stream.
    pub fn new(events: impl Stream<Item = Result<Event>> + Send + 'static) -> Self {
        Self(Box::pin(events))
    }

    /// The next event, or `None` at the end. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<Event>> {
        std::future::poll_fn(|cx| self.0.as_mut().poll_next(cx)).await
    }
}

impl Stream for EventStream {
    type Item = Result<Event>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.as_mut().poll_next(cx)
    }
}

impl fmt::Debug for EventStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventStream").finish_non_exhaustive()
    }
}
