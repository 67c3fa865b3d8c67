//! Protocol 0.3 beside 1.0, from end to end.

mod calls;
mod cards;
mod flavors;
mod limits;
mod peers;
mod support;
mod webhooks;
mod wire;
