//! How bindings, flavors and durations are spelled on a command line.

use std::time::Duration;

use a2akit::AgentInterface;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Binding {
    #[value(alias = "json-rpc")]
    Jsonrpc,
    #[value(aliases = ["http+json", "http-json", "http"])]
    Rest,
    Grpc,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Flavor {
    Auto,
    Python,
    #[value(alias = "js")]
    Javascript,
}

impl Binding {
    /// The name in a card.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Jsonrpc => AgentInterface::JSONRPC,
            Self::Rest => AgentInterface::REST,
            Self::Grpc => AgentInterface::GRPC,
        }
    }
}

impl From<Flavor> for a2akit::v03::Flavor {
    fn from(flavor: Flavor) -> Self {
        match flavor {
            Flavor::Auto => Self::Auto,
            Flavor::Python => Self::Python,
            Flavor::Javascript => Self::JavaScript,
        }
    }
}

/// Reads `500ms`, `1m30s` and the like, or a number of seconds.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration.ok_or("expected a duration such as 500ms, 30s or 5m")
}

/// A [`duration`] that is long enough not to make a busy loop.
pub(crate) fn interval(text: &str) -> Result<Duration, &'static str> {
    (Some(duration(text)?).filter(|interval| interval.as_millis() >= 10))
        .ok_or("expected at least 10ms")
}
