//! What an agent writes cannot act on the user's terminal, shell or files.

use serde_json::{Value, json};

use crate::mock::{Mock, task};
use crate::run::Home;

const CONTROLS: &str = "a\x1b[2J\x1b]0;title\x07\u{9b}31m\x7f\rb\n\nState: forged";

fn with_parts(parts: Value) -> Value {
    let mut task = task("COMPLETED");
    task["artifacts"] = json!([{"artifactId": "a1", "parts": parts}]);
    task
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let mut task = with_parts(json!([
        {"text": CONTROLS},
        {"data": {CONTROLS: CONTROLS}},
        {"raw": "", "filename": CONTROLS, "mediaType": CONTROLS},
    ]));
    task["contextId"] = CONTROLS.into();
    task["artifacts"][0]["name"] = CONTROLS.into();
    let agent = Mock::with_task(json!({"name": CONTROLS, "description": CONTROLS}), task);
    let home = Home::new();
    for command in [
        "send hi",
        "send hi --stream",
        "task get t1",
        "task download t1",
        "card get",
        "card get --validate",
        "conformance",
    ] {
        for flags in ["", "-v --debug", "-o json"] {
            let ran = home.run(&format!("{command} {flags} -a {}", agent.url));
            let all = ran.stdout + &ran.stderr;
            assert!(
                !all.contains(|c: char| c.is_control() && c != '\n'),
                "{command}: {all:?}"
            );
            assert!(!all.contains("\nState: forged"), "{command}: {all:?}");
        }
    }
    let got = home
        .run(&format!("task get t1 -o json -a {}", agent.url))
        .json();
    assert_eq!(got["artifacts"][0]["parts"][0]["text"], CONTROLS);
}

#[test]
fn an_error_is_escaped_too() {
    let error = json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32001, "message": CONTROLS}});
    let agent = Mock::new(move |_| (200, error.clone()));
    let ran = Home::new().run(&format!("task get t1 -e {} --transport jsonrpc", agent.url));
    assert!(
        ran.stderr.starts_with("error: a") && !ran.stderr.contains('\x1b'),
        "{ran:?}"
    );
}

#[test]
fn a_task_id_is_one_word_of_the_command_that_resumes_it() {
    for id in ["$(touch x); 'y", "--insecure"] {
        let mut waiting = task("INPUT_REQUIRED");
        waiting["id"] = id.into();
        let (home, agent) = (Home::new(), Mock::with_task(json!({}), waiting));
        let paused = home.run(&format!("send -a {} hi", agent.url)).ok();
        home.run(paused.field("Resume").strip_prefix("a2akit ").unwrap())
            .ok();
        assert_eq!(agent.last().json()["params"]["message"]["taskId"], id);
    }
}

#[test]
fn a_file_stays_in_its_folder_and_replaces_nothing() {
    let home = Home::new();
    let outside = home.path("absolute");
    let long = "é".repeat(300);
    let names = [
        "../up",
        outside.to_str().unwrap(),
        "..\\back",
        "..",
        ".env",
        "-rf",
        "NUL.txt",
        "kept",
        "link",
        &long,
    ];
    let parts = names.map(|name| json!({"raw": "bmV3", "filename": name}));
    let agent = Mock::with_task(json!({}), with_parts(parts.into_iter().collect()));
    home.write("out/kept", "old");
    std::os::unix::fs::symlink(home.path("target"), home.path("out/link")).unwrap();
    home.run(&format!("task download t1 --dir out -a {}", agent.url))
        .ok();

    let listing = |folder| {
        let entries = std::fs::read_dir(home.path(folder)).unwrap();
        let mut names: Vec<_> = entries
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    };
    assert_eq!(listing(""), [".env", "out"]);
    let expected = [
        "_NUL.txt",
        "absolute",
        "artifact",
        "back",
        "env",
        "kept",
        "kept-2",
        "link",
        "link-2",
        "rf",
        "up",
        &long[..200],
    ];
    assert_eq!(listing("out"), expected);
    assert_eq!(
        (&*home.read("out/kept"), &*home.read("out/kept-2")),
        ("old", "new")
    );
}

#[test]
fn a_url_is_fetched_without_credentials_and_not_from_a_private_neighbour() {
    let neighbour = Mock::new(|_| (200, json!("private")));
    let elsewhere = neighbour.url.clone();
    let agent = Mock::agent(json!({}), move |call| match call.path.as_str() {
        "/file" => json!(42),
        _ => with_parts(json!([
            {"url": elsewhere, "filename": "theirs"},
            {"url": format!("{}/file", call.url), "filename": "own"},
        ])),
    });
    let home = Home::new();
    let ran = home.run(&format!("task download t1 --bearer token -a {}", agent.url));
    assert_eq!(ran.status, 1, "{ran:?}");
    assert_eq!(home.read("own"), "42");
    assert_eq!(agent.last().header("authorization"), None);
    assert!(neighbour.seen().is_empty());
}

#[test]
fn a_download_follows_each_form_of_redirect() {
    let agent = Mock::new(|call| match call.path.as_str() {
        "/files/first" => (302, json!("second")),
        "/files/second" => (302, json!("../third")),
        "/third" => (302, json!(call.url.replace("http:", "") + "/last")),
        "/last" => (200, json!(42)),
        _ if call.body.is_empty() => (200, crate::mock::card(&call.url, &json!({}))),
        _ => {
            let file = json!({"url": format!("{}/files/first", call.url), "filename": "file"});
            let task = with_parts(json!([file]));
            (
                200,
                json!({"jsonrpc": "2.0", "id": call.json()["id"], "result": task}),
            )
        }
    });
    let home = Home::new();
    home.run(&format!("task download t1 -a {}", agent.url)).ok();
    assert_eq!(home.read("file"), "42");
}

#[test]
fn keys_are_not_fetched_in_the_clear() {
    let (agent, keys) = (
        Mock::with_task(json!({}), task("COMPLETED")),
        Mock::new(|_| (200, json!({}))),
    );
    // The same mock, by a name that does not count as loopback.
    let url = keys.url.replace("127.0.0.1", "0.0.0.0");
    let ran = Home::new().run(&format!("card verify -a {} --jwks {url}", agent.url));
    assert!(
        ran.status == 2 && ran.stderr.contains("use https"),
        "{ran:?}"
    );
    assert!(keys.seen().is_empty());
}
