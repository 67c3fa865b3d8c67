//! The files that a command line names, and those that hold secrets.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use a2akit::DEFAULT_MAX_MESSAGE_BYTES;
use a2akit::jws::SigningKey;
use tempfile::NamedTempFile;

use crate::failure::{Failure, Result};

/// Reads a file, or stdin for `-`.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let limit = DEFAULT_MAX_MESSAGE_BYTES as u64 + 1;
    let length = match path == "-" {
        true => io::stdin().take(limit).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    };
    match length.map_err(|cause| unusable(path, cause))? {
        0..=DEFAULT_MAX_MESSAGE_BYTES => Ok(bytes),
        _ => Err(unusable(path, "it is larger than 32 MiB")),
    }
}

/// Reads UTF-8 text, without its byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read(path)?).ok();
    // UTF-16 without a mark is valid UTF-8, with a NUL in every other byte.
    let text = (text.filter(|text| !text.contains('\0'))).ok_or_else(|| not_text(path))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reads a private key. Without an id, it has its thumbprint for one.
pub(crate) fn read_signing_key(path: &Path, id: Option<&str>) -> Result<SigningKey> {
    let key = SigningKey::from_pem(read_text(path)?).map_err(|cause| unusable(path, cause))?;
    Ok(match id {
        Some(id) => key.with_id(id),
        None => key,
    })
}

/// Writes a file that only its owner can read, whole or not at all. It fails if there is one.
pub(crate) fn create_private(path: &Path, content: &[u8]) -> io::Result<()> {
    Ok(staged(path, content)?.persist_noclobber(path).map(drop)?)
}

/// Like [`create_private`], in place of any file that is there.
pub(crate) fn replace_private(path: &Path, content: &[u8]) -> io::Result<()> {
    Ok(staged(path, content)?.persist(path).map(drop)?)
}

fn staged(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let path = std::path::absolute(path)?;
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(file)
}

pub(crate) fn not_text(path: &Path) -> Failure {
    unusable(path, "it is not UTF-8 text; save it as UTF-8")
}

pub(crate) fn unusable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot use {}: {cause}", path.display()))
}

pub(crate) fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Failure {
    Failure::internal(format!("cannot write {}: {cause}", path.display()))
}
