//! Which credentials a client presents, and where.

use std::sync::Arc;

use a2akit_auth::{Credential, Credentials};
use a2akit_core::{AgentInterface, Context, ErrorKind, Result};
use serde_json::{Value, json};

use crate::{Recorder, card_with, context, get_task};

const AGENT: &str = "https://ledger.example.com";

fn holding(held: impl IntoIterator<Item = Credential>) -> Credentials {
    held.into_iter()
        .fold(Credentials::new(), |all, one| all.with(AGENT, one).unwrap())
}

/// A card with a scheme of every kind, of which the requirements name some.
fn card(requirements: &[&[&str]]) -> Value {
    let key =
        |location, name| json!({"apiKeySecurityScheme": {"location": location, "name": name}});
    let all = json!({
        "header": key("header", "X-Key"), "query": key("query", "k"), "cookie": key("cookie", "k"),
        "host": key("header", "Host"),
        "basic": {"httpAuthSecurityScheme": {"scheme": "basic"}},
        "oidc": {"openIdConnectSecurityScheme": {"openIdConnectUrl": "https://id.example.com"}},
        "tls": {"mtlsSecurityScheme": {}},
    });
    let named = |names: &[&str], value: &dyn Fn(&str) -> Value| {
        Value::from_iter(names.iter().map(|n| (*n, value(n))))
    };
    json!({
        "securitySchemes": named(&requirements.concat(), &|name| all[name].clone()),
        "securityRequirements": Value::from_iter(requirements.iter().map(|names| json!({"schemes": named(names, &|_| json!({}))}))),
    })
}

/// The headers and query that reach the agent.
async fn sent_to(
    interface: AgentInterface,
    held: &Credentials,
    card: Value,
    context: Context,
) -> Result<Vec<String>> {
    let agent = Arc::<Recorder>::default();
    held.present(agent.clone(), &card_with(card), &interface)?
        .call(get_task(), context)
        .await?;
    let seen = agent.last();
    assert!(seen.headers.values().all(|value| value.is_sensitive()));
    let headers = seen
        .headers
        .iter()
        .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()));
    let mut sent: Vec<_> = headers
        .chain(seen.uri.query().map(|query| format!("?{query}")))
        .collect();
    sent.sort();
    Ok(sent)
}

async fn sent(held: &Credentials, card: Value) -> Result<Vec<String>> {
    sent_to(
        AgentInterface::new("JSONRPC", format!("{AGENT}/a2a")),
        held,
        card,
        Context::default(),
    )
    .await
}

#[tokio::test]
async fn the_card_decides_what_is_sent_and_how() {
    let held = holding([
        Credential::api_key("a&b\n"),
        Credential::bearer("t"),
        Credential::basic("u", "p"),
    ]);
    for (requirements, expected) in [
        (&[&["header"][..]][..], &["x-key: a&b"][..]),
        (&[&["query"]], &["?k=a%26b"]),
        (&[&["cookie"]], &["cookie: k=a&b"]),
        (&[&["basic"]], &["authorization: Basic dTpw"]),
        (
            &[&["oidc", "header"]],
            &["authorization: Bearer t", "x-key: a&b"],
        ),
        (&[&["oidc"], &["header"]], &["authorization: Bearer t"]),
        (
            &[&[], &["tls"], &["oidc", "tls"], &["header"]],
            &["x-key: a&b"],
        ),
        (&[&["oidc", "tls"]], &["authorization: Bearer t"]),
        (
            &[&["oidc", "basic"], &["host"], &["cookie"]],
            &["cookie: k=a&b"],
        ),
        (&[&["tls"]], &[]),
    ] {
        assert_eq!(
            sent(&held, card(requirements)).await.unwrap(),
            expected,
            "{requirements:?}"
        );
    }
}

#[tokio::test]
async fn a_card_cannot_send_credentials_to_another_origin() {
    let held = holding([Credential::bearer("t")]);
    for url in [
        "https://stranger.example",
        "http://ledger.example.com",
        "ledger.example.com:8443",
    ] {
        let to = |card| {
            sent_to(
                AgentInterface::new("JSONRPC", url),
                &held,
                card,
                Context::default(),
            )
        };
        let error = to(card(&[&["oidc"]])).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Unauthenticated && error.is_unsent());
        assert!(to(card(&[&["oidc"], &[]])).await.unwrap().is_empty());
        assert!(to(card(&[])).await.unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_requirement_that_a_signature_left_out_does_not_make_the_call_anonymous() {
    let held = holding([Credential::api_key("k"), Credential::bearer("t")]);
    let mut without_requirement = card(&[&["header"]]);
    without_requirement["securityRequirements"].take();
    assert_eq!(
        sent(&held, without_requirement).await.unwrap(),
        ["x-key: k"]
    );

    let mut without_schemes = card(&[&["oidc"]]);
    without_schemes["securitySchemes"].take();
    for card in [without_schemes, json!({})] {
        assert_eq!(
            sent(&held, card).await.unwrap(),
            ["authorization: Bearer t"]
        );
    }
}

#[tokio::test]
async fn a_credential_can_be_kept_for_one_scheme() {
    let held = holding([
        Credential::api_key("any"),
        Credential::api_key("c").for_scheme("cookie"),
    ]);
    assert_eq!(
        sent(&held, card(&[&["cookie", "header"]])).await.unwrap(),
        ["cookie: k=c", "x-key: any"]
    );
    assert!(sent(&held, card(&[&["header", "query"]])).await.is_err());
}

#[tokio::test]
async fn ours_replace_only_those_of_the_same_name() {
    let held = holding([
        Credential::api_key("1"),
        Credential::api_key("2"),
        Credential::bearer("t"),
    ]);
    let mut forwarded = context(&[
        ("cookie", "k=old; other=x"),
        ("authorization", "Bearer old"),
    ]);
    forwarded.uri = "/?k=old&other=x".parse().unwrap();
    let interface = AgentInterface::new("JSONRPC", AGENT);
    let sent = sent_to(
        interface,
        &held,
        card(&[&["cookie", "query", "oidc"]]),
        forwarded,
    )
    .await;
    assert_eq!(
        sent.unwrap(),
        [
            "?other=x&k=2",
            "authorization: Bearer t",
            "cookie: other=x; k=1"
        ]
    );
}

#[tokio::test]
async fn what_cannot_be_sent_is_an_error_that_does_not_quote_it() {
    for (key, scheme) in [
        ("secret\r\nX-Admin: 1", "header"),
        ("secret; admin=1", "cookie"),
    ] {
        let error = sent(&holding([Credential::api_key(key)]), card(&[&[scheme]]))
            .await
            .unwrap_err();
        assert!(!format!("{error:?}").contains("secret"));
    }
    let grpc = AgentInterface::new("GRPC", "ledger.example.com:443");
    let held = holding([Credential::api_key("k")]);
    assert!(
        sent_to(grpc, &held, card(&[&["query"]]), Context::default())
            .await
            .is_err()
    );
}
