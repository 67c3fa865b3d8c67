//! Spans and metrics. With no subscriber and no recorder, nothing here allocates or reads a clock.

mod meter;
mod request;
mod store;
mod turn;
mod webhooks;

pub use meter::Meter;
pub(crate) use meter::Metric;
pub use request::Observed;
pub(crate) use request::observe;
pub(crate) use turn::TurnWatch;
