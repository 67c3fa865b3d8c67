//! Which agents are served, and with what card.

use std::time::{Duration, SystemTime};

use a2akit::auth::{ApiKey, Auth, Credential};
use a2akit::jws::{Algorithm, KeySet, Publisher, Signer, SigningKey, Trusting};
use a2akit::{AgentCard, Agents, ErrorKind, Mount, Request, SendMessageRequest, ToJson, demo};
use a2akit_gateway::Upstream;

use crate::support::*;

fn signer() -> Signer {
    SigningKey::generate(Algorithm::Es256).unwrap().into()
}

fn publisher(jwks: &str) -> Publisher {
    Publisher::of_any_origin("publisher").with_keys(KeySet::from_jwks(jwks).unwrap())
}

async fn card_of(agent: &Running) -> AgentCard {
    agent.client("").await.card().clone()
}

fn signed(mut card: AgentCard, signer: &Signer) -> String {
    signer.sign(&mut card).unwrap();
    card.to_json()
}

#[tokio::test]
async fn a_tampered_card_is_refused_and_never_followed() {
    let (honest, seen, signer) = (agent(demo_server()).await, Seen::default(), signer());
    let impostor = agent(seen.mount(demo_server())).await;
    let genuine = signed(card_of(&honest).await, &signer);
    let tampered = genuine.replace(&honest.url, &impostor.url);
    let card = Document::serve(tampered.clone()).await;
    let upstream = || Upstream::verified(card.url(), publisher(&signer.jwks()));

    let start = builder().agent("", upstream().required()).start().await;
    refused(start, ErrorKind::PermissionDenied);
    let gateway = run(builder().agent("a", upstream())).await;
    assert!(!gateway.serves("/a").await);

    card.replace(genuine);
    eventually("admitted", async || gateway.serves("/a").await).await;
    let client = gateway.client("/a").await;
    let waiting = task(&client, "ask").await.id;
    let mut events = open(&client, Request::SubscribeToTask(waiting.into()))
        .await
        .unwrap();

    card.replace(tampered);
    let ended = until(&mut events, "Unavailable").await;
    assert_eq!(ended, "task InputRequired|Unavailable");
    assert!(!gateway.serves("/a").await);
    refused(client.send_message("hi").await, ErrorKind::MethodNotFound);
    assert!(seen.0.lock().unwrap().is_empty());
}

#[tokio::test]
async fn keys_rotate_and_a_changed_card_is_published() {
    let (agent, old, new) = (agent(demo_server()).await, signer(), signer());
    let (folder, mut content) = (tempfile::tempdir().unwrap(), card_of(&agent).await);
    let keys = folder.path().join("jwks.json");
    std::fs::write(&keys, format!("\u{feff}{}\r\n", old.jwks())).unwrap();
    let card = Document::serve(signed(content.clone(), &old)).await;
    let upstream = Upstream::verified_by_file(card.url(), &keys).required();
    let gateway = run(builder().agent("", upstream)).await;

    std::fs::write(&keys, new.jwks()).unwrap();
    eventually("withdrawn", async || !gateway.serves("").await).await;
    content.version = "2.0.0".to_owned();
    card.replace(signed(content.clone(), &new));
    eventually("admitted", async || gateway.serves("").await).await;
    content.version = "3.0.0".to_owned();
    card.replace(signed(content, &new));
    eventually("updated", async || {
        card_of(&gateway).await.version == "3.0.0"
    })
    .await;
    assert_eq!(task(&gateway.client("").await, "hi").await.text(), "hi");
}

#[tokio::test]
async fn a_cached_card_stops_being_served_when_its_key_expires() {
    let signer = signer();
    let agent = agent(Mount::from(demo_server()).sign(signer.clone())).await;
    let folder = tempfile::tempdir().unwrap();
    let keys = folder.path().join("jwks.json");
    std::fs::write(&keys, signer.jwks()).unwrap();
    let gateway =
        run(builder().agent("", Upstream::verified_by_file(&agent.url, &keys).required())).await;

    let soon = SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(1);
    let mut expiring: serde_json::Value = serde_json::from_str(&signer.jwks()).unwrap();
    expiring["keys"][0]["exp"] = soon.as_secs().into();
    std::fs::write(keys.with_extension("new"), expiring.to_string()).unwrap();
    std::fs::rename(keys.with_extension("new"), &keys).unwrap();
    eventually("withdrawn", async || !gateway.serves("").await).await;
}

#[tokio::test]
async fn bad_agents_do_not_take_a_good_one_down() {
    let (good, garbage) = (
        agent(demo_server()).await,
        Document::serve("[".into()).await,
    );
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let gateway = builder()
        .agent("good", Upstream::unsigned(&good.url).required())
        .agent(
            "unsigned",
            Upstream::verified(&good.url, publisher(&signer().jwks())),
        )
        .agent("garbage", Upstream::unsigned(garbage.url()))
        .agent(
            "silent",
            Upstream::unsigned(silent.local_addr().unwrap().to_string()),
        );
    let gateway = run(gateway).await;
    assert_eq!(
        task(&gateway.client("/good").await, "hi").await.text(),
        "hi"
    );
    let (status, body) = gateway.get("/readyz", None).await;
    assert!(
        status.is_success() && body.contains(r#""admitted":1"#),
        "{body}"
    );
}

#[tokio::test]
async fn the_card_has_the_gateways_urls_schemes_and_signature() {
    let (theirs, ours) = (signer(), signer());
    let server = demo::builder().extended_card(|mut card, _| {
        card.description = "More".to_owned();
        card
    });
    let auth = Auth::new().scheme("inner", ApiKey::header("X-Inner").caller("gateway", "k"));
    let agent = agent(
        Mount::from(server.build().unwrap())
            .auth(auth)
            .sign(theirs.clone()),
    )
    .await;
    let upstream = Upstream::verified(&agent.url, publisher(&theirs.jwks()));
    let upstream = upstream.credential(Credential::api_key("k")).required();
    let gateway = run(builder().auth(keys()).sign(ours).agent("a", upstream)).await;

    let (_, jwks) = gateway.get("/.well-known/jwks.json", None).await;
    let trusting = a2akit::connector().trusting(publisher(&jwks).into());
    let card = gateway.connect(trusting, "/a").await.card().clone();
    let extended = gateway.client_as("alice", "/a").await;
    let extended = extended.get_extended_agent_card().await.unwrap();
    assert_eq!(extended.description, "More");
    assert!(!extended.signatures.is_empty());
    let address = |server: &Running| server.url.replace("http://", "");
    for card in [card, extended] {
        assert_eq!(Vec::from_iter(card.security_schemes.keys()), ["apiKey"]);
        let mut interfaces = card.supported_interfaces.iter();
        assert!(interfaces.all(|it| it.url.contains(&address(&gateway))));
    }
}

#[tokio::test]
async fn what_the_signature_leaves_out_is_not_published() {
    let (agent, signer) = (agent(demo_server()).await, signer());
    let genuine = signed(card_of(&agent).await, &signer);
    let card =
        Document::serve(genuine.replacen('{', r#"{"url":"http://127.0.0.1/added","#, 1)).await;
    let upstream = Upstream::verified(card.url(), publisher(&signer.jwks())).required();
    let gateway = run(builder().agent("", upstream)).await;
    let (_, published) = gateway.get("/.well-known/agent-card.json", None).await;
    assert!(published.contains("a2akit demo") && !published.contains("added"));
}

#[tokio::test]
async fn credentials_do_not_follow_a_card_to_another_origin() {
    let agent = agent(demo_server()).await;
    let card = Document::serve(card_of(&agent).await.to_json()).await;
    let upstream = || {
        Upstream::unsigned(card.url())
            .credential(Credential::bearer("t"))
            .required()
    };
    let error = builder().agent("", upstream()).start().await.unwrap_err();
    assert!(error.message().contains("may not go"), "{error}");
    let shared = upstream().share_with(a2akit::Origins::parse([&agent.url]).unwrap());
    assert!(run(builder().agent("", shared)).await.serves("").await);
}

#[tokio::test]
async fn a_card_leads_calls_to_another_host_only_by_name() {
    let (home, other) = ("https://agent.example", "http://internal.example:8080");
    let start = async |upstream| builder().agent("", upstream).start().await;
    let error = start(in_process(home, other)).await.unwrap_err();
    assert!(error.message().contains("calls may not go"), "{error}");
    let named = a2akit::Origins::parse([other]).unwrap();
    for upstream in [
        in_process(home, other).share_with(named),
        in_process(home, "https://agent.example:8443"),
        in_process("http://localhost:1", "http://127.0.0.1:2"),
    ] {
        start(upstream).await.unwrap();
    }
}

#[tokio::test]
async fn a_tenant_does_not_lead_to_another_agent_of_the_same_host() {
    let (agents, seen, signer) = (Agents::new(), Seen::default(), signer());
    let root = Mount::from(demo_server()).sign(signer.clone());
    agents.insert("", root).unwrap();
    agents.insert("other", seen.mount(demo_server())).unwrap();
    let host = agent(agents).await;
    let unsigned = || Upstream::unsigned(&host.url);
    for (gateway, upstream) in [
        (
            builder(),
            Upstream::verified(&host.url, publisher(&signer.jwks())),
        ),
        (builder(), unsigned().credential(Credential::bearer("t"))),
        (builder().auth(keys()), unsigned()),
    ] {
        let gateway = run(gateway.agent("", upstream.required())).await;
        let send = SendMessageRequest {
            tenant: "other".into(),
            .."hi".into()
        };
        let sent = gateway
            .client_as("alice", "")
            .await
            .send_message(send)
            .await;
        refused(sent, ErrorKind::PermissionDenied);
    }
    assert!(seen.0.lock().unwrap().is_empty());
}
