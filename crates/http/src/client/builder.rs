//! The settings of an [`HttpClient`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{DEFAULT_MAX_MESSAGE_BYTES, Result};

use super::dial::Dialer;
use super::guard::Guard;
use super::pool::Pool;
use super::traffic::{Inspect, Traffic};
use super::{HttpClient, Shared};

/// The settings of an [`HttpClient`].
#[derive(Clone)]
#[must_use]
pub struct HttpClientBuilder {
    dialer: Dialer,
    idle_timeout: Duration,
    fetch_timeout: Duration,
    max_reply_bytes: usize,
    inspect: Option<Inspect>,
    /// The first setting that was wrong, which `build` reports.
    outcome: Result<()>,
}

impl HttpClientBuilder {
    /// Limits resolving, connecting and the TLS handshake together. The default is 10 seconds.
    pub fn connect_timeout(mut self, limit: Duration) -> Self {
        self.dialer.timeout = limit;
        self
    }

    /// Limits how long a peer may stay silent. The default is two minutes.
    ///
    /// An agent answers a message only once it has done some or all of the work, so for a send this
    /// applies from the head of the reply on.
    pub fn idle_timeout(mut self, limit: Duration) -> Self {
        self.idle_timeout = limit;
        self
    }

    /// Limits the whole of a [`Fetch`](a2akit_core::Fetch): a card, a key set, a token or a
    /// webhook. The default is 30 seconds.
    pub fn fetch_timeout(mut self, limit: Duration) -> Self {
        self.fetch_timeout = limit;
        self
    }

    /// Limits a reply, and each event of a stream. The default is 32 MiB.
    pub fn max_reply_bytes(mut self, limit: usize) -> Self {
        self.max_reply_bytes = limit;
        self
    }

    /// Trusts the certificates in this PEM text as roots, beside the system's.
    #[cfg(feature = "tls")]
    pub fn root_certificates(mut self, pem: impl AsRef<[u8]>) -> Self {
        self.outcome = self.outcome.and(self.dialer.tls.add_roots(pem.as_ref()));
        self
    }

    /// Presents this certificate chain to any server that asks for one. Both arguments are PEM.
    #[cfg(feature = "tls")]
    pub fn identity(mut self, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        let outcome = self.dialer.tls.set_identity(chain.as_ref(), key.as_ref());
        self.outcome = self.outcome.and(outcome);
        self
    }

    /// Takes any certificate for any server, so that whoever is on the path can read and change
    /// the calls. For a private authority, use [`root_certificates`](Self::root_certificates).
    #[cfg(feature = "tls")]
    pub fn dangerously_accept_any_certificate(mut self) -> Self {
        self.dialer.tls.accepts_any = true;
        self
    }

    /// Refuses loopback, private, link-local and other addresses that are not on the public
    /// internet. Use it wherever strangers choose the URL, as with webhooks.
    ///
    /// A name is resolved once, and only the addresses that pass are connected to.
    pub fn public_only(mut self) -> Self {
        self.dialer.guard.get_or_insert_default();
        self
    }

    /// As [`public_only`](Self::public_only), except for a host name, an address, or a network such
    /// as `10.1.0.0/16`.
    pub fn allow_private(mut self, host_or_network: &str) -> Self {
        let guard: &mut Guard = self.dialer.guard.get_or_insert_default();
        self.outcome = self.outcome.and(guard.allow(host_or_network));
        self
    }

    /// Shows each JSON-RPC and REST message to `inspect` as it was written, for debugging.
    pub fn inspect(mut self, inspect: fn(Traffic<'_>)) -> Self {
        self.inspect = Some(inspect);
        self
    }

    /// Makes the client, or reports the first setting that is wrong.
    pub fn build(self) -> Result<HttpClient> {
        self.outcome.clone().map(|()| self.finish())
    }

    pub(super) fn finish(self) -> HttpClient {
        HttpClient(Arc::new(Shared {
            dialer: self.dialer,
            pool: Pool::default(),
            idle_timeout: self.idle_timeout,
            fetch_timeout: self.fetch_timeout,
            max_reply_bytes: self.max_reply_bytes,
            inspect: self.inspect,
        }))
    }
}

impl Default for HttpClientBuilder {
    fn default() -> Self {
        Self {
            dialer: Dialer {
                timeout: Duration::from_secs(10),
                guard: None,
                #[cfg(feature = "tls")]
                tls: super::tls::Tls::default(),
            },
            idle_timeout: Duration::from_secs(120),
            fetch_timeout: Duration::from_secs(30),
            max_reply_bytes: DEFAULT_MAX_MESSAGE_BYTES,
            inspect: None,
            outcome: Ok(()),
        }
    }
}

impl fmt::Debug for HttpClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpClientBuilder").finish_non_exhaustive()
    }
}
