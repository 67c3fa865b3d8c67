//! TLS with rustls.

use std::io;
use std::sync::{Arc, LazyLock, OnceLock};

use a2akit_core::{Error, ErrorKind, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, TrustAnchor, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::Socket;
use super::dial::Protocol;

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

#[derive(Clone, Default)]
pub(super) struct Tls {
    pub(super) accepts_any: bool,
    extra_roots: Vec<TrustAnchor<'static>>,
    identity: Option<Arc<SingleCertAndKey>>,
    /// One for each protocol, made on first use: reading the system's roots takes milliseconds.
    connectors: [OnceLock<TlsConnector>; 2],
}

impl Tls {
    pub(super) fn add_roots(&mut self, pem: &[u8]) -> Result<()> {
        let mut store = RootCertStore::empty();
        for certificate in certificates(pem)? {
            (store.add(certificate)).map_err(|cause| invalid("a root certificate", cause))?;
        }
        self.extra_roots.extend(store.roots);
        Ok(())
    }

    pub(super) fn set_identity(&mut self, chain: &[u8], key: &[u8]) -> Result<()> {
        // The parser's own error may quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(crate::without_bom(key))
            .map_err(|_| invalid("the client key", "expected an unencrypted key in PEM"))?;
        let pair =
            CertifiedKey::from_der(certificates(chain)?, key, &aws_lc_rs::default_provider())
                .map_err(|cause| invalid("the client certificate or its key", cause))?;
        self.identity = Some(Arc::new(pair.into()));
        Ok(())
    }

    pub(super) async fn handshake(
        &self,
        socket: TcpStream,
        host: &str,
        protocol: Protocol,
    ) -> io::Result<Socket> {
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let connector = self.connectors[protocol as usize].get_or_init(|| self.connector(protocol));
        Ok(Box::new(connector.connect(name, socket).await?))
    }

    /// The provider is named, since rustls panics if it has to choose between two in one build.
    fn connector(&self, protocol: Protocol) -> TlsConnector {
        let mut roots = SYSTEM_ROOTS.clone();
        roots.extend(self.extra_roots.iter().cloned());
        let builder = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("aws-lc-rs supports the default versions")
            .with_root_certificates(roots);
        let mut config = match &self.identity {
            Some(identity) => builder.with_client_cert_resolver(identity.clone()),
            None => builder.with_no_client_auth(),
        };
        if self.accepts_any {
            let verifier =
                AnyCertificate(config.crypto_provider().signature_verification_algorithms);
            config
                .dangerous()
                .set_certificate_verifier(Arc::new(verifier));
        }
        config.alpn_protocols = vec![match protocol {
            Protocol::Http1 => b"http/1.1".to_vec(),
            Protocol::Http2 => b"h2".to_vec(),
        }];
        Arc::new(config).into()
    }
}

/// Checks only that the server holds the key of whichever certificate it shows.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let read: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(crate::without_bom(pem)).collect();
    (read.ok().filter(|certificates| !certificates.is_empty()))
        .ok_or_else(|| invalid("a certificate", "expected one or more in PEM"))
}

fn invalid(what: &str, cause: impl std::fmt::Display) -> Error {
    let message = format!("{what} cannot be used: {cause}");
    Error::new(ErrorKind::InvalidParams, message)
}
