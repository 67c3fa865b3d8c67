//! What a signer makes, and what the verifier makes of it.

use a2akit_core::{AgentCard, ToJson, from_json};
use a2akit_jws::{
    Algorithm, KeySet, Publisher, Signer, SigningKey, Token, TrustStore, VerifyError,
};
use serde_json::{Value, json};

use crate::{base64url, card, signed, signed_raw, signer, trusting};

/// Whether one of the card's signatures is over the canonical text of `payload`.
fn signs(signer: &Signer, card: &Value, payload: &Value) -> bool {
    let payload = base64url(serde_json_canonicalizer::to_vec(payload).unwrap());
    card["signatures"].as_array().unwrap().iter().any(|entry| {
        let part = |name: &str| entry[name].as_str().unwrap();
        let compact = format!("{}.{payload}.{}", part("protected"), part("signature"));
        Token::parse(&compact)
            .unwrap()
            .verify(&signer.key_set())
            .is_ok()
    })
}

#[test]
fn every_algorithm_signs_and_verifies_through_pem_and_jwks() {
    for &algorithm in Algorithm::ALL {
        let generated = SigningKey::generate(algorithm).unwrap();
        let key = SigningKey::from_pem(generated.to_pem().unwrap()).unwrap();
        assert_eq!(key.id(), generated.id());
        let signer = Signer::new(key.with_algorithm(algorithm).unwrap());
        let keys = KeySet::from_jwks(signer.jwks()).unwrap();
        let store = TrustStore::from(Publisher::of_any_origin("test").with_keys(keys));
        let verified = store.verify(signed(&signer, &card()).to_string()).unwrap();
        assert_eq!(verified.algorithm(), algorithm);
        assert_eq!(*verified.card(), from_json(&card().to_string()).unwrap());
        assert!(verified.is_complete());
    }
}

#[test]
fn both_forms_are_signed_where_they_differ() {
    let signer = signer("k");
    let mut pruned = card();
    pruned
        .as_object_mut()
        .unwrap()
        .remove("securityRequirements");

    let twice = signed(&signer, &card());
    assert_eq!(twice["signatures"].as_array().unwrap().len(), 2);
    assert!(signs(&signer, &twice, &card()) && signs(&signer, &twice, &pruned));
    assert_eq!(
        signed(&signer, &pruned)["signatures"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn the_example_of_the_specification_has_its_canonical_form() {
    let signer = signer("k");
    let interfaces = &card()["supportedInterfaces"];
    let example = json!({
        "name": "Example Agent", "description": "", "skills": [], "supported_interfaces": interfaces,
        "capabilities": {"streaming": false, "pushNotifications": false, "extensions": []},
    });
    let canonical = json!({
        "name": "Example Agent", "description": "", "skills": [], "supportedInterfaces": interfaces,
        "capabilities": {"streaming": false, "pushNotifications": false},
        "version": "", "defaultInputModes": [], "defaultOutputModes": [],
    });
    assert!(signs(&signer, &signed(&signer, &example), &canonical));
}

#[test]
fn every_field_of_the_typed_card_is_signed() {
    let flow = json!({"authorizationUrl": "a", "deviceAuthorizationUrl": "d", "tokenUrl": "t",
                      "refreshUrl": "r", "scopes": {"s": ""}, "pkceRequired": true});
    let mut full = card();
    for name in [
        "authorizationCode",
        "clientCredentials",
        "implicit",
        "password",
        "deviceCode",
    ] {
        full["securitySchemes"][name] = json!({"oauth2SecurityScheme":
            {"description": "d", "oauth2MetadataUrl": "m", "flows": {name: flow}}});
    }
    for name in ["apiKey", "httpAuth", "openIdConnect", "mtls"] {
        full["securitySchemes"][name] = json!({format!("{name}SecurityScheme"): {"description": "d",
            "location": "l", "name": "n", "scheme": "s", "bearerFormat": "b", "openIdConnectUrl": "o"}});
    }
    full["provider"] = json!({"url": "u", "organization": "o"});
    (full["documentationUrl"], full["iconUrl"]) = (json!(""), json!("i"));
    full["supportedInterfaces"][0]["tenant"] = json!("t");
    full["capabilities"] = json!({"streaming": false, "pushNotifications": true, "extendedAgentCard": true,
        "extensions": [{"uri": "u", "description": "d", "required": true, "params": {"a": null}}]});
    full["skills"] = json!([{"id": "i", "name": "n", "description": "", "tags": [], "examples": ["e"],
        "inputModes": ["i"], "outputModes": ["o"], "securityRequirements": [{"schemes": {"s": {"list": ["x"]}}}]}]);

    let signer = signer("k");
    let mut typed: AgentCard = from_json(&full.to_string()).unwrap();
    let unsigned: Value = serde_json::from_str(&typed.to_json()).unwrap();
    signer.sign(&mut typed).unwrap();
    let verified = trusting(&signer).verify(typed.to_json()).unwrap();
    assert_eq!(
        verified.json(),
        serde_json_canonicalizer::to_string(&unsigned).unwrap()
    );
}

#[test]
fn a_stripped_requirement_is_caught_whichever_signature_is_left() {
    let signer = signer("k");
    for kept in 0..2 {
        let mut card = signed(&signer, &card());
        card["signatures"] = json!([card["signatures"][kept]]);
        let verified = trusting(&signer).verify(card.to_string()).unwrap();
        assert!(verified.is_complete() && verified.card().security_requirements.len() == 1);

        let mut opened = card.clone();
        opened["securityRequirements"]
            .as_array_mut()
            .unwrap()
            .push(json!({}));
        card.as_object_mut().unwrap().remove("securityRequirements");
        for altered in [card, opened] {
            let error = trusting(&signer).verify(altered.to_string()).unwrap_err();
            assert_eq!(error, VerifyError::BadSignature);
        }
    }
}

#[test]
fn members_of_protocol_0_3_are_kept_and_not_vouched_for() {
    let signer = signer("k");
    let mut hybrid = card();
    hybrid["url"] = json!("https://elsewhere.example");
    hybrid["securitySchemes"]["bearer"]["type"] = json!("http");
    let hybrid = signed(&signer, &hybrid);
    assert_eq!(hybrid["url"], "https://elsewhere.example");

    let verified = trusting(&signer).verify(hybrid.to_string()).unwrap();
    assert_eq!(verified.ignored(), ["/securitySchemes/bearer/type", "/url"]);
    assert_eq!(
        serde_json::from_str::<Value>(verified.json()).unwrap(),
        card()
    );
}

#[test]
fn signing_changes_only_the_signatures_of_a_file() {
    let (first, second) = (signer("first"), signer("second"));
    let text = format!("{:#}\n", card()).replace('\n', "\r\n");
    let once = first.sign_json(format!("\u{feff}{text}")).unwrap();
    assert!(
        once.starts_with(text.trim_end_matches(['}', '\r', '\n'])) && once.ends_with("\r\n}\r\n")
    );

    let again = first.sign_json(second.sign_json(&once).unwrap()).unwrap();
    let signatures = &serde_json::from_str::<Value>(&again).unwrap()["signatures"];
    assert_eq!(signatures.as_array().unwrap().len(), 4);
    assert!(trusting(&first).verify(&again).is_ok() && trusting(&second).verify(&again).is_ok());

    let mut with_null = card();
    with_null["signatures"] = Value::Null;
    assert!(
        trusting(&first)
            .verify(signed(&first, &with_null).to_string())
            .is_ok()
    );
}

#[test]
fn what_cannot_be_signed_is_refused_with_the_reason() {
    let with = |name: &str, value: Value| {
        let mut card = card();
        card[name] = value;
        card.to_string()
    };
    for (card, reason) in [
        (
            with("supportedInterfaces", Value::Null),
            "no supportedInterfaces",
        ),
        (
            with("securitySchemes", json!({"old": {"type": "http"}})),
            "scheme \"old\"",
        ),
        (with("default_input_modes", json!([])), "two spellings"),
        (with("name", json!(5)), "invalid type"),
        (
            r#"{"name":"a","n\u0061me":"b"}"#.into(),
            "\"name\" appears twice",
        ),
        ("[]".into(), "not a JSON object"),
    ] {
        let error = signer("k").sign_json(card).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn cards_past_a_limit_are_refused() {
    let signer = signer("k");
    let with = |name: &str, value: Value| {
        let mut card = signed(&signer, &card());
        card[name] = value;
        card.to_string()
    };
    let long_pointers =
        json!({"extensions": [{"params": {"k".repeat(100_000): vec![""; 100_000]}}]});
    for (card, reason) in [
        (
            with("description", json!("x".repeat(1 << 20))),
            "larger than 1 MiB",
        ),
        (with("signatures", json!(vec![json!({}); 17])), "at most 16"),
        (
            with("capabilities", long_pointers),
            "too many empty or unknown members",
        ),
        ("[".repeat(100_000), "recursion limit"),
    ] {
        let error = trusting(&signer).verify(card).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn canonical_text_agrees_with_another_implementation() {
    let key = SigningKey::generate(Algorithm::Es256).unwrap().with_id("k");
    let store = trusting(&Signer::new(key.clone()));
    let mut random = fastrand::Rng::with_seed(8785);
    for _ in 0..200 {
        let mut card = card();
        card["x-anything"] = arbitrary(&mut random, 3);
        let signed = signed_raw(&key, &json!({"alg": "ES256", "kid": "k"}), &card);
        let verified = store
            .verify(signed.to_string())
            .unwrap_or_else(|_| panic!("{card}"));
        assert_eq!(
            verified.json(),
            serde_json_canonicalizer::to_string(&card).unwrap()
        );
    }
}

fn arbitrary(random: &mut fastrand::Rng, depth: u8) -> Value {
    let text = |random: &mut fastrand::Rng| -> String {
        // U+FB33 sorts after the emoji in UTF-16, and before it in UTF-8.
        let alphabet = [
            'a', 'B', '"', '\\', '/', '\n', '\u{1}', '\u{7f}', 'é', '\u{fb33}', '😀',
        ];
        (0..random.usize(..4))
            .map(|_| random.choice(alphabet).unwrap())
            .collect()
    };
    match random.u8(if depth == 0 { 0..4 } else { 2..8 }) {
        0 => json!(random.i64(..) >> random.u8(..64)),
        1 => json!(text(random)),
        2 => json!(f64::from_bits(random.u64(..))),
        3 => json!(random.f64() * 10f64.powi(random.i32(-9..24))),
        4 => (0..random.usize(..4))
            .map(|_| arbitrary(random, depth - 1))
            .collect(),
        _ => (0..random.usize(..6))
            .map(|_| (text(random), arbitrary(random, depth - 1)))
            .collect(),
    }
}
