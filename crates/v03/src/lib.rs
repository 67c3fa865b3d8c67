//! A2A protocol 0.3, and Agent Cards as people really publish them.

mod card;

pub use card::{Finding, Severity, add_interfaces, card_json, read_card, validate_card};
