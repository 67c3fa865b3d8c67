//! The real binary, against servers on loopback.

#![cfg(unix)]

mod access;
mod cards;
mod chat;
mod conformance;
mod exec;
mod gateway;
mod login;
mod logs;
mod mcp;
mod mock;
mod run;
mod send;
mod settings;
mod stores;
mod tasks;
mod untrusted;
