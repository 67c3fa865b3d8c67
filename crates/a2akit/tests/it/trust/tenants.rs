//! A tenant is checked against the caller.

use a2akit::auth::{ApiKey, Auth, Credential, WithCredentials};
use a2akit::{
    Agents, Client, ErrorKind, GetTaskRequest, Result, SendMessageRequest, SendMessageResponse,
    Task, Version,
};

use super::support::{Running, WAYS, by_key, connector, mount, who};

async fn ask_in(client: &Client, tenant: &str) -> Result<Task, ErrorKind> {
    let request = SendMessageRequest {
        tenant: tenant.into(),
        .."ask".into()
    };
    match client
        .send_message(request)
        .await
        .map_err(|error| error.kind())?
    {
        SendMessageResponse::Task(task) => Ok(task),
        other => panic!("{other:?} is not a task"),
    }
}

#[tokio::test]
async fn a_caller_names_only_the_tenants_that_a_rule_gives_it() {
    let auth = by_key().tenants(|caller, tenant| tenant.starts_with(&*caller.id));
    let ruled = Running::agents(mount().auth(auth)).await;
    let unruled = Running::agents(mount().auth(by_key())).await;
    let denied = Err(ErrorKind::PermissionDenied);
    for way in WAYS.into_iter().filter(|way| way.1 == Version::V1_0) {
        let alice = ruled.client(way, "alice").await;
        let task = ask_in(&alice, "alice-1").await.unwrap();
        assert_eq!(
            ask_in(&ruled.client(way, "bob").await, "alice-1").await,
            denied
        );
        assert_eq!(
            ask_in(&unruled.client(way, "alice").await, "alice-1").await,
            denied
        );
        for (tenant, found) in [("alice-1", true), ("alice-2", false), ("", false)] {
            let get = GetTaskRequest {
                tenant: tenant.into(),
                ..(&task.id).into()
            };
            assert_eq!(alice.get_task(get).await.is_ok(), found, "{tenant} {way:?}");
        }
    }
}

#[tokio::test]
async fn each_agent_on_a_port_has_its_own_declaration() {
    let agents = Agents::from(mount());
    let carols = Auth::new().scheme(
        "key",
        ApiKey::header("X-API-Key").caller("carol", "carol-key"),
    );
    agents.insert("billing", mount().auth(by_key())).unwrap();
    agents.insert("payroll", mount().auth(carols)).unwrap();
    let server = Running::agents(agents).await;
    let refused = Err(ErrorKind::Unauthenticated);
    // 0.3's gRPC has no tenant to choose an agent with.
    for way in &WAYS[..5] {
        for (agent, name, expected) in [
            ("billing", "alice", Ok("alice")),
            ("billing", "carol", refused),
            ("payroll", "carol", Ok("carol")),
            ("payroll", "alice", refused),
        ] {
            let held = server.credentials([Credential::api_key(&format!("{name}-key"))]);
            let connector = connector(*way).with_credentials(held);
            let client = connector
                .connect(&*format!("{}/{agent}", server.url))
                .await
                .unwrap();
            assert_eq!(
                who(&client).await,
                expected.map(String::from),
                "{agent} {way:?}"
            );
        }
    }
    for way in &WAYS[..3] {
        let at_the_open_root = server.anonymous(*way).await;
        assert_eq!(who(&at_the_open_root).await.unwrap(), "anonymous");
        assert_eq!(
            ask_in(&at_the_open_root, "billing").await,
            Err(ErrorKind::Unauthenticated)
        );
    }
}
