//! What a call inherits from the calls that led to it.

use std::fmt;
use std::sync::Arc;

use a2akit_core::{Error, ErrorKind, Result};
use http::{HeaderMap, HeaderName, HeaderValue};
use tracing::Span;

use crate::TraceId;
use crate::baggage::Baggage;
use crate::trace::{Trace, members};

/// The header that says how many agents and proxies a job has passed through before this call.
pub const HOPS_HEADER: HeaderName = HeaderName::from_static(HOPS);
/// A call whose [`HOPS_HEADER`] is above this is taken for part of a loop, and refused.
pub const MAX_HOPS: u8 = 16;

const HOPS: &str = "a2akit-hops";
const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";
const BAGGAGE: &str = "baggage";
const HEADERS: [&str; 4] = [HOPS, TRACEPARENT, TRACESTATE, BAGGAGE];
/// Up to the first count that is refused. A proxy sends one with each call, and static text is free.
const COUNTS: [&str; MAX_HOPS as usize + 1] = [
    "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17",
];

/// The trace, the baggage and the hop count that calls made from here will carry. Clones are cheap.
///
/// In an agent, [`current`](Self::current) is that of the message being handled. The default is the
/// start of a job: no trace, no baggage and no hops.
#[derive(Clone, Default, PartialEq)]
pub struct Lineage {
    hops: u8,
    /// Most calls have none, and so allocate nothing.
    details: Option<Arc<Details>>,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Details {
    pub(crate) trace: Option<Trace>,
    /// The trace that the job was in before an answer brought another.
    pub(crate) earlier: Option<Trace>,
    baggage: Baggage,
}

impl Lineage {
    pub(crate) const NONE: Self = Self {
        hops: 0,
        details: None,
    };

    /// The start of a job with a random trace id, for a caller that does not use OpenTelemetry.
    pub fn new_trace() -> Self {
        Self::NONE.with(|details| details.trace = Some(Trace::random()))
    }

    /// What an agent or a proxy inherits from a call with these headers. It counts as a hop.
    ///
    /// An invalid trace context or baggage entry is ignored, as the W3C specifications ask. A hop
    /// count that is invalid or above [`MAX_HOPS`] is an error to answer the call with.
    pub fn incoming(headers: &HeaderMap) -> Result<Self> {
        if !has_any(headers) {
            return Ok(Self {
                hops: 1,
                details: None,
            });
        }
        let [hops, parent, state, baggage] = HEADERS.map(|name| combined(headers, name));
        let parents = headers.get_all(TRACEPARENT).iter().count();
        let parent = if parents == 1 { &parent } else { "" };
        Ok(Self::parse(
            count_hops(&hops)? + 1,
            parent,
            &state,
            &baggage,
        ))
    }

    /// Like [`incoming`](Self::incoming), and removes those headers, as a proxy must.
    pub fn take(headers: &mut HeaderMap) -> Result<Self> {
        let lineage = Self::incoming(headers)?;
        if has_any(headers) {
            HEADERS
                .into_iter()
                .for_each(|name| drop(headers.remove(name)));
        }
        Ok(lineage)
    }

    /// The trace, if there is one.
    pub fn trace_id(&self) -> Option<TraceId> {
        self.trace().map(|trace| trace.id)
    }

    /// How many agents and proxies the job has reached, this one included.
    pub fn hops(&self) -> u8 {
        self.hops
    }

    /// A baggage entry, decoded. It is the caller's word, and nothing vouches for it.
    pub fn baggage(&self, key: &str) -> Option<String> {
        self.details()?.baggage.get(key)
    }

    /// Adds or replaces a baggage entry. It fails if the key is not an HTTP token, or the baggage
    /// would be over 8,192 bytes or 180 entries.
    pub fn with_baggage(&self, key: &str, value: &str) -> Result<Self> {
        let known = self.details().map(|details| &details.baggage);
        let baggage = known.unwrap_or(&Baggage::default()).with(key, value)?;
        Ok(self.with(|details| details.baggage = baggage))
    }

    /// Goes on from an `earlier` part of the same job: its trace and its baggage stand in for
    /// missing ones, and the higher hop count holds.
    #[must_use]
    pub fn or(self, earlier: &Self) -> Self {
        let mut merged = match earlier.details() {
            Some(old) => self.with(|new| {
                match &new.trace {
                    Some(trace) => new.earlier = old.trace.clone().filter(|old| old.id != trace.id),
                    None => new.trace.clone_from(&old.trace),
                }
                if new.baggage.as_str().is_empty() {
                    new.baggage.clone_from(&old.baggage);
                }
            }),
            None => self,
        };
        merged.hops = merged.hops.max(earlier.hops);
        merged
    }

    /// Puts a span that has not been entered into this trace, and gives the lineage of the work
    /// inside it, if that differs. It does only with the `otel` feature and an OpenTelemetry layer.
    ///
    /// If the span has a `trace_id` field, that is filled in.
    pub fn link(&self, span: &Span) -> Option<Self> {
        let linked = std::cfg_select! {
            feature = "otel" => { crate::otel::link(self, span) }
            _ => { None::<Self> }
        };
        if let Some(id) = linked.as_ref().unwrap_or(self).trace_id() {
            span.record("trace_id", tracing::field::display(id));
        }
        linked
    }

    /// Adds `traceparent` and `tracestate`, unless there is a `traceparent` already.
    pub fn write_trace(&self, headers: &mut HeaderMap) {
        if let Some(trace) = self.trace().filter(|_| !headers.contains_key(TRACEPARENT)) {
            add(headers, TRACEPARENT, &trace.parent());
            add(headers, TRACESTATE, &trace.state);
        }
    }

    /// Adds the [`HOPS_HEADER`], unless the job starts here.
    pub fn write_hops(&self, headers: &mut HeaderMap) {
        if let Some(count) = COUNTS.iter().take(self.hops.into()).next_back() {
            headers.insert(HOPS_HEADER, HeaderValue::from_static(count));
        }
    }

    /// Adds `baggage`, unless there is one already. It may be private, so choose who gets it.
    pub fn write_baggage(&self, headers: &mut HeaderMap) {
        if let Some(details) = self.details() {
            add(headers, BAGGAGE, details.baggage.as_str());
        }
    }

    /// Text to store with work that will go on later. Every later release can
    /// [restore](Self::restore) it.
    pub fn save(&self) -> String {
        let (hops, trace) = (self.hops, self.trace());
        let parent = trace.map(Trace::parent).unwrap_or_default();
        let state = trace.map_or("", |trace| &trace.state);
        let baggage = (self.details()).map_or("", |details| details.baggage.as_str());
        let saved = format!("{hops}\n{parent}\n{state}\n{baggage}");
        saved.trim_end_matches('\n').to_owned()
    }

    /// Reads what was [saved](Self::save), and leaves out what it cannot read.
    pub fn restore(saved: &str) -> Self {
        let mut lines = saved.split('\n');
        let [hops, parent, state, baggage] = [(); 4].map(|()| lines.next().unwrap_or_default());
        Self::parse(hops.parse().unwrap_or_default(), parent, state, baggage)
    }

    pub(crate) fn details(&self) -> Option<&Details> {
        self.details.as_deref()
    }

    pub(crate) fn trace(&self) -> Option<&Trace> {
        self.details()?.trace.as_ref()
    }

    pub(crate) fn with(&self, change: impl FnOnce(&mut Details)) -> Self {
        let mut details = self.details().cloned().unwrap_or_default();
        change(&mut details);
        Self {
            hops: self.hops,
            details: (details != Details::default()).then(|| Arc::new(details)),
        }
    }

    fn parse(hops: u8, parent: &str, state: &str, baggage: &str) -> Self {
        let counted = Self {
            hops,
            details: None,
        };
        counted.with(|details| {
            details.trace = Trace::parse(parent, state);
            details.baggage = Baggage::parse(baggage);
        })
    }
}

/// Baggage is left out, since it may be private.
impl fmt::Debug for Lineage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lineage")
            .field("trace_id", &self.trace_id())
            .field("hops", &self.hops)
            .finish_non_exhaustive()
    }
}

/// For the few headers of a call, this is quicker than hashing four names.
fn has_any(headers: &HeaderMap) -> bool {
    headers.keys().any(|name| HEADERS.contains(&name.as_str()))
}

/// A header that is given several times, as one list.
fn combined(headers: &HeaderMap, name: &str) -> String {
    let values = headers.get_all(name).into_iter();
    let values: Vec<_> = (values.map(|value| String::from_utf8_lossy(value.as_bytes()))).collect();
    values.join(",")
}

/// Neither error is of a kind that a client repeats, which would multiply a loop's calls.
fn count_hops(list: &str) -> Result<u8> {
    let refusal = |message: String| Error::new(ErrorKind::InvalidRequest, message);
    members(list).try_fold(0, |most: u8, count| {
        if !count.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(refusal(format!("the {HOPS} header must be a whole number")));
        }
        let hops = count.parse().ok().filter(|hops| *hops <= MAX_HOPS);
        hops.map(|hops| most.max(hops)).ok_or_else(|| {
            refusal(format!(
                "this job has passed through more than {MAX_HOPS} agents, which looks like a \
                 delegation loop"
            ))
        })
    })
}

fn add(headers: &mut HeaderMap, name: &'static str, value: &str) {
    if !value.is_empty()
        && let Ok(value) = HeaderValue::from_str(value)
    {
        headers.entry(name).or_insert(value);
    }
}
