//! Real `rmcp` clients use real agents through the bridge.

mod callers;
mod content;
mod elicitation;
mod host;
mod pipes;
mod plain;
mod tasks;
mod tools;
mod web;
