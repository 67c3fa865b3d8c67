//! The text of a config file, for errors that name a line, and paths that start at its folder.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use a2akit::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;

use crate::misconfigured;

pub(super) struct Source {
    path: PathBuf,
    text: String,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = r#"a secret is written "text", { env = "NAME" } or { file = "PATH" }"#)]
pub(super) enum Secret {
    Text(String),
    Env { env: String },
    File { file: PathBuf },
}

impl Source {
    pub(super) fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            text: read_text(path).map_err(misconfigured)?,
        })
    }

    /// The error does not quote the line, which may hold a secret.
    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.mistake(error.span().unwrap_or_default(), error.message().trim()))
    }

    pub(super) fn mistake(&self, at: Range<usize>, problem: impl Display) -> Error {
        let before = self.text.bytes().take(at.start);
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        misconfigured(format!("{}:{line}: {problem}", self.path.display()))
    }

    /// Converts a value, and blames its line for an error.
    pub(super) fn take<'a, V, T, E: Display>(
        &self,
        value: &'a Spanned<V>,
        convert: impl FnOnce(&'a V) -> Result<T, E>,
    ) -> Result<T> {
        convert(value.get_ref()).map_err(|problem| self.mistake(value.span(), problem))
    }

    pub(super) fn path(&self, named: impl AsRef<Path>) -> PathBuf {
        self.path.with_file_name("").join(named)
    }

    pub(super) fn file(&self, named: &Spanned<PathBuf>) -> Result<String> {
        self.take(named, |named| read_text(&self.path(named)))
    }

    pub(super) fn secret(&self, secret: &Spanned<Secret>) -> Result<String> {
        self.take(secret, |secret| {
            let text = match secret {
                Secret::Text(text) => text.clone(),
                Secret::Env { env } => std::env::var(env)
                    .map_err(|_| format!("set the environment variable {env:?} to the secret"))?,
                Secret::File { file } => read_text(&self.path(file))?,
            };
            let text = text.trim().to_owned();
            if text.is_empty() || text.contains(char::is_control) {
                return Err("the secret must be one line of text, and not empty".to_owned());
            }
            Ok(text)
        })
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let unusable = |cause: &dyn Display| format!("cannot use {}: {cause}", path.display());
    let text = String::from_utf8(std::fs::read(path).map_err(|cause| unusable(&cause))?).ok();
    // UTF-16 without a mark is valid UTF-8, with a NUL in every other byte.
    let text = (text.filter(|text| !text.contains('\0')))
        .ok_or_else(|| unusable(&"it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
