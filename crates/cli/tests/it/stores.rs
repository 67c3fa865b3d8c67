//! `server --store` and `purge`.

use rustix::process::Signal;

use crate::run::{Home, text_of};

#[test]
fn a_question_outlives_its_server_until_it_is_purged() {
    let home = Home::new();
    home.write("keys", format!("\u{feff}# New\r\n{}\r\n", "ab".repeat(32)));
    let store = "--store sqlite:tasks.db --store-namespace demo";
    let flags = format!("--demo {store} --webhook-keys-file keys");
    let mut first = home.serve(&flags);
    let asked = home.run(&format!("send -a {} ask", first.url)).ok();
    let id = asked.field("Task");
    first.process.stop_with(Signal::KILL);

    let purge = |store: &str| {
        let line = format!("purge {store} --older-than 0s -o json");
        home.run(&line).json()["deleted"].take()
    };
    assert_eq!(purge(store), 0);
    let second = home.serve(&flags);
    let answer = format!("send -a {} --task-id {id} -o json blue", second.url);
    assert_eq!(text_of(&home.run(&answer).json()["task"]), "blue");
    assert_eq!(purge("--store sqlite:tasks.db --store-namespace dem"), 0);
    assert_eq!(purge(store), 1);
    let get = format!("task get -a {} {id} -o json", second.url);
    home.run(&get).error(1, "TaskNotFoundError");
}

#[test]
fn a_purge_is_told_which_agents_of_a_shared_database_it_is_for() {
    let home = Home::new();
    let store = "--store sqlite:tasks.db";
    for name in ["''", "one", "one/inner", "two"] {
        let served = home.serve(&format!("--demo {store} --store-namespace {name}"));
        home.run(&format!("send -a {} hello", served.url)).ok();
    }
    let purge = |flags: &str| home.run(&format!("purge {store} --older-than 0s {flags}"));
    let unsure = purge("");
    assert_eq!(unsure.status, 2, "{unsure:?}");
    assert!(unsure.stderr.contains("one/inner"), "{unsure:?}");
    assert_eq!(purge("--store-namespace one -o json").json()["deleted"], 2);
    assert_eq!(purge("--all-namespaces -o json").json()["deleted"], 2);
}

#[test]
fn with_reruns_a_task_passes_to_the_next_server() {
    let home = Home::new();
    let flags = "--demo --store sqlite:tasks.db --reruns 1 --grace 0s";
    let mut first = home.serve(flags);
    let send = format!("send -a {} --async 'sleep 600000'", first.url);
    let sent = home.run(&send).ok();
    first.process.stop_with(Signal::TERM);
    let second = home.serve(flags);
    let get = format!("task get -a {} {} -o json", second.url, sent.field("Task"));
    let task = home.run(&get).json();
    assert_eq!(task["status"]["state"], "TASK_STATE_WORKING");
}

#[test]
fn a_mistake_is_named_and_makes_no_file() {
    let home = Home::new();
    home.write("keys", "hush");
    home.write("empty", "\n");
    let server = "server --demo --listen 127.0.0.1:0 --store";
    for (line, reason) in [
        (&*format!("{server} mysql://me:hush@127.0.0.1"), "must be"),
        (
            "server --exec cat --store postgres://me:hush@127.0.0.1:x",
            "--store-namespace",
        ),
        (&format!("{server} postgres://me:hush@127.0.0.1:x"), "URL"),
        (
            &format!("{server} sqlite:t.db --webhook-keys-file keys"),
            "64",
        ),
        (
            &format!("{server} sqlite:t.db --webhook-keys-file empty"),
            "no key",
        ),
        ("purge --store sqlite:t.db --owner ann", "no such file"),
        ("purge --store sqlite:t.db --owner ''", "--owner"),
        ("purge --owner ann", "--store"),
    ] {
        let ran = home.run(line);
        assert_eq!(ran.status, 2, "{ran:?}");
        assert!(
            ran.stderr.contains(reason) && !ran.stderr.contains("hush"),
            "{ran:?}"
        );
    }
    assert!(!home.path("t.db").exists());
}
