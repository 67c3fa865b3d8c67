//! Presenting credentials to agents.

mod choice;
mod credential;
mod device;
mod discovery;
mod oauth;
mod presenter;
mod tokens;

pub use credential::{Credential, Credentials};
pub use device::DeviceLogin;
pub use discovery::OAuthEndpoints;
pub use oauth::{OAuthClient, OAuthToken};

use a2akit_core::Result;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;

/// A header value that `Debug` does not show, and that HTTP/2 keeps out of its compression tables.
fn sensitive(text: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::from_str(text)
        .map_err(|_| crate::misconfigured("a credential has a control character in it").unsent())?;
    value.set_sensitive(true);
    Ok(value)
}

fn basic_authorization(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}
