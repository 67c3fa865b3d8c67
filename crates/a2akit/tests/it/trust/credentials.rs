//! Credentials go only where they belong.

use std::future::{pending, ready};
use std::io::{Read, Seek};
use std::sync::{Arc, Mutex};

use a2akit::auth::{ApiKey, Auth, Basic, Bearer, Credential, Credentials, WithCredentials};
use a2akit::http::server::{Listener, Reply};
use a2akit::{AgentCard, ErrorKind, Origins, ToJson};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::issuer::Issuer;
use super::support::{Running, WAYS, by_key, connector, mount, on_loopback};

const CARD: &str = "/.well-known/agent-card.json";

/// Starts a server that redirects everything to `location`. Gives its URL and the heads that it got.
fn redirecting(location: &str) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = Listener::bind(([127, 0, 0, 1], 0).into())
        .unwrap()
        .with_http2();
    let (url, location) = (
        format!("http://{}", listener.local_addr()),
        location.to_owned(),
    );
    let heads = Arc::<Mutex<Vec<String>>>::default();
    let seen = heads.clone();
    let answer = move |request: http::Request<_>, _| {
        seen.lock()
            .unwrap()
            .push(format!("{} {:?}", request.uri(), request.headers()));
        let reply = http::Response::builder()
            .status(307)
            .header("location", &location);
        ready::<Reply>(reply.body(Default::default()).unwrap())
    };
    tokio::spawn(listener.serve(answer, pending()));
    (url, heads)
}

/// The card of an agent that wants a key, with its interfaces at `url`.
async fn card_at(url: &str) -> AgentCard {
    let server = Running::agents(mount().auth(by_key().allow_anonymous())).await;
    let mut card = a2akit::connector().card(&*server.url).await.unwrap();
    for interface in &mut card.supported_interfaces {
        interface.url = url.to_owned();
    }
    card
}

fn key_for(origin: &str) -> Credentials {
    Credentials::new()
        .with(origin, Credential::api_key("s3cret"))
        .unwrap()
}

#[tokio::test]
async fn a_call_follows_no_redirect() {
    let (elsewhere, strayed) = redirecting("/");
    let (agent, arrived) = redirecting(&format!("{elsewhere}/"));
    let card = card_at(&agent).await;
    for way in WAYS {
        let client = connector(way)
            .with_credentials(key_for(&agent))
            .connect(card.clone())
            .await;
        assert!(client.unwrap().send_message("hi").await.is_err());
        assert!(
            arrived.lock().unwrap().pop().unwrap().contains("s3cret"),
            "{way:?}"
        );
    }
    assert_eq!(*strayed.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn neither_a_card_nor_its_redirect_leads_credentials_to_another_origin() {
    let (elsewhere, strayed) = redirecting("/nowhere");
    let card = card_at(&elsewhere).await.to_json();
    let answer = move |request: a2akit::serve::HttpRequest| {
        assert!(!request.headers().contains_key("x-own"));
        ready(http::Response::new(card.clone()))
    };
    let host = Running::start(on_loopback(mount()).route(CARD, answer)).await;
    let (home, _) = redirecting(&format!("{}{CARD}", host.url));
    for way in WAYS {
        let with_key = connector(way).with_credentials(key_for(&home));
        let with_header =
            connector(way).header("x-own".parse().unwrap(), "s3cret".parse().unwrap());
        for connector in [with_key, with_header] {
            let client = connector.connect(&*home).await.unwrap();
            assert!(client.send_message("hi").await.is_err());
        }
        let heads = std::mem::take(&mut *strayed.lock().unwrap()).concat();
        assert!(
            !heads.is_empty() && !heads.contains("s3cret"),
            "{way:?} {heads}"
        );
    }
}

#[tokio::test]
async fn an_allow_list_holds_for_cards_redirects_and_interfaces() {
    let (elsewhere, strayed) = redirecting("/");
    let (home, _) = redirecting(&format!("{elsewhere}{CARD}"));
    let connector = a2akit::connector().allow(Origins::parse([&home]).unwrap());
    for refused in [
        connector.connect(&*elsewhere).await,
        connector.connect(&*home).await,
        connector.connect(card_at(&elsewhere).await).await,
    ] {
        assert_eq!(refused.unwrap_err().kind(), ErrorKind::PermissionDenied);
    }
    assert_eq!(*strayed.lock().unwrap(), [""; 0]);
}

#[tokio::test]
async fn secrets_are_in_no_debug_output_error_or_log() {
    // With only one subscriber, tracing lets other tests' threads switch its events off.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let mut log = tempfile::tempfile().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    let _logging = tracing::subscriber::set_default(
        subscriber
            .with_writer(Arc::new(log.try_clone().unwrap()))
            .finish(),
    );
    let issuer = Issuer::start();
    let key = |place: ApiKey| Auth::new().scheme("s", place.caller("carol", "s3cret"));
    let pair = |make: fn(&str) -> Credential| ["s3cret", "wrong-s3cret"].map(make);
    let oauth = [super::issuer::CLIENT_SECRET, "wrong-s3cret"]
        .map(|it| Credential::client_credentials(&issuer.client(it)));
    let mut shown = format!("{:?}", issuer.client("s3cret"));
    for (auth, [right, wrong]) in [
        (key(ApiKey::header("X-Key")), pair(Credential::api_key)),
        (key(ApiKey::query("key")), pair(Credential::api_key)),
        (key(ApiKey::cookie("key")), pair(Credential::api_key)),
        (
            Auth::new().scheme("s", Bearer::new().caller("carol", "s3cret")),
            pair(Credential::bearer),
        ),
        (
            Auth::new().scheme("s", Basic::new().caller("carol", "s3cret")),
            pair(|it| Credential::basic("carol", it)),
        ),
        (Auth::new().scheme("s", issuer.scheme()), oauth),
    ] {
        shown += &format!("{auth:?} {right:?}");
        let serve = on_loopback(mount().auth(auth));
        shown += &format!("{serve:?}");
        let server = Running::start(serve).await;
        for way in WAYS {
            for (credential, is_right) in [(&right, true), (&wrong, false)] {
                let connector =
                    connector(way).with_credentials(server.credentials([credential.clone()]));
                let client = connector.connect(&*server.url).await;
                shown += &format!("{connector:?} {client:?}");
                // gRPC has no query to put a key in.
                let Ok(client) = client else { continue };
                let reply = client.send_message("hi").await;
                assert_eq!(reply.is_ok(), is_right, "{credential:?} {way:?}");
                shown += &format!("{reply:?}");
            }
        }
    }
    log.rewind().unwrap();
    log.read_to_string(&mut shown).unwrap();
    assert!(shown.contains("refused a call"), "the log was captured");
    let logins =
        ["carol:s3cret", "carol:wrong-s3cret", "batch:wrong-s3cret"].map(|it| STANDARD.encode(it));
    // Every token starts with the base64 of `{"alg`.
    for secret in logins
        .iter()
        .map(String::as_str)
        .chain(["s3cret", "eyJhbG"])
    {
        assert_eq!(shown.lines().find(|line| line.contains(secret)), None);
    }
}
