//! Jobs that pass through several agents.

mod cancel;
mod lineage;
mod metrics;
mod relay;
mod spans;
mod support;
