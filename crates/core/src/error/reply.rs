//! What the head of an HTTP reply says about a failure.

use std::time::{Duration, SystemTime};

use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};

use super::Error;

impl Error {
    /// Marks the error as outbound, and keeps the status, `WWW-Authenticate` and `Retry-After` of
    /// the reply that it came with.
    pub fn with_reply_head(mut self, status: StatusCode, headers: &HeaderMap) -> Self {
        let challenges = headers.get_all(WWW_AUTHENTICATE).iter();
        let challenges = challenges.filter_map(|value| value.to_str().ok());
        self.0.challenges.extend(challenges.map(str::to_owned));
        self.0.retry_after = retry_after(headers).or(self.0.retry_after);
        self.with_http_status(status).outbound()
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let time = httpdate::parse_http_date(value).ok()?;
        Some(time.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
