//! `card`.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::mock::{Mock, card, requiring};
use crate::run::Home;

#[test]
fn an_older_card_is_shown_in_its_current_form() {
    let home = Home::new();
    home.write(
        "old.json",
        "\u{feff}{\r\n\"name\": \"Old\", \"url\": \"https://old.invalid/\"\r\n}\r\n",
    );
    let shown = home.run("card get -a old.json -o json").json();
    assert_eq!(shown["supportedInterfaces"][0]["protocolVersion"], "0.3");
    let line = format!("card get -a file://{}", home.path("old.json").display());
    assert_eq!(home.run(&line).ok().field("Signature"), "absent");

    home.write("none.json", r#"{"name": "Nowhere"}"#);
    home.run("card get -a none.json -o json")
        .error(1, "A2ACLI_ERR_CARD_INVALID");
}

#[test]
fn validation_says_what_is_wrong_and_where_that_is_written() {
    let home = Home::new();
    let demo = home.serve("--demo");
    assert_eq!(
        home.run(&format!("card get --validate -a {}", demo.url))
            .ok()
            .field("Valid"),
        "yes"
    );
    let skills = json!({"skills": [{"id": "a", "name": "A", "description": "Does a"}]});
    home.write(
        "card.json",
        card("https://agent.invalid", &skills).to_string(),
    );
    let ran = home.run("card get --validate -a card.json");
    assert_eq!(ran.status, 1);
    assert!(ran.field("Error").starts_with("skills[0].tags") && ran.field("Error").contains('§'));
    home.run("card get --validate -a card.json -o json")
        .error(1, "A2ACLI_ERR_CARD_INVALID");
}

#[test]
fn a_signed_card_verifies_until_it_is_changed() {
    let home = Home::new();
    home.write(
        "card.json",
        format!("{:#}", card("https://agent.invalid", &json!({}))),
    );
    home.run("card keygen --kid k1").ok();
    let mode = std::fs::metadata(home.path("card-key.pem"))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
    let key = home.read("card-key.pem");
    assert_eq!(home.run("card keygen").status, 2);
    assert_eq!(home.read("card-key.pem"), key);
    home.run("card keygen --kid k1 --alg eddsa --key other.pem --jwks other.json")
        .ok();

    let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for name in ["card.json", "card-key.pem", "jwks.json"] {
        home.write(name, from_windows(&home.read(name)));
    }
    let signed = home
        .run("card sign -a card.json --key card-key.pem --kid k1")
        .ok()
        .stdout;
    home.write("signed.json", from_windows(&signed));
    home.write(
        "changed.json",
        signed.replace("agent.invalid", "thief.invalid"),
    );
    let verify =
        |card: &str, keys: &str| home.run(&format!("card verify -a {card} --jwks {keys} -o json"));
    assert_eq!(verify("signed.json", "jwks.json").json()["name"], "Mock");
    for (card, keys) in [
        ("changed.json", "jwks.json"),
        ("card.json", "jwks.json"),
        ("signed.json", "other.json"),
    ] {
        verify(card, keys).error(1, "A2AKIT_ERR_CARD_UNVERIFIED");
    }
    assert!(
        home.run("card get -a signed.json")
            .field("Signature")
            .starts_with("unverifiable")
    );
    home.run("card verify -a signed.json -o json")
        .error(2, "A2ACLI_ERR_USAGE");
}

#[test]
fn a_server_signs_its_card_and_a_caller_can_insist_on_that() {
    let home = Home::new();
    home.run("card keygen").ok();
    let (signed, unsigned) = (
        home.serve("--demo --sign-key card-key.pem"),
        home.serve("--demo"),
    );
    let keys = serde_json::from_str::<serde_json::Value>(&home.read("jwks.json")).unwrap();
    let published = Mock::new(move |_| (200, keys.clone()));
    for keys in ["jwks.json", &published.url] {
        let send = |url: &str| home.run(&format!("send -a {url} --jwks {keys} -o json hi"));
        send(&signed.url).ok();
        send(&unsigned.url).error(1, "A2AKIT_ERR_CARD_UNVERIFIED");
    }
}

#[test]
fn the_extended_card_is_fetched_with_a_scheme_of_the_public_one() {
    let bearer = requiring(json!({"httpAuthSecurityScheme": {"scheme": "Bearer"}}));
    for (mut public, is_declared) in [(bearer, true), (json!({}), false)] {
        public["capabilities"] = json!({"extendedAgentCard": true});
        let agent = Mock::agent(public, |call| card(&call.url, &json!({"name": "Insider"})));
        let ran = Home::new().run(&format!(
            "card get --extended --bearer token -a {}",
            agent.url
        ));
        assert_eq!(ran.ok().field("Name"), "Insider");
        let tokens = agent
            .seen()
            .into_iter()
            .map(|call| call.header("authorization").is_some());
        assert_eq!(tokens.collect::<Vec<_>>(), [false, is_declared]);
    }
}

#[test]
fn a_signature_that_may_have_lost_a_requirement_says_so() {
    let home = Home::new();
    let vectors = concat!(env!("CARGO_MANIFEST_DIR"), "/../jws/tests/vectors");
    for (card, is_complete) in [
        ("altered/removed-empty-scope-requirement", false),
        ("valid/spec-empty-scopes", true),
    ] {
        let line = format!("card verify -a {vectors}/{card}.json --jwks {vectors}/jwks.json");
        let ran = home.run(&line).ok();
        let warns = ran.field("Signature").contains("proves nothing");
        assert_eq!(warns, !is_complete, "{card}");
    }
}
