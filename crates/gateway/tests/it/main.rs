//! The gateway, between real clients and real agents on loopback.

mod admission;
mod config;
mod identity;
mod isolation;
mod listing;
mod operating;
mod passing;
mod support;
mod webhooks;
