//! One declaration makes both the card and its enforcement.

use a2akit::auth::{ApiKey, Auth, Basic, Bearer, Credential, Requirement, WithCredentials};
use a2akit::client::HttpClient;
use a2akit::{AgentCard, Agents, ErrorKind, Mount, demo};
use bytes::Bytes;
use http_body_util::StreamBody;
use hyper::body::Frame;
use hyper_util::rt::{TokioExecutor, TokioIo};

use super::support::{Running, WAYS, builder, by_key, connector, keys, mount, on_loopback, who};

fn with_card(change: impl FnOnce(&mut AgentCard)) -> Mount {
    let mut card = demo::card();
    change(&mut card);
    builder(card).build().unwrap().into()
}

#[tokio::test]
async fn a_card_that_demands_what_nothing_enforces_does_not_start() {
    let demands: [fn(&mut AgentCard); 3] = [
        |card| card.security_requirements = vec![Requirement::of("token").into()],
        |card| card.skills[0].security_requirements = vec![Requirement::of("token").into()],
        |card| {
            let auth = Auth::new().scheme("token", Bearer::new()).allow_anonymous();
            let _unused_guard = auth.declare(card).unwrap();
        },
    ];
    for demand in demands {
        let error = on_loopback(with_card(demand)).bind().await.unwrap_err();
        assert!(error.message().contains("Mount::auth"), "{error}");
        let error = Agents::new().insert("late", with_card(demand)).unwrap_err();
        assert!(error.message().contains("\"late\""), "{error}");
        let error = on_loopback(with_card(demand).auth(by_key()))
            .bind()
            .await
            .unwrap_err();
        assert!(error.message().contains("the scheme \"token\""), "{error}");
        let behind_a_proxy = Running::agents(with_card(demand).authenticated_elsewhere()).await;
        assert_eq!(
            who(&behind_a_proxy.anonymous(WAYS[0]).await).await.unwrap(),
            "anonymous"
        );
    }
    let error = on_loopback(mount().auth(by_key()).auth(by_key()))
        .bind()
        .await
        .unwrap_err();
    assert!(error.message().contains("twice"), "{error}");
}

#[tokio::test]
async fn the_card_and_the_extended_card_state_the_declaration() {
    let server = Running::agents(mount().auth(by_key())).await;
    for way in WAYS {
        let client = server.client(way, "alice").await;
        let (card, extended) = (
            client.card(),
            client.get_extended_agent_card().await.unwrap(),
        );
        assert_eq!(card.security_requirements, [Requirement::of("key").into()]);
        assert_eq!(
            extended.security_requirements, card.security_requirements,
            "{way:?}"
        );
        assert_eq!(extended.security_schemes, card.security_schemes, "{way:?}");
    }
}

#[tokio::test]
async fn every_kind_of_secret_works_on_every_binding() {
    let key = |place: ApiKey| {
        (
            Auth::new().scheme("key", place.caller("carol", "a+b &c")),
            Credential::api_key("a+b &c"),
        )
    };
    let bearer = Auth::new().scheme("token", Bearer::new().caller("carol", "t0ken"));
    let basic = Auth::new().scheme("login", Basic::new().caller("carol", "pä:ss"));
    for (has_grpc, (auth, credential)) in [
        (true, key(ApiKey::header("X-Key"))),
        (true, key(ApiKey::cookie("key"))),
        (false, key(ApiKey::query("key"))),
        (true, (bearer, Credential::bearer("t0ken"))),
        (true, (basic, Credential::basic("carol", "pä:ss"))),
    ] {
        let server = Running::agents(mount().auth(auth)).await;
        for way in WAYS.into_iter().filter(|way| has_grpc || way.0 != "GRPC") {
            let client = server.holding(way, credential.clone()).await;
            assert_eq!(
                who(&client).await.as_deref(),
                Ok("carol"),
                "{credential:?} {way:?}"
            );
            assert_eq!(
                who(&server.anonymous(way).await).await,
                Err(ErrorKind::Unauthenticated)
            );
        }
    }
}

#[tokio::test]
async fn requirements_combine_with_and_and_or() {
    let auth = Auth::new()
        .scheme("key", keys())
        .scheme("user", Bearer::new().caller("carol", "t0ken"))
        .scheme("admin", ApiKey::header("X-Admin").caller("root", "r00t"))
        .require(Requirement::of("key").and("user"))
        .require(Requirement::of("admin"));
    let server = Running::agents(mount().auth(auth)).await;
    let (key, user) = (
        ("x-api-key", "alice-key"),
        ("authorization", "Bearer t0ken"),
    );
    let refused = Err(ErrorKind::Unauthenticated);
    for way in WAYS {
        for (headers, expected) in [
            (vec![key], refused),
            (vec![user], refused),
            (vec![key, ("authorization", "Bearer wrong")], refused),
            (vec![key, user], Ok("carol")),
            (vec![("x-admin", "r00t")], Ok("root")),
        ] {
            let mut client = server.anonymous(way).await;
            for (name, value) in &headers {
                client = client.with_header(name.parse().unwrap(), value.parse().unwrap());
            }
            assert_eq!(
                who(&client).await,
                expected.map(String::from),
                "{headers:?} {way:?}"
            );
        }
        let held = [
            Credential::api_key("alice-key").for_scheme("key"),
            Credential::bearer("t0ken"),
        ];
        let client = connector(way).with_credentials(server.credentials(held));
        assert_eq!(
            who(&client.connect(&*server.url).await.unwrap())
                .await
                .unwrap(),
            "carol"
        );
    }
}

#[tokio::test]
async fn a_caller_is_refused_before_its_body_is_read() {
    let server = Running::agents(mount().auth(by_key())).await;
    let never_sent = "content-type: application/json\r\ncontent-length: 1000\r\n\r\n";
    for line in ["POST /", "POST /message:send", "POST /v1/message:send"] {
        let head = server.reply_head(line, never_sent).await;
        assert!(
            head.starts_with("http/1.1 401") && head.contains("www-authenticate: "),
            "{head}"
        );
    }
    let socket = HttpClient::default()
        .dial_http2(&server.url.parse().unwrap())
        .await
        .unwrap();
    let handshake =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(socket));
    let (mut sender, connection) = handshake.await.unwrap();
    tokio::spawn(connection);
    for service in ["lf.a2a.v1.A2AService", "a2a.v1.A2AService"] {
        let endless =
            StreamBody::new(futures_util::stream::pending::<a2akit::Result<Frame<Bytes>>>());
        let request = http::Request::post(format!("{}/{service}/SendMessage", server.url))
            .header("content-type", "application/grpc");
        let reply = sender
            .send_request(request.body(endless).unwrap())
            .await
            .unwrap();
        assert_eq!(reply.headers()["grpc-status"], "16", "{service}");
    }
}
