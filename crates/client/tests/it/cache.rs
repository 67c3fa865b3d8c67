//! Cached cards, in paused time, from a `Fetch` that opens no socket.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use a2akit_client::Connector;
use a2akit_core::{
    AgentCard, BoxFuture, Error, ErrorKind, Fetch, Result, ToJson, Version, from_json,
};
use a2akit_http::client::HttpClient;
use a2akit_rest::client::RestClient;
use bytes::Bytes;
use http::header::AUTHORIZATION;
use http::{Request, Response};
use tokio::time::advance;

use crate::wire::Binding;

const HOST: &str = "agent.example";

#[derive(Default)]
struct Site {
    replies: Mutex<VecDeque<Response<Bytes>>>,
    asked: Mutex<Vec<Request<Bytes>>>,
}

impl Site {
    fn open() -> (Arc<Self>, Connector) {
        let site = Arc::<Self>::default();
        (site.clone(), Connector::new(site).retries(0))
    }

    /// Queues a reply whose card has this name, and an interface on loopback.
    fn will_say(&self, status: u16, headers: &[(&str, &str)], name: &str) {
        let mut card = Binding::Rest.card("http://localhost:8000");
        card.name = name.to_owned();
        let head = (headers.iter()).fold(Response::builder().status(status), |head, header| {
            head.header(header.0, header.1)
        });
        let reply = head.body(card.to_json().into()).unwrap();
        self.replies.lock().unwrap().push_back(reply);
    }
}

impl Fetch for Site {
    fn fetch(&self, request: Request<Bytes>) -> BoxFuture<'_, Result<Response<Bytes>>> {
        self.asked.lock().unwrap().push(request);
        let reply = self.replies.lock().unwrap().pop_front();
        Box::pin(async { reply.ok_or_else(|| Error::new(ErrorKind::Unavailable, "down")) })
    }
}

async fn name_after(seconds: u64, connector: &Connector) -> String {
    advance(Duration::from_secs(seconds)).await;
    (connector.card(HOST).await).map_or_else(|error| format!("!{error}"), |card| card.name)
}

#[tokio::test(start_paused = true)]
async fn a_card_is_fresh_for_as_long_as_its_headers_say() {
    let date = |seconds| httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(seconds));
    let (now, later) = (date(0), date(1000));
    let old = httpdate::fmt_http_date(SystemTime::now() - Duration::from_secs(400));
    for (headers, fresh_for) in [
        (
            &[
                ("cache-control", "public, Max-Age=\"500\""),
                ("expires", &*later),
            ][..],
            500,
        ),
        (&[("cache-control", "max-age=500"), ("age", "200")], 300),
        (&[("cache-control", "max-age=500"), ("date", &old)], 100),
        (&[("date", &now), ("expires", &later)], 1000),
        (&[], 60),
        (&[("expires", "0")], 0),
        (&[("cache-control", "max-age=500, no-cache")], 0),
        (&[("cache-control", "no-store")], 0),
        (&[("vary", "*")], 0),
    ] {
        let (site, connector) = Site::open();
        site.will_say(200, headers, "first");
        site.will_say(200, &[], "second");
        assert_eq!(name_after(0, &connector).await, "first");
        if fresh_for > 0 {
            assert_eq!(
                name_after(fresh_for - 30, &connector).await,
                "first",
                "{headers:?}"
            );
            advance(Duration::from_secs(31)).await;
        }
        assert_eq!(name_after(0, &connector).await, "second", "{headers:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_card_is_revalidated_and_takes_the_newer_headers() {
    let (site, connector) = Site::open();
    let modified = "Fri, 01 Jan 2021 00:00:00 GMT";
    let headers = [
        ("cache-control", "max-age=10"),
        ("etag", "\"1\""),
        ("last-modified", modified),
    ];
    site.will_say(200, &headers, "first");
    site.will_say(304, &[("cache-control", "max-age=100")], "unread");
    for seconds in [0, 11, 90] {
        assert_eq!(name_after(seconds, &connector).await, "first");
    }
    let asked = site.asked.lock().unwrap();
    assert_eq!(asked.len(), 2);
    assert_eq!(
        asked[1].uri(),
        "https://agent.example/.well-known/agent-card.json"
    );
    assert_eq!(asked[1].headers()["if-none-match"], "\"1\"");
    assert_eq!(asked[1].headers()["if-modified-since"], modified);
}

#[tokio::test(start_paused = true)]
async fn a_stale_card_bridges_an_outage_unless_it_forbids_that() {
    for (control, expected) in [
        ("max-age=1", "first"),
        ("max-age=1, must-revalidate", "!down"),
    ] {
        let (site, connector) = Site::open();
        site.will_say(200, &[("cache-control", control)], "first");
        name_after(0, &connector).await;
        assert_eq!(name_after(5, &connector).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_card_that_fails_verification_never_replaces_a_trusted_one() {
    let (site, unverifying) = Site::open();
    let trusted = Arc::new(Mutex::new("signed"));
    let connector = unverifying.clone().verify_cards_with({
        let trusted = trusted.clone();
        move |bytes, url| {
            assert_eq!(url.unwrap().host(), Some(HOST));
            let card: AgentCard = from_json(std::str::from_utf8(&bytes).unwrap()).unwrap();
            let verified = Some(card).filter(|card| card.name == *trusted.lock().unwrap());
            async { verified.ok_or_else(|| Error::new(ErrorKind::PermissionDenied, "unsigned")) }
        }
    });
    for name in ["forged", "signed", "forged"] {
        site.will_say(200, &[], name);
    }
    assert_eq!(name_after(0, &connector).await, "!unsigned");
    assert_eq!(name_after(0, &connector).await, "signed");
    assert_eq!(name_after(100, &connector).await, "signed");

    site.will_say(200, &[], "forged");
    assert_eq!(name_after(0, &unverifying).await, "forged");
    assert_eq!(name_after(0, &connector).await, "signed");

    *trusted.lock().unwrap() = "a newer key";
    assert_eq!(name_after(0, &connector).await, "!down");
}

#[tokio::test(start_paused = true)]
async fn one_callers_card_is_not_served_to_another() {
    let (site, connector) = Site::open();
    site.will_say(200, &[], "private");
    site.will_say(200, &[], "public");
    let authorized = connector.clone().header(AUTHORIZATION, 1.into());
    assert_eq!(name_after(0, &authorized).await, "private");
    assert_eq!(name_after(0, &connector).await, "public");
}

#[tokio::test(start_paused = true)]
async fn a_remote_card_leads_neither_to_this_machine_nor_off_https() {
    let (site, connector) = Site::open();
    let connector = connector.transport("HTTP+JSON", Version::V1_0, |interface| {
        RestClient::new(&HttpClient::default(), &interface.url)
    });
    site.will_say(302, &[("location", "http://agent.example/card.json")], "");
    site.will_say(404, &[], "");
    site.will_say(302, &[("location", "https://localhost/card.json")], "");
    site.will_say(200, &[], "misconfigured");
    for cause in ["leaves HTTPS", "is on this machine", "is on this machine"] {
        let error = connector.connect(HOST).await.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
