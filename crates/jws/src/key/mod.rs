//! Private and public keys, and the formats that they come in.

mod algorithm;
mod set;
mod signing;
mod verifying;

pub use algorithm::Algorithm;
pub use set::KeySet;
pub use signing::SigningKey;
pub use verifying::VerifyingKey;

use crate::KeyError;

/// The contents of the first PEM block that has one of the labels. `openssl ecparam` writes a
/// block of parameters before the key, and a key often shares a file with its certificate.
fn pem_block(text: &[u8], labels: &[&str]) -> Result<Vec<u8>, KeyError> {
    // The parser's own message can quote the key.
    let blocks = pem::parse_many(text).map_err(|_| KeyError::new("the PEM text is damaged"))?;
    if let Some(block) = blocks.iter().find(|block| labels.contains(&block.tag())) {
        return Ok(block.contents().to_vec());
    }
    let found = blocks
        .first()
        .map_or("none".into(), |block| format!("{:?}", block.tag()));
    Err(KeyError(format!(
        "expected a PEM block {:?}, and found {found}",
        labels[0]
    )))
}
