use a2akit::Origins;
use a2akit::http::server::{Guard, Passage};

use super::support::{Running, Scripted, refused};

#[tokio::test]
async fn on_loopback_a_foreign_host_or_origin_is_refused() {
    let server = Running::start(Scripted::echo().serve().public_url("https://agent.test")).await;
    for (header, allowed) in [
        (("host", "localhost:1"), true),
        (("host", "[::1]"), true),
        (("host", "[::1]:1"), true),
        (("host", "Agent.test"), true),
        (("origin", &*format!("http://{}", server.address)), true),
        (("origin", "https://agent.test"), true),
        (("host", "page.test"), false),
        (("host", "localhost.page.test:1"), false),
        (("host", "127.0.0.1.page.test"), false),
        (("origin", "https://page.test"), false),
        (("origin", "http://agent.test"), false),
        (("origin", "http://localhost:3000"), false),
        (("origin", "null"), false),
    ] {
        let answer = server.ask("GET /tasks", &[header], "").await;
        match allowed {
            true => assert_eq!(answer.status, 200, "{header:?}"),
            false => assert_eq!(
                answer.refusal(),
                refused(403, "PERMISSION_DENIED"),
                "{header:?}"
            ),
        }
    }
}

#[tokio::test]
async fn an_allowed_origin_gets_cors() {
    let server = Running::start(Scripted::echo().serve().allow_origin("https://*.page.test")).await;
    let origin = ("origin", "https://app.page.test");
    let asked = (
        "access-control-request-headers",
        "authorization,content-type",
    );
    let preflight = server
        .ask("OPTIONS /message:send", &[origin, asked], "")
        .await;
    assert_eq!(
        (
            preflight.status,
            preflight.header("access-control-allow-headers")
        ),
        (204, asked.1)
    );
    for answer in [preflight, server.ask("GET /tasks", &[origin], "").await] {
        assert_eq!(answer.header("access-control-allow-origin"), origin.1);
    }
}

#[test]
fn off_loopback_any_host_and_origin_pass() {
    let guard = Guard::new("192.0.2.1:80".parse().unwrap(), None, Origins::default());
    let request = http::Request::get("/")
        .header("host", "a.test")
        .header("origin", "https://b.test");
    assert!(matches!(
        guard.check(&request.body(()).unwrap()),
        Passage::Open
    ));
}
