//! The commands that call an agent.

pub(crate) mod auth;
pub(crate) mod card;
pub(crate) mod chat;
pub(crate) mod config;
pub(crate) mod conformance;
mod download;
mod keys;
mod parts;
mod push;
pub(crate) mod send;
pub(crate) mod task;
