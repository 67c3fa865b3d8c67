//! The ways to name an agent.

use std::fmt;
use std::path::{Path, PathBuf};

use a2akit_core::{AgentCard, Error, ErrorKind, Origin, Result};
use bytes::Bytes;
use http::Uri;

/// Where cards were published before protocol 0.3.
const OLDER_PATH: &str = "/.well-known/agent.json";

/// Where an agent's card is. It is made from a path, an [`AgentCard`], or text:
///
/// | Text | Meaning |
/// |---|---|
/// | `agent.example.com`, `localhost:8080` | A host: HTTPS, unless it is loopback |
/// | `https://example.com/agents/billing` | A base URL. The card is at the well-known path below it, or else at the URL itself |
/// | `https://example.com/card.json`, `https://example.com/card?id=7` | A full URL, sent unchanged |
/// | `{"name": …}` | The card itself |
///
/// Text may come from a stranger, so it names no file unless it is given to
/// [`or_file`](Self::or_file).
#[derive(Clone)]
pub struct CardRef(Given);

#[derive(Clone)]
enum Given {
    Text(String),
    Located(Location),
}

#[derive(Clone)]
pub(crate) enum Location {
    Url(Uri),
    File(PathBuf),
    Json(Bytes),
    Value(Box<AgentCard>),
}

impl CardRef {
    /// Text from the program's own operator, which may also name a file: `./card`,
    /// `/etc/card.json`, `card.json` or `file:///etc/card.json`.
    pub fn or_file(text: &str) -> Self {
        as_file(trimmed(text)).map_or_else(|| text.into(), |path| Path::new(path).into())
    }

    /// The origin that the card is fetched from, to bind credentials to. A file, a value and text
    /// that is no reference have none.
    pub fn origin(&self) -> Option<Origin> {
        let location = self.clone().locate().ok()?;
        origin_of(location.url()?).ok()
    }

    pub(crate) fn locate(self) -> Result<Location> {
        let text = match self.0 {
            Given::Located(location) => return Ok(location),
            Given::Text(text) => text,
        };
        match trimmed(&text) {
            json if json.starts_with('{') => Ok(Location::Json(json.to_owned().into())),
            path if as_file(path).is_some() => {
                let message = "text does not name a card's file; give a `Path`, or use \
                               `CardRef::or_file`";
                Err(Error::new(ErrorKind::PermissionDenied, message).unsent())
            }
            url => as_url(url).map(Location::Url),
        }
    }
}

impl Location {
    pub(crate) fn url(&self) -> Option<&Uri> {
        match self {
            Self::Url(url) => Some(url),
            _ => None,
        }
    }
}

/// The URLs at which the card of `given` may be, likeliest first.
pub(super) fn candidates(given: &Uri) -> Vec<Uri> {
    if given.query().is_some() || given.path().ends_with(".json") {
        return vec![given.clone()];
    }
    let base = given.to_string();
    let below = |path| format!("{}{path}", base.trim_end_matches('/')).parse().ok();
    let itself = Some(given.clone()).filter(|url| url.path() != "/");
    let urls = [below(AgentCard::PATH), below(OLDER_PATH), itself];
    urls.into_iter().flatten().collect()
}

pub(crate) fn origin_of(url: &Uri) -> Result<Origin> {
    url.to_string().parse().map_err(Error::unsent)
}

fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

fn as_file(text: &str) -> Option<&str> {
    if text.starts_with('{') {
        return None;
    }
    if text.contains("://") {
        return text.strip_prefix("file://");
    }
    let is_host = |first: &str| first == "localhost" || first.contains(['.', ':']);
    let starts_with_host = (text.split_once('/')).is_some_and(|(first, _)| is_host(first));
    let is_file = text.starts_with(['.', '/'])
        || text.contains('\\')
        || Path::new(text).is_absolute()
        || (text.ends_with(".json") && !starts_with_host);
    is_file.then_some(text)
}

/// The error does not quote the text, which may hold a password.
fn as_url(text: &str) -> Result<Uri> {
    let scheme = match text.parse::<Origin>() {
        Ok(_) if text.contains("://") => "",
        Ok(origin) if origin.is_loopback() => "http://",
        Ok(_) => "https://",
        Err(_) => return Err(not_a_reference()),
    };
    (format!("{scheme}{text}").parse()).map_err(|_| not_a_reference())
}

fn not_a_reference() -> Error {
    let message = "an agent is named by a host, a URL without a user name, or a card's file";
    Error::new(ErrorKind::InvalidParams, message).unsent()
}

impl From<&str> for CardRef {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&String> for CardRef {
    fn from(text: &String) -> Self {
        text.clone().into()
    }
}

impl From<String> for CardRef {
    fn from(text: String) -> Self {
        Self(Given::Text(text))
    }
}

impl From<&Path> for CardRef {
    fn from(path: &Path) -> Self {
        path.to_owned().into()
    }
}

impl From<PathBuf> for CardRef {
    fn from(path: PathBuf) -> Self {
        Self(Given::Located(Location::File(path)))
    }
}

impl From<AgentCard> for CardRef {
    fn from(card: AgentCard) -> Self {
        Self(Given::Located(Location::Value(card.into())))
    }
}

/// The reference is left out, since a URL may hold a key.
impl fmt::Debug for CardRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CardRef").finish_non_exhaustive()
    }
}
