//! `task`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::mock::{Mock, task};
use crate::run::{Home, Running, text_of};

#[test]
fn a_task_that_was_left_running_can_be_followed() {
    let home = Home::new();
    let demo = home.serve("--demo");
    home.write(".env", format!("A2ACLI_AGENT_CARD={}", demo.url));
    let start = || {
        home.run("send --async stream 3 100")
            .ok()
            .field("Task")
            .to_owned()
    };

    assert_eq!(
        text_of(
            &home
                .run(&format!("task get --wait -o json {}", start()))
                .json()
        ),
        "0 1 2 "
    );
    assert_eq!(
        text_of(
            &home
                .run(&format!("task subscribe -o json {}", start()))
                .json()
        ),
        "0 1 2 "
    );
    let live = home.run(&format!("task subscribe {}", start())).ok();
    assert!(
        live.stdout.ends_with("State: TASK_STATE_COMPLETED\n"),
        "{live:?}"
    );
    let id = start();
    let events = home
        .run(&format!("task subscribe --stream -o json {id}"))
        .ok()
        .lines();
    assert_eq!(events[0]["task"]["id"], *id);
    assert_eq!(
        home.run(&format!("task get --history 1 {id}"))
            .field("History"),
        "user"
    );
    home.run(&format!("task cancel -o json {id}"))
        .error(1, "TaskNotCancelableError");
}

#[test]
fn listings_are_filtered_and_paged() {
    let home = Home::new();
    let demo = home.serve("--demo");
    home.write(
        ".env",
        format!("A2ACLI_AGENT_CARD={}\nA2ACLI_OUTPUT=json", demo.url),
    );
    for message in ["one", "two --context-id mine", "ask"] {
        home.run(&format!("send {message}")).ok();
    }
    let count = |flags: &str| {
        home.run(&format!("task list {flags}")).json()["tasks"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(count("--status input-required"), 1);
    assert_eq!(count("--context-id mine"), 1);
    assert_eq!(count("--since 2999-01-01T00:00:00Z"), 0);
    assert_eq!(count("--page-size 1 --all"), 3);
    let first = home.run("task list --page-size 2 -o text").ok();
    assert_eq!(
        count(&format!("--page-token {}", first.field("Next page token"))),
        1
    );
    assert_eq!(home.run("task list --stream").ok().lines().len(), 3);

    let circle = Mock::agent(
        json!({}),
        |_| json!({"tasks": [], "nextPageToken": "again"}),
    );
    (home.run(&format!("task list --all -a {}", circle.url))).error(1, "InvalidAgentResponseError");
}

#[test]
fn webhooks_are_managed_and_received() {
    let home = Home::new();
    let demo = home.serve("--demo --allow-private-webhooks");
    home.write(".env", format!("A2ACLI_AGENT_CARD={}", demo.url));
    let listen = "task push-config listen --listen 127.0.0.1:0 --token t0k -o json --stream";
    let mut receiver = Running::of(home.command(listen).stderr(Stdio::piped()));
    let mut notes = BufReader::new(receiver.child.stderr.take().unwrap()).lines();
    let url = notes.next().unwrap().unwrap().replace("URL: ", "");

    let id = home.run("send ask").ok().field("Task").to_owned();
    let create = format!("task push-config create {id} --id w1 --url {url} --token t0k --debug");
    let made = home.run(&create).ok();
    assert!(!(made.stdout + &made.stderr).contains("t0k"));
    assert_eq!(
        home.run(&format!("task push-config get {id} w1"))
            .field("URL"),
        url
    );
    home.run(&format!("send --task-id {id} blue")).ok();
    while !receiver.line().contains("TASK_STATE_COMPLETED") {}

    let list = || {
        home.run(&format!("task push-config list {id} -o json"))
            .json()["configs"]
            .take()
    };
    assert_eq!(list()[0]["id"], "w1");
    home.run(&format!("task push-config delete {id} w1")).ok();
    assert_eq!(list(), json!([]));

    let sent = home
        .run(&format!("send hi --webhook {url} --webhook-token t0k"))
        .ok();
    while !receiver.line().contains(sent.field("Task")) {}
}

#[test]
fn a_server_refuses_private_webhooks_unless_told_otherwise() {
    let (home, receiver) = (Home::new(), Mock::new(|_| (200, Value::Null)));
    let demo = home.serve("--demo");
    let line = format!("send -a {} -o json hi --webhook {}", demo.url, receiver.url);
    home.run(&line).error(1, "InvalidParamsError");
    assert!(receiver.seen().is_empty());
}

#[test]
fn what_the_card_does_not_claim_is_not_tried() {
    let (home, agent) = (Home::new(), Mock::with_task(json!({}), task("COMPLETED")));
    let run = |command: &str| home.run(&format!("{command} -a {} -o json", agent.url));
    run("task push-config list t1").error(1, "PushNotificationNotSupportedError");
    run("card get --extended").error(1, "UnsupportedOperationError");
    assert!(agent.seen().iter().all(|call| call.body.is_empty()));
}

#[test]
fn artifacts_are_saved_byte_for_byte() {
    let home = Home::new();
    let demo = home.serve("--demo");
    home.write(".env", format!("A2ACLI_AGENT_CARD={}", demo.url));
    home.write("all.bin", (0..=255).collect::<Vec<u8>>());
    let sent = home
        .run("send --file-part all.bin --data-part [1] --text-part a --text-part b")
        .ok();
    home.run(&format!("task download {} --dir out", sent.field("Task")))
        .ok();
    let bytes = |name| std::fs::read(home.path(name)).unwrap();
    assert_eq!(bytes("out/all.bin"), bytes("all.bin"));
    assert_eq!(home.read("out/artifact.json"), "[1]\n");
    assert_eq!(home.read("out/artifact.txt"), "ab");

    let sent = home
        .run("send --async --file-part all.bin --file-part all.bin")
        .ok();
    home.run(&format!(
        "task download {} --dir joined --join --wait",
        sent.field("Task")
    ))
    .ok();
    assert_eq!(bytes("joined/all.bin"), bytes("all.bin").repeat(2));
}
