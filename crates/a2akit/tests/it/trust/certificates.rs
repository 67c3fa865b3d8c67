//! Mutual TLS.

use a2akit::auth::{Auth, Credential, MutualTls, Requirement, WithCredentials};
use a2akit::client::HttpClient;
use a2akit::serve::Tls;
use a2akit::{Client, ErrorKind, Result};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::support::{Running, WAYS, Way, by_key, mount, on_loopback, waiting_task, who};

struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, in PEM.
type Identity = (String, String);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, name: &str) -> Identity {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params
            .distinguished_name
            .push(DnType::CommonName, "service");
        let key = KeyPair::generate().unwrap();
        (
            params.signed_by(&key, &self.0).unwrap().pem(),
            key.serialize_pem(),
        )
    }

    async fn serve(&self, auth: Auth) -> Running {
        let (chain, key) = self.issue("127.0.0.1");
        let tls = Tls::mutual_from_pem(chain, key, self.0.pem()).unwrap();
        Running::start(on_loopback(mount().auth(auth)).tls(tls)).await
    }

    async fn connect(
        &self,
        server: &Running,
        way: Way,
        identity: Option<&Identity>,
        key: &str,
    ) -> Result<Client> {
        let mut http = HttpClient::builder().root_certificates(self.0.pem());
        if let Some((chain, key)) = identity {
            http = http.identity(chain, key);
        }
        let connector = a2akit::connector_with(http.build()?)
            .binding(way.0)
            .version(way.1);
        let connector = connector.with_credentials(server.credentials([Credential::api_key(key)]));
        connector.retries(0).connect(&*server.url).await
    }
}

#[tokio::test]
async fn a_certificate_names_the_owner() {
    let authority = Authority::new();
    let server = authority
        .serve(Auth::new().scheme("certificate", MutualTls::new()))
        .await;
    let [owner, renewed, stranger] =
        ["a.test", "a.test", "b.test"].map(|name| authority.issue(name));
    let forged = Authority::new().issue("a.test");
    for way in WAYS {
        let connect = async |identity| authority.connect(&server, way, identity, "unused").await;
        let client = connect(Some(&owner)).await.unwrap();
        assert_eq!(who(&client).await.unwrap(), "x509:CN=service;DNS:a.test");
        let task = waiting_task(&client).await.id;
        for (identity, expected) in [
            (Some(&renewed), None),
            (Some(&stranger), Some(ErrorKind::TaskNotFound)),
            (None, Some(ErrorKind::Unauthenticated)),
        ] {
            let found = connect(identity).await.unwrap().get_task(&task).await;
            assert_eq!(found.err().map(|error| error.kind()), expected, "{way:?}");
        }
        assert!(connect(Some(&forged)).await.is_err());
    }
}

#[tokio::test]
async fn a_certificate_can_be_required_beside_a_key() {
    let authority = Authority::new();
    let auth = by_key().scheme("certificate", MutualTls::new());
    let server = authority
        .serve(auth.require(Requirement::of("key").and("certificate")))
        .await;
    let (identity, refused) = (authority.issue("a.test"), Err(ErrorKind::Unauthenticated));
    for way in WAYS {
        for (identity, key, expected) in [
            (Some(&identity), "alice-key", Ok("alice")),
            (Some(&identity), "wrong-key", refused),
            (None, "alice-key", refused),
        ] {
            let client = authority
                .connect(&server, way, identity, key)
                .await
                .unwrap();
            assert_eq!(who(&client).await, expected.map(String::from), "{way:?}");
        }
    }
}
