//! Config files, as they are written rightly and wrongly.

use a2akit::auth::{ApiKey, Auth};
use a2akit::jws::{Algorithm, Signer, SigningKey};
use a2akit::{ErrorKind, Mount};
use a2akit_gateway::Config;

use crate::support::*;

#[tokio::test]
async fn a_file_from_windows_runs_a_gateway() {
    let key = || SigningKey::generate(Algorithm::Es256).unwrap();
    let auth = Auth::new().scheme(
        "inner",
        ApiKey::header("X-Inner").caller("gateway", "inner"),
    );
    let publisher = Signer::new(key());
    let agent = agent(
        Mount::from(demo_server())
            .auth(auth)
            .sign(publisher.clone()),
    )
    .await;
    let remote_keys = Document::serve(publisher.jwks()).await;
    let text = format!(
        r#"listen = "127.0.0.1:0"
store = "sqlite:hooks.db"
sign_key = "gateway.pem"

[limits]
rate = 1000

[callers]
alice = {{ file = "alice.key" }}
bob = "bob-key"

[agents.billing]
card = "{url}"
jwks = "billing.json"
allow = ["alice"]
api_key = "inner"

[agents.remote]
card = "{url}"
jwks = "{keys}"
api_key = "inner"
"#,
        url = agent.url,
        keys = remote_keys.url(),
    );
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("gateway.toml", text),
        ("gateway.pem", key().to_pem().unwrap()),
        ("billing.json", publisher.jwks()),
        ("alice.key", "alice-key\n".to_owned()),
    ] {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        std::fs::write(folder.path().join(name), saved).unwrap();
    }
    let config = Config::load(folder.path().join("gateway.toml")).unwrap();
    let database = format!("sqlite:{}", folder.path().join("hooks.db").display());
    assert_eq!(config.store(), Some(&*database));
    let gateway = Running::start(config.start(|gateway| gateway).await.unwrap()).await;
    let both = async || gateway.serves("/billing").await && gateway.serves("/remote").await;
    eventually("both are admitted", both).await;

    let alice = gateway.client_as("alice", "/billing").await;
    assert!(!alice.card().signatures.is_empty());
    assert_eq!(task(&alice, "hi").await.text(), "hi");
    let bob = gateway.client_as("bob", "/billing").await;
    refused(bob.send_message("hi").await, ErrorKind::PermissionDenied);
    task(&gateway.client_as("bob", "/remote").await, "hi").await;
}

#[test]
fn a_mistake_names_its_line_and_its_fix() {
    const GOOD: &str = r#"listen = "127.0.0.1:0"
[callers]
alice = "hunter2"
[agents.a]
card = "http://127.0.0.1:1"
unsigned = true
"#;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gateway.toml");
    let load = |text: &str| {
        std::fs::write(&path, text.replace('\n', "\r\n")).unwrap();
        Config::load(&path)
    };
    load(GOOD).unwrap();
    let (last, added) = ("unsigned = true", |line: &str| {
        format!("unsigned = true\n{line}")
    });
    for (right, wrong, line, fix) in [
        ("listen", "lisen", 1, "expected one of `listen`"),
        ("\"127.0.0.1:0\"", "\"8080\"", 1, "with a port"),
        (
            "[callers]",
            "store = \"mysql://hunter2\"\n[callers]",
            2,
            "sqlite:PATH",
        ),
        (
            "[callers]",
            "public_url = \"example.com\"\n[callers]",
            2,
            "https://",
        ),
        (
            "[callers]",
            "sign_key = \"none.pem\"\n[callers]",
            2,
            "none.pem",
        ),
        (
            "[callers]",
            "[limits]\nrate = 0\n[callers]",
            3,
            "above zero",
        ),
        (
            "[callers]",
            "metrics_readers = [\"bob\"]\n[callers]",
            2,
            "no caller",
        ),
        (
            "[callers]",
            "[jwt]\nissuer = \"i\"\naudience = \"\"\n[callers]",
            4,
            "tokens must have",
        ),
        (
            "[callers]",
            "[jwt]\nissuer = \"http://id.invalid\"\naudience = \"a\"\n[callers]",
            3,
            "use https",
        ),
        ("alice = \"hunter2\"", "", 1, "anonymous = true"),
        ("\"hunter2\"", "\"hunter2", 3, "expected `\"`"),
        ("\"hunter2\"", "\"\"", 3, "not empty"),
        ("\"hunter2\"", "{ evn = \"KEY\" }", 3, "{ env = \"NAME\" }"),
        (
            "\"hunter2\"",
            "{ env = \"NO_SUCH_VARIABLE\" }",
            3,
            "set the environment",
        ),
        ("[agents.a]", "bob = \"hunter2\"\n[agents.a]", 4, "its own"),
        ("[agents.a]", "[agents.metrics]", 4, "choose a name"),
        ("[agents.a]", "[agents.\"a b\"]", 4, "letters, digits"),
        (
            "card = \"http://127.0.0.1:1\"\n",
            "",
            4,
            "missing field `card`",
        ),
        ("http://127.0.0.1:1", "none.json", 5, "must be a URL"),
        (last, "", 4, "unsigned = true"),
        (last, "jwks = \"none.json\"", 6, "none.json"),
        (last, "jwks = \"http://keys.invalid\"", 6, "use https"),
        (last, &added("jwks = \"k.json\""), 7, "remove one"),
        (
            last,
            &added("allow = [\"alise\"]"),
            7,
            "add it to [callers]",
        ),
        (last, &added("allow = \"alice\""), 7, "expected a sequence"),
        (last, &added("scopes = [\"read\"]"), 7, "add [jwt]"),
        (
            last,
            &added("forward_headers = [\"a: b\"]"),
            7,
            "names of headers",
        ),
        (
            last,
            &added("api_key = \"a\"\nbearer = \"b\""),
            8,
            "only one",
        ),
        (last, &added("isolates_callers = true"), 7, "exchange them"),
    ] {
        let error = load(&GOOD.replace(right, wrong)).unwrap_err().to_string();
        let is_helpful = error.contains(&format!("gateway.toml:{line}: ")) && error.contains(fix);
        assert!(is_helpful && !error.contains("hunter2"), "{wrong}: {error}");
    }
}
