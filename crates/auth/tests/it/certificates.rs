//! Who a client certificate is.

use a2akit_auth::{Auth, MutualTls};
use a2akit_core::{ClientCertificates, Context};
use bytes::Bytes;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair, SanType};

use crate::{Server, get_task};

fn certificate(common_name: Option<&str>, names: Vec<SanType>) -> Bytes {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    if let Some(name) = common_name {
        params.distinguished_name.push(DnType::CommonName, name);
    }
    params.subject_alt_names = names;
    params
        .self_signed(&KeyPair::generate().unwrap())
        .unwrap()
        .der()
        .to_vec()
        .into()
}

async fn caller(scheme: MutualTls, der: Bytes) -> Option<String> {
    let mut context = Context::default();
    context.extensions.insert(ClientCertificates([der].into()));
    Server::new(Auth::new().scheme("tls", scheme))
        .answer(get_task(), context)
        .await
        .ok()
}

#[tokio::test]
async fn the_id_is_made_of_the_subject_and_every_name() {
    let host = || SanType::DnsName("billing.example".try_into().unwrap());
    let workload = SanType::URI("spiffe://example/a;b".try_into().unwrap());
    for (der, id) in [
        (
            certificate(Some("billing"), vec![]),
            Some("x509:CN=billing"),
        ),
        (
            certificate(Some("billing"), vec![host()]),
            Some("x509:CN=billing;DNS:billing.example"),
        ),
        (
            certificate(Some("billing;DNS:x"), vec![]),
            Some(r"x509:CN=billing\;DNS:x"),
        ),
        (
            certificate(None, vec![workload, host()]),
            Some(r"x509:;DNS:billing.example;URI:spiffe://example/a\;b"),
        ),
        (certificate(None, vec![]), None),
        (Bytes::from("not a certificate"), None),
    ] {
        assert_eq!(caller(MutualTls::new(), der).await.as_deref(), id);
    }
}

#[tokio::test]
async fn a_function_can_name_and_refuse_certificates() {
    let only_billing =
        || MutualTls::identifying(|c| (c.subject == "CN=billing").then(|| "billing".into()));
    assert_eq!(
        caller(only_billing(), certificate(Some("billing"), vec![]))
            .await
            .unwrap(),
        "billing"
    );
    assert_eq!(
        caller(only_billing(), certificate(Some("sales"), vec![])).await,
        None
    );
}
