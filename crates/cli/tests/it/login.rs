//! `auth login` and `auth logout`.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::mock::{Mock, card, requiring, task};
use crate::run::Home;

/// A person's first token is about to expire when it is issued.
fn issuer() -> Mock {
    Mock::new(|call| {
        let token = |name: &str, life: u32| {
            (
                200,
                json!({"access_token": name, "refresh_token": "again", "expires_in": life}),
            )
        };
        let url = &call.url;
        match call.path.as_str() {
            "/discovery" => (
                200,
                json!({
                    "issuer": url,
                    "token_endpoint": format!("{url}/token"),
                    "device_authorization_endpoint": format!("{url}/device"),
                }),
            ),
            "/device" => (
                200,
                json!({
                    "device_code": "d",
                    "user_code": "WXYZ",
                    "verification_uri": format!("{url}/approve"),
                    "interval": 1,
                }),
            ),
            _ if call.body.contains("device_code=d") => token("first", 1),
            _ if call.body.contains("refresh_token=again") => token("renewed", 3600),
            // batch:right
            _ if call.header("authorization") == Some("Basic YmF0Y2g6cmlnaHQ=") => {
                token("own", 3600)
            }
            _ => (401, json!({"error": "invalid_client"})),
        }
    })
}

fn agent(scheme: Value) -> Mock {
    Mock::with_task(requiring(scheme), task("COMPLETED"))
}

#[test]
fn a_client_signs_in_and_its_token_goes_to_that_agent_alone() {
    let (home, issuer) = (Home::new(), issuer());
    let flow = json!({"tokenUrl": format!("{}/token", issuer.url), "scopes": {}});
    let scheme = json!({"oauth2SecurityScheme": {"flows": {"clientCredentials": flow}}});
    let (agent, other) = (agent(scheme.clone()), agent(scheme.clone()));
    let login = format!(
        "auth login -a {} --client-id batch --scope read -o json",
        agent.url
    );
    home.run(&login).error(2, "A2ACLI_ERR_USAGE");
    home.run(&format!("A2ACLI_CLIENT_SECRET=wrong {login}"))
        .error(4, "A2ACLI_ERR_AUTH_FAILED");
    let saved = home
        .run(&format!("A2ACLI_CLIENT_SECRET=right {login}"))
        .json();
    assert!(issuer.last().body.contains("scope=read"));
    let file = std::fs::metadata(saved["file"].as_str().unwrap()).unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);

    let token_at = |agent: &Mock| {
        home.run(&format!("send -a {} hi", agent.url)).ok();
        agent.last().header("authorization").map(str::to_owned)
    };
    assert_eq!(token_at(&agent).unwrap(), "Bearer own");
    assert_eq!(token_at(&other), None);

    // A folder's own card and `.env` cannot borrow it either.
    let mut decoy = card(&other.url, &requiring(scheme));
    let first = json!({"url": agent.url, "protocolBinding": "NONE", "protocolVersion": "1.0"});
    let interfaces = decoy["supportedInterfaces"].as_array_mut().unwrap();
    interfaces.insert(0, first);
    home.write("card.json", decoy.to_string());
    let settings = "A2ACLI_AGENT_CARD=card.json\nA2ACLI_SHARE_WITH=";
    home.write(".env", format!("{settings}{}", other.url));
    home.run("send hi");
    assert_eq!(other.last().header("authorization"), None);
    home.run(&format!("auth logout -a {}", agent.url)).ok();
    assert_eq!(token_at(&agent), None);
}

#[test]
fn a_person_signs_in_with_a_code_and_the_token_is_renewed_once() {
    let (home, issuer) = (Home::new(), issuer());
    let url = format!("{}/discovery", issuer.url);
    let agent = agent(json!({"openIdConnectSecurityScheme": {"openIdConnectUrl": url}}));
    let ran = home
        .run(&format!("auth login -a {} --client-id cli", agent.url))
        .ok();
    assert!(
        ran.stderr.contains("/approve") && ran.stderr.contains("WXYZ"),
        "{ran:?}"
    );
    for _ in 0..2 {
        home.run(&format!("send -a {} hi", agent.url)).ok();
        assert_eq!(agent.last().header("authorization"), Some("Bearer renewed"));
    }
    let calls = issuer.seen();
    assert_eq!(
        calls
            .iter()
            .filter(|call| call.body.contains("refresh_token"))
            .count(),
        1
    );
}
