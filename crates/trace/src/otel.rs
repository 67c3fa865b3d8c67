//! Between a lineage and OpenTelemetry's context.

use opentelemetry::Context;
use opentelemetry::trace::{SpanContext, TraceContextExt, TraceFlags};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::trace::{SAMPLED, Trace, members};
use crate::{Lineage, TraceId};

pub(crate) fn link(lineage: &Lineage, span: &Span) -> Option<Lineage> {
    // An enclosing span, such as the host's own, is the nearer parent if it is in the same trace.
    let enclosing = (Context::map_current(trace_of))
        .filter(|enclosing| lineage.trace_id().is_none_or(|id| id == enclosing.id));
    let mut own = None;
    if !span.is_disabled() {
        if let Some(trace) = lineage.trace().filter(|_| enclosing.is_none()) {
            // Without an OpenTelemetry layer this fails, and the trace passes through as it came.
            let _ = span.set_parent(Context::new().with_remote_span_context(remote(trace)));
        }
        if let Some(earlier) = lineage.details().and_then(|all| all.earlier.as_ref()) {
            span.add_link(remote(earlier));
        }
        own = trace_of(&span.context());
    }
    let trace = own.or(enclosing)?;
    Some(lineage.with(|details| (details.trace, details.earlier) = (Some(trace), None)))
}

fn trace_of(context: &Context) -> Option<Trace> {
    if !context.has_active_span() {
        return None;
    }
    let span = context.span();
    let span = span.span_context();
    span.is_valid().then(|| Trace {
        id: TraceId(u128::from_be_bytes(span.trace_id().to_bytes())),
        span: u64::from_be_bytes(span.span_id().to_bytes()),
        flags: span.trace_flags().to_u8() & SAMPLED,
        state: span.trace_state().header(),
    })
}

fn remote(trace: &Trace) -> SpanContext {
    // OpenTelemetry's parser takes neither blanks nor empty members.
    let state = members(&trace.state).collect::<Vec<_>>().join(",");
    SpanContext::new(
        trace.id.0.into(),
        trace.span.into(),
        TraceFlags::new(trace.flags),
        true,
        state.parse().unwrap_or_default(),
    )
}
