//! An address that guesses at secrets is slowed down, and nobody is locked out.

use std::time::Duration;

use a2akit_auth::{ApiKey, Auth, Basic};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use tokio::time::{Instant, sleep};

use crate::{Server, context, get_task};

const PROXY: &str = "[2001:db8::1]:1";
const LONG: &str = "c2b1f0e6a7d94c38b5e1";

fn server() -> Server {
    let keys = (ApiKey::header("X-API-Key").caller("alice", "short")).caller("bob", LONG);
    let users = Basic::new().caller("a-user-with-a-long-name", "short");
    Server::new(Auth::new().scheme("key", keys).scheme("basic", users))
}

/// Whether the call is admitted, and after how many seconds.
async fn call(server: &Server, peer: &str, header: (&'static str, &str)) -> (bool, u64) {
    let (mut context, began) = (context(&[header]), Instant::now());
    context.peer = Some(peer.parse().unwrap());
    let answer = server.answer(get_task(), context).await;
    (answer.is_ok(), began.elapsed().as_secs())
}

fn key(key: &str) -> (&'static str, &str) {
    ("x-api-key", key)
}

#[tokio::test(start_paused = true)]
async fn after_ten_guesses_the_short_secrets_of_an_address_wait() {
    let server = server();
    for guess in 0..10 {
        let guess = guess.to_string();
        assert_eq!(call(&server, PROXY, key(&guess)).await, (false, 0));
    }
    for (peer, secret, expected) in [
        (PROXY, "guess", (false, 1)),
        ("[2001:db8::2]:2", "guess", (false, 1)),
        (PROXY, "short", (true, 1)),
        (PROXY, LONG, (true, 0)),
        ("192.0.2.1:1", "short", (true, 0)),
    ] {
        let outcome = call(&server, peer, key(secret)).await;
        assert_eq!(outcome, expected, "{peer} {secret}");
    }
    sleep(Duration::from_secs(60)).await;
    assert_eq!(call(&server, PROXY, key("again")).await, (false, 0));
    assert_eq!(call(&server, PROXY, key("short")).await, (true, 0));
}

#[tokio::test(start_paused = true)]
async fn a_repeated_outdated_key_is_no_guess() {
    let server = server();
    for _ in 0..100 {
        assert_eq!(call(&server, PROXY, key("outdated")).await, (false, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_user_name_does_not_make_a_password_long() {
    let server = server();
    for guess in 0..=10 {
        let pair = STANDARD.encode(format!("a-user-with-a-long-name:{guess}"));
        let basic = format!("Basic {pair}");
        let outcome = call(&server, PROXY, ("authorization", &basic)).await;
        assert_eq!(outcome, (false, guess / 10));
    }
}
