//! What is particular to serving over HTTP, against a scripted handler.

mod agents;
mod card;
mod guard;
mod jsonrpc;
mod listener;
mod rest;
mod streams;
mod support;
mod tls;
mod webhook;
