//! The client against loopback peers that misbehave in the ways that real agents do.

mod cache;
mod cards;
mod connections;
mod delegation;
mod errors;
mod interfaces;
mod peer;
mod retries;
mod streams;
mod wire;
