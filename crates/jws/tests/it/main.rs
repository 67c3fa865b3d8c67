//! Tests through the crate's public interface.

mod keys;
mod remote;
mod signing;
mod trust;
mod vectors;

use a2akit_jws::{Algorithm, Publisher, Signer, SigningKey, TrustStore};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

/// A card whose only requirement is one that the official SDKs would not sign.
fn card_at(url: &str) -> Value {
    json!({
        "name": "Ledger",
        "description": "Reconciles invoices.",
        "version": "1.0.0",
        "supportedInterfaces": [{"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": true},
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "match", "name": "Match", "description": "Matches.", "tags": ["ledger"]}],
    })
}

fn card() -> Value {
    card_at("https://ledger.example.com/a2a")
}

fn signer(key_id: &str) -> Signer {
    Signer::new(
        SigningKey::generate(Algorithm::Es256)
            .unwrap()
            .with_id(key_id),
    )
}

fn signed(signer: &Signer, card: &Value) -> Value {
    serde_json::from_str(&signer.sign_json(card.to_string()).unwrap()).unwrap()
}

fn trusting(signer: &Signer) -> TrustStore {
    Publisher::of_any_origin("test")
        .with_keys(signer.key_set())
        .into()
}

fn base64url(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

/// Signs as a stranger to this crate would: with other libraries, over the card as it stands.
fn signed_raw(key: &SigningKey, header: &Value, card: &Value) -> Value {
    let protected = base64url(header.to_string());
    let payload = base64url(serde_json_canonicalizer::to_vec(card).unwrap());
    let der = pem::parse(key.to_pem().unwrap()).unwrap();
    let algorithm = &aws_lc_rs::signature::ECDSA_P256_SHA256_FIXED_SIGNING;
    let pair = aws_lc_rs::signature::EcdsaKeyPair::from_pkcs8(algorithm, der.contents()).unwrap();
    let random = aws_lc_rs::rand::SystemRandom::new();
    let signature = pair
        .sign(&random, format!("{protected}.{payload}").as_bytes())
        .unwrap();
    let mut card = card.clone();
    card["signatures"] = json!([{"protected": protected, "signature": base64url(signature)}]);
    card
}
