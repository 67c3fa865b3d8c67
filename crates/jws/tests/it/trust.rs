//! Who may vouch for what.

use std::time::{Duration, SystemTime};

use a2akit_core::Origins;
use a2akit_jws::{Algorithm, Publisher, Signer, SigningKey, TrustStore, VerifyError};
use serde_json::json;

use crate::{card, card_at, signed, signed_raw, signer, trusting};

fn publisher(name: &str, signer: &Signer) -> Publisher {
    let origins = Origins::parse([format!("https://{name}.example")]).unwrap();
    Publisher::new(name, origins).with_keys(signer.key_set())
}

#[test]
fn a_key_vouches_only_for_its_publishers_origins() {
    // The same id, so that only the origin tells the keys apart.
    let (a, b) = (signer("key-1"), signer("key-1"));
    let store = TrustStore::new()
        .with(publisher("a", &a))
        .with(publisher("b", &b));
    let verify = |signer, card| store.verify(signed(signer, &card).to_string());

    let verified = verify(&b, card_at("b.example:443")).unwrap();
    assert_eq!(verified.publisher().name(), "b");
    assert!(
        !verified
            .publisher()
            .owns("https://a.example/.well-known/agent-card.json")
    );
    assert_eq!(
        verify(&b, card_at("https://a.example")).unwrap_err(),
        VerifyError::BadSignature
    );

    let mut mixed = card_at("https://b.example");
    let interfaces = mixed["supportedInterfaces"].as_array_mut().unwrap();
    interfaces.push(card_at("https://a.example")["supportedInterfaces"][0].clone());
    let others = ["http://b.example", "https://b.example@a.example", ""].map(card_at);
    for card in others.into_iter().chain([mixed]) {
        assert!(matches!(
            verify(&b, card),
            Err(VerifyError::ForeignAddress { .. })
        ));
    }
}

#[test]
fn signed_addresses_of_protocol_0_3_count_and_unsigned_ones_do_not() {
    let key = SigningKey::generate(Algorithm::Es256).unwrap().with_id("k");
    let store = TrustStore::from(publisher("a", &Signer::new(key.clone())));
    let raw = |card| signed_raw(&key, &json!({"alg": "ES256", "kid": "k"}), &card).to_string();

    let legacy = store
        .verify(raw(json!({"name": "Old", "url": "https://a.example"})))
        .unwrap();
    assert_eq!(legacy.json(), r#"{"name":"Old","url":"https://a.example"}"#);

    let mut hybrid = card_at("https://a.example");
    hybrid["url"] = json!("https://b.example");
    let unsigned_url =
        raw(json!({"name": "Old"})).replacen('{', r#"{"url":"https://a.example","#, 1);
    for card in [raw(hybrid), unsigned_url] {
        assert!(matches!(
            store.verify(card),
            Err(VerifyError::ForeignAddress { .. })
        ));
    }
}

#[test]
fn a_card_signed_by_both_keys_outlives_the_old_one() {
    let key = |id| SigningKey::generate(Algorithm::EdDsa).unwrap().with_id(id);
    let (old, new) = (key("old"), key("new"));
    let both = Signer::new(old.clone()).and(new);
    let (early, late) = (signed(&Signer::new(old), &card()), signed(&both, &card()));
    let store = trusting(&both);
    assert_eq!(store.verify(early.to_string()).unwrap().key_id(), "old");

    store.clone().publisher("test").unwrap().revoke("old");
    assert_eq!(
        store.verify(early.to_string()).unwrap_err(),
        VerifyError::RevokedKey("old".into())
    );
    assert_eq!(store.verify(late.to_string()).unwrap().key_id(), "new");
}

#[test]
fn an_expired_key_verifies_nothing() {
    let key = SigningKey::generate(Algorithm::Es256).unwrap().with_id("k");
    let card = signed(&Signer::new(key.clone()), &card()).to_string();
    let verify = |expiry| {
        let key = key.verifying_key().expires_at(expiry);
        TrustStore::from(Publisher::of_any_origin("test").with_keys(key)).verify(&card)
    };
    assert!(verify(SystemTime::now() + Duration::from_secs(600)).is_ok());
    assert_eq!(
        verify(SystemTime::now()).unwrap_err(),
        VerifyError::ExpiredKey("k".into())
    );
}

#[test]
fn headers_that_ask_for_too_much_are_refused_although_the_signature_is_sound() {
    let key = SigningKey::generate(Algorithm::Es256).unwrap().with_id("k");
    let store = trusting(&Signer::new(key.clone()));
    let sound = signed_raw(&key, &json!({"alg": "ES256", "kid": "k"}), &card());
    assert!(store.verify(sound.to_string()).is_ok());

    let unprotected = [json!({"jwk": {}}), json!({"a": 1, "kid": "other"})].map(|header| {
        let mut card = sound.clone();
        card["signatures"][0]["header"] = header;
        card
    });
    let cards = [
        json!({"alg": "ES256"}),
        json!({"alg": "es256", "kid": "k"}),
        json!({"alg": "ES256", "kid": "k", "crit": []}),
        json!({"alg": "ES256", "kid": "k", "crit": ["b64"], "b64": true}),
        json!({"alg": "ES256", "kid": "k", "card#S256": 1}),
    ]
    .map(|header| signed_raw(&key, &header, &card()));
    for card in cards.into_iter().chain(unprotected) {
        assert!(matches!(
            store.verify(card.to_string()),
            Err(VerifyError::RefusedHeader(_))
        ));
    }
}

#[test]
fn an_error_cannot_write_to_a_terminal() {
    let card = signed(&signer("\u{1b}[2J\n"), &card()).to_string();
    let error = TrustStore::new().verify(card).unwrap_err().to_string();
    assert_eq!(error, r#"no trusted key has the id "\u{1b}[2J\n""#);
}
