//! Runs every example as its readers would.

mod hello;
mod hosted;
mod process;
mod publishers;
mod systems;
mod test_kit;
