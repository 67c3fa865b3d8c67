//! Signing a person in, in paused time.

use std::sync::{Arc, Mutex};

use a2akit_auth::{OAuthClient, OAuthEndpoints, OAuthToken};
use a2akit_core::{BoxFuture, ErrorKind, Fetch, Result};
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::time::Instant;

/// Gives its answers in turn, and the last one from then on.
struct Script {
    answers: Vec<Value>,
    /// The second at which each request came, and its body.
    requests: Mutex<Vec<(u64, Bytes)>>,
    start: Instant,
}

impl Fetch for Script {
    fn fetch(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        let mut requests = self.requests.lock().unwrap();
        let answer = &self.answers[requests.len().min(self.answers.len() - 1)];
        requests.push((self.start.elapsed().as_secs(), request.into_body()));
        let reply =
            http::Response::builder().status(if answer["error"].is_null() { 200 } else { 400 });
        Box::pin(std::future::ready(Ok(reply
            .body(answer.to_string().into())
            .unwrap())))
    }
}

fn script(answers: impl Into<Vec<Value>>) -> (Arc<Script>, OAuthClient) {
    let script = Arc::new(Script {
        answers: answers.into(),
        requests: Mutex::default(),
        start: Instant::now(),
    });
    let client = OAuthClient::public("https://id.example.com/token", "cli", Arc::clone(&script));
    (script, client.unwrap().with_scopes(["tasks"]))
}

fn started(user_code: &str) -> Value {
    json!({"device_code": "d", "user_code": user_code, "verification_uri": "https://id.example.com/go",
           "interval": 2, "expires_in": 60})
}

const DEVICE: &str = "https://id.example.com/device";

#[tokio::test(start_paused = true)]
async fn a_device_login_polls_as_told_and_its_token_can_be_saved_and_refreshed() {
    let (server, client) = script([
        started("WDJB"),
        json!({"error": "authorization_pending"}),
        json!({"error": "slow_down"}),
        json!({"access_token": "first", "refresh_token": "again", "expires_in": "10"}),
        json!({"access_token": "second", "expires_in": 600}),
    ]);
    let login = client.device_login(DEVICE).await.unwrap();
    assert_eq!(
        (login.url(), login.user_code()),
        ("https://id.example.com/go", "WDJB")
    );
    let saved = serde_json::to_string(&login.finish().await.unwrap()).unwrap();

    let token: OAuthToken = serde_json::from_str(&saved).unwrap();
    assert!(token.is_expiring() && !format!("{token:?}").contains("first"));
    let token = client.refresh(&token).await.unwrap();
    assert!(!token.is_expiring());
    assert_eq!(
        (&*token.access_token, token.refresh_token.as_deref()),
        ("second", Some("again"))
    );

    let (times, bodies): (Vec<_>, Vec<_>) = server.requests.lock().unwrap().drain(..).unzip();
    assert_eq!(times, [0, 2, 4, 11, 11]);
    assert_eq!(bodies[0], "scope=tasks&client_id=cli");
    assert_eq!(
        bodies[4],
        "grant_type=refresh_token&refresh_token=again&client_id=cli"
    );
}

#[tokio::test(start_paused = true)]
async fn a_device_login_ends_when_it_is_refused_or_expires() {
    for (code, kind) in [
        ("access_denied", ErrorKind::Unauthenticated),
        ("authorization_pending", ErrorKind::DeadlineExceeded),
    ] {
        let (_, client) = script([started("WDJB"), json!({"error": code})]);
        let login = client.device_login(DEVICE).await.unwrap();
        assert_eq!(login.finish().await.unwrap_err().kind(), kind);
    }
    assert!(
        script([started("\u{1b}[2J")])
            .1
            .device_login(DEVICE)
            .await
            .is_err()
    );
}

#[tokio::test]
async fn discovery_refuses_a_downgrade() {
    for (endpoint, is_good) in [
        ("https://id.example.com/token", true),
        ("http://id.example.com/token", false),
    ] {
        let (server, _) = script([json!({"token_endpoint": endpoint})]);
        let found = OAuthEndpoints::discover("https://id.example.com/metadata", &server).await;
        assert_eq!(
            found.ok().map(|found| found.token_endpoint).as_deref(),
            is_good.then_some(endpoint)
        );
    }
}

#[tokio::test]
async fn an_answer_of_over_a_mebibyte_is_refused() {
    let padded = |bytes| json!({"access_token": "t", "padding": "x".repeat(bytes)});
    let (_, client) = script([padded(1_000_000), padded(1 << 20)]);
    assert_eq!(client.client_credentials().await.unwrap().access_token, "t");
    let error = client.client_credentials().await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PayloadTooLarge);
}

#[tokio::test]
async fn plain_http_is_for_loopback_alone() {
    let (server, client) = script([json!({})]);
    let at = |url| OAuthClient::new(url, "id", "secret", Arc::clone(&server));
    assert!(at("http://127.0.0.1:1/token").is_ok());
    let remote = "http://id.example.com/";
    for error in [
        at(remote).unwrap_err(),
        client.device_login(remote).await.unwrap_err(),
        OAuthEndpoints::discover(remote, &server).await.unwrap_err(),
    ] {
        assert!(error.message().contains("use https"), "{error}");
    }
    assert!(server.requests.lock().unwrap().is_empty());
}
