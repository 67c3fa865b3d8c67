//! What a declaration writes into a card, and what stops a start-up.

use a2akit_auth::{ApiKey, Auth, Basic, Bearer, MutualTls, Requirement};
use a2akit_core::ErrorKind::Unauthenticated;
use serde_json::{Value, json};

use crate::{Server, card_with};

fn key() -> Auth {
    Auth::new().scheme("key", ApiKey::header("X-API-Key").caller("alice", "a"))
}

fn security(server: &Server) -> (Value, Value) {
    (
        json!(server.card.security_schemes),
        json!(server.card.security_requirements),
    )
}

#[test]
fn the_card_says_what_is_enforced() {
    let auth = (key()
        .scheme("token", Bearer::new())
        .scheme("certificate", MutualTls::new()))
    .require(
        Requirement::of("token")
            .with_scopes(["tasks"])
            .and("certificate"),
    )
    .require(Requirement::of("key"))
    .allow_anonymous();
    let schemes = json!({
        "key": {"apiKeySecurityScheme": {"location": "header", "name": "X-API-Key"}},
        "token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}},
        "certificate": {"mtlsSecurityScheme": {}},
    });
    let requirements = json!([
        {"schemes": {"token": {"list": ["tasks"]}, "certificate": {}}},
        {"schemes": {"key": {}}},
        {},
    ]);
    assert_eq!(security(&Server::new(auth)), (schemes, requirements));
}

#[tokio::test]
async fn a_cards_own_requirements_and_descriptions_are_kept() {
    let card = card_with(json!({
        "securitySchemes": {"key": {"apiKeySecurityScheme":
            {"description": "Ask accounts.", "location": "header", "name": "X-API-Key"}}},
        "securityRequirements": [{"schemes": {"key": {}, "token": {}}}],
    }));
    let server = Server::with_card(
        key().scheme("token", Bearer::new().caller("bob", "b")),
        card.clone(),
    );
    assert_eq!(
        server.card.security_schemes["key"],
        card.security_schemes["key"]
    );
    assert_eq!(
        server.card.security_requirements,
        card.security_requirements
    );
    assert_eq!(
        server.caller(&[("x-api-key", "a")]).await,
        Err(Unauthenticated)
    );
}

#[test]
fn mistakes_stop_the_start_up_and_name_the_fix() {
    let requiring = |name: &str| json!([{"schemes": {name: {"list": ["x"]}}}]);
    let with_key = |key: ApiKey| Auth::new().scheme("key", key);
    let none = json!({});
    for (auth, card, fix) in [
        (Auth::new(), &none, "nobody could call"),
        (
            key().require(Requirement::of("kye")),
            &none,
            "nothing enforces the scheme \"kye\"",
        ),
        (
            key(),
            &json!({"securityRequirements": requiring("oauth")}),
            "the scheme \"oauth\"",
        ),
        (
            key(),
            &json!({"securitySchemes": {"tls": {"mtlsSecurityScheme": {}}}}),
            "the scheme \"tls\"",
        ),
        (
            key(),
            &json!({"securitySchemes": {"key": {"mtlsSecurityScheme": {}}}}),
            "another kind",
        ),
        (
            key(),
            &json!({"skills": [{"securityRequirements": requiring("oauth")}]}),
            "the scheme \"oauth\"",
        ),
        (
            key(),
            &json!({"skills": [{"securityRequirements": requiring("key")}]}),
            "agent_checks_skills",
        ),
        (
            key(),
            &json!({"securityRequirements": [{"key": []}]}),
            "allow_anonymous",
        ),
        (
            key().allow_anonymous(),
            &json!({"securityRequirements": requiring("key")}),
            "allow_anonymous",
        ),
        (
            key().require(Requirement::of("key")),
            &json!({"securityRequirements": requiring("key")}),
            "one place",
        ),
        (
            (key().scheme("token", Bearer::new()))
                .require(Requirement::of("token").with_scopes(["read write"])),
            &none,
            "each scope by itself",
        ),
        (key().scheme("key", Bearer::new()), &none, "declared twice"),
        (
            with_key(ApiKey::header("X Key")),
            &none,
            "not a name for a header",
        ),
        (
            with_key(ApiKey::query("key").caller("alice", " \n")),
            &none,
            "needs a name and a secret",
        ),
        (
            with_key(ApiKey::query("key").caller("alice", "k").caller("bob", "k")),
            &none,
            "the same secret",
        ),
        (
            Auth::new().scheme("basic", Basic::new().caller("alice", "")),
            &none,
            "needs a password",
        ),
    ] {
        let error = auth
            .declare(&mut card_with(card.clone()))
            .unwrap_err()
            .to_string();
        assert!(error.contains(fix), "{error} lacks {fix}");
    }
}
