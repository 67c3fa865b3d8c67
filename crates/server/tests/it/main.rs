//! The runtime in paused time, as replicas over a store that can be cut off.

mod deduplication;
mod limits;
mod link;
mod recovery;
mod shutdown;
mod simulation;
mod support;
mod webhooks;
