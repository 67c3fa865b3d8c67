use std::fmt;
use std::time::SystemTime;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::signature::{ParsedPublicKey, RsaPublicKeyComponents};
use jsonwebtoken::jwk::{AlgorithmParameters, EllipticCurve, Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{DecodingKey, DecodingKeyKind};
use serde::Deserialize;
use serde_json::Value;

use super::{Algorithm, pem_block};
use crate::{KeyError, VerifyError};

/// A public key, with the algorithms and the period that it is good for.
#[derive(Clone)]
pub struct VerifyingKey {
    id: String,
    /// Parsed once, for each algorithm allowed. Only an RSA key has more than one.
    parsed: Vec<(Algorithm, ParsedPublicKey)>,
    /// Seconds since 1970, as in a JWK.
    not_before: f64,
    expires: f64,
    revoked: bool,
}

impl VerifyingKey {
    /// Reads a `PUBLIC KEY` or `RSA PUBLIC KEY` block. Signatures name the key by `id`.
    pub fn from_pem(id: impl Into<String>, pem: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let der = pem_block(pem.as_ref(), &["PUBLIC KEY", "RSA PUBLIC KEY"])?;
        Self::from_bytes(id.into(), &der, Algorithm::ALL)
    }

    /// Refuses the key from `time` on.
    #[must_use]
    pub fn expires_at(mut self, time: SystemTime) -> Self {
        self.expires = unix_seconds(time);
        self
    }

    /// The `kid` by which signatures name the key.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Reads a JWK, and holds it to its `alg`, `use`, `key_ops`, `nbf`, `exp` and `revoked`.
    pub(super) fn from_jwk(json: &Value) -> Result<Self, KeyError> {
        let jwk = Jwk::deserialize(json).map_err(|_| KeyError::new("it is not a JWK"))?;
        let purpose = jwk.common.public_key_use.as_ref();
        let operations = jwk.common.key_operations.as_ref();
        if purpose.is_some_and(|purpose| *purpose != PublicKeyUse::Signature)
            || operations.is_some_and(|operations| !operations.contains(&KeyOperations::Verify))
        {
            return Err(KeyError::new("it is not meant for verifying signatures"));
        }
        let mut algorithms = algorithms_of(&jwk.algorithm).to_vec();
        if let Some(only) = json["alg"].as_str() {
            algorithms.retain(|algorithm| algorithm.name() == only);
        }
        if algorithms.is_empty() {
            return Err(KeyError::new(
                "it is not for ES256, ES384, RS256, PS256 or EdDSA",
            ));
        }
        let bytes = public_bytes(&jwk).ok_or_else(|| KeyError::new("its numbers are damaged"))?;
        let time = |name: &str, absent: f64| match &json[name] {
            Value::Null => Ok(absent),
            time => time
                .as_f64()
                .ok_or_else(|| KeyError(format!("its {name} is not a number"))),
        };
        Ok(Self {
            not_before: time("nbf", f64::NEG_INFINITY)?,
            expires: time("exp", f64::INFINITY)?,
            revoked: !matches!(json["revoked"], Value::Null | Value::Bool(false)),
            ..Self::from_bytes(jwk.common.key_id.unwrap_or_default(), &bytes, &algorithms)?
        })
    }

    /// Keeps those of the algorithms that the key fits.
    pub(super) fn from_bytes(
        id: String,
        bytes: &[u8],
        algorithms: &[Algorithm],
    ) -> Result<Self, KeyError> {
        let parse = |&algorithm: &Algorithm| {
            Some((
                algorithm,
                ParsedPublicKey::new(algorithm.verification(), bytes).ok()?,
            ))
        };
        let parsed: Vec<_> = algorithms.iter().filter_map(parse).collect();
        if parsed.is_empty() {
            return Err(KeyError::new(
                "it is not a P-256, P-384, RSA or Ed25519 public key",
            ));
        }
        Ok(Self {
            id,
            parsed,
            not_before: f64::NEG_INFINITY,
            expires: f64::INFINITY,
            revoked: false,
        })
    }

    /// The key as it may be used now with `algorithm`.
    pub(crate) fn usable_with(
        &self,
        algorithm: Algorithm,
    ) -> Result<&ParsedPublicKey, VerifyError> {
        if self.revoked {
            return Err(VerifyError::RevokedKey(self.id.clone()));
        }
        if !(self.not_before..self.expires).contains(&unix_seconds(SystemTime::now())) {
            return Err(VerifyError::ExpiredKey(self.id.clone()));
        }
        let parsed = self
            .parsed
            .iter()
            .find(|(allowed, _)| *allowed == algorithm);
        parsed
            .map(|(_, key)| key)
            .ok_or_else(|| VerifyError::WrongAlgorithm(self.id.clone()))
    }
}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VerifyingKey")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

fn algorithms_of(parameters: &AlgorithmParameters) -> &'static [Algorithm] {
    use AlgorithmParameters::{EllipticCurve as Ec, OctetKeyPair, RSA};
    match parameters {
        Ec(key) if key.curve == EllipticCurve::P256 => &[Algorithm::Es256],
        Ec(key) if key.curve == EllipticCurve::P384 => &[Algorithm::Es384],
        OctetKeyPair(key) if key.curve == EllipticCurve::Ed25519 => &[Algorithm::EdDsa],
        RSA(_) => &[Algorithm::Rs256, Algorithm::Ps256],
        _ => &[],
    }
}

fn public_bytes(jwk: &Jwk) -> Option<Vec<u8>> {
    match DecodingKey::from_jwk(jwk).ok()?.kind() {
        DecodingKeyKind::SecretOrDer(point) => Some(point.clone()),
        DecodingKeyKind::RsaModulusExponent { n, e } => {
            // RFC 7518 §6.3.1.1 warns that some libraries put a zero in front of the modulus.
            let n = n.strip_prefix(&[0]).unwrap_or(n);
            Some(
                RsaPublicKeyComponents { n, e: e.as_slice() }
                    .as_der()
                    .ok()?
                    .as_ref()
                    .to_vec(),
            )
        }
    }
}

fn unix_seconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64()
}
