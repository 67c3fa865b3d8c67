//! 0.3's two JSON forms, read into and written from the 1.0 types in one pass.

mod members;
mod read;
mod read_calls;
mod write;
mod write_calls;

pub(crate) use self::read_calls::{EventIn, ResultOf};
use crate::Flavor;

/// One of 0.3's JSON forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Objects tagged with `kind`: JSON-RPC and webhooks.
    Tagged,
    /// The ProtoJSON of the 0.3 proto: REST.
    Proto(Flavor),
}

impl Shape {
    /// Whichever of the two belongs to this shape.
    #[inline]
    fn pick<T>(self, tagged: T, proto: T) -> T {
        match self {
            Self::Tagged => tagged,
            Self::Proto(_) => proto,
        }
    }
}

/// The states in the order of their numbers, as each shape spells them.
const STATES: [(&str, &str); 9] = [
    ("unknown", "TASK_STATE_UNSPECIFIED"),
    ("submitted", "TASK_STATE_SUBMITTED"),
    ("working", "TASK_STATE_WORKING"),
    ("completed", "TASK_STATE_COMPLETED"),
    ("failed", "TASK_STATE_FAILED"),
    ("canceled", "TASK_STATE_CANCELLED"),
    ("input-required", "TASK_STATE_INPUT_REQUIRED"),
    ("rejected", "TASK_STATE_REJECTED"),
    ("auth-required", "TASK_STATE_AUTH_REQUIRED"),
];

/// The roles, likewise. The tagged shape has no unspecified role, and only an agent's own messages
/// can lack one.
const ROLES: [(&str, &str); 3] = [
    ("agent", "ROLE_UNSPECIFIED"),
    ("user", "ROLE_USER"),
    ("agent", "ROLE_AGENT"),
];
