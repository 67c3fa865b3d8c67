//! The trace context, the hop count and baggage, with no subscriber and no code in the agents.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use a2akit::{
    BoxFuture, Client, Context, ErrorKind, Handler, Lineage, MAX_HOPS, Mount, Origins, Request,
    Response, Result, Server, TaskState, Turn, demo,
};

use super::support::*;

#[tokio::test]
async fn trace_and_hops_go_along_on_every_route_and_baggage_does_not() {
    let (last, mut seen) = witness().await;
    for route in routes() {
        let middle = start(front("Middle", &last, route.clone())).await;
        let first = start(front("First", &middle, route.clone())).await;
        let sent = [
            ("traceparent", PARENT),
            ("tracestate", "a=1,b=2"),
            ("baggage", "budget=40"),
        ];
        let client = with_headers(&route.connect(first.as_str()).await.unwrap(), &sent);
        assert_eq!(task(&client, "hello").await.text(), "hello");

        let seen = seen.recv().await.unwrap();
        assert_eq!(header(&seen, "traceparent"), Some(PARENT), "{route:?}");
        assert_eq!(header(&seen, "tracestate"), Some("a=1,b=2"));
        assert_eq!(header(&seen, "a2akit-hops"), Some("2"));
        assert_eq!(header(&seen, "baggage"), None);
    }
}

#[tokio::test]
async fn a_plain_call_inherits_in_a_turn_and_carries_nothing_outside_one() {
    let (last, mut seen) = witness().await;
    let next = connect(&last).await;
    next.send_message("ping").await.unwrap();
    let outside = seen.recv().await.unwrap();
    assert!(!outside.contains_key("traceparent") && !outside.contains_key("a2akit-hops"));

    let agent = move |turn: Turn| {
        let next = next.clone();
        async move {
            next.send_message("ping").await?;
            let spawned = async move { next.send_message("ping").await };
            let reply = tokio::spawn(Lineage::current().scope(spawned)).await??;
            Ok(turn.reply(reply.text()))
        }
    };
    let first = connect(&start(Server::builder(card("First"), agent)).await).await;
    let first = with_headers(&first, &[("traceparent", PARENT)]);
    assert_eq!(first.send_message("go").await.unwrap().text(), "pong");
    for _ in 0..2 {
        let inside = seen.recv().await.unwrap();
        assert_eq!(header(&inside, "traceparent"), Some(PARENT));
        assert_eq!(header(&inside, "a2akit-hops"), Some("1"));
    }
}

#[tokio::test]
async fn baggage_goes_only_to_listed_origins() {
    let (listed, mut seen_by_listed) = witness().await;
    let (other, mut seen_by_other) = witness().await;
    let connector = a2akit::connector().share_baggage_with(Origins::parse([&listed]).unwrap());
    let budget = Lineage::default()
        .with_baggage("budget", "40 cents")
        .unwrap();
    for url in [&listed, &other] {
        let client = connector.connect(url.as_str()).await.unwrap();
        budget.clone().scope(client.delegate("ping")).await.unwrap();
    }
    let baggage = |seen| header(&seen, "baggage").map(str::to_owned);
    assert_eq!(
        baggage(seen_by_listed.recv().await.unwrap()).unwrap(),
        "budget=40%20cents"
    );
    assert_eq!(baggage(seen_by_other.recv().await.unwrap()), None);
}

#[tokio::test]
async fn a_proxy_passes_the_trace_counts_a_hop_and_guards_baggage() {
    let (last, mut seen) = witness().await;
    for route in routes() {
        let proxy = Mount::new(route.connect(last.as_str()).await.unwrap(), demo::card());
        let sent = [
            ("traceparent", PARENT),
            ("a2akit-hops", "3"),
            ("baggage", "budget=40"),
        ];
        let client = with_headers(&connect(&serve(proxy).await).await, &sent);
        client.send_message("ping").await.unwrap();

        let seen = seen.recv().await.unwrap();
        assert_eq!(header(&seen, "traceparent"), Some(PARENT), "{route:?}");
        assert_eq!(header(&seen, "a2akit-hops"), Some("4"));
        assert_eq!(header(&seen, "baggage"), None);
    }
}

#[tokio::test]
async fn an_agent_that_delegates_to_itself_is_stopped() {
    for route in routes() {
        let own = Arc::new(OnceLock::new());
        let agent = front_of("Loop", own.clone()).delegates(route.clone());
        let url = start(agent.allow_anonymous_listing()).await;
        own.set(url.clone()).unwrap();
        let ended = task(&connect(&url).await, "hello").await;
        assert_eq!(ended.status.state, TaskState::Failed);
        assert_eq!(
            tasks_at(&url).await.len(),
            usize::from(MAX_HOPS) + 1,
            "{route:?}"
        );
    }
}

#[derive(Default)]
struct LateProxy {
    next: OnceLock<Client>,
    calls: AtomicUsize,
}

impl Handler for LateProxy {
    fn call(&self, request: Request, context: Context) -> BoxFuture<'_, Result<Response>> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        self.next.get().unwrap().call(request, context)
    }
}

#[tokio::test]
async fn a_proxy_that_points_at_itself_is_stopped_without_retries() {
    for route in routes() {
        let proxy = Arc::<LateProxy>::default();
        let url = serve(Mount::new(proxy.clone(), demo::card())).await;
        let client = route.connect(url.as_str()).await.unwrap();
        proxy.next.set(client.clone()).unwrap();
        let error = client.get_task("any").await.unwrap_err();
        assert!(error.message().contains("delegation loop"), "{error}");
        assert_eq!(
            proxy.calls.load(Ordering::Relaxed),
            usize::from(MAX_HOPS) + 2,
            "{route:?}"
        );
    }
}

#[tokio::test]
async fn a_bad_hop_count_is_refused_and_a_bad_trace_is_dropped() {
    let (last, mut seen) = witness().await;
    let first = start(front("First", &last, a2akit::connector())).await;
    for binding in BINDINGS {
        let client = a2akit::connector()
            .binding(binding)
            .connect(first.as_str())
            .await
            .unwrap();
        let miscounted = with_headers(&client, &[("a2akit-hops", "many")]);
        let error = miscounted.send_message("hello").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidRequest);
        assert!(error.message().contains("a2akit-hops"), "{error}");

        task(
            &with_headers(&client, &[("traceparent", "00-junk")]),
            "hello",
        )
        .await;
        assert_eq!(header(&seen.recv().await.unwrap(), "traceparent"), None);
    }
}

#[tokio::test]
async fn webhooks_carry_the_trace_and_no_baggage() {
    let (url, mut posts) = receiver();
    let client = connect(&start(posting(demo::builder())).await).await;
    let client = with_headers(
        &client,
        &[("traceparent", PARENT), ("baggage", "budget=40")],
    );
    task(&client, with_webhook("hello", &url)).await;
    let post = posts.recv().await.unwrap();
    assert_eq!(header(&post, "traceparent"), Some(PARENT));
    assert_eq!(header(&post, "baggage"), None);
}

#[tokio::test]
async fn a_deadline_ends_the_call_and_neither_task() {
    let (last, mut seen) = witness().await;
    let grpc = a2akit::connector().binding("GRPC");
    let first = front("First", &last, grpc.clone()).allow_anonymous_listing();
    let first = start(first).await;
    let client = grpc.connect(first.as_str()).await.unwrap();
    client.list_tasks(Default::default()).await.unwrap();

    let hurried = client.with_timeout(Duration::from_secs(1));
    let error = hurried.send_message("sleep 2000").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DeadlineExceeded);
    assert_eq!(header(&seen.recv().await.unwrap(), "grpc-timeout"), None);
    until_states(&first, &[TaskState::Completed]).await;
}

#[tokio::test]
async fn a_turn_that_replaces_one_waiting_for_authorization_keeps_its_trace() {
    let agent = Server::builder(card("Guarded"), async |turn: Turn| -> a2akit::AgentResult {
        let is_answer = turn.is_answer();
        let task = turn.start().await?;
        if !is_answer {
            task.wait_for_auth("Sign in.", std::future::pending::<()>())
                .await?;
        }
        task.artifact(format!("{:?}", Lineage::current().trace_id()))
            .await?;
        Ok(task.complete())
    });
    let client = local(&agent.build().unwrap());
    let waiting = task(&with_headers(&client, &[("traceparent", PARENT)]), "go").await;
    assert!(
        task(&client, answer(&waiting, "here"))
            .await
            .text()
            .contains(TRACE_ID)
    );
}
