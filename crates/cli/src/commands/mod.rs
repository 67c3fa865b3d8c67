//! The commands that call an agent.

pub(crate) mod card;
pub(crate) mod config;
mod keys;
mod parts;
pub(crate) mod send;
pub(crate) mod task;
