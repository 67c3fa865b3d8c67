//! A line on stderr that shows a person that a long wait is alive.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use a2akit::{StreamResponse, TaskState};

use super::escape;

/// Quicker answers get no flicker.
const QUIET_TIME: Duration = Duration::from_millis(700);
/// A line that wraps cannot be redrawn. Characters outside ASCII may be two columns wide.
const COLUMNS: usize = 60;
const SPINNER: [char; 4] = ['|', '/', '-', '\\'];

/// Draws nothing unless stderr is a terminal. Dropping it erases the line.
pub(crate) struct Progress {
    is_wanted: bool,
    started: Instant,
    last_erased: Instant,
    activity: String,
    frames: usize,
    is_drawn: bool,
}

impl Progress {
    pub(crate) fn start() -> Self {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let is_logging = tracing::enabled!(tracing::Level::DEBUG);
        Self {
            is_wanted: io::stderr().is_terminal() && !is_dumb && !is_logging,
            started: Instant::now(),
            last_erased: Instant::now(),
            activity: "waiting".to_owned(),
            frames: 0,
            is_drawn: false,
        }
    }

    pub(crate) fn notice(&mut self, event: &StreamResponse) {
        if let Some(status) = event.status() {
            self.activity = in_words(status.state);
            if let Some(message) = &status.message {
                self.activity += &format!(": {:.COLUMNS$}", message.text().replace('\n', " "));
            }
        }
    }

    pub(crate) fn draw(&mut self) {
        if !self.is_wanted || self.last_erased.elapsed() < QUIET_TIME {
            return;
        }
        self.frames += 1;
        let spinner = SPINNER[self.frames % SPINNER.len()];
        let seconds = self.started.elapsed().as_secs();
        let mut line = escape::line(&format!("{spinner} {seconds}s {}", self.activity));
        let mut width = 0;
        line.retain(|character| {
            width += if character.is_ascii() { 1 } else { 2 };
            width <= COLUMNS
        });
        let _ = write!(io::stderr(), "\r{line}\x1b[K");
        self.is_drawn = true;
    }

    /// Makes room for other output.
    pub(crate) fn erase(&mut self) {
        if std::mem::take(&mut self.is_drawn) {
            let _ = write!(io::stderr(), "\r\x1b[K");
            self.last_erased = Instant::now();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.erase();
    }
}

/// Such as `input required`.
pub(crate) fn in_words(state: TaskState) -> String {
    let name = state.name().trim_start_matches("TASK_STATE_");
    name.to_lowercase().replace('_', " ")
}
