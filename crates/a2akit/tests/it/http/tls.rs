use a2akit::client::HttpClient;
use a2akit::serve::{ConnectionLimits, Tls};
use a2akit::{ClientCertificates, Fetch};

use super::support::{BINDINGS, Running, SHORT, Scripted, dial, identity, read_to_close};

#[tokio::test]
async fn every_binding_runs_over_tls_and_sees_a_verified_client() {
    let (chain, key, _) = identity("127.0.0.1");
    let (client_chain, client_key, client_der) = identity("client.test");
    let (stranger_chain, stranger_key, _) = identity("client.test");
    let saved_on_windows = |pem: &str| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let tls = Tls::mutual_from_pem(
        saved_on_windows(&chain),
        saved_on_windows(&key),
        &client_chain,
    );
    let handler = Scripted::echo();
    let server = Running::start(handler.serve().tls(tls.unwrap())).await;
    let anonymous = || HttpClient::builder().root_certificates(&chain);
    for binding in BINDINGS {
        for (http, expected) in [
            (anonymous(), None),
            (
                anonymous().identity(&client_chain, &client_key),
                Some(client_der.clone()),
            ),
        ] {
            let connector = a2akit::connector_with(http.build().unwrap()).binding(binding);
            let client = connector.connect(&*server.url).await.unwrap();
            assert_eq!(client.send_message("hi").await.unwrap().text(), "hi");
            let (_, context) = handler.last_call();
            let seen = context
                .extensions
                .get()
                .map(|ClientCertificates(chain)| chain[0].to_vec());
            assert_eq!(seen, expected, "{binding}");
        }
    }
    let stranger = anonymous()
        .identity(stranger_chain, stranger_key)
        .build()
        .unwrap();
    assert!(
        a2akit::connector_with(stranger)
            .retries(0)
            .connect(&*server.url)
            .await
            .is_err()
    );
}

#[tokio::test]
async fn https_replies_have_hsts_except_for_localhost() {
    let hsts = async |http: &HttpClient, url: String| {
        let reply = http
            .fetch(http::Request::get(url).body(Default::default()).unwrap())
            .await;
        reply
            .unwrap()
            .headers()
            .get("strict-transport-security")
            .cloned()
    };
    for (name, is_on, is_sent) in [
        ("127.0.0.1", true, true),
        ("127.0.0.1", false, false),
        ("localhost", true, false),
    ] {
        let (chain, key, _) = identity(name);
        let tls = Tls::from_pem(&chain, key).unwrap();
        let tls = if is_on { tls } else { tls.without_hsts() };
        let server = Running::start(Scripted::echo().serve().tls(tls)).await;
        let http = HttpClient::builder()
            .root_certificates(&chain)
            .build()
            .unwrap();
        for path in ["/.well-known/agent-card.json", "/tasks", "/no/such/route"] {
            let url = format!("https://{name}:{}{path}", server.address.port());
            let expected = is_sent.then(|| "max-age=31536000".parse().unwrap());
            assert_eq!(hsts(&http, url).await, expected, "{name}{path}");
        }
    }
    let plain = Running::start(Scripted::echo().serve()).await;
    assert_eq!(
        hsts(&HttpClient::default(), format!("{}/tasks", plain.url)).await,
        None
    );
}

#[tokio::test]
async fn a_handshake_that_never_starts_is_cut() {
    let (chain, key, _) = identity("127.0.0.1");
    let mut limits = ConnectionLimits::default();
    limits.header_timeout = SHORT;
    let serve = Scripted::echo().serve().connection_limits(limits);
    let server = Running::start(serve.tls(Tls::from_pem(chain, key).unwrap())).await;
    assert_eq!(read_to_close(dial(server.address, "").await).await, "");
}

#[test]
fn files_that_do_not_fit_are_named() {
    let ((chain, key, _), (_, other_key, _)) = (identity("a.test"), identity("b.test"));
    for (tls, cause) in [
        (Tls::from_pem(&key, &key), "the certificate chain"),
        (Tls::from_pem(&chain, &chain), "the private key"),
        (
            Tls::from_pem(&chain, &other_key),
            "the certificate with this key",
        ),
        (Tls::mutual_from_pem(&chain, &key, ""), "the client roots"),
    ] {
        let error = tls.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
