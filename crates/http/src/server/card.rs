//! The Agent Card as a cacheable document.

use std::future::ready;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;
use std::time::SystemTime;

use a2akit_core::{AgentCard, ToJson};
use bytes::Bytes;
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, CACHE_CONTROL, ETAG, IF_MODIFIED_SINCE, IF_NONE_MATCH,
    LAST_MODIFIED,
};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use httpdate::HttpDate;

use super::reply::{self, Reply};
use super::service;
use crate::status;

const ANY: HeaderValue = HeaderValue::from_static("*");
const METHODS: &str = "GET, HEAD, OPTIONS";
/// Long enough to spare most fetches, and short enough for a changed key or URL to spread soon.
const FRESH_FOR: HeaderValue = HeaderValue::from_static("public, max-age=300");

/// Serves one card, at whatever path it is mounted, to any origin. Cloning is cheap.
///
/// It sends `ETag`, `Last-Modified` and `Cache-Control`, and answers conditional requests with 304.
#[derive(Clone, Debug)]
pub struct CardService(Arc<Document>);

#[derive(Debug)]
struct Document {
    json: Bytes,
    etag: HeaderValue,
    modified: HttpDate,
    last_modified: HeaderValue,
}

impl CardService {
    /// Where clients look for a card: the current path, and the one from before protocol 0.3.
    pub const PATHS: [&str; 2] = [AgentCard::PATH, "/.well-known/agent.json"];

    /// Serves `card` as it is.
    pub fn new(card: &AgentCard) -> Self {
        Self::from_json(card.to_json())
    }

    /// Serves exactly these bytes, such as a card that was signed elsewhere.
    pub fn from_json(json: impl Into<Bytes>) -> Self {
        let json = json.into();
        let mut hash = DefaultHasher::new();
        hash.write(&json);
        let header = |text: String| text.try_into().expect("the text is ASCII");
        let modified = HttpDate::from(SystemTime::now());
        Self(Arc::new(Document {
            json,
            etag: header(format!("\"{:016x}\"", hash.finish())),
            modified,
            last_modified: header(modified.to_string()),
        }))
    }

    /// Answers one request.
    pub fn answer<B>(&self, request: &http::Request<B>) -> Reply {
        let mut reply = match *request.method() {
            Method::GET | Method::HEAD => self.0.get(request.headers()),
            Method::OPTIONS => preflight(),
            _ => reply::refusal(&status::method_not_allowed(METHODS)),
        };
        (reply.headers_mut()).insert(ACCESS_CONTROL_ALLOW_ORIGIN, ANY);
        reply
    }
}

service!(CardService, |card, request| ready(card.answer(&request)));

impl Document {
    fn get(&self, conditions: &HeaderMap) -> Reply {
        let mut reply = match self.is_cached(conditions) {
            true => reply::empty(StatusCode::NOT_MODIFIED),
            false => reply::json(self.json.clone(), reply::JSON),
        };
        reply.headers_mut().extend([
            (ETAG, self.etag.clone()),
            (LAST_MODIFIED, self.last_modified.clone()),
            (CACHE_CONTROL, FRESH_FOR),
            (ACCESS_CONTROL_EXPOSE_HEADERS, ANY),
        ]);
        reply
    }

    /// RFC 9110 §13.2.2: the date counts only when no tag is given.
    fn is_cached(&self, conditions: &HeaderMap) -> bool {
        if conditions.contains_key(IF_NONE_MATCH) {
            return (conditions.get_all(IF_NONE_MATCH).iter())
                .flat_map(|list| list.to_str().unwrap_or_default().split(','))
                .map(|tag| tag.trim().trim_start_matches("W/"))
                .any(|tag| tag == "*" || tag == self.etag);
        }
        (conditions.get(IF_MODIFIED_SINCE))
            .and_then(|date| date.to_str().ok()?.parse::<HttpDate>().ok())
            .is_some_and(|seen| seen >= self.modified)
    }
}

fn preflight() -> Reply {
    let mut reply = reply::empty(StatusCode::NO_CONTENT);
    reply.headers_mut().extend([
        (
            ACCESS_CONTROL_ALLOW_METHODS,
            HeaderValue::from_static(METHODS),
        ),
        (
            ACCESS_CONTROL_ALLOW_HEADERS,
            HeaderValue::from_static("*, authorization"),
        ),
    ]);
    reply
}
