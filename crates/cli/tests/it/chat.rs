//! `chat`, and progress on a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::run::{Home, eventually};

/// A run on a pseudo-terminal.
struct Terminal {
    child: Child,
    keyboard: File,
    /// What has been shown and not yet expected.
    screen: Arc<Mutex<String>>,
}

impl Terminal {
    fn start(home: &Home, line: &str) -> Self {
        let keyboard = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&keyboard)
            .and_then(|()| unlockpt(&keyboard))
            .unwrap();
        let (name, flags) = (
            ptsname(&keyboard, []).unwrap(),
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
        );
        let end = || rustix::fs::open(&name, flags, Mode::empty()).unwrap();
        let mut command = home.command(line);
        command
            .env("TERM", "xterm")
            .stdin(end())
            .stdout(end())
            .stderr(end());
        let screen = Arc::<Mutex<String>>::default();
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut bytes) {
                *shown.lock().unwrap() += &String::from_utf8_lossy(&bytes[..length]);
            }
        });
        Self {
            child: command.spawn().unwrap(),
            keyboard,
            screen,
        }
    }

    #[track_caller]
    fn expect(&mut self, text: &str) -> &mut Self {
        eventually(|| {
            let mut screen = self.screen.lock().unwrap();
            *screen = screen.split_once(text)?.1.to_owned();
            Some(())
        });
        self
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_chat_streams_asks_cancels_and_stays_in_its_context() {
    let home = Home::new();
    let demo = home.serve("--demo");
    let mut chat = Terminal::start(&home, &format!("chat -a {}", demo.url));
    chat.expect("> ").types("ing\x01p\r").expect("pong");
    chat.expect("> ")
        .types("ask\r")
        .expect("What should I say back?");
    chat.expect("answer> ").types("blue\r").expect("\nblue\r\n");
    chat.expect("> ").types("stream 2 600000\r").expect("\n0 ");
    kill_process(Pid::from_child(&chat.child), Signal::INT).unwrap();
    chat.expect("[canceled]").expect("> ").types("ask\r");
    chat.expect("answer> ").types("\x03").expect("[canceled]");
    chat.expect("> ").types("\x04").expect("--context-id=");
    assert!(chat.child.wait().unwrap().success());

    let tasks = home
        .run(&format!("task list -a {} -o json --stream", demo.url))
        .lines();
    assert_eq!(tasks.len(), 3);
    assert!(
        tasks
            .iter()
            .all(|task| task["contextId"] == tasks[0]["contextId"])
    );
}

#[test]
fn a_long_wait_shows_progress_on_a_terminal_only() {
    let home = Home::new();
    let demo = home.serve("--demo");
    Terminal::start(&home, &format!("send -a {} sleep 600000", demo.url)).expect("s working");
    assert_eq!(
        home.run(&format!("send -a {} sleep 1000", demo.url))
            .ok()
            .stderr,
        ""
    );
}

#[test]
fn without_a_terminal_each_line_is_a_message() {
    let home = Home::new();
    let demo = home.serve("--demo");
    let ran = home
        .run_with("ask\r\n\nblue\n", &format!("chat -a {}", demo.url))
        .ok();
    assert_eq!(
        ran.stdout
            .matches(&format!("Task: {}", ran.field("Task")))
            .count(),
        2
    );
    assert!(ran.stdout.ends_with("Text:\n  blue\n\n"), "{ran:?}");
}
