//! The library as its users meet it, over real connections.

mod behaviour;
mod http;
mod trust;
