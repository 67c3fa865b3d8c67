//! `server --exec`.

use rustix::process::Signal;

use crate::run::{Home, eventually, text_of};

#[test]
fn the_message_is_stdin_and_never_a_command() {
    let home = Home::new();
    let agent = home.serve("--exec 'cat | tr a-z A-Z'");
    let reply = home.run(&format!(
        "send -a {} -o json '$(touch made); `touch made`'",
        agent.url
    ));
    assert_eq!(
        text_of(&reply.json()["task"]),
        "$(TOUCH MADE); `TOUCH MADE`"
    );
    assert!(!home.path("made").exists());
}

#[test]
fn large_text_and_any_bytes_pass_through_whole() {
    let home = Home::new();
    let agent = home.serve("--exec cat");
    let (text, bytes) = (
        "€uro".repeat(200_000),
        (0..=255).cycle().take(300_000).collect::<Vec<u8>>(),
    );
    let reply = home
        .run_with(&text, &format!("send -a {} -o json -", agent.url))
        .json();
    assert!(text_of(&reply["task"]) == text);

    home.write("in", &bytes);
    let sent = home
        .run(&format!("send -a {} --file-part in", agent.url))
        .ok();
    let saved = home.run(&format!(
        "task download --join -a {} {}",
        agent.url,
        sent.field("Task")
    ));
    assert!(std::fs::read(home.path(saved.field("Saved"))).unwrap() == bytes);
}

#[test]
fn the_exit_status_is_the_outcome_and_settings_stay_out_of_the_program() {
    let home = Home::new();
    let script = "echo $A2A_TASK_ID$A2ACLI_BEARER; exit 3";
    let line = format!("A2ACLI_BEARER=hush server --listen 127.0.0.1:0 --exec '{script}'");
    let mut agent = home.start(&line);
    let unread = "x".repeat(1 << 20);
    let reply = home
        .run_with(
            &unread,
            &format!("send -a {} -o json -", agent.field("URL")),
        )
        .json();
    let task = &reply["task"];
    assert_eq!(task["status"]["state"], "TASK_STATE_FAILED");
    assert!(task["status"]["message"].to_string().contains("status: 3"));
    assert_eq!(task["id"], text_of(task).trim());
}

#[test]
fn a_cancel_or_a_shutdown_ends_the_program_and_its_children() {
    for cancels in [true, false] {
        let home = Home::new();
        // The shell's child ignores SIGTERM, and holds the server's stderr for as long as it lives.
        let script = "(trap \"\" TERM; echo $A2A_TASK_ID; exec sleep 600) & wait";
        let line = format!("server --listen 127.0.0.1:0 --grace 0 --exec '{script}'");
        let mut command = home.command(&line);
        let mut server = crate::run::Running::of(command.stderr(std::process::Stdio::piped()));
        drop(command);
        let url = server.field("URL");
        let mut caller = home.start(&format!("send -a {url} --stream hi"));
        let id = caller.field("Task");
        while caller.line().trim() != id {}

        if cancels {
            home.run(&format!("task cancel -a {url} {id}")).ok();
            assert_eq!(caller.field("State"), "TASK_STATE_CANCELED");
        }
        assert_eq!(server.stop_with(Signal::TERM), Some(0));
        let stderr = server.child.stderr.take().unwrap();
        let reading = std::thread::spawn(|| std::io::read_to_string(stderr));
        eventually(|| reading.is_finished().then_some(()));
    }
}

#[test]
fn a_cancel_lets_the_program_clean_up_and_the_next_task_begin() {
    let home = Home::new();
    // The program outlives the shell that started it, and prints while it cleans up.
    let script = "(trap \"sleep 0.1; echo bye; touch cleaned; exit\" TERM; touch $A2A_TASK_ID; \
                  sleep 600 & wait); true";
    let mut agent = home.serve(&format!("--max-processes 1 --grace 0 --exec '{script}'"));
    let send = || {
        home.run(&format!("send -a {} --async hi", agent.url))
            .field("Task")
            .to_owned()
    };
    let has_begun = |id: &str| home.path(id).exists().then_some(());
    let first = send();
    eventually(|| has_begun(&first));
    let second = send();
    assert!(has_begun(&second).is_none());
    home.run(&format!("task cancel -a {} {first}", agent.url))
        .ok();
    eventually(|| has_begun(&second));
    assert!(home.path("cleaned").exists());
    agent.process.stop_with(Signal::TERM);
}
