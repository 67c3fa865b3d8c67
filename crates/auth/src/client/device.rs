//! The device authorization grant (RFC 8628), by which a person signs in from a command.

use std::fmt;
use std::time::Duration;

use a2akit_core::{Error, ErrorKind, Result, confidential_url, http_url};
use tokio::time::{sleep, timeout};

use super::oauth::{ERROR_CODE, OAuthClient, OAuthToken, lacking, seconds};

/// The RFC's default interval, and its step for `slow_down`.
const POLL_STEP: u64 = 5;
/// The longest wait for a person, in seconds, whatever the server allows.
const MAX_WAIT: u64 = 30 * 60;

/// A sign-in that waits for the user to approve it in a browser.
pub struct DeviceLogin {
    client: OAuthClient,
    device_code: String,
    user_code: String,
    url: String,
    interval: u64,
    life: u64,
}

impl OAuthClient {
    /// Starts a sign-in at the server's device authorization endpoint.
    pub async fn device_login(&self, endpoint: &str) -> Result<DeviceLogin> {
        let scope = [("scope", self.scopes.as_deref().unwrap_or_default())];
        let body = self.post(&confidential_url(endpoint)?, &scope).await?;
        let text = |name: &str| {
            let text = body[name]
                .as_str()
                .filter(|text| !text.contains(char::is_control));
            text.map(String::from).ok_or_else(|| lacking(name))
        };
        let url = text("verification_uri_complete").or_else(|_| text("verification_uri"))?;
        http_url(&url)?;
        Ok(DeviceLogin {
            client: self.clone(),
            device_code: text("device_code")?,
            user_code: text("user_code")?,
            url,
            interval: seconds(&body["interval"])
                .unwrap_or(POLL_STEP)
                .clamp(1, MAX_WAIT),
            life: seconds(&body["expires_in"])
                .unwrap_or(MAX_WAIT)
                .min(MAX_WAIT),
        })
    }
}

impl DeviceLogin {
    /// The page that the user must open. It has no control characters.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The code that the user must enter or confirm there. It has no control characters.
    pub fn user_code(&self) -> &str {
        &self.user_code
    }

    /// Polls until the user approves or refuses, or the code expires.
    pub async fn finish(self) -> Result<OAuthToken> {
        let expired = |_| {
            Error::new(
                ErrorKind::DeadlineExceeded,
                "the sign-in was not approved in time",
            )
        };
        timeout(Duration::from_secs(self.life), self.poll())
            .await
            .map_err(expired)?
    }

    async fn poll(&self) -> Result<OAuthToken> {
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:device_code"),
            ("device_code", &self.device_code),
        ];
        let mut interval = self.interval;
        loop {
            sleep(Duration::from_secs(interval)).await;
            let error = match self.client.grant(&form).await {
                Ok(token) => return Ok(token),
                Err(error) => error,
            };
            match (
                error.metadata().get(ERROR_CODE).map(String::as_str),
                error.kind(),
            ) {
                (Some("authorization_pending"), _) => {}
                (Some("slow_down"), _) | (_, ErrorKind::Unavailable) => interval += POLL_STEP,
                _ => return Err(error),
            }
        }
    }
}

impl fmt::Debug for DeviceLogin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceLogin").finish_non_exhaustive()
    }
}
