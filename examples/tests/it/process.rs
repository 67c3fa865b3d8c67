//! Examples as child processes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// An example that serves until this is dropped.
pub(crate) struct Serving {
    child: Child,
    /// The first line that it printed.
    pub(crate) url: String,
}

impl Serving {
    /// Starts an example that takes its address as its argument, and prints its URL.
    pub(crate) fn start(program: &str) -> Self {
        Self::spawn(Command::new(program).arg("127.0.0.1:0"))
    }

    pub(crate) fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut printed = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let url = printed.next().expect("it prints its URL").unwrap();
        Self { child, url }
    }
}

#[cfg(unix)]
impl Serving {
    /// Sends SIGTERM, and waits for the end.
    pub(crate) fn terminate(mut self) -> std::process::ExitStatus {
        run("sh", &["-c", &format!("kill {}", self.child.id())]);
        self.child.wait().unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _already_ended = self.child.kill();
        let _status = self.child.wait();
    }
}

/// Runs an example to a successful end, and gives what it printed.
pub(crate) fn run(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaint}");
    String::from_utf8(output.stdout).unwrap()
}
