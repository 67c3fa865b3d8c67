//! The A2A 1.0 data model, its errors and its task state machine, with no I/O.
//!
//! - The protocol's messages are plain structs and enums whose serde form is ProtoJSON.
//!   [`ToJson`] writes the same JSON faster, and [`from_json`] names the field that is wrong.
//! - [`Assembly`] applies events to a task. Servers and clients both use it.
//! - [`Handler`] is the one call shape: a runtime is one, and so is the client half of a binding.
//! - [`ErrorKind`] is the table that gives each error its code in every binding.
//!
//! ```
//! use a2akit_core::{Message, ToJson, from_json};
//!
//! let message: Message = from_json(r#"{"message_id":"m1","role":1,"parts":[{"text":"Hi"}]}"#)?;
//! assert_eq!(message.text(), "Hi");
//! assert_eq!(
//!     message.to_json(),
//!     r#"{"messageId":"m1","role":"ROLE_USER","parts":[{"text":"Hi"}]}"#
//! );
//! # Ok::<(), a2akit_core::Error>(())
//! ```

mod assembly;
mod call;
mod error;
mod json;
pub mod media_type;
mod origin;
mod types;
mod validate;

pub use assembly::Assembly;
pub use call::context::{
    Caller, ClientCertificates, Context, EXTENSIONS_HEADER, VERSION_HEADER, Version,
};
pub use call::event::{Event, EventStream};
pub use call::request::{Operation, Request};
pub use call::response::{Payload, Response, TaskPage};
pub use call::snapshot::{EncodedTask, TaskEncoding, TaskSnapshot};
pub use call::{BoxFuture, Fetch, Handler, HeadOnly};
pub use error::kind::ErrorKind;
pub use error::{BoxError, ERROR_DOMAIN, Error, FieldViolation, Result};
pub use json::metadata::Metadata;
pub use json::read::from_json;
pub use json::value::Json;
pub use json::writer::{JsonPieces, JsonWriter, ToJson};
pub use origin::{Origin, Origins, confidential_url, http_url};
pub use types::card::*;
pub use types::ids::*;
pub use types::message::*;
pub use types::part::{Content, Part};
pub use types::push::*;
pub use types::requests::*;
pub use types::security::*;
pub use types::task::*;
pub use types::timestamp::Timestamp;

/// The URI of the extension by which a card says that its agent recognizes a message that is sent
/// twice, so that a client may repeat a send whose fate it does not know.
pub const DEDUPLICATION_EXTENSION: &str = "urn:a2akit:extension:deduplication:v1";

/// The default limit on one request or reply, in bytes, on every binding.
pub const DEFAULT_MAX_MESSAGE_BYTES: usize = 32 << 20;

/// How much of a stated length a binding may allocate once this much has arrived. A body of up to
/// 2 MiB usually gets its room in one step.
#[doc(hidden)]
pub fn most_set_aside(arrived: usize) -> usize {
    (arrived.saturating_mul(16).min(2 << 20)).max(arrived.saturating_mul(4))
}

/// The largest agent card that is read, in bytes.
pub const MAX_CARD_BYTES: usize = 4 << 20;

/// How deeply the arrays and objects of one data part or metadata value may nest.
pub const MAX_JSON_DEPTH: usize = 64;

/// The longest id or tenant that a request may carry, in bytes.
pub const MAX_ID_BYTES: usize = 512;

/// The most parts, extensions or references in a message, and the most output modes in a request.
pub const MAX_LIST_ITEMS: usize = 100_000;

/// The parts that the JSON of other protocol versions is built from. Not covered by semver.
#[doc(hidden)]
pub mod json_support {
    pub use crate::json::base64::{decode as decode_base64, encode as encode_base64};
    pub use crate::json::field::Field;
    pub use crate::json::list::{List, check_length, in_proportion, insert, limited, push};
    pub use crate::json::read::{Nullable, Text, from_json_seed};
}
