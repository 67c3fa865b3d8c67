//! Runs every example as its readers would.

mod hello;
mod process;
