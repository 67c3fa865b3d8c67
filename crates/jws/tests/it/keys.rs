//! Reading keys.

use a2akit_jws::{
    Algorithm, KeySet, Publisher, Signer, SigningKey, TrustStore, VerifyError, VerifyingKey,
};
use aws_lc_rs::encoding::{AsDer, EcPrivateKeyRfc5915Der};
use aws_lc_rs::signature::{ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use crate::{base64url, card, signed, signer};

fn pem(label: &str, der: &[u8]) -> String {
    pem::encode(&pem::Pem::new(label, der))
}

#[test]
fn pem_files_are_read_as_openssl_and_editors_write_them() {
    let pair = EcdsaKeyPair::generate(&ECDSA_P384_SHA384_FIXED_SIGNING).unwrap();
    let sec1: EcPrivateKeyRfc5915Der<'_> = pair.private_key().as_der().unwrap();
    let private = pem("EC PARAMETERS", &[6, 0]) + &pem("EC PRIVATE KEY", sec1.as_ref());
    let public = pem("PUBLIC KEY", pair.public_key().as_der().unwrap().as_ref());

    let key = SigningKey::from_pem(format!("\u{feff}{private}"))
        .unwrap()
        .with_id("k");
    assert_eq!(key.algorithm(), Algorithm::Es384);
    assert!(key.clone().with_algorithm(Algorithm::Es256).is_err());
    let publisher =
        Publisher::of_any_origin("test").with_keys(VerifyingKey::from_pem("k", &public).unwrap());
    assert!(
        TrustStore::from(publisher)
            .verify(signed(&key.into(), &card()).to_string())
            .is_ok()
    );

    let error = SigningKey::from_pem(public).unwrap_err().to_string();
    assert_eq!(
        error,
        r#"expected a PEM block "PRIVATE KEY", and found "PUBLIC KEY""#
    );
    assert!(SigningKey::from_pem(pem("PRIVATE KEY", b"not a key")).is_err());
}

#[test]
fn a_jwk_is_held_to_what_it_says_about_itself() {
    let signer = signer("k");
    let card = signed(&signer, &card()).to_string();
    let with = |name: &str, value: Value| {
        let mut jwk = serde_json::from_str::<Value>(&signer.jwks()).unwrap()["keys"][0].take();
        jwk[name] = value;
        let keys = KeySet::from_jwks(format!("\u{feff}{jwk}")).ok()?;
        Some(
            TrustStore::from(Publisher::of_any_origin("test").with_keys(keys))
                .verify(&card)
                .err(),
        )
    };
    assert_eq!(with("exp", json!(1u64 << 40)), Some(None));
    assert_eq!(with("alg", Value::Null), Some(None));
    assert_eq!(
        with("exp", json!(1)),
        Some(Some(VerifyError::ExpiredKey("k".into())))
    );
    assert_eq!(
        with("nbf", json!(1u64 << 40)),
        Some(Some(VerifyError::ExpiredKey("k".into())))
    );
    assert_eq!(
        with("revoked", json!({"revoked_at": 1})),
        Some(Some(VerifyError::RevokedKey("k".into())))
    );
    for (name, value) in [
        ("use", json!("enc")),
        ("key_ops", json!(["encrypt"])),
        ("alg", json!("ES384")),
        ("exp", json!("tomorrow")),
        ("x", json!(base64url([1; 32]))),
    ] {
        assert_eq!(with(name, value), None, "{name}");
    }
}

#[test]
fn keys_of_other_kinds_are_passed_over() {
    let secret = json!({"kty": "oct", "kid": "shared", "k": "c2VjcmV0"});
    let mut jwks: Value = serde_json::from_str(&signer("k").jwks()).unwrap();
    jwks["keys"]
        .as_array_mut()
        .unwrap()
        .extend([secret.clone(), json!({"kty": "AKP"}), json!(7)]);
    let keys = KeySet::from_jwks(jwks.to_string()).unwrap();
    assert_eq!(keys.iter().map(VerifyingKey::id).collect::<Vec<_>>(), ["k"]);
    assert!(KeySet::from_jwks(json!({"keys": [secret]}).to_string()).is_err());
}

#[test]
fn the_default_id_is_the_thumbprint_of_rfc_8037() {
    // The key of its appendix A.1, behind the PKCS #8 prefix for Ed25519.
    let pem = "-----BEGIN PRIVATE KEY-----\n\
               MC4CAQAwBQYDK2VwBCIEIJ1hsZ3v/VpguoRK9JLsLMREScVpezJpGXA7rAMcrn9g\n\
               -----END PRIVATE KEY-----\n";
    let key = SigningKey::from_pem(pem).unwrap();
    assert_eq!(key.id(), "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");
    assert_eq!(
        format!("{:?}", Signer::new(key.with_id("k"))),
        r#"Signer { keys: [SigningKey { id: "k", algorithm: EdDsa, .. }], key_set_url: None }"#
    );
}
