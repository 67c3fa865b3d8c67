//! Checking callers' credentials.

mod cache;
mod declaration;
mod guard;
mod headers;
mod jwt;
mod mutual_tls;
mod owners;
mod policy;
mod secrets;
mod throttle;

use std::sync::Arc;

use a2akit_core::{BoxFuture, Caller, Context, Error, ErrorKind, Result, SecurityScheme};
pub use declaration::{Auth, Requirement};
pub use guard::{Guard, Guarded, require_skill};
pub use headers::bearer_token;
pub use jwt::{IssuerKeys, Jwt};
pub use mutual_tls::{ClientCertificate, MutualTls};
pub use secrets::{ApiKey, Basic, Bearer};

/// One way to tell who is calling: what the card says about it, and the check itself.
pub trait Authenticator: Send + Sync + 'static {
    /// The scheme to publish in the card, or `None` if callers have nothing to do for it, as when
    /// a service mesh names them. It is asked once, and an error stops the start-up.
    fn scheme(&self) -> Result<Option<SecurityScheme>>;

    /// Looks at a request's head, and gives `None` if it has no credential of this kind.
    ///
    /// A wrong credential is an [`Unauthenticated`](ErrorKind::Unauthenticated) error, whose message
    /// the caller reads. Any other error means that the check could not be made.
    fn authenticate<'a>(
        &'a self,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Option<Arc<Caller>>>>;
}

fn unauthenticated(message: &'static str) -> Error {
    Error::new(ErrorKind::Unauthenticated, message)
}
