//! The gateway, between real clients and real agents on loopback.

mod admission;
mod config;
mod isolation;
mod operating;
mod passing;
mod support;
mod webhooks;
