//! What is particular to serving over HTTP.

mod agents;
mod bodies;
mod card;
mod crowd;
mod guard;
mod jsonrpc;
mod kept;
mod listener;
mod rest;
mod runtime;
mod shutdown;
mod streams;
pub(crate) mod support;
mod tls;
mod webhook;
