//! Signing and verifying Agent Cards.

mod form;
mod received;
mod schema;
mod signer;
mod verified;

pub(crate) use received::{Coverage, Received, Signature};
pub use signer::Signer;
pub use verified::VerifiedCard;

use crate::json::{Json, without_bom};

/// Real cards have a few kilobytes, and the largest a few hundred.
const MAX_CARD_BYTES: usize = 1024 * 1024;

/// Each signature can cost several verifications. This allows two each from eight keys.
const MAX_SIGNATURES: usize = 16;

/// Reads a card, and takes its signatures out.
fn parse(bytes: &[u8]) -> Result<(Json<'_>, Vec<Json<'_>>), String> {
    if bytes.len() > MAX_CARD_BYTES {
        return Err("it is larger than 1 MiB".into());
    }
    let mut card = Json::parse(without_bom(bytes))?;
    if !matches!(card, Json::Object(_)) {
        return Err("it is not a JSON object".into());
    }
    match card.remove("signatures") {
        None | Some(Json::Null) => Ok((card, Vec::new())),
        Some(Json::Array(list)) if list.len() <= MAX_SIGNATURES => Ok((card, list)),
        Some(_) => Err(format!(
            "its signatures are not a list of at most {MAX_SIGNATURES}"
        )),
    }
}
