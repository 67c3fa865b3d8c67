//! Authentication for A2A that follows the Agent Card, on both sides of a call.
//!
//! - With the `server` feature, one `Auth` declaration gives a card its security schemes and
//!   requirements, and wraps a [`Handler`](a2akit_core::Handler) so that they are enforced.
//! - With the `client` feature, `Credentials` ties secrets to origins, and presents the ones that an
//!   agent's card asks for.
//!
//! Neither knows a binding, so both work on all of them. Key sets and tokens are fetched through any
//! [`Fetch`](a2akit_core::Fetch).

#[cfg(feature = "client")]
mod client;
#[cfg(feature = "server")]
mod server;

#[cfg(feature = "server")]
pub use a2akit_jws::{KeySet, RemoteKeySet};
#[cfg(feature = "client")]
pub use client::{Credential, Credentials, DeviceLogin, OAuthClient, OAuthEndpoints, OAuthToken};
#[cfg(feature = "server")]
pub use server::{
    ApiKey, Auth, Authenticator, Basic, Bearer, ClientCertificate, Guard, Guarded, IssuerKeys, Jwt,
    MutualTls, Requirement, bearer_token, require_skill,
};

/// A mistake in the set-up, with its fix in the message.
#[cfg(any(feature = "client", feature = "server"))]
fn misconfigured(message: impl Into<std::borrow::Cow<'static, str>>) -> a2akit_core::Error {
    a2akit_core::Error::new(a2akit_core::ErrorKind::InvalidParams, message)
}

/// Requirements in words, such as `key and certificate, or oauth`.
#[cfg(any(feature = "client", feature = "server"))]
fn describe(requirements: &[a2akit_core::SecurityRequirement]) -> String {
    let all_of = requirements
        .iter()
        .map(|r| Vec::from_iter(r.schemes.keys().cloned()).join(" and "));
    Vec::from_iter(all_of).join(", or ")
}
