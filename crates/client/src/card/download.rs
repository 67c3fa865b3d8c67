//! Finding a card on the web.

use a2akit_core::{Error, ErrorKind, Fetch, Origin, Result, VERSION_HEADER};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Response, StatusCode, Uri};
use tokio::time::Instant;

use super::cache::Entry;
use super::reference::{candidates, origin_of};
use crate::backoff::{Attempts, Limit};
use crate::connector::Access;

const MAX_REDIRECTS: usize = 5;

pub(super) struct Download<'a> {
    pub(super) fetch: &'a dyn Fetch,
    pub(super) access: &'a Access,
    pub(super) given: &'a Uri,
    /// The card to revalidate.
    pub(super) known: Option<&'a Entry>,
}

impl Download<'_> {
    pub(super) async fn run(&self, retries: u32) -> Result<Entry> {
        let mut attempts = Attempts::new(Limit::Retries(retries), None);
        loop {
            match self.search().await {
                Ok(entry) => return Ok(entry),
                Err(error) => attempts.after(error.outbound()).await?,
            }
        }
    }

    /// If no place has a card, the likeliest place's error is the one to report.
    async fn search(&self) -> Result<Entry> {
        let mut first_miss = None;
        for url in candidates(self.given) {
            match self.follow(url).await {
                Ok(entry) => return Ok(entry),
                Err(error) if error.kind() == ErrorKind::InvalidAgentResponse => {
                    first_miss.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        Err(first_miss.unwrap_or_else(|| no_card(self.given, "the URL is too long")))
    }

    async fn follow(&self, mut url: Uri) -> Result<Entry> {
        let home = origin_of(self.given)?;
        let asked_at = Instant::now();
        let mut has_strayed = false;
        for _ in 0..=MAX_REDIRECTS {
            let origin = origin_of(&url)?;
            self.access.admit(&origin, Some(&home))?;
            has_strayed |= !self.access.shares_headers(&origin, Some(&home));
            let known = self.known.filter(|known| known.url == url);
            let reply = self.get(&url, known, has_strayed).await?;
            let reply = match (reply.status(), known) {
                (StatusCode::NOT_MODIFIED, Some(known)) => {
                    known.confirmed_by(reply.into_parts().0.headers)
                }
                (status, _) if status.is_redirection() => {
                    url = redirected(&url, &origin, reply.headers())?;
                    continue;
                }
                _ => accepted(&url, reply)?,
            };
            return Ok(Entry::new(url, &self.access.headers, asked_at, reply));
        }
        Err(no_card(self.given, "too many redirects"))
    }

    async fn get(&self, url: &Uri, known: Option<&Entry>, bare: bool) -> Result<Response<Bytes>> {
        let mut request = http::Request::new(Bytes::new());
        request.uri_mut().clone_from(url);
        let headers = request.headers_mut();
        if !bare {
            headers.clone_from(&self.access.headers);
        }
        headers.extend(known.map(Entry::conditions).unwrap_or_default());
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        headers.insert(VERSION_HEADER, HeaderValue::from_static("1.0"));
        self.fetch.fetch(request).await
    }
}

fn accepted(url: &Uri, reply: Response<Bytes>) -> Result<Response<Bytes>> {
    let status = reply.status();
    let is_labelled_html = (reply.headers().get(CONTENT_TYPE))
        .is_some_and(|value| value.as_bytes().starts_with(b"text/html"));
    let error = if !status.is_success() {
        let passed_on = ErrorKind::from_http_status(status).filter(|_| {
            status.is_server_error() || matches!(status.as_u16(), 401 | 403 | 408 | 429)
        });
        no_card(url, format_args!("HTTP {status}"))
            .with_kind(passed_on.unwrap_or(ErrorKind::InvalidAgentResponse))
    } else if is_labelled_html && reply.body().trim_ascii_start().starts_with(b"<") {
        no_card(url, "it is a web page")
    } else {
        return Ok(reply);
    };
    Err(error.with_reply_head(status, reply.headers()))
}

fn redirected(from: &Uri, origin: &Origin, headers: &HeaderMap) -> Result<Uri> {
    let location = headers.get(LOCATION).and_then(|value| value.to_str().ok());
    let location = location.ok_or_else(|| no_card(from, "a redirect names no location"))?;
    let (first_segment, _) = location.split_once(['/', '?']).unwrap_or((location, ""));
    let absolute = match location {
        _ if first_segment.ends_with(':') => location.to_owned(),
        _ if location.starts_with("//") => format!("{}:{location}", origin.scheme()),
        _ if location.starts_with('/') => format!("{origin}{location}"),
        _ if location.starts_with('?') => format!("{origin}{}{location}", from.path()),
        _ => {
            let (folder, _) = from.path().rsplit_once('/').unwrap_or_default();
            format!("{origin}{folder}/{location}")
        }
    };
    let to = Uri::try_from(absolute).map_err(|_| no_card(from, "a redirect is invalid"))?;
    if origin.scheme() == "https" && to.scheme_str() != Some("https") {
        return Err(no_card(from, "a redirect leaves HTTPS"));
    }
    Ok(to)
}

/// The query is left out, since it may hold a key.
fn no_card(url: &Uri, why: impl std::fmt::Display) -> Error {
    let origin = origin_of(url).map(|origin| origin.to_string());
    let (origin, path) = (origin.unwrap_or_default(), url.path());
    let message = format!("no agent card at {origin}{path}: {why}");
    Error::new(ErrorKind::InvalidAgentResponse, message).outbound()
}
