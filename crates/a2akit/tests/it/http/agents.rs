use a2akit::{AgentCard, Agents};
use serde_json::json;

use super::support::{BINDINGS, JSON, Running, Scripted, refused, rpc};

async fn serve(agents: &Agents) -> Running {
    Running::start(a2akit::serve("127.0.0.1:0", agents.clone())).await
}

#[tokio::test]
async fn each_card_leads_to_its_own_agent_on_every_binding() {
    let agents = Agents::new();
    let named = ["", "team", "team/billing"].map(|name| (name, Scripted::echo()));
    for (name, agent) in &named {
        agents.insert(name, agent.mount()).unwrap();
    }
    let server = serve(&agents).await;
    for binding in BINDINGS {
        for (name, agent) in &named {
            let connector = a2akit::connector().binding(binding);
            let client = connector
                .connect(format!("{}/{name}", server.url))
                .await
                .unwrap();
            assert_eq!(client.send_message("hi").await.unwrap().text(), "hi");
            assert_eq!(agent.last_call().0.tenant(), *name, "{binding}");
        }
    }
}

#[tokio::test]
async fn a_tenant_chooses_the_agent_which_must_still_admit_the_call() {
    let (agents, billing) = (Agents::new(), Scripted::echo());
    agents.insert("billing", billing.mount()).unwrap();
    let server = serve(&agents).await;
    let call = |tenant| rpc("ListTasks", &json!({"tenant": tenant}));
    for line in ["POST /", "POST /billing", "POST /billing/"] {
        let answer = server
            .ask(line, &[JSON, ("x-refuse", "")], &call("billing"))
            .await;
        assert_eq!(answer.refusal(), refused(401, "UNAUTHENTICATED"));
        assert!(!billing.was_called());
        assert_eq!(
            server.ask(line, &[JSON], &call("billing")).await.json()["result"],
            json!({})
        );
        assert_eq!(billing.last_call().0.tenant(), "billing");
    }
    assert_eq!(
        server.post("/", &call("other")).await.refusal().1,
        "METHOD_NOT_FOUND"
    );
    assert_eq!(
        server.post("/billing", &call("other")).await.refusal().1,
        "INVALID_PARAMS"
    );
}

#[tokio::test]
async fn agents_come_and_go_while_they_are_served() {
    let agents = Agents::new();
    let server = serve(&agents).await;
    let path = format!("/a{}", AgentCard::PATH);
    assert_eq!(server.get(&path).await.status, 404);
    agents.insert("a", Scripted::echo().mount()).unwrap();
    let first = server.get(&path).await;
    let renamed = a2akit::Mount::new(Scripted::echo(), AgentCard::new("New", "Changed"));
    agents.insert("/a/", renamed).unwrap();
    let second = server.get(&path).await;
    assert_eq!(second.json()["name"], "New");
    assert_ne!(first.header("etag"), second.header("etag"));
    assert_eq!(server.get("/a/tasks").await.status, 200);
    assert!(agents.remove("a"));
    assert_eq!(server.get("/a/tasks").await.status, 404);
}

#[test]
fn a_name_that_would_be_ambiguous_is_refused() {
    for name in ["tasks", "v1/a", "a b", "a//b", "a/../b", "a:b"] {
        assert!(
            Agents::new()
                .insert(name, Scripted::echo().mount())
                .is_err(),
            "{name}"
        );
    }
}

#[tokio::test]
async fn an_extra_route_is_answered_without_admission() {
    let healthy = |_| async { http::Response::new("ok".to_owned()) };
    let server = Running::start(Scripted::echo().serve().route("/healthz", healthy)).await;
    assert_eq!(
        server
            .ask("GET /healthz", &[("x-refuse", "")], "")
            .await
            .body,
        "ok"
    );
}
