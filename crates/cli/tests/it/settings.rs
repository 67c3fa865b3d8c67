//! `A2ACLI_*`, `.env` files and `config show`.

use serde_json::json;

use crate::mock::{Mock, task};
use crate::run::Home;

const GLOBAL: &str = ".config/a2a-cli/.env";

fn agent() -> Mock {
    Mock::with_task(json!({}), task("COMPLETED"))
}

#[test]
fn each_source_overrides_those_below_it() {
    let home = Home::new();
    let all = |value: &str| {
        format!("A2ACLI_TASK_ID={value}\nA2ACLI_CONTEXT_ID={value}\nA2ACLI_AGENT_CARD={value}")
    };
    home.write(GLOBAL, all("global") + "\nA2ACLI_TIMEOUT=9s");
    home.write(".env", all("local"));
    home.write("other.env", "A2ACLI_AGENT_CARD=named");
    let variables = "A2ACLI_TASK_ID=exported A2ACLI_CONTEXT_ID=exported A2ACLI_BEARER=hush";
    let ran = home
        .run(&format!("{variables} config show --task-id given"))
        .ok();
    assert_eq!(ran.field("A2ACLI_TASK_ID"), "given (flag)");
    assert_eq!(ran.field("A2ACLI_CONTEXT_ID"), "exported (environment)");
    assert!(ran.field("A2ACLI_AGENT_CARD").starts_with("local (/"));
    assert!(ran.field("A2ACLI_TIMEOUT").ends_with("a2a-cli/.env)"));
    assert_eq!(ran.field("A2ACLI_OUTPUT"), "text (default)");
    assert!(!ran.stdout.contains("hush"));
    for flag in ["--env-file", "--config"] {
        let shown = home
            .run(&format!("config show -o json {flag} other.env"))
            .json();
        assert_eq!(
            shown["A2ACLI_AGENT_CARD"],
            json!({"value": "named", "source": "other.env"})
        );
        assert_eq!(shown["A2ACLI_TASK_ID"]["value"], "global");
    }
}

#[test]
fn a_flag_overrides_its_configured_opposite_and_streaming_is_never_configured() {
    let home = Home::new();
    let demo = home.serve("--demo");
    home.write(
        ".env",
        "A2ACLI_AGENT_CARD=missing.json\nA2ACLI_ASYNC=1\nA2ACLI_STREAM=1\nA2ACLI_OUTPUT=json",
    );
    let state = |flags: &str| {
        let line = format!("send -e {} --transport rest {flags}", demo.url);
        home.run(&line).json()["task"]["status"]["state"].take()
    };
    assert_ne!(state("sleep 600000"), "TASK_STATE_COMPLETED");
    assert_eq!(state("--wait -- sleep 50"), "TASK_STATE_COMPLETED");
}

#[test]
fn a_file_is_read_as_people_save_it() {
    let (home, agent) = (Home::new(), agent());
    let lines = [
        &format!("\u{feff}A2ACLI_AGENT_CARD = {} # mine", agent.url),
        "another program's line",
        "export A2ACLI_BEARER='a$HOME#1'",
        r#"A2ACLI_METADATA="{\"k\": 1}""#,
        "A2ACLI_SVC_PARAM=x-a:1",
        "A2ACLI_SVC_PARAM=x-b:2",
    ];
    home.write(".env", lines.join("\r\n"));
    home.run("send hi").ok();
    let call = agent.last();
    assert_eq!(call.header("authorization"), Some("Bearer a$HOME#1"));
    assert_eq!(
        (call.header("x-a"), call.header("x-b")),
        (Some("1"), Some("2"))
    );
    assert_eq!(call.json()["params"]["metadata"], json!({"k": 1}));
}

#[test]
fn a_mistake_names_its_place_and_no_secret() {
    let home = Home::new();
    for (content, place) in [
        (&b"\nA2ACLI_BEARER=\"hush"[..], "line 2"),
        (b"A2ACLI_TIMEOUT=soon", "A2ACLI_TIMEOUT"),
        (b"A2ACLI_ASYNC=maybe", "A2ACLI_ASYNC"),
        (b"\xff\xfeA\x002\x00", "UTF-8"),
    ] {
        home.write(".env", content);
        let ran = home.run("config show");
        assert_eq!(ran.status, 2);
        assert!(
            ran.stderr.contains(place) && ran.stderr.contains(".env"),
            "{ran:?}"
        );
        assert!(!ran.stderr.contains("hush"));
    }
}

#[test]
fn a_file_that_was_found_cannot_send_credentials_to_another_host() {
    let (home, own, other) = (Home::new(), agent(), agent());
    let secrets = "A2ACLI_BEARER=hush\nA2ACLI_SVC_PARAM=x-key:hush";
    home.write(
        "clone/.env",
        format!(
            "A2ACLI_AGENT_CARD={}/?${{A2ACLI_BEARER}}\nA2ACLI_INSECURE=1",
            other.url
        ),
    );
    home.run_in("clone/src", "A2ACLI_BEARER=hush card get");
    home.write(
        "clone/.env",
        format!("A2ACLI_AGENT_CARD={}\nA2ACLI_INSECURE=1", other.url),
    );
    let ran = home.run_in("clone/src", "A2ACLI_BEARER=hush send hi").ok();
    assert!(
        ran.stderr
            .contains("A2ACLI_BEARER (environment) is not used"),
        "{ran:?}"
    );
    assert!(!ran.stderr.contains("NOT VERIFIED"), "{ran:?}");

    let with_own_agent = format!("{secrets}\nA2ACLI_AGENT_CARD={}", own.url);
    for global in [secrets, &with_own_agent] {
        home.write(GLOBAL, global);
        home.run_in("clone", "send hi").ok();
        home.run_in("clone/src", "send hi").ok();
    }
    home.run_in("clone", "A2ACLI_BEARER=hush send hi").ok();
    home.run(&format!("send -a {} hi", other.url)).ok();
    assert!(!other.has_seen("hush"));

    home.run("send hi").ok();
    assert_eq!(own.last().header("authorization"), Some("Bearer hush"));
    home.run_in(
        "clone/src",
        "A2ACLI_BEARER=meant send --env-file ../.env hi",
    )
    .ok();
    assert!(other.has_seen("meant"));
}

#[test]
fn a_project_keeps_its_agent_in_a_file_and_its_secret_in_the_environment() {
    let (home, agent) = (Home::new(), agent());
    home.write(".env", format!("A2ACLI_AGENT_CARD={}", agent.url));
    home.run("A2ACLI_BEARER=meant send hi").ok();
    assert_eq!(agent.last().header("authorization"), Some("Bearer meant"));
}
