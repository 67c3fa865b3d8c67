//! Credentials and TLS, on both sides.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::json;

use crate::mock::{Mock, requiring, task};
use crate::run::{BINDINGS, Home};

#[test]
fn each_caller_needs_a_key_and_sees_only_their_own_tasks() {
    let home = Home::new();
    home.write("callers", "\u{feff}# ours\r\nbob = b0b=\r\n");
    let demo = home.serve("--demo --caller alice=al1ce --callers-file callers");
    for binding in BINDINGS {
        let agent = format!("-a {} --transport {binding} -o json", demo.url);
        let error = home
            .run(&format!("send {agent} hi"))
            .error(4, "A2ACLI_ERR_CREDENTIALS_MISSING");
        assert!(error["message"].as_str().unwrap().contains("X-API-Key"));
        home.run(&format!("send {agent} --api-key wrong hi"))
            .error(4, "A2ACLI_ERR_AUTH_FAILED");
        let sent = home
            .run(&format!("A2ACLI_API_KEY=al1ce send {agent} hi"))
            .json();
        let get = format!("task get {agent} {}", sent["task"]["id"]);
        home.run(&format!("{get} --svc-param x-api-key:al1ce")).ok();
        home.run(&format!("{get} --api-key b0b="))
            .error(1, "TaskNotFoundError");
    }
}

#[test]
fn a_server_whose_callers_are_wrong_does_not_start() {
    let home = Home::new();
    home.write("nobody", "");
    for flags in [
        "--caller hush",
        "--caller alice=",
        "--callers-file missing",
        "--callers-file nobody",
    ] {
        let ran = home.run(&format!("server --demo --listen 127.0.0.1:0 {flags}"));
        assert!(ran.status == 2 && !ran.stderr.contains("hush"), "{ran:?}");
    }
}

#[test]
fn a_key_goes_where_the_card_says_and_into_no_log() {
    let scheme = json!({"apiKeySecurityScheme": {"location": "query", "name": "key"}});
    let agent = Mock::agent(requiring(scheme), |call| {
        let mut task = task("COMPLETED");
        task["metadata"] = json!({"echo": call.head});
        call.answer(task)
    });
    let flags = "--api-key hush-hush --svc-param 'Authorization: Bearer hush-more' --debug";
    let ran = Home::new()
        .run(&format!("send -a {} {flags} hi", agent.url))
        .ok();
    assert_eq!(agent.last().path, "/?key=hush-hush");
    assert!(!agent.seen()[0].head.contains("hush-hush"));
    assert!(
        ran.stderr.contains("SendMessage") && !ran.stderr.contains("hush"),
        "{ran:?}"
    );
}

#[test]
fn credentials_follow_a_card_to_another_origin_only_if_that_is_allowed() {
    let other = Mock::with_task(json!({}), task("COMPLETED"));
    let interface =
        json!({"url": other.url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
    let agent = Mock::with_task(
        json!({"supportedInterfaces": [interface]}),
        task("COMPLETED"),
    );
    let home = Home::new();
    for credential in ["--bearer hush", "--svc-param x-key:hush"] {
        let error = home.run(&format!("send -a {} -o json {credential} hi", agent.url));
        let error = error.error(4, "A2ACLI_ERR_CREDENTIALS_MISSING");
        assert!(error["hint"].as_str().unwrap().contains("--share-with"));
    }
    assert!(other.seen().is_empty());
    home.run(&format!(
        "send -a {} --bearer hush --share-with {} hi",
        agent.url, other.url
    ))
    .ok();
    assert!(other.has_seen("Bearer hush"));
}

#[test]
fn tls_is_verified_in_both_directions() {
    let home = Home::new();
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let (key, subject) = (KeyPair::generate().unwrap(), ["127.0.0.1".to_owned()]);
    let leaf = CertificateParams::new(subject)
        .unwrap()
        .signed_by(&key, &authority);
    home.write("ca.pem", authority.pem());
    home.write("cert.pem", leaf.unwrap().pem());
    home.write("key.pem", key.serialize_pem());
    let demo = home.serve("--demo --tls-cert cert.pem --tls-key key.pem --tls-client-ca ca.pem");
    let send = |flags: &str| home.run(&format!("send -a {} -o json {flags} hi", demo.url));
    let identity = "--client-cert cert.pem --client-key key.pem";

    send(identity).error(3, "A2ACLI_ERR_UNREACHABLE");
    send("--ca-cert ca.pem").error(4, "A2ACLI_ERR_CREDENTIALS_MISSING");
    for binding in BINDINGS {
        send(&format!(
            "--ca-cert ca.pem {identity} --transport {binding}"
        ))
        .ok();
    }
    assert!(
        send(&format!("--insecure {identity}"))
            .ok()
            .stderr
            .contains("NOT VERIFIED")
    );
}
