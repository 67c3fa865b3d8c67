//! Finding an authorization server's endpoints.

use a2akit_core::{Fetch, Result, confidential_url, http_url};
use bytes::Bytes;
use serde::Deserialize;

use super::oauth::{exchange, lacking};

/// Where an authorization server is, by its OpenID Connect or RFC 8414 document.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct OAuthEndpoints {
    /// Where tokens are issued.
    pub token_endpoint: String,
    /// Where a [device login](crate::OAuthClient::device_login) starts, if the server has that grant.
    pub device_authorization_endpoint: Option<String>,
}

impl OAuthEndpoints {
    /// Reads the document at `url`. One that came by HTTPS must name only HTTPS endpoints.
    pub async fn discover(url: &str, fetch: &impl Fetch) -> Result<Self> {
        let url = confidential_url(url)?;
        let document = exchange(fetch, http::Request::get(&url), Bytes::new()).await?;
        let endpoints = Self::deserialize(document).map_err(|_| lacking("a token endpoint"))?;
        for endpoint in endpoints
            .device_authorization_endpoint
            .iter()
            .chain([&endpoints.token_endpoint])
        {
            if http_url(endpoint)?.scheme_str() == Some("http") && url.scheme_str() != Some("http")
            {
                return Err(lacking("HTTPS endpoints"));
            }
        }
        Ok(endpoints)
    }
}
