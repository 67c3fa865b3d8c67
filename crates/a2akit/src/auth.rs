//! Authentication that follows the card: `Auth` on a server, and `Credentials` on a client.
//!
//! ```
//! # #[tokio::main] async fn main() -> a2akit::Result<()> {
//! use a2akit::auth::{ApiKey, Auth, Credential, Credentials, WithCredentials};
//!
//! # let agent = a2akit::demo::builder().build()?;
//! # let key = "twenty or more random bytes";
//! let auth = Auth::new().scheme("key", ApiKey::header("X-API-Key").caller("billing", key));
//! let server = a2akit::serve("127.0.0.1:0", a2akit::Mount::from(agent).auth(auth)).bind().await?;
//! let url = server.url();
//! tokio::spawn(server.run());
//!
//! let credentials = Credentials::new().with(&url, Credential::api_key(key))?;
//! let known = a2akit::connector().with_credentials(credentials).connect(&url).await?;
//! assert_eq!(known.send_message("ping").await?.text(), "pong");
//!
//! let refusal = a2akit::connect(&url).await?.send_message("ping").await.unwrap_err();
//! assert_eq!(refusal.kind(), a2akit::ErrorKind::Unauthenticated);
//! # Ok(()) }
//! ```

#[cfg(any(feature = "server", feature = "client"))]
pub use a2akit_auth::*;

/// Gives a [`Connector`](crate::client::Connector) credentials.
#[cfg(feature = "client")]
pub trait WithCredentials {
    /// Presents those of `credentials` that an agent's card asks for, and that are for its origin.
    /// An interface whose requirements they cannot meet is passed over.
    fn with_credentials(self, credentials: Credentials) -> Self;
}

#[cfg(feature = "client")]
impl WithCredentials for crate::client::Connector {
    fn with_credentials(self, credentials: Credentials) -> Self {
        self.wrap(move |handler, route| credentials.present(handler, route.card, route.interface))
    }
}
