use std::fmt;
use std::sync::Arc;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::error::Unspecified;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING as P256, ECDSA_P384_SHA384_FIXED_SIGNING as P384, EcdsaKeyPair,
    Ed25519KeyPair, KeyPair as _, RSA_PKCS1_SHA256, RSA_PSS_SHA256, RsaKeyPair,
};
use serde_json::{Value, json};

use super::{Algorithm, VerifyingKey, pem_block};
use crate::KeyError;
use crate::header::{encode, sha256};

/// A private key, with its id and algorithm. Clones share the key, and `Debug` does not show it.
#[derive(Clone)]
pub struct SigningKey {
    id: String,
    algorithm: Algorithm,
    pair: Arc<KeyPair>,
}

enum KeyPair {
    Ecdsa(EcdsaKeyPair),
    Rsa(RsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl SigningKey {
    /// Makes a new key; an RSA key has 3,072 bits. Its id is its RFC 7638 thumbprint.
    pub fn generate(algorithm: Algorithm) -> Result<Self, KeyError> {
        let pair = match algorithm {
            Algorithm::Es256 => EcdsaKeyPair::generate(&P256).map(KeyPair::Ecdsa),
            Algorithm::Es384 => EcdsaKeyPair::generate(&P384).map(KeyPair::Ecdsa),
            Algorithm::Rs256 | Algorithm::Ps256 => {
                RsaKeyPair::generate(KeySize::Rsa3072).map(KeyPair::Rsa)
            }
            Algorithm::EdDsa => Ed25519KeyPair::generate().map(KeyPair::Ed25519),
        };
        Ok(Self::new(
            algorithm,
            pair.map_err(|_| KeyError::new("no key could be generated"))?,
        ))
    }

    /// Reads an unencrypted key in PKCS #8, or in OpenSSL's older EC and RSA formats.
    ///
    /// The key decides the algorithm, which for RSA is RS256. Its id is its RFC 7638 thumbprint.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let der = pem_block(
            pem.as_ref(),
            &["PRIVATE KEY", "EC PRIVATE KEY", "RSA PRIVATE KEY"],
        )?;
        let ecdsa = |curve| EcdsaKeyPair::from_private_key_der(curve, &der).map(KeyPair::Ecdsa);
        let rsa = || RsaKeyPair::from_pkcs8(&der).or_else(|_| RsaKeyPair::from_der(&der));
        let ed25519 = || Ed25519KeyPair::from_pkcs8(&der);
        (ecdsa(&P256).map(|pair| Self::new(Algorithm::Es256, pair)))
            .or_else(|_| ecdsa(&P384).map(|pair| Self::new(Algorithm::Es384, pair)))
            .or_else(|_| rsa().map(|pair| Self::new(Algorithm::Rs256, KeyPair::Rsa(pair))))
            .or_else(|_| ed25519().map(|pair| Self::new(Algorithm::EdDsa, KeyPair::Ed25519(pair))))
            .map_err(|_| {
                KeyError::new(
                    "the key is not an unencrypted P-256, P-384, Ed25519 or RSA key \
                     (of 2,048 to 8,192 bits)",
                )
            })
    }

    /// Sets the `kid` by which signatures name the key.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// Chooses between RS256 and PS256 for an RSA key. Any other key fits only its own algorithm.
    pub fn with_algorithm(mut self, algorithm: Algorithm) -> Result<Self, KeyError> {
        let is_rsa = |algorithm| matches!(algorithm, Algorithm::Rs256 | Algorithm::Ps256);
        if algorithm != self.algorithm && !(is_rsa(algorithm) && is_rsa(self.algorithm)) {
            return Err(KeyError(format!(
                "a key for {} cannot sign {algorithm}",
                self.algorithm
            )));
        }
        self.algorithm = algorithm;
        Ok(self)
    }

    /// The `kid` by which signatures name the key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The algorithm that the key signs with.
    pub fn algorithm(&self) -> Algorithm {
        self.algorithm
    }

    /// The private key as unencrypted PKCS #8. Keep it secret.
    pub fn to_pem(&self) -> Result<String, KeyError> {
        let der = match &*self.pair {
            KeyPair::Ecdsa(pair) => pair.to_pkcs8v1().map(|der| der.as_ref().to_vec()),
            KeyPair::Rsa(pair) => pair.as_der().map(|der| der.as_ref().to_vec()),
            KeyPair::Ed25519(pair) => pair.to_pkcs8v1().map(|der| der.as_ref().to_vec()),
        };
        let der = der.map_err(|_| KeyError::new("the key could not be encoded"))?;
        let unix_lines = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
        Ok(pem::encode_config(
            &pem::Pem::new("PRIVATE KEY", der),
            unix_lines,
        ))
    }

    /// The public half.
    pub fn verifying_key(&self) -> VerifyingKey {
        let bytes = match &*self.pair {
            KeyPair::Ecdsa(pair) => pair.public_key().as_ref(),
            KeyPair::Rsa(pair) => pair.public_key().as_ref(),
            KeyPair::Ed25519(pair) => pair.public_key().as_ref(),
        };
        VerifyingKey::from_bytes(self.id.clone(), bytes, &[self.algorithm])
            .expect("a key pair's public half is a valid key")
    }

    /// The public half as a JWK.
    pub(crate) fn public_jwk(&self) -> Value {
        let mut jwk = self.thumbprint_members();
        jwk["kid"] = json!(self.id);
        jwk["alg"] = json!(self.algorithm.name());
        jwk["use"] = json!("sig");
        jwk
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Unspecified> {
        let random = SystemRandom::new();
        match &*self.pair {
            KeyPair::Ecdsa(pair) => Ok(pair.sign(&random, message)?.as_ref().to_vec()),
            KeyPair::Ed25519(pair) => Ok(pair.try_sign(message)?.as_ref().to_vec()),
            KeyPair::Rsa(pair) => {
                let pss = self.algorithm == Algorithm::Ps256;
                let padding = if pss {
                    &RSA_PSS_SHA256
                } else {
                    &RSA_PKCS1_SHA256
                };
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(padding, &random, message, &mut signature)?;
                Ok(signature)
            }
        }
    }

    fn new(algorithm: Algorithm, pair: KeyPair) -> Self {
        let key = Self {
            id: String::new(),
            algorithm,
            pair: Arc::new(pair),
        };
        // The members are written in order, so this is the text that RFC 7638 hashes.
        let thumbprint = sha256(&key.thumbprint_members().to_string());
        key.with_id(thumbprint)
    }

    fn thumbprint_members(&self) -> Value {
        match &*self.pair {
            KeyPair::Ecdsa(pair) => {
                // An uncompressed point: the byte 4, then x and y.
                let point = &pair.public_key().as_ref()[1..];
                let (x, y) = point.split_at(point.len() / 2);
                let curve = if self.algorithm == Algorithm::Es256 {
                    "P-256"
                } else {
                    "P-384"
                };
                json!({"crv": curve, "kty": "EC", "x": encode(x), "y": encode(y)})
            }
            KeyPair::Rsa(pair) => {
                let e = pair
                    .public_key()
                    .exponent()
                    .big_endian_without_leading_zero();
                let n = pair
                    .public_key()
                    .modulus()
                    .big_endian_without_leading_zero();
                json!({"e": encode(e), "kty": "RSA", "n": encode(n)})
            }
            KeyPair::Ed25519(pair) => {
                json!({"crv": "Ed25519", "kty": "OKP", "x": encode(pair.public_key())})
            }
        }
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey")
            .field("id", &self.id)
            .field("algorithm", &self.algorithm)
            .finish_non_exhaustive()
    }
}
