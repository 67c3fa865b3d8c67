//! Whom a guard admits, and as whom.

use std::sync::Arc;

use a2akit_auth::{ApiKey, Auth, Authenticator, Basic, Bearer, Requirement, require_skill};
use a2akit_core::ErrorKind::{PermissionDenied, Unauthenticated, Unavailable};
use a2akit_core::{BoxFuture, Caller, Context, Error, Operation, Request, Result, SecurityScheme};
use serde_json::json;

use crate::{Server, card_with, context, get_task};

const ALICE: (&str, &str) = ("x-api-key", "alice-key");
const READER: (&str, &str) = ("authorization", "Bearer reader-token");
const WRITER: (&str, &str) = ("authorization", "Bearer writer-token");

fn key_and_token() -> Auth {
    let mut writer = Caller::new("writer");
    writer.scopes = vec!["read".into(), "write".into()];
    Auth::new()
        .scheme(
            "key",
            ApiKey::header("X-API-Key").caller("alice", "alice-key\r\n"),
        )
        .scheme(
            "token",
            Bearer::new()
                .caller("reader", "reader-token")
                .caller(writer, "writer-token"),
        )
}

#[tokio::test]
async fn each_kind_of_secret_is_found_in_its_place() {
    let server = Server::new(
        key_and_token()
            .scheme("query", ApiKey::query("key").caller("quinn", "a b&c"))
            .scheme("cookie", ApiKey::cookie("key").caller("carol", "c=="))
            .scheme("basic", Basic::new().caller("bob", "pass:wörd")),
    );
    for (header, caller) in [
        (ALICE, Ok("alice")),
        (("authorization", "bearer  reader-token"), Ok("reader")),
        (("authorization", "Basic Ym9iOnBhc3M6d8O2cmQ="), Ok("bob")),
        (("cookie", "monkey=1; key=c=="), Ok("carol")),
        (("x-api-key", "reader-token"), Err(Unauthenticated)),
        (("x-api-key", ""), Err(Unauthenticated)),
        (("authorization", "Bearer"), Err(Unauthenticated)),
        (("authorization", "Basic Ym9iOg=="), Err(Unauthenticated)),
        (("authorization", "Basic ?"), Err(Unauthenticated)),
    ] {
        assert_eq!(
            server.caller(&[header]).await,
            caller.map(String::from),
            "{header:?}"
        );
    }
    assert_eq!(server.caller(&[READER, WRITER]).await, Err(Unauthenticated));

    let mut by_query = Context::default();
    by_query.uri = "/tasks?pageSize=1&key=a+b%26c".parse().unwrap();
    assert_eq!(server.answer(get_task(), by_query).await.unwrap(), "quinn");
}

#[tokio::test]
async fn all_of_a_requirement_is_needed_and_the_narrowest_credential_names_the_caller() {
    let both = Requirement::of("key").and("token").with_scopes(["write"]);
    let server = Server::new(key_and_token().require(both));
    assert_eq!(server.caller(&[ALICE]).await, Err(Unauthenticated));
    assert_eq!(server.caller(&[WRITER]).await, Err(Unauthenticated));
    assert_eq!(server.caller(&[ALICE, READER]).await, Err(PermissionDenied));
    assert_eq!(server.caller(&[ALICE, WRITER]).await.unwrap(), "writer");
}

#[tokio::test]
async fn a_refusal_says_how_to_get_in_and_repeats_no_secret() {
    let auth = key_and_token().require(Requirement::of("token").with_scopes(["write"]));
    let server = Server::new(auth.require(Requirement::of("key")));
    let refusal = async |headers| {
        server
            .answer(get_task(), context(headers))
            .await
            .unwrap_err()
    };

    let missing = refusal(&[]).await;
    assert_eq!(missing.message(), "credentials are required: token, or key");
    assert_eq!(
        missing.challenges(),
        [
            r#"ApiKey in="header", name="X-API-Key""#,
            r#"Bearer realm="a2a""#
        ]
    );
    let wrong = refusal(&[("authorization", "Bearer guess")]).await;
    assert_eq!(
        wrong.challenges()[1],
        r#"Bearer realm="a2a", error="invalid_token""#
    );
    assert!(!format!("{wrong:?}").contains("guess"));
    let narrow = refusal(&[READER]).await;
    assert_eq!(
        narrow.challenges(),
        [r#"Bearer error="insufficient_scope", scope="write""#]
    );
    assert!(!format!("{:?}", Basic::new().caller("bob", "hunter2")).contains("hunter2"));
}

#[tokio::test]
async fn optional_authentication_still_refuses_a_wrong_credential_and_the_extended_card() {
    let server = Server::new(key_and_token().allow_anonymous());
    assert_eq!(server.caller(&[]).await.unwrap(), "");
    assert_eq!(server.caller(&[ALICE]).await.unwrap(), "alice");
    assert_eq!(
        server.caller(&[("x-api-key", "typo")]).await,
        Err(Unauthenticated)
    );

    let extended = || Request::GetExtendedAgentCard(Default::default());
    assert_eq!(
        server
            .answer(extended(), context(&[]))
            .await
            .unwrap_err()
            .kind(),
        Unauthenticated
    );
    assert!(server.answer(extended(), context(&[ALICE])).await.is_ok());
}

#[tokio::test]
async fn a_call_that_this_guard_did_not_admit_is_checked() {
    let server = Server::new(key_and_token());
    let mut claimed = context(&[]);
    claimed.caller = Some(Arc::new("alice".into()));
    let mut admitted_elsewhere = context(&[]);
    Server::new(Auth::new().allow_anonymous())
        .handler
        .admit(&mut admitted_elsewhere)
        .await
        .unwrap();
    for context in [claimed, admitted_elsewhere] {
        assert_eq!(
            server
                .handler
                .call(get_task(), context)
                .await
                .unwrap_err()
                .kind(),
            Unauthenticated
        );
    }
    assert!(server.recorder.seen.lock().unwrap().is_empty());

    server
        .handler
        .call(get_task(), context(&[ALICE]))
        .await
        .unwrap();
    assert_eq!(&*server.recorder.last().caller.unwrap().id, "alice");
}

#[tokio::test]
async fn a_lookup_finds_callers_and_its_outage_is_not_a_refusal() {
    let basic = Basic::new().lookup(async |user, password| match &*password {
        "right" => Ok(Some(user.into())),
        "down" => Err(Error::new(Unavailable, "the directory is down")),
        _ => Ok(None),
    });
    let server = Server::new(key_and_token().scheme("basic", basic));
    let [right, wrong, down] = [
        "Basic Ym9iOnJpZ2h0",
        "Basic Ym9iOndyb25n",
        "Basic Ym9iOmRvd24=",
    ]
    .map(|v| ("authorization", v));
    assert_eq!(server.caller(&[right]).await.unwrap(), "bob");
    assert_eq!(server.caller(&[wrong]).await, Err(Unauthenticated));
    assert_eq!(server.caller(&[down]).await, Err(Unavailable));
    let nameless = ("authorization", "Basic OnJpZ2h0");
    assert!(server.caller(&[nameless]).await.is_err());
    assert_eq!(server.caller(&[down, ALICE]).await.unwrap(), "alice");
}

#[tokio::test]
async fn an_authenticator_of_ones_own_need_not_show_in_the_card() {
    struct Mesh;

    impl Authenticator for Mesh {
        fn scheme(&self) -> Result<Option<SecurityScheme>> {
            Ok(None)
        }

        fn authenticate<'a>(
            &'a self,
            context: &'a Context,
        ) -> BoxFuture<'a, Result<Option<Arc<Caller>>>> {
            let name = context
                .headers
                .get("x-peer")
                .and_then(|name| name.to_str().ok());
            Box::pin(std::future::ready(Ok(
                name.map(|name| Arc::new(name.into()))
            )))
        }
    }

    let server = Server::new(Auth::new().scheme("mesh", Mesh));
    assert!(
        server.card.security_schemes.is_empty() && server.card.security_requirements.is_empty()
    );
    assert_eq!(
        server.caller(&[("x-peer", "billing")]).await.unwrap(),
        "billing"
    );
    assert_eq!(server.caller(&[]).await, Err(Unauthenticated));
}

#[tokio::test]
async fn a_tenant_is_checked_against_the_caller() {
    let naming = |tenants: &[&str]| {
        card_with(
            json!({"supportedInterfaces": Vec::from_iter(tenants.iter().map(|t| json!({"tenant": t})))}),
        )
    };
    let by_name = || {
        key_and_token()
            .allow_anonymous()
            .tenants(|caller, tenant| *caller.id == *tenant)
    };
    for (auth, card, headers, tenant, is_allowed) in [
        (key_and_token(), naming(&[]), &[ALICE][..], "acme", false),
        (
            key_and_token(),
            naming(&["acme", "acme"]),
            &[ALICE],
            "acme",
            true,
        ),
        (key_and_token(), naming(&["acme"]), &[ALICE], "other", false),
        (
            key_and_token(),
            naming(&["acme", "other"]),
            &[ALICE],
            "acme",
            false,
        ),
        (by_name(), naming(&["acme"]), &[ALICE], "alice", true),
        (by_name(), naming(&["acme"]), &[ALICE], "acme", false),
        (by_name(), naming(&[]), &[], "alice", false),
    ] {
        let mut request = get_task();
        *request.tenant_mut() = tenant.into();
        let answer = Server::with_card(auth, card)
            .answer(request, context(headers))
            .await;
        assert_eq!(
            answer.err().map(|error| error.kind()),
            (!is_allowed).then_some(PermissionDenied)
        );
    }
}

#[tokio::test]
async fn a_rule_can_hold_an_operation_to_a_skills_requirements() {
    let card = card_with(json!({"skills": [
        {"id": "export", "securityRequirements": [{"schemes": {"token": {"list": ["write"]}}}]},
    ]}));
    let export = card.skills[0].clone();
    assert_eq!(
        require_skill(&export, &Default::default())
            .unwrap_err()
            .kind(),
        Unauthenticated
    );

    let auth = key_and_token()
        .require(Requirement::of("key"))
        .agent_checks_skills();
    let auth = auth.authorize(move |request, context| match request.operation() {
        Operation::GetTask => require_skill(&export, &context.extensions),
        _ => Ok(()),
    });
    let server = Server::with_card(auth, card);
    assert_eq!(server.caller(&[ALICE]).await, Err(Unauthenticated));
    assert_eq!(server.caller(&[ALICE, READER]).await, Err(PermissionDenied));
    assert_eq!(server.caller(&[ALICE, WRITER]).await.unwrap(), "alice");
    assert!(
        server
            .answer(Request::ListTasks(Default::default()), context(&[ALICE]))
            .await
            .is_ok()
    );
}
