//! Choosing an interface, and where headers may go.

use std::sync::Arc;

use a2akit_client::Connector;
use a2akit_core::{
    AgentCard, AgentInterface, Error, ErrorKind, ListTasksRequest, Origins, ToJson, Version,
};
use a2akit_http::client::HttpClient;
use a2akit_rest::client::RestClient;
use http::HeaderValue;
use http::header::AUTHORIZATION;
use serde_json::json;

use crate::peer::{ClosedPort, Peer, Reply};
use crate::wire::*;

const SECRET: HeaderValue = HeaderValue::from_static("Bearer secret");

fn offering(interfaces: &[(&str, &str)]) -> AgentCard {
    let mut card = AgentCard::new("peer", "");
    card.supported_interfaces = (interfaces.iter())
        .map(|(binding, version)| AgentInterface {
            protocol_version: (*version).to_owned(),
            ..AgentInterface::new(*binding, "http://agent.example")
        })
        .collect();
    card
}

fn with_older_version(connector: Connector) -> Connector {
    let open = |interface: &AgentInterface| RestClient::new(&HttpClient::default(), &interface.url);
    (connector.transport("JSONRPC", Version::V0_3, open)).transport(
        "HTTP+JSON",
        Version::V0_3,
        open,
    )
}

async fn choice(connector: Connector, offered: &[(&str, &str)]) -> String {
    match connector.connect(offering(offered)).await {
        Ok(client) => {
            let chosen = client.interface();
            format!("{} {}", chosen.protocol_binding, chosen.protocol_version)
        }
        Err(error) => format!("{:?}: {error}", error.kind()),
    }
}

#[tokio::test]
async fn the_first_interface_of_the_highest_shared_version_is_chosen() {
    let both = || with_older_version(connector());
    let (old_rest, old_rpc) = (("HTTP+JSON", "0.3.0"), ("JSONRPC", "0.3"));
    let all = [
        ("SMOKE", "1.0"),
        ("JSONRPC", "2.0"),
        old_rpc,
        ("HTTP+JSON", "1.0.1"),
        ("JSONRPC", "1.0"),
    ];
    assert_eq!(choice(both(), &all).await, "HTTP+JSON 1.0.1");
    assert_eq!(choice(both().binding("JSONRPC"), &all).await, "JSONRPC 1.0");
    assert_eq!(
        choice(both().version(Version::V0_3), &all).await,
        "JSONRPC 0.3"
    );
    assert_eq!(choice(both(), &[old_rest, old_rpc]).await, "JSONRPC 0.3");
}

#[tokio::test]
async fn a_card_with_nothing_usable_says_why() {
    let pinned = with_older_version(connector()).version(Version::V1_0);
    assert_eq!(
        choice(pinned, &[("JSONRPC", "0.3")]).await,
        "VersionNotSupported: the agent offers JSONRPC 0.3; \
         this client can use JSONRPC 1.0, HTTP+JSON 1.0"
    );
    let unknown = choice(connector(), &[("SMOKE", "1.0")]).await;
    assert!(unknown.starts_with("UnsupportedOperation: the agent offers SMOKE 1.0"));
    let empty = choice(connector(), &[]).await;
    assert_eq!(empty, "InvalidAgentResponse: the card names no endpoint");
}

#[tokio::test]
async fn an_unreachable_interface_gives_way_to_the_next_with_its_own_tenant() {
    let closed = ClosedPort::new();
    let peer = Peer::scripted([Binding::Rest.ok(message("pong")), Reply::json(200, "{}")]);
    let mut card = Binding::JsonRpc.card(&closed.url);
    card.supported_interfaces[0].tenant = "first".to_owned();
    card.supported_interfaces
        .push(Binding::JsonRpc.interface("not a URL"));
    card.supported_interfaces.push(AgentInterface {
        tenant: "second".to_owned(),
        ..Binding::Rest.interface(&peer.url)
    });
    let client = connector().retries(0).connect(card).await.unwrap();
    assert_eq!(client.send_message("hi").await.unwrap().text(), "pong");
    assert_eq!(client.interface().url, peer.url);
    client
        .list_tasks(ListTasksRequest::default())
        .await
        .unwrap();
    assert_eq!(peer.targets(), ["/second/message:send", "/second/tasks"]);
    assert_eq!(peer.seen()[0].body["tenant"], "second");
}

#[tokio::test]
async fn a_call_follows_only_the_redirect_to_its_own_path_with_a_slash() {
    let elsewhere = Peer::scripted([Reply::json(200, "{}")]);
    let to = |path| Reply::http(307, &format!("location: {}{path}\r\n", elsewhere.url), "");
    let peer = Peer::scripted([
        to("/rpc/"),
        Binding::JsonRpc.ok(message("pong")),
        to("/other"),
    ]);
    let card = Binding::JsonRpc.card(&format!("{}/rpc", peer.url));
    let client = connector()
        .header(AUTHORIZATION, SECRET)
        .connect(card)
        .await
        .unwrap();
    assert_eq!(client.send_message("hi").await.unwrap().text(), "pong");
    assert_eq!(
        client
            .send_message("hi")
            .await
            .unwrap_err()
            .http_status()
            .unwrap(),
        307
    );
    assert_eq!(peer.targets(), ["/rpc", "/rpc/", "/rpc"]);
    assert_eq!(elsewhere.opened(), 0);
}

#[tokio::test]
async fn headers_do_not_follow_a_redirect_or_a_card_to_another_origin_unless_shared() {
    let other = Peer::start(|seen| match &*seen.target {
        "/card" => {
            let url = format!("http://{}", seen.header("host").unwrap());
            Reply::json(200, Binding::Rest.card(&url).to_json())
        }
        _ => Binding::Rest.ok(message("pong")),
    });
    let home = Peer::scripted([Reply::http(
        302,
        &format!("location: {}/card\r\n", other.url),
        "",
    )]);
    let authorized = || connector().header(AUTHORIZATION, SECRET);
    let plain = connector().connect(&home.url).await.unwrap();
    let late = plain.with_header(AUTHORIZATION, SECRET);
    for client in [authorized().connect(&home.url).await.unwrap(), late] {
        let error = client.send_message("hi").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied);
        assert!(!format!("{error:?} {client:?}").contains("secret"));
    }
    plain
        .with_extension("urn:a")
        .unwrap()
        .send_message("hi")
        .await
        .unwrap();
    assert_eq!(
        home.seen()[1].header("authorization"),
        Some("Bearer secret")
    );
    assert!(
        other
            .seen()
            .iter()
            .all(|seen| seen.header("authorization").is_none())
    );

    let shared = authorized().share_headers_with(Origins::parse([&other.url]).unwrap());
    shared
        .connect(&home.url)
        .await
        .unwrap()
        .send_message("hi")
        .await
        .unwrap();
    let carried = |seen: &crate::peer::Seen| seen.header("authorization").is_some();
    assert_eq!(other.seen().iter().filter(|seen| carried(seen)).count(), 2);
}

#[tokio::test]
async fn the_allow_list_covers_cards_redirects_and_interfaces() {
    let outsider = Peer::scripted([Reply::json(200, json!({}))]);
    let insider = Peer::scripted([
        Reply::http(301, &format!("location: {}\r\n", outsider.url), ""),
        Reply::json(200, Binding::Rest.card(&outsider.url).to_json()),
    ]);
    let connector = connector().allow(Origins::parse([&insider.url]).unwrap());
    for reference in [&outsider.url, &insider.url, &insider.url] {
        let error = connector.connect(reference).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::PermissionDenied, "{reference}");
    }
    assert_eq!((insider.seen().len(), outsider.opened()), (2, 0));
}

#[tokio::test]
async fn a_wrapper_can_rule_an_interface_out() {
    let picky = connector().wrap(|handler, route| match &*route.interface.protocol_binding {
        "JSONRPC" => Err(Error::new(ErrorKind::Unauthenticated, "no key fits")),
        _ => Ok(Arc::new(handler)),
    });
    let (rpc, rest) = (("JSONRPC", "1.0"), ("HTTP+JSON", "1.0"));
    assert_eq!(choice(picky.clone(), &[rpc, rest]).await, "HTTP+JSON 1.0");
    assert_eq!(choice(picky, &[rpc]).await, "Unauthenticated: no key fits");
}

#[tokio::test]
async fn a_card_that_the_caller_read_is_judged_by_its_source() {
    let mut card = offering(&[("JSONRPC", "1.0")]);
    card.supported_interfaces[0].url = "http://127.0.0.1:1".to_owned();
    assert!(connector().client(card.clone(), "localhost:1").is_ok());
    let refusal = connector().client(card, "agent.example").unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::PermissionDenied);

    let origin = |text| a2akit_client::CardRef::from(text).origin();
    assert_eq!(
        origin("agent.example/a"),
        "https://agent.example".parse().ok()
    );
    assert_eq!(origin("./card.json"), None);
}
