//! Authentication that follows the card: `Auth` on a server, and `Credentials` on a client.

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
