//! The protocol's messages. An empty string or list means that the field is absent.

pub(crate) mod card;
pub(crate) mod ids;
pub(crate) mod message;
pub(crate) mod part;
pub(crate) mod push;
pub(crate) mod requests;
pub(crate) mod security;
pub(crate) mod task;
pub(crate) mod timestamp;
