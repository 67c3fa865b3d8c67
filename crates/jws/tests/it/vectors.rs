//! Cards that other implementations signed.

use a2akit_core::Origins;
use a2akit_jws::{KeySet, Publisher, TrustStore, VerifiedCard, VerifyError};
use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Value, json};

fn read(file: &str) -> Vec<u8> {
    std::fs::read(format!(
        "{}/tests/vectors/{file}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn verify(card: &[u8]) -> Result<VerifiedCard, VerifyError> {
    let origins = Origins::parse(["https://ledger.example.com"]).unwrap();
    let keys = KeySet::from_jwks(read("jwks.json")).unwrap();
    TrustStore::from(Publisher::new("accounts", origins).with_keys(keys)).verify(card)
}

/// Refused for what is wrong with it, and not only because its address is not the publisher's.
fn refusal(file: &str) -> VerifyError {
    let keys = KeySet::from_jwks(read("jwks.json")).unwrap();
    let store = TrustStore::from(Publisher::of_any_origin("anyone").with_keys(keys));
    store.verify(read(file)).expect_err(file)
}

fn vectors(expected: &str) -> Vec<Value> {
    let index: Vec<Value> = serde_json::from_slice(&read("index.json")).unwrap();
    index
        .into_iter()
        .filter(|vector| vector["expected"] == expected)
        .collect()
}

#[test]
fn the_verified_card_is_exactly_what_was_signed() {
    let vectors = [vectors("valid"), vectors("altered")].concat();
    assert_eq!(vectors.len(), 56);
    for vector in vectors {
        let file = vector["file"].as_str().unwrap();
        let verified = verify(&read(file)).unwrap_or_else(|error| panic!("{file}: {error}"));
        let hash = digest(&SHA256, verified.json().as_bytes());
        let hash: String = hash
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        assert_eq!(vector["signedSha256"], hash, "{file}");
        assert_eq!(
            *verified.card(),
            a2akit_core::from_json(verified.json()).unwrap(),
            "{file}"
        );
        assert_eq!(vector["uncovered"], json!(verified.uncovered()), "{file}");
        assert_eq!(vector["kid"], verified.key_id(), "{file}");
        assert_eq!(vector["alg"], verified.algorithm().name(), "{file}");
        for path in vector["ignored"].as_array().into_iter().flatten() {
            assert!(
                verified.ignored().iter().any(|ignored| path == ignored),
                "{file}"
            );
        }
        if vector["expected"] == "altered" || !verified.uncovered().is_empty() {
            assert!(!verified.is_complete(), "{file}");
        }
    }
}

#[test]
fn invalid_cards_are_refused_for_the_right_reason() {
    let vectors = vectors("invalid");
    assert_eq!(vectors.len(), 21);
    for vector in vectors {
        let file = vector["file"].as_str().unwrap();
        let error = refusal(file);
        let is_right = match &file["invalid/".len()..file.len() - ".json".len()] {
            "no-signatures" | "empty-signatures" => error == VerifyError::Unsigned,
            "duplicate-key" => matches!(error, VerifyError::Malformed(_)),
            "unknown-kid" => matches!(error, VerifyError::UnknownKey(_)),
            "alg-differs-from-jwk" => matches!(error, VerifyError::WrongAlgorithm(_)),
            name if name.starts_with("hs256") => matches!(error, VerifyError::RefusedHeader(_)),
            "alg-none" | "embedded-jwk" | "unknown-crit" => {
                matches!(error, VerifyError::RefusedHeader(_))
            }
            _ => error == VerifyError::BadSignature,
        };
        assert!(is_right, "{file}: {error}");
    }
}

#[test]
fn signatures_that_follow_no_specification_are_refused() {
    let vectors = vectors("optional");
    assert_eq!(vectors.len(), 4);
    for vector in vectors {
        assert_eq!(
            refusal(vector["file"].as_str().unwrap()),
            VerifyError::BadSignature
        );
    }
}

#[test]
fn a_signature_over_empty_values_is_complete() {
    for file in [
        "spec-empty-scopes",
        "both-forms-empty-scopes",
        "raw-defaults-and-unknown",
    ] {
        assert!(
            verify(&read(&format!("valid/{file}.json")))
                .unwrap()
                .is_complete(),
            "{file}"
        );
    }
}

#[test]
fn a_saved_file_verifies_like_the_served_bytes() {
    let card: Value = serde_json::from_slice(&read("valid/py-unicode.json")).unwrap();
    let saved = format!("\u{feff}{card:#}\n").replace('\n', "\r\n");
    let served = verify(&read("valid/py-unicode.json")).unwrap();
    assert_eq!(verify(saved.as_bytes()).unwrap().json(), served.json());
}

#[test]
fn no_damage_panics_or_changes_what_is_verified() {
    let card = read("valid/py-mtls-and-oauth.json");
    let signed = verify(&card).unwrap();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..500 {
        let mut damaged = card.clone();
        damaged[random.usize(..card.len())] = random.u8(..128);
        if let Ok(verified) = verify(&damaged) {
            assert_eq!(verified.json(), signed.json());
        }
    }
}
