//! A server signs the card that it serves, and a client requires that.

use a2akit::auth::{Auth, Credential, Requirement, WithCredentials};
use a2akit::client::HttpClient;
use a2akit::jws::{Algorithm, Publisher, RemoteKeySet, Signer, SigningKey, TrustStore, Trusting};
use a2akit::{AgentCard, ClientCredentialsOAuthFlow, ErrorKind, Origins, ToJson};
use serde_json::{Value, json};

use super::issuer::Issuer;
use super::support::{Running, WAYS, by_key, connector, mount, on_loopback, who};

fn signer() -> Signer {
    SigningKey::generate(Algorithm::Es256)
        .unwrap()
        .with_id("k")
        .into()
}

fn publisher(origin: &str) -> Publisher {
    Publisher::new("accounts", Origins::parse([origin]).unwrap())
}

fn trust(origin: &str, signer: &Signer) -> TrustStore {
    publisher(origin).with_keys(signer.key_set()).into()
}

async fn served_card(server: &Running) -> Value {
    serde_json::from_slice(&a2akit::connector().card_bytes(&*server.url).await.unwrap()).unwrap()
}

/// Serves `body` at `path`, beside an agent.
async fn publishing(path: &str, body: String) -> Running {
    let answer = move |_| std::future::ready(http::Response::new(body.clone()));
    Running::start(on_loopback(mount()).route(path, answer)).await
}

#[tokio::test]
async fn the_served_card_verifies_whole_with_the_members_of_both_versions() {
    let (signer, issuer) = (signer(), Issuer::start());
    let flow = ClientCredentialsOAuthFlow {
        token_url: format!("{}/token", issuer.url),
        ..Default::default()
    };
    let auth: Auth = (by_key().scheme("oidc", issuer.scheme()))
        .scheme("oauth", issuer.scheme().oauth2(flow))
        .allow_anonymous();
    let server = Running::agents(mount().sign(signer.clone()).auth(auth)).await;
    let (card, store) = (served_card(&server).await, trust(&server.url, &signer));
    assert!(
        card["url"].is_string() && card["security"].is_array(),
        "{card}"
    );
    let verified = store.verify(card.to_string()).unwrap();
    assert!(verified.is_complete() && verified.uncovered().is_empty());
    assert_eq!(
        verified.card().security_requirements[0],
        Requirement::of("key").into()
    );
    assert_eq!(verified.card().security_schemes.len(), 3);
    for way in WAYS {
        let held = server.credentials([Credential::api_key("alice-key")]);
        let connector = connector(way)
            .trusting(store.clone())
            .with_credentials(held);
        let client = connector.connect(&*server.url).await.unwrap();
        assert_eq!(who(&client).await.unwrap(), "alice");
    }
    for way in &WAYS[..3] {
        let client = server.client(*way, "alice").await;
        let extended: AgentCard = client.get_extended_agent_card().await.unwrap();
        let verified = store.verify(extended.to_json()).unwrap();
        assert_eq!(verified.card().skills[1].id, "alice", "{way:?}");
    }
}

#[tokio::test]
async fn a_card_that_the_publisher_did_not_sign_as_it_is_gets_no_client() {
    let signer = signer();
    let signed = Running::agents(mount().auth(by_key()).sign(signer.clone())).await;
    let mut opened = served_card(&signed).await;
    opened["securityRequirements"] = json!([]);
    let path = "/.well-known/agent-card.json";
    let anywhere = Publisher::of_any_origin("accounts").with_keys(signer.key_set());
    for (server, store, cause) in [
        (
            &Running::agents(mount()).await,
            anywhere.clone().into(),
            "not signed",
        ),
        (
            &publishing(path, opened.to_string()).await,
            anywhere.into(),
            "not trusted",
        ),
        (&signed, trust(&signed.url, &self::signer()), "not trusted"),
        (
            &signed,
            trust("https://elsewhere.test", &signer),
            "not trusted",
        ),
        (
            &publishing(path, served_card(&signed).await.to_string()).await,
            trust(&signed.url, &signer),
            "came from elsewhere",
        ),
    ] {
        let error = a2akit::connector()
            .trusting(store)
            .connect(&*server.url)
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn keys_are_fetched_and_a_revocation_reaches_a_cached_card() {
    let signer = signer();
    let host = publishing("/jwks.json", signer.jwks()).await;
    let server = Running::agents(mount().sign(signer)).await;
    let keys = RemoteKeySet::new(&format!("{}/jwks.json", host.url), HttpClient::default());
    let publisher = publisher(&server.url).with_remote_keys(keys.unwrap());
    let connector = a2akit::connector().trusting(publisher.clone().into());
    assert_eq!(
        who(&connector.connect(&*server.url).await.unwrap())
            .await
            .unwrap(),
        "anonymous"
    );
    publisher.revoke("k");
    let error = connector.connect(&*server.url).await.unwrap_err();
    assert!(error.message().contains("revoked"), "{error}");
}

#[tokio::test]
async fn an_extended_card_needs_the_same_proof_as_the_public_one() {
    let signer = signer();
    let honest = Running::agents(mount().auth(by_key()).sign(signer.clone())).await;
    let signing = signer.clone();
    let altering = mount().auth(by_key()).sign_with(move |card| {
        signing.sign(card).unwrap();
        // Only the extended card has a second skill.
        card.skills.truncate(1);
        Ok(())
    });
    let altering = Running::agents(altering).await;
    for way in &WAYS[..3] {
        let extended = async |server: &Running| {
            let connector = connector(*way)
                .trusting(trust(&server.url, &signer))
                .with_credentials(server.credentials([Credential::api_key("alice-key")]));
            let client = connector.connect(&*server.url).await.unwrap();
            client.get_extended_agent_card().await
        };
        assert_eq!(extended(&honest).await.unwrap().skills[1].id, "alice");
        let error = extended(&altering).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{error}");
    }
}
