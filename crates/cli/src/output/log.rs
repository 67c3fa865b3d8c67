//! Diagnostics on stderr, with no credential in them.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

use super::escape;

pub(crate) const REDACTED: &str = "<redacted>";

/// It would repeat, on every line of a call, what the first line says.
const CLIENT_SPAN: &str = "a2a.call";

/// Shorter ones match ordinary words. Headers are hidden whatever their length.
const SHORTEST_SECRET: usize = 6;

/// An agent may quote a credential back, in an error or a reply.
static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps this text out of all later diagnostics.
pub(crate) fn hide(secret: &str) {
    let words = secret
        .split_whitespace()
        .filter(|word| !word.eq_ignore_ascii_case("bearer"));
    (SECRETS.lock().unwrap_or_else(PoisonError::into_inner)).extend(
        words
            .filter(|word| word.len() >= SHORTEST_SECRET)
            .map(str::to_owned),
    );
}

pub(crate) fn redact(text: &str) -> String {
    let secrets = SECRETS.lock().unwrap_or_else(PoisonError::into_inner);
    (secrets.iter()).fold(text.to_owned(), |text, secret| {
        text.replace(secret, REDACTED)
    })
}

/// Without `debug` only warnings are on, which leaves a server's spans unmade.
pub(super) fn start(debug: bool) {
    let ours = if debug { Level::DEBUG } else { Level::WARN };
    let levels = (Targets::new().with_default(Level::WARN)).with_target("a2akit", ours);
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    tracing_subscriber::registry()
        .with(levels)
        .with(filter_fn(|it| it.name() != CLIENT_SPAN).with_max_level_hint(ours))
        .with(lines.with_writer(|| Stderr))
        .init();
}

/// Gets each event in one write.
struct Stderr;

impl Write for Stderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = redact(String::from_utf8_lossy(event).trim_end());
        writeln!(io::stderr(), "{}", escape::line(&text))?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
