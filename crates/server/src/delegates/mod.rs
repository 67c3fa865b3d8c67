//! The tasks that a task has given to other agents.

#[cfg(feature = "delegation")]
mod cancel;
#[cfg(feature = "delegation")]
mod relay;
#[cfg_attr(not(feature = "delegation"), expect(dead_code))]
mod roster;

#[cfg(feature = "delegation")]
pub(crate) use cancel::{Orphans, after_turn};
#[cfg(feature = "delegation")]
pub(crate) use relay::Find;
pub(crate) use roster::Roster;
