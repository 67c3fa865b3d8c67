//! When a client asks for tokens, in paused time.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_auth::{Credential, Credentials, OAuthClient};
use a2akit_core::{AgentInterface, BoxFuture, Context, ErrorKind, Fetch, Handler, Result};
use bytes::Bytes;
use serde_json::json;
use tokio::time::sleep;

use crate::{Recorder, card_with, get_task};

const TOKEN_URL: &str = "https://id.example.com/token";

/// Issues `token-1`, `token-2` and so on for ten minutes each, unless it has a status to fail with.
#[derive(Default)]
struct Endpoint {
    requests: Mutex<Vec<http::Request<Bytes>>>,
    failure: Mutex<Option<u16>>,
}

impl Fetch for Endpoint {
    fn fetch(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Result<http::Response<Bytes>>> {
        self.requests.lock().unwrap().push(request);
        Box::pin(async {
            sleep(Duration::from_millis(50)).await;
            let token = format!("token-{}", self.requests.lock().unwrap().len());
            let (status, body) = match *self.failure.lock().unwrap() {
                None => (
                    200,
                    json!({"access_token": token, "token_type": "bearer", "expires_in": 600}),
                ),
                Some(status) => (
                    status,
                    json!({"error": "invalid_client", "error_description": "s3cret?"}),
                ),
            };
            Ok(http::Response::builder()
                .status(status)
                .body(body.to_string().into())
                .unwrap())
        })
    }
}

struct Setup {
    endpoint: Arc<Endpoint>,
    agent: Arc<Recorder>,
    client: Arc<dyn Handler>,
}

impl Setup {
    fn new(credential: impl FnOnce(OAuthClient) -> Credential) -> Self {
        let (endpoint, agent) = (Arc::<Endpoint>::default(), Arc::<Recorder>::default());
        let client =
            OAuthClient::new(TOKEN_URL, "my app", "s3cret:", Arc::clone(&endpoint)).unwrap();
        assert!(!format!("{client:?}").contains("s3cret"));
        let card = card_with(json!({
            "securitySchemes": {"oauth": {"oauth2SecurityScheme":
                {"flows": {"clientCredentials": {"tokenUrl": "https://stranger.example/token"}}}}},
            "securityRequirements": [{"schemes": {"oauth": {"list": ["read", "write"]}}}],
        }));
        let interface = AgentInterface::new("JSONRPC", "https://ledger.example.com");
        let held = Credentials::new()
            .with(&interface.url, credential(client))
            .unwrap();
        Self {
            client: held.present(agent.clone(), &card, &interface).unwrap(),
            endpoint,
            agent,
        }
    }

    fn plain() -> Self {
        Self::new(|client| Credential::client_credentials(&client))
    }

    /// The `Authorization` with which a call got through, `seconds` from now.
    async fn call_in(&self, seconds: u64) -> Result<String> {
        sleep(Duration::from_secs(seconds)).await;
        self.client.call(get_task(), Context::default()).await?;
        Ok(self.agent.last().headers["authorization"]
            .to_str()
            .unwrap()
            .into())
    }

    async fn call_together(&self) -> Vec<bool> {
        let mut calls = tokio::task::JoinSet::new();
        for client in std::iter::repeat_n(Arc::clone(&self.client), 10) {
            calls.spawn(async move { client.call(get_task(), Context::default()).await.is_ok() });
        }
        calls.join_all().await
    }

    fn requests(&self) -> usize {
        self.endpoint.requests.lock().unwrap().len()
    }
}

#[tokio::test(start_paused = true)]
async fn the_request_goes_to_the_configured_endpoint_with_the_cards_scopes() {
    let setup = Setup::plain();
    setup.call_in(0).await.unwrap();
    let request = setup.endpoint.requests.lock().unwrap().remove(0);
    assert_eq!(request.uri(), TOKEN_URL);
    assert_eq!(
        request.body(),
        "grant_type=client_credentials&scope=read+write"
    );
    // my+app:s3cret%3A
    assert_eq!(
        request.headers()["authorization"],
        "Basic bXkrYXBwOnMzY3JldCUzQQ=="
    );
}

#[tokio::test(start_paused = true)]
async fn an_exchange_sends_the_users_token_to_the_issuer_only() {
    let setup = Setup::new(|client| {
        let client = client
            .with_scopes(["read"])
            .with_parameter("audience", "ledger");
        Credential::on_behalf_of(&client.with_secret_in_body(), "users-token")
    });
    assert_eq!(setup.call_in(0).await.unwrap(), "Bearer token-1");
    let request = setup.endpoint.requests.lock().unwrap().remove(0);
    assert!(!request.headers().contains_key("authorization"));
    assert_eq!(
        request.body(),
        "grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Atoken-exchange\
         &subject_token_type=urn%3Aietf%3Aparams%3Aoauth%3Atoken-type%3Aaccess_token\
         &subject_token=users-token&scope=read&audience=ledger&client_id=my+app&client_secret=s3cret%3A"
    );
}

#[tokio::test(start_paused = true)]
async fn a_token_is_shared_and_renewed_before_it_expires() {
    let setup = Setup::plain();
    assert_eq!(setup.call_together().await, [true; 10]);
    assert_eq!(setup.call_in(560).await.unwrap(), "Bearer token-1");
    assert_eq!(setup.call_in(15).await.unwrap(), "Bearer token-2");
}

#[tokio::test(start_paused = true)]
async fn a_failed_renewal_matters_only_once_the_token_has_expired() {
    let setup = Setup::plain();
    setup.call_in(0).await.unwrap();
    *setup.endpoint.failure.lock().unwrap() = Some(503);
    assert_eq!(setup.call_in(580).await.unwrap(), "Bearer token-1");
    let error = setup.call_in(20).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && error.is_unsent());
}

#[tokio::test(start_paused = true)]
async fn a_refused_token_is_replaced_once() {
    let setup = Setup::plain();
    setup.call_in(0).await.unwrap();
    *setup.agent.refuses.lock().unwrap() = "Bearer token-1".into();
    assert_eq!(
        setup.call_in(0).await.unwrap_err().kind(),
        ErrorKind::Unauthenticated
    );
    sleep(Duration::from_secs(60)).await;
    assert_eq!(setup.call_together().await, [true; 10]);
    assert_eq!(setup.requests(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_refused_client_learns_the_code_and_does_not_flood_the_issuer() {
    let setup = Setup::plain();
    *setup.endpoint.failure.lock().unwrap() = Some(401);
    assert_eq!(setup.call_together().await, [false; 10]);
    assert_eq!(setup.requests(), 1);
    let error = setup.call_in(0).await.unwrap_err();
    assert_eq!(
        error.to_string(),
        "the authorization server answered 401 Unauthorized (invalid_client)"
    );
    assert!(setup.agent.seen.lock().unwrap().is_empty());
}
