//! A signed card, a token or a key set. Nothing verifies unless our key signed it, and then it does.
#![no_main]

use std::sync::LazyLock;

use a2akit::jws::{Algorithm, KeySet, Publisher, Signer, SigningKey, Token, TrustStore};

static SIGNER: LazyLock<Signer> =
    LazyLock::new(|| (SigningKey::generate(Algorithm::Es256).unwrap().with_id("k")).into());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _keys_or_not = KeySet::from_jwks(input);
    let keys = SIGNER.key_set();
    if let Ok(Ok(token)) = str::from_utf8(input).map(Token::parse) {
        assert!(token.verify(&keys).is_err());
    }
    let store = TrustStore::from(Publisher::of_any_origin("fuzz").with_keys(keys));
    assert!(store.verify(input).is_err());
    if let Ok(signed) = SIGNER.sign_json(input) {
        let verified = store.verify(&signed).expect(&signed);
        assert!(
            verified.is_complete() && verified.uncovered().is_empty(),
            "{signed}"
        );
    }
});
