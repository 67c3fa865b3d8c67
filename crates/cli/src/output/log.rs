//! Diagnostics on stderr, with no credential in them.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, Write};

use parking_lot::Mutex;
use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::prelude::*;

use super::escape;
use super::spool::Spool;

pub(crate) const REDACTED: &str = "<redacted>";

/// It would repeat, on every line of a call, what the first line says.
const CLIENT_SPAN: &str = "a2a.call";

/// Shorter ones match ordinary words. Headers are hidden whatever their length.
const SHORTEST_SECRET: usize = 6;

/// A line may quote a stranger, and a server's lines wait in memory.
const LONGEST_SPOOLED_LINE: usize = 8 << 10;

/// An agent may quote a credential back, in an error or a reply.
static SECRETS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Keeps this text out of all later diagnostics.
pub(crate) fn hide(secret: &str) {
    let words = secret
        .split_whitespace()
        .filter(|word| !word.eq_ignore_ascii_case("bearer"));
    SECRETS.lock().extend(
        words
            .filter(|word| word.len() >= SHORTEST_SECRET)
            .map(str::to_owned),
    );
}

pub(crate) fn redact(text: &str) -> String {
    let secrets = SECRETS.lock();
    (secrets.iter()).fold(text.to_owned(), |text, secret| {
        text.replace(secret, REDACTED)
    })
}

/// Logs every line, and waits for stderr to take it.
pub(crate) fn start(debug: bool) {
    install(debug, usize::MAX, io::stderr);
}

/// Logs for a server, which must not wait for stderr, for as long as the result is held.
pub(crate) fn start_spooled(debug: bool) -> Spool {
    let spool = Spool::new(io::stderr());
    let writer = spool.writer();
    install(debug, LONGEST_SPOOLED_LINE, move || writer.clone());
    // A server outlives an agent's panic, which the default hook would write straight to stderr.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!("{panic}");
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            (backtrace.to_string().lines()).for_each(|frame| tracing::error!("{frame}"));
        }
    }));
    spool
}

/// Without `debug` only warnings are on, which leaves a server's spans unmade.
fn install<W: Write + 'static>(
    debug: bool,
    longest: usize,
    open: impl Fn() -> W + Send + Sync + 'static,
) {
    let ours = if debug { Level::DEBUG } else { Level::WARN };
    let levels = (Targets::new().with_default(Level::WARN)).with_target("a2akit", ours);
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    tracing_subscriber::registry()
        .with(levels)
        .with(filter_fn(|it| it.name() != CLIENT_SPAN).with_max_level_hint(ours))
        .with(lines.with_writer(move || Lines {
            out: open(),
            longest,
        }))
        .init();
}

/// Gets each event in one write, and passes it on in one, as a safe line.
struct Lines<W> {
    out: W,
    longest: usize,
}

impl<W: Write> Write for Lines<W> {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut text = redact(String::from_utf8_lossy(event).trim_end());
        if text.len() > self.longest {
            text.replace_range(text.floor_char_boundary(self.longest).., "…");
        }
        self.out
            .write_all((escape::line(&text) + "\n").as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
