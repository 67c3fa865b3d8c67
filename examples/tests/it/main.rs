//! Runs every example as its readers would.

mod clinic;
mod hello;
mod hosted;
mod process;
mod publishers;
mod systems;
mod test_kit;
