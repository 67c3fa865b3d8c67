//! What passes through the gateway in each direction, and what does not.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use a2akit::auth::{ApiKey, Auth, Bearer, Credential, OAuthClient};
use a2akit::client::HttpClient;
use a2akit::serve::HttpRequest;
use a2akit::{
    Agents, BoxFuture, Context, ErrorKind, Event, EventStream, Handler, Limits, Mount, Payload,
    Rate, Request, Response, Result, TaskArtifactUpdateEvent, Version,
};
use a2akit_gateway::Upstream;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};

use crate::support::*;

#[tokio::test]
async fn every_binding_and_version_streams_from_every_other() {
    let bindings = ["JSONRPC", "HTTP+JSON", "GRPC"];
    let routes = bindings.map(|binding| [(binding, Version::V1_0), (binding, Version::V0_3)]);
    let by =
        |(binding, version): (&str, Version)| a2akit::connector().binding(binding).version(version);
    let seen = Seen::default();
    let agent = agent(seen.mount(demo_server())).await;
    for outer in routes.as_flattened() {
        let upstream = Upstream::unsigned(&agent.url)
            .connector(by(*outer))
            .required();
        let gateway = run(builder().agent("", upstream)).await;
        for inner in routes.as_flattened() {
            let client = gateway.connect(by(*inner), "").await;
            let client = client.with_extension("urn:example:x").unwrap();
            let events = until(&mut stream(&client, "stream 2").await, "Completed").await;
            assert_eq!(
                events, "task Submitted|Working|0 |1 |Completed",
                "{inner:?} to {outer:?}"
            );
            assert_eq!(seen.last_headers()["a2a-extensions"], "urn:example:x");
            let mut asked = stream(&client, "ask").await;
            until(&mut asked, "InputRequired").await;
            assert!(asked.next().await.is_none());
            refused(client.get_task("missing").await, ErrorKind::TaskNotFound);
        }
    }
}

/// Streams chunks of 64 KiB for as long as they are read, and counts them.
struct Endless(Arc<AtomicUsize>);

impl Handler for Endless {
    fn call(&self, _: Request, _: Context) -> BoxFuture<'_, Result<Response>> {
        let made = self.0.clone();
        let chunk = TaskArtifactUpdateEvent {
            task_id: "t".into(),
            artifact: "x".repeat(64 << 10).into(),
            ..Default::default()
        };
        let chunk = Event::new(chunk.into(), false);
        let chunks = futures_util::stream::repeat_with(move || {
            made.fetch_add(1, Ordering::Relaxed);
            Ok(chunk.clone())
        });
        Box::pin(async { Ok(Payload::Stream(EventStream::new(chunks)).into()) })
    }
}

#[tokio::test]
async fn a_caller_that_stops_reading_stops_the_agents_stream() {
    let made = Arc::<AtomicUsize>::default();
    let agent = agent(Mount::new(
        Endless(made.clone()),
        demo_server().card().clone(),
    ))
    .await;
    let gateway = run(builder().agent("", Upstream::unsigned(&agent.url).required())).await;
    let mut events = stream(&gateway.client("").await, "go").await;
    events.next().await.unwrap().unwrap();
    eventually("the agent is held up", async || {
        let before = made.load(Ordering::Relaxed);
        tokio::time::sleep(Duration::from_millis(300)).await;
        // The buffers of four sockets hold far less than 128 MiB.
        assert!(before < 2048);
        made.load(Ordering::Relaxed) == before
    })
    .await;
    for _ in 0..=made.load(Ordering::Relaxed) {
        events.next().await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn only_listed_headers_reach_the_agent() {
    let seen = Seen::default();
    let agent = agent(seen.mount(demo_server())).await;
    let upstream = Upstream::unsigned(&agent.url).forward_header("x-request-id".parse().unwrap());
    let gateway = run(builder().auth(keys()).agent("a", upstream.required())).await;
    let trace = "0af7651916cd43dd8448eb211c80319c";
    let mut client = gateway.client_as("alice", "/a").await;
    for (name, value) in [
        ("authorization", "Bearer hers"),
        ("cookie", "session=hers"),
        ("x-request-id", "7"),
        ("traceparent", &format!("00-{trace}-b7ad6b7169203331-01")),
    ] {
        client = client.with_header(name.parse().unwrap(), value.parse().unwrap());
    }
    task(&client, "hi").await;
    let headers = seen.last_headers();
    assert_eq!(headers["x-request-id"], "7");
    assert_eq!(headers["a2akit-hops"], "1");
    assert!(headers["traceparent"].to_str().unwrap().contains(trace));
    for name in ["authorization", "cookie", "x-api-key"] {
        assert!(!headers.contains_key(name), "{name}");
    }
    assert!(!seen.0.lock().unwrap()[0].1.contains("tenant"));
}

#[tokio::test]
async fn each_callers_token_is_exchanged_once_for_one_of_the_agents() {
    let exchanges = Arc::<AtomicUsize>::default();
    let counted = exchanges.clone();
    let issue = move |request: HttpRequest| {
        counted.fetch_add(1, Ordering::Relaxed);
        async {
            let form = request.into_body().collect().await.unwrap().to_bytes();
            let mut fields = str::from_utf8(&form).unwrap().split('&');
            let user = fields
                .find_map(|field| field.strip_prefix("subject_token=outer-"))
                .unwrap();
            let token = format!(r#"{{"access_token":"inner-{user}","expires_in":3600}}"#);
            http::Response::new(Full::new(Bytes::from(token)))
        }
    };
    let issuer = a2akit::serve("127.0.0.1:0", Agents::new()).route("/token", issue);
    let issuer = Running::start(issuer).await;
    let tokens = |side: &str| {
        let admit = |scheme: Bearer, user| scheme.caller(user, &format!("{side}-{user}"));
        Auth::new().scheme(
            "token",
            ["alice", "bob"].into_iter().fold(Bearer::new(), admit),
        )
    };
    let agent = agent(Mount::from(demo_server()).auth(tokens("inner"))).await;
    let token_url = format!("{}/token", issuer.url);
    let oauth = OAuthClient::new(&token_url, "gateway", "secret", HttpClient::default()).unwrap();
    let upstream = Upstream::unsigned(&agent.url).exchange_tokens(oauth);
    let upstream = upstream.isolates_callers_itself().required();
    let gateway = run(builder().auth(tokens("outer")).agent("", upstream)).await;

    let with = async |server: &Running, token: &str| {
        let value = format!("Bearer {token}").parse().unwrap();
        (server.client("").await).with_header(http::header::AUTHORIZATION, value)
    };
    let hers = task(&with(&gateway, "outer-alice").await, "hi").await;
    for (server, token) in [(&gateway, "outer-alice"), (&agent, "inner-alice")] {
        assert_eq!(
            with(server, token).await.get_task(&hers.id).await.unwrap(),
            hers
        );
    }
    let his_view = with(&gateway, "outer-bob").await.get_task(&hers.id).await;
    refused(his_view, ErrorKind::TaskNotFound);
    assert_eq!(exchanges.load(Ordering::Relaxed), 2);

    let blind = Upstream::unsigned(&agent.url).isolates_callers_itself();
    refused(
        builder().agent("", blind).start().await,
        ErrorKind::InvalidParams,
    );
}

#[tokio::test]
async fn trouble_behind_the_gateway_is_not_the_callers_and_names_no_address() {
    let auth = Auth::new().scheme(
        "inner",
        ApiKey::header("X-Inner").caller("gateway", "right"),
    );
    let agent = agent(Mount::from(demo_server()).auth(auth)).await;
    let upstream = Upstream::unsigned(&agent.url).credential(Credential::api_key("wrong"));
    let gateway = run(builder().auth(keys()).agent("", upstream.required())).await;
    let alice = gateway.client_as("alice", "").await;
    let error = refused(alice.send_message("hi").await, ErrorKind::Internal);
    assert!(error.challenges().is_empty());
    agent.stop().await;
    let error = refused(alice.send_message("hi").await, ErrorKind::Unavailable);
    assert_eq!(error.message(), "the agent is unavailable");
}

#[tokio::test]
async fn limits_are_each_callers_own() {
    let agent = agent(demo_server()).await;
    let mut limits = Limits::default();
    limits.streams = 1;
    limits.rate = Some(Rate {
        per_second: 0.001,
        burst: 3,
    });
    let gateway = run(guarding(&agent).limits(limits)).await;
    let alice = gateway.client_as("alice", "").await;
    let subscribe = Request::SubscribeToTask(task(&alice, "ask").await.id.into());
    let _held = open(&alice, subscribe.clone()).await.unwrap();
    let error = refused(open(&alice, subscribe).await, ErrorKind::ResourceExhausted);
    assert!(error.message().contains("open streams"));
    let error = refused(alice.send_message("hi").await, ErrorKind::ResourceExhausted);
    assert!(error.retry_after().unwrap() > Duration::from_secs(60));
    task(&gateway.client_as("bob", "").await, "hi").await;
}

#[tokio::test]
async fn a_caller_over_its_rate_is_refused_without_a_wait_and_recovers() {
    const HOUR: Duration = Duration::from_secs(3600);
    let mut limits = Limits::default();
    limits.rate = Some(Rate {
        per_second: 1.0 / HOUR.as_secs_f64(),
        burst: 2,
    });
    let upstream = in_process("https://agent.example", "https://agent.example");
    let gateway = run(builder().auth(keys()).limits(limits).agent("", upstream)).await;
    // Idle connections end when the clock jumps, so each round has new ones.
    for allowed in [2, 1, 1] {
        let alice = gateway.client_as("alice", "").await;
        for _ in 0..allowed {
            task(&alice, "hi").await;
        }
        // Refusals cost the caller nothing more.
        let mut wait = Duration::ZERO;
        for _ in 0..50 {
            let error = refused(alice.send_message("hi").await, ErrorKind::ResourceExhausted);
            wait = error.retry_after().unwrap();
            assert!((HOUR / 2..=HOUR).contains(&wait), "{wait:?}");
        }
        assert_eq!(gateway.get("/agents", Some("alice")).await.0, 429);
        tokio::time::pause();
        tokio::time::advance(wait).await;
        tokio::time::resume();
    }
}
