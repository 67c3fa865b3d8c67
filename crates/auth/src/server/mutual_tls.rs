//! Client certificates.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use a2akit_core::{
    BoxFuture, Caller, ClientCertificates, Context, MutualTlsSecurityScheme, Result, SecurityScheme,
};
use x509_cert::Certificate;
use x509_cert::der::Decode as _;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::cache::{Accepted, Fingerprint};
use super::{Authenticator, unauthenticated};

/// A client certificate, whose chain the TLS server has verified.
///
/// By default every such certificate is admitted, and the caller's id is made of its subject and
/// alternative names, as in `x509:CN=billing;DNS:billing.example.com`. That outlives a renewal.
pub struct MutualTls {
    identify: Box<Identify>,
    accepted: Accepted,
}

type Identify = dyn Fn(&ClientCertificate) -> Option<Caller> + Send + Sync;

/// Whom a client's certificate names.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientCertificate {
    /// The subject as RFC 4514 writes it, such as `CN=billing,O=Example`. It may be empty.
    pub subject: String,
    /// The alternative names, sorted, each after `DNS:`, `URI:`, `email:` or `IP:`.
    pub names: Vec<String>,
}

impl MutualTls {
    /// Admits every certificate that the TLS server accepts.
    pub fn new() -> Self {
        Self::identifying(ClientCertificate::caller)
    }

    /// Has `identify` say who a certificate is, or `None` to refuse it. An answer is kept for a minute.
    pub fn identifying(
        identify: impl Fn(&ClientCertificate) -> Option<Caller> + Send + Sync + 'static,
    ) -> Self {
        Self {
            identify: Box::new(identify),
            accepted: Accepted::default(),
        }
    }

    fn check(&self, der: &[u8]) -> Result<Arc<Caller>> {
        let fingerprint = Fingerprint::of(der);
        if let Some(caller) = self.accepted.get(fingerprint) {
            return Ok(caller);
        }
        let certificate = ClientCertificate::read(der)
            .map_err(|error| unauthenticated("the certificate is unreadable").with_source(error))?;
        let caller = (self.identify)(&certificate)
            .ok_or_else(|| unauthenticated("the certificate names no known caller"))?;
        Ok(self.accepted.put(fingerprint, caller, Duration::MAX))
    }
}

impl Default for MutualTls {
    fn default() -> Self {
        Self::new()
    }
}

impl Authenticator for MutualTls {
    fn scheme(&self) -> Result<Option<SecurityScheme>> {
        Ok(Some(MutualTlsSecurityScheme::default().into()))
    }

    fn authenticate<'a>(
        &'a self,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Option<Arc<Caller>>>> {
        let own = context
            .extensions
            .get()
            .and_then(|ClientCertificates(chain)| chain.first());
        Box::pin(std::future::ready(
            own.map(|der| self.check(der)).transpose(),
        ))
    }
}

impl fmt::Debug for MutualTls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MutualTls").finish_non_exhaustive()
    }
}

impl ClientCertificate {
    fn read(der: &[u8]) -> x509_cert::der::Result<Self> {
        let certificate = Certificate::from_der(der)?;
        let content = certificate.tbs_certificate();
        let alternatives = content.get_extension::<SubjectAltName>()?;
        let mut names: Vec<_> = alternatives
            .iter()
            .flat_map(|(_, names)| &names.0)
            .filter_map(name_text)
            .collect();
        names.sort();
        Ok(Self {
            subject: content.subject().to_string(),
            names,
        })
    }

    /// Neither part is enough alone: many issuers give all their certificates the same subject, and
    /// others the same host name.
    fn caller(&self) -> Option<Caller> {
        let names = self
            .names
            .iter()
            .map(|name| name.replace('\\', r"\\").replace(';', r"\;"));
        let parts: Vec<_> = [self.subject.clone()].into_iter().chain(names).collect();
        let id = parts.join(";");
        (!id.is_empty()).then(|| Caller::new(format!("x509:{id}")))
    }
}

fn name_text(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(host) => Some(format!("DNS:{host}")),
        GeneralName::UniformResourceIdentifier(uri) => Some(format!("URI:{uri}")),
        GeneralName::Rfc822Name(address) => Some(format!("email:{address}")),
        GeneralName::IpAddress(octets) => {
            let v4 = <[u8; 4]>::try_from(octets.as_bytes()).map(IpAddr::from);
            let address = v4.or_else(|_| <[u8; 16]>::try_from(octets.as_bytes()).map(IpAddr::from));
            Some(format!("IP:{}", address.ok()?))
        }
        _ => None,
    }
}
