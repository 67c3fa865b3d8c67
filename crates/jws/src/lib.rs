//! Signs and verifies A2A Agent Cards.
//!
//! A [`Signer`] signs a card so that the official SDKs accept it. A [`TrustStore`] checks the bytes
//! of a card against the keys of [`Publisher`]s, and gives back a [`VerifiedCard`] that holds only
//! what was signed.
//!
//! ```
//! use a2akit_core::{AgentCard, AgentInterface, Origins, ToJson};
//! use a2akit_jws::{Algorithm, KeySet, Publisher, Signer, SigningKey, TrustStore};
//!
//! let mut card = AgentCard::new("Ledger", "Reconciles invoices.");
//! card.supported_interfaces.push(AgentInterface::new("JSONRPC", "https://ledger.example.com/a2a"));
//! let signer = Signer::new(SigningKey::generate(Algorithm::Es256)?);
//! signer.sign(&mut card)?;
//!
//! let accounts = Publisher::new("accounts", Origins::parse(["https://*.example.com"])?)
//!     .with_keys(KeySet::from_jwks(signer.jwks())?);
//! let verified = TrustStore::new().with(accounts).verify(card.to_json())?;
//! assert_eq!(verified.publisher().name(), "accounts");
//! assert_eq!(verified.card().name, "Ledger");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The crate does no I/O. The `fetch` feature adds key sets that are fetched from a URL and cached,
//! through any [`Fetch`](a2akit_core::Fetch).

mod card;
mod error;
mod header;
mod json;
mod key;
mod publisher;
#[cfg(feature = "fetch")]
mod remote;
mod store;
mod token;

pub use a2akit_core::Origins;
pub use card::{Signer, VerifiedCard};
pub use error::{KeyError, SignError, VerifyError};
pub use key::{Algorithm, KeySet, SigningKey, VerifyingKey};
pub use publisher::Publisher;
#[cfg(feature = "fetch")]
pub use remote::RemoteKeySet;
pub use store::TrustStore;
pub use token::Token;
