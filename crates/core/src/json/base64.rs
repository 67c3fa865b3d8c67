//! Base64 as ProtoJSON has it: standard and padded when written, any form when read.

use std::sync::LazyLock;

use base64::engine::general_purpose::PAD_INDIFFERENT;
use base64::engine::{Engine as _, GeneralPurposeConfig};
use base64::{DecodeError, alphabet};

const CONFIG: GeneralPurposeConfig = PAD_INDIFFERENT.with_decode_allow_trailing_bits(true);

std::cfg_select! {
    any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")) => {
        static STANDARD: LazyLock<base64::engine::Simd> =
            LazyLock::new(|| base64::engine::Simd::standard(CONFIG));
    }
    _ => {
        static STANDARD: LazyLock<base64::engine::GeneralPurpose> =
            LazyLock::new(|| base64::engine::GeneralPurpose::new(&alphabet::STANDARD, CONFIG));
    }
}

static URL_SAFE: base64::engine::GeneralPurpose =
    base64::engine::GeneralPurpose::new(&alphabet::URL_SAFE, CONFIG);

pub(crate) fn encoded_len(bytes: &[u8]) -> usize {
    bytes.len().div_ceil(3) * 4
}

/// Bytes as standard, padded base64.
pub fn encode(bytes: &[u8]) -> String {
    STANDARD.encode(bytes)
}

pub(crate) fn append(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + encoded_len(bytes), 0);
    STANDARD
        .encode_slice(bytes, &mut out[start..])
        .expect("the space was just made");
}

/// The bytes of base64 in either alphabet, padded or not.
pub fn decode(text: &str) -> Result<Vec<u8>, DecodeError> {
    decode_bytes(text.as_bytes())
}

pub(crate) fn decode_bytes(text: &[u8]) -> Result<Vec<u8>, DecodeError> {
    match STANDARD.decode(text) {
        Err(DecodeError::InvalidByte(_, b'-' | b'_')) => URL_SAFE.decode(text),
        decoded => decoded,
    }
}
