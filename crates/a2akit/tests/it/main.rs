//! The library as its users meet it, over real connections.

mod across;
mod behaviour;
mod client;
mod http;
mod trust;
mod v03;
