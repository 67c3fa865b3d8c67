//! What the programs of `cargo xtask bench` share.
//!
//! The task starts servers, then runs one round at a time: it writes a [`Job`] to the load
//! generator or to a client program, which answers with a [`Sample`].

pub mod client;
mod job;
mod measure;
mod payload;
mod process;

pub use job::{Binding, Filter, Job, Pace, Sample, Work};
pub use measure::{Tally, answer_job, measure, repeat};
pub use payload::{Chunks, Payload, text_message};
pub use process::Process;
