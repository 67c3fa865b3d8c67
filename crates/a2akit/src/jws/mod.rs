//! Signing and verifying Agent Cards.

#[cfg(feature = "client")]
mod trusting;

pub use a2akit_jws::*;

#[cfg(feature = "client")]
pub use trusting::Trusting;
// For the gateway, whose keys change between checks. Not covered by semver.
#[cfg(feature = "client")]
#[doc(hidden)]
pub use trusting::verified_card;
