use serde_json::Value;

use super::VerifyingKey;
use crate::KeyError;
use crate::json::without_bom;

/// Public keys, found by their ids.
#[derive(Clone, Debug, Default)]
pub struct KeySet(Vec<VerifyingKey>);

impl KeySet {
    /// Reads a JWK Set, or one JWK.
    ///
    /// A key is held to its `alg`, `use` and `key_ops`, to `nbf` and `exp` in seconds since 1970,
    /// and to `revoked`. Keys of other kinds, symmetric ones among them, are passed over; it is an
    /// error if no key is left.
    pub fn from_jwks(json: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let mut keys = Vec::new();
        let mut last_problem = KeyError::new("it is empty");
        for key in read_keys(json.as_ref())? {
            match key {
                Ok(key) => keys.push(key),
                Err(problem) => last_problem = problem,
            }
        }
        if keys.is_empty() {
            return Err(KeyError(format!(
                "the key set has no usable key: {last_problem}"
            )));
        }
        Ok(Self(keys))
    }

    /// The keys.
    pub fn iter(&self) -> impl Iterator<Item = &VerifyingKey> {
        self.0.iter()
    }

    /// Reads what a publisher serves, where a set with no keys left withdraws them all.
    #[cfg(feature = "fetch")]
    pub(crate) fn from_published(json: &[u8]) -> Result<Self, KeyError> {
        Ok(read_keys(json)?.into_iter().flatten().collect())
    }

    /// The keys that a header's `kid` can mean. A token may have none, and then means any.
    pub(crate) fn named(&self, id: Option<&str>) -> impl Iterator<Item = &VerifyingKey> {
        self.iter()
            .filter(move |key| id.is_none_or(|id| id == key.id()))
    }
}

impl From<VerifyingKey> for KeySet {
    fn from(key: VerifyingKey) -> Self {
        Self(vec![key])
    }
}

impl FromIterator<VerifyingKey> for KeySet {
    fn from_iter<I: IntoIterator<Item = VerifyingKey>>(keys: I) -> Self {
        Self(keys.into_iter().collect())
    }
}

fn read_keys(json: &[u8]) -> Result<Vec<Result<VerifyingKey, KeyError>>, KeyError> {
    let json: Value = serde_json::from_slice(without_bom(json))
        .map_err(|error| KeyError(format!("the key set is not JSON: {error}")))?;
    match &json["keys"] {
        Value::Array(keys) => Ok(keys.iter().map(VerifyingKey::from_jwk).collect()),
        _ if json["kty"].is_string() => Ok(vec![VerifyingKey::from_jwk(&json)]),
        _ => Err(KeyError::new("the key set has no list of \"keys\"")),
    }
}
