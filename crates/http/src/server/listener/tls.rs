//! Terminating TLS with rustls.

use std::fmt::{self, Display};
use std::io;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{ClientCertificates, Error, ErrorKind, Result};
use bytes::Bytes;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::wire::Socket;
use crate::server::addressed_host;

/// A server's certificate and key, and whose client certificates it trusts.
///
/// Its replies have `Strict-Transport-Security` for a year, unless they are addressed to `localhost`.
#[derive(Clone)]
pub struct Tls {
    acceptor: TlsAcceptor,
    hsts: bool,
}

impl Tls {
    /// From a certificate chain, leaf first, and its private key, both in PEM.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self> {
        Self::build(
            chain.as_ref(),
            key.as_ref(),
            WebPkiClientVerifier::no_client_auth(),
        )
    }

    /// The same, and asks callers for a certificate issued by one of `client_roots`.
    ///
    /// A verified chain becomes the request's [`ClientCertificates`]. A caller without one still
    /// connects, so that the card stays readable: it is for authentication to refuse its calls.
    pub fn mutual_from_pem(
        chain: impl AsRef<[u8]>,
        key: impl AsRef<[u8]>,
        client_roots: impl AsRef<[u8]>,
    ) -> Result<Self> {
        const ROOTS: &str = "the client roots";
        let mut roots = RootCertStore::empty();
        for root in certificates(ROOTS, client_roots.as_ref())? {
            roots.add(root).map_err(unusable(ROOTS))?;
        }
        let provider = Arc::new(aws_lc_rs::default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider)
            .allow_unauthenticated()
            .build()
            .map_err(unusable(ROOTS))?;
        Self::build(chain.as_ref(), key.as_ref(), verifier)
    }

    /// Sends no `Strict-Transport-Security`, which makes browsers use HTTPS on every port of the host.
    pub fn without_hsts(mut self) -> Self {
        self.hsts = false;
        self
    }

    /// `localhost` is left alone, since a developer's other servers share the name.
    pub(super) fn sends_hsts<B>(&self, request: &http::Request<B>) -> bool {
        let host = addressed_host(request.uri(), request.headers()).unwrap_or_default();
        let (name, _port) = host.split_once(':').unwrap_or((host, ""));
        self.hsts && !name.eq_ignore_ascii_case("localhost")
    }

    fn build(chain: &[u8], key: &[u8], clients: Arc<dyn ClientCertVerifier>) -> Result<Self> {
        let chain = certificates("the certificate chain", chain)?;
        // The parser's own message may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(crate::without_bom(key))
            .map_err(|_| unusable("the private key")("it is not an unencrypted key in PEM"))?;
        // Named, since rustls panics over a default when a build has both of its providers.
        ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder
                    .with_client_cert_verifier(clients)
                    .with_single_cert(chain, key)
            })
            .map(Self::from)
            .map_err(unusable("the certificate with this key"))
    }

    pub(super) async fn accept(
        &self,
        stream: TcpStream,
        time_limit: Duration,
    ) -> io::Result<(Socket, Option<ClientCertificates>)> {
        let stream = tokio::time::timeout(time_limit, self.acceptor.accept(stream)).await??;
        let chain = stream.get_ref().1.peer_certificates().map(|chain| {
            ClientCertificates(
                chain
                    .iter()
                    .map(|der| Bytes::copy_from_slice(der))
                    .collect(),
            )
        });
        Ok((Box::new(stream), chain))
    }
}

/// For anything else, such as certificates that renew. The ALPN list is replaced.
impl From<ServerConfig> for Tls {
    fn from(mut config: ServerConfig) -> Self {
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Self {
            acceptor: Arc::new(config).into(),
            hsts: true,
        }
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}

fn certificates(what: &'static str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(crate::without_bom(pem)).collect();
    (found.ok().filter(|found| !found.is_empty()))
        .ok_or_else(|| unusable(what)("expected certificates in PEM"))
}

fn unusable<E: Display>(what: &'static str) -> impl Fn(E) -> Error {
    move |cause| {
        Error::new(
            ErrorKind::InvalidParams,
            format!("cannot use {what}: {cause}"),
        )
    }
}
