//! Why bytes are not the message that they should be.

use std::fmt;

use a2akit_core::{Error, ErrorKind};

/// A failure to read, which gathers the path of its field on the way out.
#[derive(Debug)]
pub struct Fault(Box<Inner>);

#[derive(Debug)]
struct Inner {
    kind: ErrorKind,
    path: String,
    problem: String,
}

impl Fault {
    /// The protobuf is well formed, and its value is not one that the field can have.
    #[cold]
    pub fn invalid(problem: impl fmt::Display) -> Self {
        Self(Box::new(Inner {
            kind: ErrorKind::InvalidParams,
            path: String::new(),
            problem: problem.to_string(),
        }))
    }

    #[cold]
    pub(super) fn malformed(problem: &str) -> Self {
        let mut fault = Self::invalid(format_args!("invalid protobuf: {problem}"));
        fault.0.kind = ErrorKind::Parse;
        fault
    }

    /// Places the fault in a field. The path has JSON names, as it does on the other bindings.
    #[cold]
    pub fn in_field(self, snake_case: &str) -> Self {
        let mut words = snake_case.split('_');
        let mut step = format!(".{}", words.next().unwrap_or_default());
        for mut letters in words.map(str::chars) {
            step.extend(letters.next().map(|first| first.to_ascii_uppercase()));
            step.extend(letters);
        }
        self.within(&step)
    }

    #[cold]
    pub(super) fn within(mut self, step: &str) -> Self {
        self.0.path.insert_str(0, step);
        self
    }
}

impl From<Fault> for Error {
    fn from(Fault(fault): Fault) -> Self {
        match fault.path.strip_prefix('.') {
            Some(field) => Self::invalid_field(field, fault.problem).with_kind(fault.kind),
            None => Self::new(fault.kind, fault.problem),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.problem)
    }
}

impl std::error::Error for Fault {}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::invalid(problem)
    }
}
