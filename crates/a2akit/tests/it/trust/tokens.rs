//! OAuth 2.0 and OpenID Connect, with an issuer on loopback.

use a2akit::ErrorKind;
use a2akit::auth::{Auth, Credential, Jwt, RemoteKeySet, Requirement};
use a2akit::client::HttpClient;
use serde_json::json;

use super::issuer::{AUDIENCE, CLIENT_SECRET, Issuer, encode, now};
use super::support::{Running, WAYS, mount, who};

async fn requiring(scheme: Jwt, scopes: &[&str]) -> Running {
    let requirement = Requirement::of("oidc").with_scopes(scopes.iter().copied());
    Running::agents(mount().auth(Auth::new().scheme("oidc", scheme).require(requirement))).await
}

#[tokio::test]
async fn a_token_is_checked_against_the_issuers_discovered_keys() {
    let (issuer, other) = (Issuer::start(), Issuer::start());
    let server = requiring(issuer.scheme(), &[]).await;
    let good = issuer.token(&json!({"aud": ["another", AUDIENCE]}));
    let [header, claims, signature] = Vec::from_iter(good.split('.'))[..] else {
        panic!("a token has three parts");
    };
    let daves = issuer.token(&json!({"sub": "dave"}));
    let bad = [
        ("expired", issuer.token(&json!({"exp": now() - 120}))),
        ("no expiry", issuer.token(&json!({"exp": null}))),
        ("not valid yet", issuer.token(&json!({"nbf": now() + 300}))),
        ("another audience", issuer.token(&json!({"aud": "another"}))),
        ("no audience", issuer.token(&json!({"aud": null}))),
        ("no subject", issuer.token(&json!({"sub": null}))),
        (
            "bound to a key",
            issuer.token(&json!({"cnf": {"jkt": "x"}})),
        ),
        (
            "another issuer's name",
            issuer.token(&json!({"iss": other.url})),
        ),
        (
            "another issuer's key",
            other.token(&json!({"iss": issuer.url})),
        ),
        (
            "changed",
            format!("{header}.{}.{signature}", daves.split('.').nth(1).unwrap()),
        ),
        (
            "unsigned",
            format!("{}.{claims}.", encode(&json!({"alg": "none"}))),
        ),
        ("not a token", "t0ken".to_owned()),
    ];
    for way in WAYS {
        let client = server.holding(way, Credential::bearer(&good)).await;
        assert_eq!(who(&client).await, Ok(format!("{}#carol", issuer.url)));
        for (fault, token) in &bad {
            let client = server.holding(way, Credential::bearer(token)).await;
            let error = client.send_message("who").await.expect_err(fault);
            assert_eq!(error.kind(), ErrorKind::Unauthenticated, "{fault} {way:?}");
            assert!(
                error.challenges()[0].contains("invalid_token"),
                "{fault} {way:?}"
            );
        }
    }
    assert_eq!(
        (issuer.times_asked("/keys"), other.times_asked("/keys")),
        (1, 0)
    );
}

#[tokio::test]
async fn a_token_that_is_marked_for_another_purpose_is_refused() {
    let issuer = Issuer::start();
    let server = requiring(issuer.scheme(), &[]).await;
    for (media_type, is_good) in [
        ("at+jwt", true),
        ("application/at+JWT", true),
        ("logout+jwt", false),
        ("application/secevent+JWT", false),
    ] {
        let token = Credential::bearer(&issuer.typed_token(media_type, &json!({})));
        let client = server.holding(WAYS[0], token).await;
        assert_eq!(who(&client).await.is_ok(), is_good, "{media_type}");
    }
}

#[tokio::test]
async fn a_missing_scope_is_forbidden_and_named() {
    let issuer = Issuer::start();
    let server = requiring(issuer.scheme(), &["read", "write"]).await;
    let bearing = |claims| Credential::bearer(&issuer.token(&claims));
    for way in WAYS {
        for claims in [
            json!({"scope": "write other read"}),
            json!({"scp": ["read", "write"]}),
        ] {
            assert!(
                who(&server.holding(way, bearing(claims)).await)
                    .await
                    .is_ok()
            );
        }
        let reader = server.holding(way, bearing(json!({"scope": "read"}))).await;
        let error = reader.send_message("who").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{way:?}");
        assert!(
            error.challenges()[0].contains(r#"scope="read write""#),
            "{way:?}"
        );
    }
}

#[tokio::test]
async fn a_client_gets_one_token_with_the_cards_scopes_for_itself_or_for_a_user() {
    let issuer = Issuer::start();
    let server = requiring(issuer.scheme(), &["read"]).await;
    let client = issuer.client(CLIENT_SECRET);
    for (credential, subject) in [
        (Credential::client_credentials(&client), "batch"),
        (Credential::on_behalf_of(&client, "token-of-dave"), "dave"),
    ] {
        for way in WAYS {
            let client = server.holding(way, credential.clone()).await;
            assert_eq!(who(&client).await, Ok(format!("{}#{subject}", issuer.url)));
        }
    }
    assert_eq!(issuer.times_asked("/token"), 2);
}

#[tokio::test]
async fn keys_that_cannot_be_fetched_admit_nobody_and_blame_nobody() {
    let (issuer, keyless) = (Issuer::start(), Running::agents(mount()).await);
    let keys = RemoteKeySet::new(&format!("{}/keys", keyless.url), HttpClient::default());
    let server = requiring(Jwt::new(&issuer.url, AUDIENCE, keys.unwrap()), &[]).await;
    for way in WAYS {
        let client = server
            .holding(way, Credential::bearer(&issuer.token(&json!({}))))
            .await;
        let error = client.send_message("who").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable, "{way:?}");
        assert!(error.retry_after().is_some() && !error.message().contains(&keyless.url));
    }
}
