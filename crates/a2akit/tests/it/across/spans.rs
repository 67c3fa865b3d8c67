//! What an OpenTelemetry exporter is given.

use a2akit::{AgentInterface, Mount, TaskState, demo};
use opentelemetry::trace::{SpanKind, TracerProvider};
use opentelemetry_sdk::trace::{InMemorySpanExporter, SdkTracerProvider, SpanData};
use tracing::subscriber::DefaultGuard;
use tracing::{Dispatch, Instrument};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;

use super::support::*;

/// Collects the spans of this thread, which runs all of a test's servers.
struct Collector {
    exporter: InMemorySpanExporter,
    _installed: (DefaultGuard, Dispatch),
}

impl Collector {
    fn install() -> Self {
        // With one subscriber alive, `tracing` lets whichever thread first reaches a span decide
        // for all whether it is enabled.
        let second = Dispatch::new(tracing::subscriber::NoSubscriber::new());
        let exporter = InMemorySpanExporter::default();
        let provider = SdkTracerProvider::builder().with_simple_exporter(exporter.clone());
        let layer = tracing_opentelemetry::layer().with_tracer(provider.build().tracer("test"));
        let ours = Targets::new()
            .with_target("a2akit", LevelFilter::TRACE)
            .with_target("it", LevelFilter::TRACE);
        let subscriber = tracing_subscriber::registry().with(ours).with(layer);
        Self {
            exporter,
            _installed: (tracing::subscriber::set_default(subscriber), second),
        }
    }

    /// The spans, once this many have ended.
    async fn spans(&self, count: usize) -> Vec<SpanData> {
        let ended = || self.exporter.get_finished_spans().unwrap();
        until(async || ended().len() >= count).await;
        assert_eq!(ended().len(), count);
        ended()
    }
}

fn attribute(span: &SpanData, key: &str) -> Option<String> {
    let found = span.attributes.iter().find(|pair| pair.key.as_str() == key);
    found.map(|pair| pair.value.to_string())
}

fn label(span: &SpanData) -> String {
    let detail = attribute(span, "agent").or_else(|| attribute(span, "binding"));
    format!("{} {}", span.name, detail.unwrap_or_default())
        .trim()
        .to_owned()
}

/// The spans from the root down to `leaf`.
fn path_to<'a>(spans: &'a [SpanData], leaf: &str) -> Vec<&'a SpanData> {
    let parent = |child: &&SpanData| {
        let is_parent = |span: &&SpanData| span.span_context.span_id() == child.parent_span_id;
        spans.iter().find(is_parent)
    };
    let leaf = spans.iter().rfind(|span| label(span) == leaf);
    let mut path: Vec<_> = std::iter::successors(leaf, parent).collect();
    path.reverse();
    path
}

fn trace_id(span: &SpanData) -> String {
    span.span_context.trace_id().to_string()
}

#[tokio::test]
async fn one_connected_trace_crosses_three_agents_on_three_bindings() {
    let collector = Collector::install();
    let over = |binding| a2akit::connector().binding(binding);
    let last = start(demo::builder()).await;
    let middle = start(front("Middle", &last, over(AgentInterface::GRPC))).await;
    let first = start(front("First", &middle, over(AgentInterface::REST))).await;
    let client = over(AgentInterface::JSONRPC)
        .connect(first.as_str())
        .await
        .unwrap();
    let done = task(&client, "stream 500")
        .instrument(tracing::info_span!("job"))
        .await;
    assert_eq!(done.status.state, TaskState::Completed);

    // Ten in all, so none of the 500 chunks has its own.
    let spans = collector.spans(10).await;
    let path = path_to(&spans, "a2a.turn a2akit demo");
    assert_eq!(
        path.iter().copied().map(label).collect::<Vec<_>>(),
        [
            "job",
            "a2a.call JSONRPC",
            "a2a.request First",
            "a2a.turn First",
            "a2a.call HTTP+JSON",
            "a2a.request Middle",
            "a2a.turn Middle",
            "a2a.call GRPC",
            "a2a.request a2akit demo",
            "a2a.turn a2akit demo",
        ]
    );
    for span in &path[1..] {
        assert_eq!(trace_id(span), trace_id(path[0]));
        assert_eq!(attribute(span, "trace_id").unwrap(), trace_id(span));
        let kind = match &*span.name {
            "a2a.call" => SpanKind::Client,
            "a2a.request" => SpanKind::Server,
            _ => SpanKind::Internal,
        };
        assert_eq!(span.span_kind, kind);
    }
    assert_eq!(attribute(path[9], "outcome").unwrap(), "COMPLETED");
}

#[tokio::test]
async fn a_proxy_and_a_webhook_stay_in_the_trace() {
    let collector = Collector::install();
    let (hook, mut posts) = receiver();
    let last = connect(&start(posting(demo::builder())).await).await;
    let proxy = serve(Mount::new(last, card("Proxy"))).await;
    let sent = [("traceparent", PARENT), ("tracestate", "a=1, b=2")];
    task(
        &with_headers(&connect(&proxy).await, &sent),
        with_webhook("hello", &hook),
    )
    .await;

    let spans = collector.spans(5).await;
    let path = path_to(&spans, "a2a.turn a2akit demo");
    assert_eq!((path.len(), &*label(path[0])), (4, "a2a.request Proxy"));
    assert_eq!(path[0].parent_span_id.to_string(), PARENT[36..52]);
    let post = posts.recv().await.unwrap();
    let request = path[2].span_context.span_id();
    assert_eq!(
        header(&post, "traceparent").unwrap(),
        format!("00-{TRACE_ID}-{request}-01")
    );
    assert_eq!(header(&post, "tracestate"), Some("a=1,b=2"));
}

#[tokio::test]
async fn an_answer_stays_in_the_tasks_trace_or_links_to_it() {
    let collector = Collector::install();
    let client = connect(&start(demo::builder()).await).await;
    let waiting = task(&client, "ask").await;
    collector.spans(3).await;
    task(
        &with_headers(&client, &[("traceparent", "none")]),
        answer(&waiting, "ask"),
    )
    .await;
    collector.spans(6).await;
    task(
        &with_headers(&client, &[("traceparent", PARENT)]),
        answer(&waiting, "blue"),
    )
    .await;

    let mut turns = collector.spans(9).await;
    turns.retain(|span| span.name == "a2a.turn");
    assert_eq!(turns[1].parent_span_id, turns[0].span_context.span_id());
    assert_eq!(trace_id(&turns[1]), trace_id(&turns[0]));
    assert_eq!(trace_id(&turns[2]), TRACE_ID);
    assert_eq!(
        turns[2].links[0].span_context.span_id(),
        turns[1].span_context.span_id()
    );
}

#[tokio::test]
async fn spans_hold_no_content_and_no_secret() {
    let collector = Collector::install();
    let (hook, mut posts) = receiver();
    let last = start(demo::builder()).await;
    let first = start(posting(front("First", &last, a2akit::connector()))).await;
    for binding in BINDINGS {
        let client = a2akit::connector()
            .binding(binding)
            .connect(first.as_str())
            .await
            .unwrap();
        let sent = [
            ("authorization", "Bearer SECRET"),
            ("baggage", "user=SECRET"),
        ];
        let client = with_headers(&client, &sent);
        task(
            &client,
            with_webhook("SECRET words", &format!("{hook}?key=SECRET")),
        )
        .await;
        posts.recv().await.unwrap();
        client.get_task("SECRET-id").await.unwrap_err();
    }
    let mut spans = collector.spans(3 * 8).await;
    let failed = |span: &&SpanData| attribute(span, "error").as_deref() == Some("TASK_NOT_FOUND");
    assert_eq!(spans.iter().filter(failed).count(), 3 * 2);
    spans.retain(|span| format!("{span:?}").contains("SECRET"));
    assert_eq!(spans, []);
}
