use a2akit::http::server::WebhookReceiver;
use a2akit::{EventStream, ToJson};

use super::support::{Running, Scripted, event, refused};

const TOKEN: (&str, &str) = ("x-a2a-notification-token", "s3cret");

async fn receiver() -> (Running, EventStream) {
    let (receiver, events) = WebhookReceiver::new(TOKEN.1).unwrap();
    let serve = Scripted::echo()
        .serve()
        .route("/hook", move |post| receiver.answer(post));
    (Running::start(serve).await, events)
}

#[tokio::test]
async fn only_posts_with_the_token_become_events() {
    let (server, mut events) = receiver().await;
    let forged = event("forged").unwrap().to_json();
    for headers in [
        &[][..],
        &[(TOKEN.0, "s3cre")],
        &[("authorization", "Basic s3cret")],
    ] {
        let answer = server.ask("POST /hook", headers, &forged).await;
        assert_eq!(answer.refusal(), refused(401, "UNAUTHENTICATED"));
    }
    assert_eq!(server.ask("POST /hook", &[TOKEN], "{}").await.status, 400);
    for header in [
        TOKEN,
        ("a2a-notification-token", "s3cret"),
        ("authorization", "Bearer s3cret"),
    ] {
        let sent = event(header.0).unwrap();
        assert_eq!(
            server
                .ask("POST /hook", &[header], &sent.to_json())
                .await
                .status,
            200
        );
        assert_eq!(events.next().await.unwrap().unwrap(), sent);
    }
}

#[tokio::test]
async fn a_post_that_nobody_will_read_is_not_acknowledged() {
    let (server, _) = receiver().await;
    let answer = server
        .ask("POST /hook", &[TOKEN], &event("a").unwrap().to_json())
        .await;
    assert_eq!(answer.refusal(), refused(503, "UNAVAILABLE"));
}

#[test]
fn an_empty_token_is_refused() {
    assert!(WebhookReceiver::new("").is_err());
}
