//! Servers whose logs nobody reads.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use a2akit::Client;
use rustix::process::{Pid, Signal, kill_process};

use crate::run::{Home, Running, eventually};

/// Their lines are several times what a pipe holds.
const CALLS: usize = 2000;

async fn start(home: &Home, flags: &str) -> (Running, Client) {
    let mut command = home.command(&format!("server --listen 127.0.0.1:0 {flags}"));
    let mut server = Running::of(command.stderr(Stdio::piped()));
    let client = a2akit::connect(server.field("URL")).await.unwrap();
    (server, client.with_timeout(Duration::from_secs(30)))
}

#[track_caller]
fn stop(server: &mut Running) {
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(eventually(|| server.child.try_wait().unwrap()).success());
}

#[tokio::test]
async fn a_server_answers_and_stops_while_its_stderr_is_full() {
    let home = Home::new();
    let (mut server, client) = start(&home, "--demo").await;
    for text in ["panic", "fail"].iter().cycle().take(2 * CALLS) {
        client.send_message(*text).await.unwrap();
    }
    stop(&mut server);
    let (mut stderr, mut log) = (server.child.stderr.take().unwrap(), String::new());
    stderr.read_to_string(&mut log).unwrap();
    let panics = log.matches("panicked at").count();
    assert!((1..CALLS).contains(&panics), "{panics} in {log}");
}

#[tokio::test]
async fn a_gateway_answers_and_stops_while_its_stdout_is_full() {
    let home = Home::new();
    let agent = home.serve("--demo");
    let (mut proxy, client) = start(&home, &format!("--proxy {} --access-log", agent.url)).await;
    for _ in 0..CALLS {
        client.send_message("ping").await.unwrap();
    }
    stop(&mut proxy);
    assert!(proxy.line().contains(r#""outcome":"OK""#));
}
