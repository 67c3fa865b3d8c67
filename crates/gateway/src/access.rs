//! The access log.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use a2akit::{Context, Operation, Timestamp};

pub(crate) type Log = Arc<dyn Fn(&Access) + Send + Sync>;

/// One call, with nothing of what was said in it. It displays as one line of JSON.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Access {
    /// When it began.
    pub time: Timestamp,
    /// The agent's name in the gateway.
    pub agent: String,
    /// `None` if it was refused before its body was read.
    pub operation: Option<Operation>,
    /// The caller's id, unless it is anonymous or was not recognized.
    pub caller: Option<Arc<str>>,
    /// The other end of the connection.
    pub peer: Option<SocketAddr>,
    /// `OK`, an error's [reason](a2akit::ErrorKind::reason), or `ABANDONED` if the caller left.
    pub outcome: &'static str,
    /// How long it took, to the end of its stream if it had one.
    pub duration: Duration,
}

/// A call under way, which is logged when this is dropped.
pub(crate) struct Entry {
    log: Log,
    began: Instant,
    access: Access,
}

impl Entry {
    pub(crate) fn new(
        log: &Log,
        agent: &str,
        operation: Option<Operation>,
        call: &Context,
    ) -> Self {
        Self {
            log: log.clone(),
            began: Instant::now(),
            access: Access {
                time: Timestamp::now(),
                agent: agent.to_owned(),
                operation,
                caller: call.caller.as_ref().map(|caller| caller.id.clone()),
                peer: call.peer,
                outcome: "ABANDONED",
                duration: Duration::ZERO,
            },
        }
    }

    pub(crate) fn end(&mut self, error: Option<&a2akit::Error>) {
        self.access.outcome = error.map_or("OK", |error| error.kind().reason());
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.access.duration = self.began.elapsed();
        (self.log)(&self.access);
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = serde_json::json!({
            "time": self.time,
            "agent": self.agent,
            "operation": self.operation.map(Operation::name),
            "caller": self.caller.as_deref(),
            "peer": self.peer,
            "outcome": self.outcome,
            "ms": self.duration.as_micros() as f64 / 1000.0,
        });
        write!(f, "{line}")
    }
}
