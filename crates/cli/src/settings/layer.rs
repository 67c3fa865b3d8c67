//! The places that settings come from.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};
use crate::files;

const PREFIX: &str = "A2ACLI_";

#[derive(Clone, PartialEq)]
pub(crate) enum Source {
    Flag,
    Environment,
    /// The file that `--env-file` names.
    Named(PathBuf),
    /// The `.env` of the working directory.
    Local(PathBuf),
    /// A `.env` further up, which the user may never have seen.
    Parent(PathBuf),
    Global(PathBuf),
    Default,
}

/// The settings of one source, under the names of their flags.
pub(super) struct Layer {
    pub(super) source: Source,
    entries: Vec<(String, String)>,
}

/// Where the global settings and the saved sign-ins are.
pub(crate) fn config_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let base = (chosen.filter(|path| path.is_absolute()))
        .or_else(|| Some(std::env::home_dir()?.join(".config")))?;
    Some(base.join("a2a-cli"))
}

pub(crate) fn variable_for(flag: &str) -> String {
    format!("{PREFIX}{}", flag.to_uppercase().replace('-', "_"))
}

/// The environment, the local file and the global one, in that order.
pub(super) fn discover(named: Option<&Path>) -> Result<Vec<Layer>> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((flag_for(name.to_str()?)?, value.into_string().ok()?)));
    let mut layers = vec![Layer {
        source: Source::Environment,
        entries: variables.collect(),
    }];
    let global = (config_folder().map(|folder| folder.join(".env"))).filter(|path| path.is_file());
    if let Some(path) = named {
        layers.push(Layer::read(path, Source::Named)?);
    } else if let Ok(here) = std::env::current_dir() {
        let mut candidates = here.ancestors().map(|folder| folder.join(".env"));
        layers.extend(match candidates.find(|path| path.is_file()) {
            Some(path) if path.parent() == Some(&here) => Some(Layer::read(&path, Source::Local)?),
            Some(path) => Some(Layer::read(&path, Source::Parent)?),
            None => None,
        });
    }
    if let Some(path) = global {
        layers.push(Layer::read(&path, Source::Global)?);
    }
    Ok(layers)
}

impl Layer {
    /// A setting's values, in the order of their lines. An empty value is none.
    pub(super) fn values(&self, flag: &str) -> Vec<&str> {
        (self.entries.iter().filter(|(name, _)| name == flag))
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
            .collect()
    }

    /// Other programs keep their settings in `.env` too, so only our lines must make sense.
    ///
    /// Nothing is expanded: with `$NAME`, a file could put any variable into an agent's URL.
    fn read(path: &Path, source: fn(PathBuf) -> Source) -> Result<Self> {
        let bytes = files::read(path)?;
        if bytes.contains(&0) {
            return Err(files::not_text(path));
        }
        let mut entries = Vec::new();
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let line = line.trim_start_matches('\u{feff}').trim();
            let line = line.strip_prefix("export ").unwrap_or(line).trim_start();
            if line.starts_with(PREFIX) {
                entries.push(entry(line).map_err(|problem| {
                    Failure::usage(format!("{}, line {number}: {problem}", path.display()))
                })?);
            }
        }
        Ok(Self {
            source: source(path.to_owned()),
            entries,
        })
    }
}

/// The error does not quote the line, which may hold a secret.
fn entry(line: &str) -> Result<(String, String), &'static str> {
    let (name, value) = (line.split_once('='))
        .and_then(|(name, value)| Some((flag_for(name.trim_end())?, value)))
        .ok_or("expected A2ACLI_NAME=value")?;
    if value.contains(char::REPLACEMENT_CHARACTER) {
        return Err("it is not UTF-8 text; save the file as UTF-8");
    }
    let quoted = value.trim_start();
    let value = match quoted.chars().next() {
        Some(quote @ ('"' | '\'')) => unquote(&quoted[1..], quote)?,
        _ => value.split(" #").next().unwrap_or_default().to_owned(),
    };
    Ok((name, value))
}

fn unquote(text: &str, quote: char) -> Result<String, &'static str> {
    let mut value = String::new();
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        if character == quote {
            let is_end = rest.is_empty() || rest.trim_start().starts_with('#');
            return is_end
                .then_some(value)
                .ok_or("text follows the closing quote");
        }
        match character {
            '\\' if quote == '"' && rest.starts_with(['"', '\\']) => {
                value.extend(characters.next());
            }
            _ => value.push(character),
        }
    }
    Err("the quote is not closed")
}

fn flag_for(variable: &str) -> Option<String> {
    let name = variable.strip_prefix(PREFIX)?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| name.to_lowercase().replace('_', "-"))
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag => f.write_str("flag"),
            Self::Environment => f.write_str("environment"),
            Self::Default => f.write_str("default"),
            Self::Named(path) | Self::Local(path) | Self::Parent(path) | Self::Global(path) => {
                path.display().fmt(f)
            }
        }
    }
}
