//! Running the binary as a user with a home folder of their own.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BINDINGS: [&str; 3] = ["jsonrpc", "rest", "grpc"];

/// A home folder, which is also the working directory.
pub(crate) struct Home(TempDir);

/// A run that has ended.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A run that goes on until this is dropped.
pub(crate) struct Running {
    pub(crate) child: Child,
    stdout: BufReader<ChildStdout>,
}

pub(crate) struct Served {
    pub(crate) url: String,
    pub(crate) process: Running,
}

impl Home {
    pub(crate) fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        // The search for settings stops here.
        home.write(".env", "");
        home
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split as a shell would, and its leading `NAME=value` words are the environment.
    pub(crate) fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).unwrap();
        let variables = words.iter().map_while(|word| word.split_once('='));
        let mut command = Command::new(env!("CARGO_BIN_EXE_a2akit"));
        (command.env_clear().current_dir(self.0.path()))
            .env("HOME", self.0.path())
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(variables.clone())
            .args(&words[variables.count()..])
            .stdin(Stdio::null());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Ran {
        self.command(line).output().unwrap().into()
    }

    pub(crate) fn run_in(&self, folder: &str, line: &str) -> Ran {
        std::fs::create_dir_all(self.path(folder)).unwrap();
        (self.command(line).current_dir(self.path(folder)).output())
            .unwrap()
            .into()
    }

    pub(crate) fn run_with(&self, stdin: &str, line: &str) -> Ran {
        let mut command = self.command(line);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(stdin.as_bytes())
            .unwrap();
        child.wait_with_output().unwrap().into()
    }

    pub(crate) fn start(&self, line: &str) -> Running {
        Running::of(&mut self.command(line))
    }

    /// Starts `a2akit server` with these flags, on a free port.
    pub(crate) fn serve(&self, flags: &str) -> Served {
        let mut process = self.start(&format!("server --listen 127.0.0.1:0 {flags}"));
        let url = process.field("URL");
        Served { url, process }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, 0, "{self:#?}");
        self
    }

    /// The one document of a run that succeeded.
    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn lines(&self) -> Vec<Value> {
        (self
            .stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap()))
        .collect()
    }

    /// The error object of a run with `-o json` that failed so.
    #[track_caller]
    pub(crate) fn error(self, status: i32, code: &str) -> Value {
        assert_eq!(self.status, status, "{self:#?}");
        let error = self.lines().pop().unwrap()["error"].take();
        assert_eq!(error["code"], code, "{self:#?}");
        error
    }

    /// The last value under this label.
    #[track_caller]
    pub(crate) fn field(&self, label: &str) -> &str {
        let values = self.stdout.lines().rev();
        let value = values
            .filter_map(|line| line.strip_prefix(label)?.strip_prefix(": "))
            .next();
        value.unwrap_or_else(|| panic!("no {label} in {self:#?}"))
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Running {
    pub(crate) fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self { child, stdout }
    }

    pub(crate) fn line(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.stdout.read_line(&mut line).unwrap(), 0, "it has ended");
        line.trim_end().to_owned()
    }

    /// Reads on to the next value under this label.
    pub(crate) fn field(&mut self, label: &str) -> String {
        loop {
            if let Some(value) = self.line().strip_prefix(&format!("{label}: ")) {
                return value.to_owned();
            }
        }
    }

    pub(crate) fn stop_with(&mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits for something that another process brings about.
#[track_caller]
pub(crate) fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn text_of(task: &Value) -> String {
    let parts = task["artifacts"][0]["parts"].as_array().unwrap();
    parts
        .iter()
        .filter_map(|part| part["text"].as_str())
        .collect()
}
