//! From a reference to a card.

use a2akit_client::CardRef;
use a2akit_core::{AgentCard, ErrorKind, ToJson};

use crate::peer::{Peer, Reply};
use crate::wire::*;

fn card() -> AgentCard {
    Binding::Rest.card("https://agent.example")
}

#[tokio::test]
async fn a_host_a_base_url_and_a_full_url_each_lead_to_the_card() {
    let peer = Peer::scripted([Reply::json(200, card().to_json())]);
    let host = peer.url.strip_prefix("http://").unwrap();
    for (reference, target) in [
        (format!(" {host}\r\n"), "/.well-known/agent-card.json"),
        (format!("{host}/a/card.json"), "/a/card.json"),
        (format!("http://{host}/"), "/.well-known/agent-card.json"),
        (
            format!("http://{host}/a%2Fb/c/"),
            "/a%2Fb/c/.well-known/agent-card.json",
        ),
        (
            format!("http://{host}/a%3Ab/card?q=%2f&r"),
            "/a%3Ab/card?q=%2f&r",
        ),
    ] {
        assert_eq!(connector().card(reference).await.unwrap(), card());
        let seen = peer.seen().pop().unwrap();
        assert_eq!(
            (&*seen.target, seen.header("a2a-version")),
            (target, Some("1.0"))
        );
    }
}

#[tokio::test]
async fn the_older_path_and_then_the_url_itself_are_tried() {
    let page = Reply::http(200, "content-type: text/html\r\n", "<!doctype html>");
    let peer = Peer::scripted([
        Reply::json(404, ""),
        page,
        Reply::json(200, card().to_json()),
    ]);
    assert_eq!(
        connector().card(format!("{}/x", peer.url)).await.unwrap(),
        card()
    );
    let expected = [
        "/x/.well-known/agent-card.json",
        "/x/.well-known/agent.json",
        "/x",
    ];
    assert_eq!(peer.targets(), expected);
}

#[tokio::test]
async fn relative_redirects_are_followed_and_endless_ones_are_not() {
    let to = |location| Reply::http(302, &format!("location: {location}\r\n"), "");
    let found = Reply::json(200, card().to_json());
    let peer = Peer::scripted([to("/a/b"), to("c?d=e:f"), found, to("/again")]);
    let url = format!("{}/card.json", peer.url);
    assert_eq!(connector().card(&url).await.unwrap(), card());
    assert_eq!(peer.targets(), ["/card.json", "/a/b", "/a/c?d=e:f"]);
    let error = connector().card(&url).await.unwrap_err();
    assert!(error.message().ends_with("too many redirects"), "{error}");
}

#[tokio::test]
async fn a_missing_or_guarded_card_says_so_without_the_query() {
    for (status, kind) in [
        (404, ErrorKind::InvalidAgentResponse),
        (401, ErrorKind::Unauthenticated),
    ] {
        let peer = Peer::scripted([Reply::json(status, "")]);
        let error = connector()
            .card(format!("{}/c?key=secret", peer.url))
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.http_status().unwrap().as_u16()),
            (kind, status)
        );
        let expected = format!("no agent card at {}/c: HTTP {status}", peer.url);
        assert!(error.message().starts_with(&expected), "{error}");
    }
}

#[tokio::test]
async fn a_file_json_text_and_a_value_are_cards_too() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("card");
    let saved = format!("\u{feff}{}\r\n", card().to_json());
    std::fs::write(&path, &saved).unwrap();
    let shown = path.to_str().unwrap();
    for text in [shown, &format!("file://{shown}"), &saved] {
        let reference = CardRef::or_file(text);
        assert_eq!(connector().card(reference).await.unwrap(), card());
    }
    assert_eq!(connector().card(&saved).await.unwrap(), card());
    for text in [shown, &format!("file://{shown}"), "card.json"] {
        let refusal = connector().card_bytes(text).await.unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::PermissionDenied, "{text}");
    }
    assert_eq!(connector().card(&*path).await.unwrap(), card());
    assert_eq!(connector().card(card()).await.unwrap(), card());
    assert_eq!(connector().card_bytes(&*path).await.unwrap(), saved);

    std::fs::write(&path, b"\xff\xfe{\0}\0").unwrap();
    for (reference, cause) in [
        (shown, "not UTF-8"),
        (
            "missing/card.json",
            "cannot read the card missing/card.json",
        ),
        (r#"{"skills": 7}"#, "skills"),
        ("two words", "an agent is named by"),
    ] {
        let error = connector()
            .card(CardRef::or_file(reference))
            .await
            .unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
