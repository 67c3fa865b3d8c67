use a2akit::client::HttpClient;
use a2akit::serve::Tls;
use a2akit::{AgentInterface, Part, Result, SendMessageResponse, demo};

use super::numbers;
use crate::http::support::{BINDINGS, Running, identity, task_of};

async fn serve(chain: &str, key: &str) -> Running {
    let serve = a2akit::serve("127.0.0.1:0", demo::builder().build().unwrap());
    Running::start(serve.tls(Tls::from_pem(chain, key).unwrap())).await
}

/// The card is given as a value, so that it is the binding's own connection that is tried.
async fn ping(http: HttpClient, binding: &str, url: &str) -> Result<SendMessageResponse> {
    let mut card = demo::card();
    card.supported_interfaces = vec![AgentInterface::new(binding, url)];
    let client = a2akit::connector_with(http)
        .retries(0)
        .connect(card)
        .await?;
    client.send_message("ping").await
}

fn trusting(root: &str) -> HttpClient {
    HttpClient::builder()
        .root_certificates(root)
        .build()
        .unwrap()
}

#[tokio::test]
async fn streams_and_large_files_pass_over_tls() {
    let (chain, key, _) = identity("127.0.0.1");
    let server = serve(&chain, &key).await;
    let file = Part::raw((0..6 << 20).map(|n: u32| n as u8).collect::<Vec<_>>());
    for binding in BINDINGS {
        let connector = a2akit::connector_with(trusting(&chain)).binding(binding);
        let client = connector.connect(&*server.url).await.unwrap();
        assert!(client.interface().url.starts_with("https://"));
        assert_eq!(
            task_of(client.delegate("stream 2000").await).text(),
            numbers(2000)
        );
        let echoed = task_of(client.send_message(file.clone()).await);
        assert!(echoed.artifacts[0].parts == [file.clone()], "{binding}");
    }
}

#[tokio::test]
async fn a_certificate_that_is_untrusted_expired_or_for_another_host_is_refused() {
    let (chain, key, _) = identity("127.0.0.1");
    let (other_chain, other_key, _) = identity("other.test");
    let mut expired = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let expired = expired.self_signed(&rcgen::KeyPair::from_pem(&key).unwrap());
    let expired = expired.unwrap().pem();
    for (chain, key, http) in [
        (&chain, &key, HttpClient::default()),
        (&other_chain, &other_key, trusting(&other_chain)),
        (&expired, &key, trusting(&expired)),
    ] {
        let server = serve(chain, key).await;
        let card = a2akit::connector_with(http.clone()).retries(0);
        let mut errors = vec![card.connect(&*server.url).await.unwrap_err()];
        for binding in BINDINGS {
            errors.push(ping(http.clone(), binding, &server.url).await.unwrap_err());
        }
        for error in errors {
            assert!(error.to_string().contains("certificate"), "{error}");
            assert!(error.is_unsent(), "{error}");
        }
    }
}

#[tokio::test]
async fn a_grpc_address_works_with_or_without_a_scheme_and_never_falls_back_to_plaintext() {
    let agent = demo::builder().build().unwrap();
    let server = Running::start(a2akit::serve("127.0.0.1:0", agent)).await;
    for (scheme, works) in [("", true), ("http://", true), ("https://", false)] {
        let url = format!("{scheme}{}", server.address);
        let reply = ping(HttpClient::default(), AgentInterface::GRPC, &url).await;
        assert_eq!(reply.is_ok(), works, "{url}: {reply:?}");
    }
}
