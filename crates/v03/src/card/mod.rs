//! Agent Cards of every generation: reading them, checking them, and writing one for both.
//!
//! One walk both reads a card and notes what is off in it, so the validator reports exactly what
//! the reader forgives.

mod body;
mod finding;
mod interfaces;
mod node;
mod schemes;
mod security;
pub(crate) mod union;

use a2akit_core::{AgentCard, Error, ErrorKind, Result};

pub use self::finding::{Finding, Severity};
use self::node::{Node, Notes};
pub use self::union::{add_interfaces, card_json};

/// Reads a card of any protocol version, as people really publish them, into its 1.0 form.
///
/// Only text that is not a JSON object, and a card that names no endpoint, are errors. A member of
/// the wrong type is put right or left out, except that a security declaration is never left out:
/// one that cannot be understood becomes a requirement that nothing satisfies. Versions are cut to
/// `Major.Minor`.
///
/// ```
/// let card = a2akit_v03::read_card(r#"{"name": "Echo", "url": "https://echo.example/a2a"}"#)?;
/// let interface = &card.supported_interfaces[0];
/// assert_eq!((&*interface.protocol_binding, &*interface.protocol_version), ("JSONRPC", "0.3"));
/// # Ok::<(), a2akit_core::Error>(())
/// ```
pub fn read_card(json: impl AsRef<[u8]>) -> Result<AgentCard> {
    let invalid = |problem| Error::new(ErrorKind::InvalidAgentResponse, problem);
    let notes = Notes::ignored();
    let root = Node::root(json.as_ref(), &notes)
        .map_err(|problem| invalid(format!("the card {problem}")))?;
    let card = body::card(&root);
    if card.supported_interfaces.is_empty() {
        let why = interfaces::why_none(&root);
        return Err(invalid(format!("the card names no endpoint: {why}")));
    }
    Ok(card)
}

/// Lists everything in a card that departs from the specification 1.0. A card that also has the
/// members of 0.3 is fine, as long as the two agree.
///
/// ```
/// let findings = a2akit_v03::validate_card(r#"{"capabilities": {"streaming": "yes"}}"#);
/// assert!(findings.iter().any(|finding| finding.path == "capabilities.streaming"));
/// ```
pub fn validate_card(json: impl AsRef<[u8]>) -> Vec<Finding> {
    let notes = Notes::kept();
    match Node::root(json.as_ref(), &notes) {
        Ok(root) => drop(body::card(&root)),
        Err(problem) => notes.add(Severity::Error, "", "8.1", problem),
    }
    notes.into_findings()
}
