//! Fetched key sets, in paused time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::{BoxFuture, Fetch, Origins};
use a2akit_jws::{Publisher, RemoteKeySet, Signer, TrustStore, VerifyError};
use bytes::Bytes;
use serde_json::json;
use tokio::time::{sleep, timeout};

use crate::{card, card_at, signed, signer};

const KEYS: &str = "https://keys.example.com/jwks.json";

/// Answers from a table after 100 ms, and records what it was asked.
#[derive(Default)]
struct Host {
    pages: Mutex<HashMap<String, String>>,
    asked: Mutex<Vec<String>>,
}

impl Host {
    fn serving(signer: &Signer) -> Arc<Self> {
        let host = Arc::<Self>::default();
        host.put(KEYS, signer.jwks());
        host
    }

    fn put(&self, url: &str, page: String) {
        self.pages.lock().unwrap().insert(url.into(), page);
    }

    fn fetches(&self) -> usize {
        self.asked.lock().unwrap().len()
    }
}

impl Fetch for Host {
    fn fetch(
        &self,
        request: http::Request<Bytes>,
    ) -> BoxFuture<'_, a2akit_core::Result<http::Response<Bytes>>> {
        Box::pin(async move {
            let url = request.uri().to_string();
            self.asked.lock().unwrap().push(url.clone());
            sleep(Duration::from_millis(100)).await;
            let page = self.pages.lock().unwrap().get(&url).cloned();
            let reply = http::Response::builder()
                .status(if page.is_some() { 200 } else { 503 })
                .header("cache-control", "public, max-age=120");
            Ok(reply.body(page.unwrap_or_default().into()).unwrap())
        })
    }
}

fn publisher() -> Publisher {
    Publisher::new(
        "accounts",
        Origins::parse(["https://ledger.example.com"]).unwrap(),
    )
}

fn store(host: &Arc<Host>) -> TrustStore {
    publisher()
        .with_remote_keys(RemoteKeySet::new(KEYS, Arc::clone(host)).unwrap())
        .into()
}

fn card_by(signer: &Signer) -> String {
    signed(signer, &card()).to_string()
}

async fn wait(seconds: u64) {
    sleep(Duration::from_secs(seconds)).await;
}

#[tokio::test(start_paused = true)]
async fn many_callers_share_one_fetch() {
    let signer = signer("k");
    let host = Host::serving(&signer);
    let store = store(&host);
    let mut calls = tokio::task::JoinSet::new();
    for _ in 0..20 {
        let (store, card) = (store.clone(), card_by(&signer));
        calls.spawn(async move { store.verify_online(card).await });
    }
    assert!(calls.join_all().await.iter().all(Result::is_ok));
    assert_eq!(host.fetches(), 1);
}

#[tokio::test(start_paused = true)]
async fn callers_that_leave_neither_repeat_nor_lose_the_fetch() {
    let signer = signer("k");
    let host = Host::serving(&signer);
    let (store, card) = (store(&host), card_by(&signer));
    for _ in 0..5 {
        assert!(
            timeout(Duration::from_millis(10), store.verify_online(&card))
                .await
                .is_err()
        );
    }
    assert!(store.verify_online(&card).await.is_ok());
    assert_eq!(host.fetches(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_key_refreshes_the_set_at_a_bounded_rate() {
    let (old, new) = (signer("old"), signer("new"));
    let host = Host::serving(&old);
    let store = store(&host);
    for _ in 0..10 {
        let error = store.verify_online(card_by(&new)).await.unwrap_err();
        assert_eq!(error, VerifyError::UnknownKey("new".into()));
    }
    host.put(KEYS, new.jwks());
    wait(30).await;
    assert!(store.verify_online(card_by(&new)).await.is_ok());
    assert!(store.verify_online(card_by(&old)).await.is_err());
    assert_eq!(host.fetches(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_key_stops_verifying_when_the_set_expires() {
    let signer = signer("k");
    let host = Host::serving(&signer);
    let (store, card) = (store(&host), card_by(&signer));
    assert!(store.verify_online(&card).await.is_ok());
    host.put(KEYS, json!({"keys": []}).to_string());
    wait(110).await;
    assert!(store.verify_online(&card).await.is_ok());
    wait(10).await;
    assert_eq!(
        store.verify_online(&card).await.unwrap_err(),
        VerifyError::UnknownKey("k".into())
    );
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_ridden_out_for_an_hour() {
    let signer = signer("k");
    let host = Host::serving(&signer);
    let (store, card) = (store(&host), card_by(&signer));
    assert!(store.verify_online(&card).await.is_ok());
    host.pages.lock().unwrap().clear();
    wait(3500).await;
    assert!(store.verify_online(&card).await.is_ok());
    wait(100).await;
    assert!(matches!(
        store.verify_online(&card).await,
        Err(VerifyError::KeysUnavailable(_))
    ));
    host.put(KEYS, signer.jwks());
    wait(2).await;
    assert!(store.verify_online(&card).await.is_ok());
    assert_eq!(host.fetches(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_strangers_card_causes_no_fetch() {
    let signer = signer("k");
    let host = Host::serving(&signer);
    let card = signed(&signer, &card_at("https://stranger.example")).to_string();
    assert!(store(&host).verify_online(card).await.is_err());
    assert_eq!(host.fetches(), 0);
}

#[tokio::test(start_paused = true)]
async fn jku_is_followed_only_to_allowed_hosts_and_only_so_often() {
    let signer = signer("k");
    let host = Host::serving(&signer);
    let linking = |url: &str| card_by(&signer.clone().key_set_url(url));
    let hosts = Origins::parse(["https://keys.example.com"]).unwrap();
    let store = TrustStore::from(publisher().following_jku(hosts, Arc::clone(&host)));

    for url in [
        "https://stranger.example/jwks.json",
        "http://keys.example.com/jwks.json",
        &format!("{KEYS}?1"),
    ] {
        host.put(url, signer.jwks());
        assert!(store.verify_online(linking(url)).await.is_err());
    }
    assert!(
        TrustStore::from(publisher())
            .verify_online(linking(KEYS))
            .await
            .is_err()
    );
    assert_eq!(host.fetches(), 0);

    assert!(store.verify_online(linking(KEYS)).await.is_ok());
    for number in 0..100 {
        assert!(
            store
                .verify_online(linking(&format!("{KEYS}/{number}")))
                .await
                .is_err()
        );
    }
    assert!(store.verify_online(linking(KEYS)).await.is_ok());
    assert_eq!(host.fetches(), 32);
}

#[tokio::test(start_paused = true)]
async fn discovery_checks_the_issuer_and_refuses_a_downgrade() {
    const ISSUER: &str = "https://id.example.com";
    const DOCUMENT: &str = "https://id.example.com/.well-known/openid-configuration";
    let host = Host::serving(&signer("k"));
    host.put("http://keys.example.com/", signer("k").jwks());
    for (issuer, url, is_good) in [
        (ISSUER, KEYS, true),
        ("https://other.example.com", KEYS, false),
        (ISSUER, "http://keys.example.com/", false),
    ] {
        host.put(
            DOCUMENT,
            json!({"issuer": issuer, "jwks_uri": url}).to_string(),
        );
        let remote = RemoteKeySet::discovered(DOCUMENT, ISSUER, Arc::clone(&host)).unwrap();
        assert_eq!(
            remote.keys(Some("k")).await.is_ok(),
            is_good,
            "{issuer} {url}"
        );
    }
}

#[test]
fn keys_come_by_plain_http_only_from_loopback() {
    for (url, is_good) in [
        ("http://localhost/k", true),
        ("http://keys.example/k", false),
    ] {
        assert_eq!(RemoteKeySet::new(url, Host::default()).is_ok(), is_good);
        let discovered = RemoteKeySet::discovered(url, url, Host::default());
        assert_eq!(discovered.is_ok(), is_good);
    }
}
