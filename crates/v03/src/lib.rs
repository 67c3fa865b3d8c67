//! A2A protocol 0.3, and Agent Cards as people really publish them.
//!
//! 0.3 is translated at the edge: handlers, agents and stores see only 1.0's types.
//!
//! - [`read_card`] reads a card of any version, [`validate_card`] lists what is off in one, and
//!   [`card_json`] writes one that both generations of clients can read.
//! - The modules `server` and `client`, each behind a feature of its name, have a function for each
//!   binding that is switched on: `jsonrpc`, `rest` and `grpc`.
//! - [`write_webhook`] and [`read_webhook`] are for push notifications.

// Each message is written by one side and read by the other, and each binding has its own form.
#![cfg_attr(
    not(all(
        feature = "server",
        feature = "client",
        feature = "jsonrpc",
        feature = "rest",
        feature = "grpc"
    )),
    allow(dead_code, unreachable_pub, unused_imports)
)]

mod calls;
mod card;
#[cfg(feature = "client")]
pub mod client;
mod data;
#[cfg(any(feature = "server", feature = "client"))]
mod files;
mod flavor;
#[cfg(feature = "grpc")]
mod grpc;
mod json;
mod names;
#[cfg(feature = "server")]
pub mod server;
mod webhook;

pub use card::{Finding, Severity, add_interfaces, card_json, read_card, validate_card};
pub use flavor::Flavor;
pub use webhook::{read_webhook, write_webhook};
