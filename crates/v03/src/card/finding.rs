//! What the validator reports.

use std::fmt;

/// One thing that is off in a card.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// Where it is, such as `skills[0].tags`; empty for the whole card. Control characters from
    /// the card are escaped, here and in `problem`.
    pub path: String,
    /// What is wrong there.
    pub problem: String,
    /// The section of the specification 1.0.1 that says so, such as `4.4.5`.
    pub section: &'static str,
}

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The card is valid, but goes against a recommendation or likely does not say what was meant.
    Warning,
    /// The card breaks the specification, and a strict client may refuse or misread it.
    Error,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            severity,
            problem,
            section,
            ..
        } = self;
        let path = if self.path.is_empty() {
            "the card"
        } else {
            &self.path
        };
        write!(f, "{severity}: {path}: {problem} (§{section})")
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}
