//! Tests of the card functions. The bindings are tested through the `a2akit` crate.

mod oddities;
mod security;
mod union;
