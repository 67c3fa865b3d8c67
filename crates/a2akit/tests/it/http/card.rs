use a2akit::{AgentCard, AgentCardSignature, AgentInterface, Mount};
use serde_json::json;

use super::support::{Answer, Running, Scripted, refused};

const GET: &str = "GET /.well-known/agent-card.json";

/// The URLs of the JSON-RPC, REST and gRPC interfaces.
fn urls(card: &Answer) -> Vec<String> {
    let card: AgentCard = serde_json::from_slice(&card.body).unwrap();
    let current = card
        .supported_interfaces
        .into_iter()
        .filter(|it| it.protocol_version == "1.0");
    current.map(|interface| interface.url).collect()
}

fn signed(mount: Mount) -> Mount {
    mount.sign_with(|card| {
        let signature = card.supported_interfaces[0].url.clone();
        card.signatures.push(AgentCardSignature {
            signature,
            ..Default::default()
        });
        Ok(())
    })
}

#[tokio::test]
async fn both_cards_list_what_is_mounted() {
    let server = Running::start(Scripted::echo().serve()).await;
    let expected = [
        server.url.clone(),
        server.url.clone(),
        server.address.to_string(),
    ];
    for path in [
        AgentCard::PATH,
        "/.well-known/agent.json",
        "/extendedAgentCard",
    ] {
        assert_eq!(urls(&server.get(path).await), expected);
    }
    let server = Running::start(Scripted::echo().serve().bindings([AgentInterface::REST])).await;
    let card = server.get(AgentCard::PATH).await;
    assert_eq!(
        card.json()["supportedInterfaces"][0]["protocolBinding"],
        "HTTP+JSON"
    );
    assert_eq!(urls(&card).len(), 1);
    assert_eq!(
        server.post("/", "{}").await.refusal(),
        refused(404, "METHOD_NOT_FOUND")
    );
}

#[tokio::test]
async fn the_card_can_be_cached() {
    let server = Running::start(Scripted::echo().serve()).await;
    let card = server.get(AgentCard::PATH).await;
    assert!(card.header("cache-control").contains("max-age="));
    let (etag, date) = (card.header("etag"), card.header("last-modified"));
    let weak_in_list = format!("\"x\", W/{etag}");
    for (conditions, status) in [
        (&[("if-none-match", etag)][..], 304),
        (&[("if-none-match", &weak_in_list)], 304),
        (&[("if-modified-since", date)], 304),
        (
            &[("if-modified-since", "Sun, 06 Nov 1994 08:49:37 GMT")],
            200,
        ),
        (
            &[("if-none-match", "\"x\""), ("if-modified-since", date)],
            200,
        ),
    ] {
        let answer = server.ask(GET, conditions, "").await;
        assert_eq!(
            (answer.status, answer.header("etag")),
            (status, etag),
            "{conditions:?}"
        );
        assert_eq!(answer.body.is_empty(), status == 304);
    }
    assert_eq!(server.post(AgentCard::PATH, "{}").await.status, 405);
}

#[tokio::test]
async fn any_origin_may_read_the_card() {
    let server = Running::start(Scripted::echo().serve()).await;
    for (line, status) in [(GET, 200), ("OPTIONS /.well-known/agent-card.json", 204)] {
        let answer = server
            .ask(line, &[("origin", "https://page.test")], "")
            .await;
        assert_eq!(
            (answer.status, answer.header("access-control-allow-origin")),
            (status, "*")
        );
    }
}

#[tokio::test]
async fn the_public_url_overrides_every_header() {
    for (url, grpc) in [
        ("https://agent.test/a2a", "agent.test:443"),
        ("http://agent.test:81", "http://agent.test:81"),
        ("https://localhost:8443", "https://localhost:8443"),
    ] {
        let serve = Scripted::echo()
            .serve()
            .public_url(format!("{url}/"))
            .trust_forwarded_headers();
        let server = Running::start(serve).await;
        let card = server
            .ask(GET, &[("x-forwarded-host", "other.test")], "")
            .await;
        assert_eq!(urls(&card), [url, url, grpc]);
    }
}

#[tokio::test]
async fn forwarded_headers_count_only_when_trusted() {
    let trusting = Running::start(Scripted::echo().serve().trust_forwarded_headers()).await;
    let wary = Running::start(Scripted::echo().serve()).await;
    for headers in [
        &[
            ("x-forwarded-host", "agent.test, inner.test"),
            ("x-forwarded-proto", "https"),
        ][..],
        &[(
            "forwarded",
            "for=_a;Host=\"agent.test:443\";proto=https, host=inner.test",
        )],
    ] {
        let card = trusting.ask(GET, headers, "").await;
        assert_eq!(urls(&card)[0], "https://agent.test");
        assert!(card.header("vary").contains("x-forwarded-host"));
        assert_eq!(urls(&wary.ask(GET, headers, "").await)[0], wary.url);
    }
    assert_eq!(
        urls(&wary.ask(GET, &[("host", "localhost:9")], "").await)[0],
        "http://localhost:9"
    );
    assert_eq!(
        urls(&wary.ask(GET, &[("host", "a\"b/c")], "").await)[0],
        wary.url
    );
}

#[tokio::test]
async fn no_caller_chooses_the_url_that_is_signed() {
    let serve = a2akit::serve("127.0.0.1:0", signed(Scripted::echo().mount()));
    let server = Running::start(serve.trust_forwarded_headers()).await;
    for line in [GET, "GET /extendedAgentCard"] {
        let headers = [("host", "localhost:9"), ("x-forwarded-host", "other.test")];
        let card = server.ask(line, &headers, "").await.json();
        assert_eq!(
            card["signatures"],
            json!([{"protected": "", "signature": server.url}])
        );
    }
}

#[tokio::test]
async fn a_wrong_setting_fails_at_start_up_and_says_what_is_wrong() {
    let agent = Scripted::echo();
    let taken = Running::start(agent.serve()).await;
    for (serve, cause) in [
        (agent.serve().public_url("agent.test"), "public URL"),
        (agent.serve().bindings(["SMTP"]), "no binding \"SMTP\""),
        (
            agent.serve().allow_origin("https://page.test/app"),
            "origin",
        ),
        (
            a2akit::serve("127.0.0.1", agent.mount()),
            "like 127.0.0.1:8080",
        ),
        (
            a2akit::serve(taken.address, agent.mount()),
            "cannot listen on 127.0.0.1",
        ),
    ] {
        let error = serve.bind().await.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
