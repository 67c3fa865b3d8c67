//! `send`, and the output contract.

use rustix::process::Signal;
use serde_json::json;

use crate::mock::{Mock, closed_port, task};
use crate::run::{BINDINGS, Home, text_of};

#[test]
fn every_binding_and_version_gives_the_same_results_and_errors() {
    let home = Home::new();
    let demo = home.serve("--demo");
    for (binding, version) in BINDINGS.iter().flat_map(|it| [(it, "1.0"), (it, "0.3")]) {
        let agent = format!(
            "-a {} --transport {binding} --a2a-version {version} -o json",
            demo.url
        );
        let reply = home.run(&format!("send {agent} stream 3")).json();
        assert_eq!(text_of(&reply["task"]), "0 1 2 ");
        let got = home
            .run(&format!("task get {agent} {}", reply["task"]["id"]))
            .json();
        assert_eq!(got["status"]["state"], "TASK_STATE_COMPLETED");
        let pong = home.run(&format!("send {agent} ping")).json();
        assert_eq!(pong["message"]["parts"][0]["text"], "pong");

        let events = home
            .run(&format!("send {agent} --stream stream 3"))
            .ok()
            .lines();
        assert!(events[0]["task"].is_object());
        assert_eq!(
            events
                .iter()
                .filter(|it| it["artifactUpdate"].is_object())
                .count(),
            3
        );
        assert_eq!(
            events.last().unwrap()["statusUpdate"]["status"]["state"],
            "TASK_STATE_COMPLETED"
        );

        let error = home
            .run(&format!("send {agent} --task-id nothing hi"))
            .error(1, "TaskNotFoundError");
        assert_eq!(error["a2aCode"], -32001);
        assert!(error["hint"].as_str().unwrap().contains("--debug"));
    }
}

#[test]
fn a_paused_task_prints_the_command_that_continues_it() {
    let home = Home::new();
    let demo = home.serve("--demo");
    for pause in ["ask", "auth"] {
        let paused = home
            .run(&format!("send -a {} --transport rest {pause}", demo.url))
            .ok();
        assert!(paused.stderr.contains("waiting"));
        let command = paused.field("Resume").strip_prefix("a2akit ").unwrap();
        let done = home.run(&command.replace("<reply>", "blue")).ok();
        assert_eq!(done.field("Task"), paused.field("Task"));
        assert_eq!(done.field("State"), "TASK_STATE_COMPLETED");
        assert!(done.stdout.ends_with("Text:\n  blue\n\n"), "{done:?}");
    }
}

#[test]
fn a_task_that_fails_is_a_run_that_succeeded() {
    let home = Home::new();
    let demo = home.serve("--demo");
    let ran = home.run(&format!("send -a {} reject", demo.url)).ok();
    assert_eq!(ran.field("State"), "TASK_STATE_REJECTED");
    assert_eq!(ran.stderr, "warning: the task ended as rejected\n");
}

#[test]
fn parts_keep_their_order_and_their_types() {
    let home = Home::new();
    let demo = home.serve("--demo");
    home.write("a.png", [0, 255]);
    home.write("b.json", "\u{feff}{\"n\": 1}\r\n");
    let parts = "--file-part a.png two words --data-part b.json --text-part -1 --media-type text/csv \
                 --file-part https://files.invalid/r.pdf?v=1 --data-part - --data-part [2]";
    let line = format!("send -a {} --metadata '{{\"k\":1}}' {parts}", demo.url);
    let reply = home.run_with("true", &format!("{line} -o json")).json();
    let expected = json!([
        {"raw": "AP8=", "filename": "a.png", "mediaType": "image/png"},
        {"text": "two words"},
        {"data": {"n": 1}},
        {"text": "-1", "mediaType": "text/csv"},
        {"url": "https://files.invalid/r.pdf?v=1", "filename": "r.pdf", "mediaType": "application/pdf"},
        {"data": true},
        {"data": [2]},
    ]);
    assert_eq!(reply["task"]["artifacts"][0]["parts"], expected);
    assert_eq!(reply["task"]["history"][0]["metadata"], json!({"k": 1}));

    let text = home.run_with("true", &line).ok().stdout;
    assert!(
        text.contains("File: a.png, image/png, 2 bytes\nText:\n  two words\n\n"),
        "{text}"
    );
    assert!(text.contains("Data:\n  {\n    \"n\": 1\n  }\n\n"), "{text}");
    let verbose = home.run_with("true", &format!("{line} -v")).ok();
    assert_eq!(
        (verbose.field("Sent"), verbose.field("History")),
        ("user", "user")
    );
}

#[test]
fn mistakes_in_the_command_line_are_usage_errors_and_send_nothing() {
    let (home, agent) = (Home::new(), Mock::with_task(json!({}), task("COMPLETED")));
    for mistake in [
        "",
        "--media-type text/plain --text-part hi",
        "hi --media-type a/b --media-type c/d",
        "--file-part missing",
        "--data-part {oops",
        "hi --metadata [1]",
        "hi --timeout soon",
        "hi --poll-interval 0",
        "hi --async --stream",
        "hi --svc-param nothing",
        "hi --task-id ''",
        "hi --no-such-flag",
    ] {
        (home.run(&format!("send -a {} -o json {mistake}", agent.url)))
            .error(2, "A2ACLI_ERR_USAGE");
    }
    home.run("send -o json hi").error(2, "A2ACLI_ERR_USAGE");
    home.run(&format!("send -o json -e {} hi", agent.url))
        .error(2, "A2ACLI_ERR_USAGE");
    assert!(agent.seen().is_empty());
}

#[test]
fn an_agent_that_cannot_stream_is_polled_through_any_state() {
    let mut states = ["WORKING", "UNSPECIFIED", "WORKING"].into_iter();
    let agent = Mock::agent(json!({}), move |call| {
        call.answer(task(states.next().unwrap_or("COMPLETED")))
    });
    let line = format!(
        "send -a {} --stream --poll-interval 10ms -o json hi",
        agent.url
    );
    let events = Home::new().run(&line).ok().lines();
    assert_eq!(
        events.last().unwrap()["statusUpdate"]["status"]["state"],
        "TASK_STATE_COMPLETED"
    );
    assert_eq!(agent.last().json()["method"], "GetTask");
    assert!(
        agent
            .seen()
            .iter()
            .all(|call| call.header("a2a-version") == Some("1.0"))
    );
}

#[test]
fn a_wait_that_is_cut_short_leaves_the_task_and_says_how_to_go_on() {
    let home = Home::new();
    let demo = home.serve("--demo");
    let mut waiting = home.start(&format!("send -a {} sleep 600000", demo.url));
    let id = waiting.field("Task");
    assert_eq!(waiting.stop_with(Signal::INT), Some(130));

    let line = format!("task get --wait -a {} {id} --timeout 2s -o json", demo.url);
    let error = home.run(&line).error(5, "A2ACLI_ERR_TIMEOUT");
    assert!(error["hint"].as_str().unwrap().ends_with(&id), "{error}");
    let canceled = home.run(&format!("task cancel -a {} {id}", demo.url)).ok();
    assert_eq!(canceled.field("State"), "TASK_STATE_CANCELED");
}

#[test]
fn an_agent_that_is_not_there_is_reported_soon() {
    let (home, (_socket, url)) = (Home::new(), closed_port());
    for agent in [format!("-a {url}"), format!("-e {url} --transport rest")] {
        let line = format!("send {agent} --timeout 30s -o json hi");
        home.run(&line).error(3, "A2ACLI_ERR_UNREACHABLE");
    }
    let empty = Mock::new(|_| (404, json!({})));
    for agent in [&empty.url, "missing.json"] {
        home.run(&format!("send -a {agent} -o json hi"))
            .error(3, "A2ACLI_ERR_CARD_NOT_FOUND");
    }
}

#[test]
fn transports_are_preferences_and_an_endpoint_needs_no_card() {
    let home = Home::new();
    let demo = home.serve("--demo --transport rest --transport jsonrpc");
    let used = |flags: &str| home.run(&format!("send {flags} --debug ping")).ok().stderr;
    let url = &demo.url;
    assert!(used(&format!("-a {url}")).contains("over HTTP+JSON 1.0"));
    assert!(
        used(&format!("-a {url} --transport grpc --transport jsonrpc")).contains("over JSONRPC")
    );
    assert!(used(&format!("-a {url} --transport grpc")).contains("using HTTP+JSON"));
    assert!(used(&format!("-e {url} --transport jsonrpc")).contains(r#"{"text":"pong"}"#));
}

#[test]
fn protocol_0_3_is_spoken_only_when_asked_for() {
    let home = Home::new();
    let demo = home.serve("--demo");
    home.write(
        "old.json",
        json!({"name": "Old", "url": demo.url, "protocolVersion": "0.3.0"}).to_string(),
    );
    let error = home
        .run("send -a old.json -o json hi")
        .error(1, "VersionNotSupportedError");
    assert!(
        error["hint"]
            .as_str()
            .unwrap()
            .contains("--a2a-version 0.3")
    );
    home.run("A2ACLI_A2A_VERSION=any send -a old.json hi").ok();
}

#[test]
fn the_tenant_extensions_and_service_parameters_go_with_each_call() {
    let interface = json!({"url": "{url}", "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "tenant": "acme"});
    let agent = Mock::with_task(
        json!({"supportedInterfaces": [interface]}),
        task("COMPLETED"),
    );
    let flags = "--extension urn:a --extension urn:b --svc-param 'X-Trace: a:1' --context-id c1";
    Home::new()
        .run(&format!("send -a {} {flags} hi", agent.url))
        .ok();
    let call = agent.last();
    assert_eq!(call.header("a2a-extensions"), Some("urn:a,urn:b"));
    assert_eq!(call.header("x-trace"), Some("a:1"));
    assert_eq!(call.json()["params"]["tenant"], "acme");
    assert_eq!(call.json()["params"]["message"]["contextId"], "c1");
}

#[test]
fn help_version_and_completion_are_there() {
    let home = Home::new();
    assert!(home.run("--version").ok().stdout.starts_with("a2akit "));
    assert!(
        home.run("help task get")
            .ok()
            .stdout
            .contains("[default: text]")
    );
    // This builds every command, and so runs clap's checks of them all.
    assert!(
        home.run("completion bash")
            .ok()
            .stdout
            .contains("push-config")
    );
}

#[test]
fn options_may_come_before_the_command() {
    let home = Home::new();
    let demo = home.serve("--demo");
    let line = format!(
        "--transport=rest -a {} -v -o json --context-id send send -- ping",
        demo.url
    );
    assert_eq!(home.run(&line).json()["message"]["contextId"], "send");
    assert_eq!(
        home.run("--bearer token server --demo --listen 127.0.0.1:0")
            .status,
        2
    );
}

#[test]
fn debugging_shows_a_reply_as_it_was_written_even_if_it_cannot_be_read() {
    let home = Home::new();
    let agent = Mock::agent(json!({}), |_| json!({"id": "t1", "status": "odd"}));
    let log = home
        .run(&format!("task get t1 --debug -a {}", agent.url))
        .stderr;
    assert!(log.contains(&agent.last().body), "{log}");
    assert!(
        log.contains("< 200 OK") && log.contains(r#""status":"odd""#),
        "{log}"
    );

    let demo = home.serve("--demo");
    for binding in BINDINGS {
        let line = format!("send -a {} --transport {binding} --debug ping", demo.url);
        let log = home.run(&line).ok().stderr;
        assert!(
            log.contains(r#""text":"ping""#) && log.contains(r#""text":"pong""#),
            "{log}"
        );
    }
}
