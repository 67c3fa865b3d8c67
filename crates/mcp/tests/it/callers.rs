//! Authentication, and keeping callers' tasks apart.

use a2akit_auth::{ApiKey, Auth};
use a2akit_client::Client;
use a2akit_core::{BoxFuture, Context, Error, ErrorKind, Handler, Request, Response, Result};
use a2akit_mcp::Bridge;
use a2akit_server::Turn;
use http::HeaderValue;
use rmcp::model::{CancelTaskParams, GetTaskParams};
use serde_json::json;

use crate::host::*;
use crate::tasks::{respond, settle, start};
use crate::web::Served;

const SECRET: &str = "a secret of the tests alone";

/// An agent that, like a remote one, sees one credential whoever calls the bridge.
struct OneCredential(Client);

impl Handler for OneCredential {
    fn call(&self, request: Request, mut context: Context) -> BoxFuture<'_, Result<Response>> {
        context.caller = None;
        self.0.call(request, context)
    }
}

fn remote_demo() -> Client {
    let agent = demo();
    Client::new(agent.card().clone(), OneCredential(agent))
}

fn auth() -> Auth {
    let keys = ApiKey::header("X-API-Key").caller("alice", "alice-key");
    Auth::new().scheme("key", keys.caller("bob", "bob-key"))
}

fn guarded(agent: &Client) -> Bridge {
    bridge(agent).with_auth(auth(), SECRET).unwrap()
}

#[tokio::test]
async fn a_stranger_gets_401_with_a_challenge() {
    let served = Served::new(guarded(&demo()));
    let refusal = served.initialize().send().await.unwrap();
    assert_eq!(refusal.status(), 401);
    assert!(refusal.headers().contains_key("www-authenticate"));
    assert!(served.admit(Host::on(CURRENT), "wrong-key").await.is_err());
}

#[tokio::test]
async fn a_handle_serves_only_its_caller_also_after_a_restart() {
    let (agent, host) = (remote_demo(), || Host::on(CURRENT).with_tasks());
    let before = Served::new(guarded(&agent));
    let id = start(&before.admit(host(), "alice-key").await.unwrap(), "ask").await;
    let after = Served::new(guarded(&agent));
    let alice = after.admit(host(), "alice-key").await.unwrap();
    let asked = settle(&alice, &id).await;

    let labeled = format!("{}@0", id.rsplit_once('.').unwrap().0);
    let bare = labeled.split_once(':').unwrap().1;
    for served in [&before, &after] {
        let bob = served.admit(host(), "bob-key").await.unwrap();
        let of_none = bob.get_task(GetTaskParams::new("none")).await.unwrap_err();
        for id in [&id, &labeled, bare] {
            let of_hers = bob.get_task(GetTaskParams::new(id)).await.unwrap_err();
            assert_eq!(of_hers.to_string(), of_none.to_string());
            assert!(bob.cancel_task(CancelTaskParams::new(id)).await.is_err());
        }
        assert!(respond(&bob, &asked, typed("from Bob")).await.is_err());
    }

    respond(&alice, &asked, typed("from Alice")).await.unwrap();
    assert_eq!(
        first_text(&settle(&alice, &id).await["result"]),
        "from Alice"
    );
}

#[tokio::test]
async fn the_tools_refuse_the_task_and_the_context_of_another_caller() {
    let served = Served::new(guarded(&remote_demo()));
    let alice = served.admit(Host::on(OLDEST), "alice-key").await.unwrap();
    let bob = served.admit(Host::on(CURRENT), "bob-key").await.unwrap();
    let asked = say(&alice, "ask").await;
    let (id, context_id) = (task_id(&asked), &asked["structuredContent"]["contextId"]);
    for (tool, arguments) in [
        ("a2a_task_status", json!({"task_id": id})),
        ("demo", json!({"text": "Hello", "context_id": context_id})),
        ("demo", json!({"text": "Hello", "task_id": id})),
        ("a2a_task_cancel", json!({"task_id": id})),
    ] {
        let refused = call(&bob, tool, arguments.clone()).await;
        assert!(first_text(&refused).contains("not found"), "{refused}");
        assert_eq!(call(&alice, tool, arguments).await["isError"], false);
    }
    let round_trip = request("demo", json!({})).with_request_state(id);
    assert_eq!(
        bob.call_tool(round_trip).await.unwrap().is_error,
        Some(true)
    );
}

#[tokio::test]
async fn a_session_belongs_to_its_caller() {
    let served = Served::new(guarded(&demo()));
    let opened = served.initialize().header("x-api-key", "alice-key");
    let session = opened.send().await.unwrap().headers()["mcp-session-id"].clone();
    for (key, status) in [("bob-key", 404), ("alice-key", 200)] {
        let ping = served.post("ping", json!({})).header("x-api-key", key);
        let reply = ping.header("mcp-session-id", &session).send().await;
        assert_eq!(reply.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_caller_that_opens_too_many_sessions_loses_only_its_own_idlest() {
    let served = Served::new(guarded(&demo()));
    // A handshake opens a session whichever revision it names.
    let handshake = (served.handshake(&CURRENT)).header("mcp-protocol-version", CURRENT.as_str());
    let open = async |key: &str| {
        let request = handshake.try_clone().unwrap().header("x-api-key", key);
        let opened = request.send().await.unwrap();
        let session = opened.headers()["mcp-session-id"].clone();
        opened.bytes().await.unwrap();
        session
    };
    let ping = async |key: &str, session: &HeaderValue| {
        let ping = served.post("ping", json!({})).header("x-api-key", key);
        let reply = ping.header("mcp-session-id", session).send().await;
        reply.unwrap().status()
    };
    let early = open("alice-key").await;
    let mut his = Vec::new();
    for _ in 1..4096 {
        his.push(open("bob-key").await);
    }
    assert_eq!(ping("bob-key", &his[0]).await, 200);
    open("bob-key").await;
    let late = open("alice-key").await;
    for (session, status) in his.iter().zip([200, 404, 404, 200]) {
        assert_eq!(ping("bob-key", session).await, status);
    }
    for session in [early, late] {
        assert_eq!(ping("alice-key", &session).await, 200);
    }
}

#[tokio::test]
async fn rules_apply_and_an_agent_in_this_process_sees_the_caller() {
    let greeter = agent(card("Greeter", &["demo"]), |turn: Turn| async {
        let name = turn.caller().unwrap().id.to_string();
        Ok(turn.reply(name))
    });
    let auth = auth().authorize(|_, context| match &*context.caller.as_ref().unwrap().id {
        "alice" => Ok(()),
        _ => Err(Error::new(ErrorKind::PermissionDenied, "only Alice may")),
    });
    let served = Served::new(bridge(&greeter).with_auth(auth, SECRET).unwrap());
    for (key, text) in [("alice-key", "alice"), ("bob-key", "only Alice may")] {
        let host = served.admit(Host::on(CURRENT), key).await.unwrap();
        assert_eq!(first_text(&say(&host, "Hello").await), text);
    }
}

#[tokio::test]
async fn authentication_is_not_lost_on_another_transport_or_to_a_short_secret() {
    let host = Host::on(OLDEST).join(guarded(&demo())).await;
    assert!(
        host.call_tool(request("demo", json!({"text": "ping"})))
            .await
            .is_err()
    );
    assert!(bridge(&demo()).with_auth(auth(), "short").is_err());
}
