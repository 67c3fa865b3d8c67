//! A typed A2A client that copes with real agents.
//!
//! A [`Connector`] turns a [`CardRef`] into a [`Client`]. The client has a method for each
//! operation, streams that [resume by themselves](TaskStream), and [one call](Client::delegate)
//! that sees a job through.
//!
//! This crate names no binding and opens no socket. It is given a
//! [`Fetch`](a2akit_core::Fetch) for cards and a [`Handler`](a2akit_core::Handler) for each
//! interface; `a2akit::connect` supplies both.

mod backoff;
mod card;
mod check;
mod client;
mod connector;
mod delegation;
mod dispatch;
mod follow;
mod negotiate;

pub use card::CardRef;
pub use client::Client;
pub use connector::{Connector, Route};
pub use delegation::{Answer, Delegation};
pub use follow::TaskStream;
// For the gateway, which follows tasks too. Not covered by semver.
#[doc(hidden)]
pub use follow::missed_events;
