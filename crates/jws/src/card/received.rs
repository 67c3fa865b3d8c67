//! A card as it arrived, and the search for the form of it that a signature was made over.

use std::sync::OnceLock;

use aws_lc_rs::signature::ParsedPublicKey;

use super::form::{self, Reduced};
use super::schema::spells;
use crate::VerifyError;
use crate::header::{Header, decode, sha256, signing_input};
use crate::json::Json;

pub(crate) struct Received<'a> {
    raw: Json<'a>,
    specified: Reduced<'a>,
    /// `None` when pruning changes nothing.
    pruned: Option<Reduced<'a>>,
    signatures: Vec<Json<'a>>,
    /// The canonical text of each form, made when it is first needed.
    payloads: [OnceLock<String>; 4],
}

/// One entry of `signatures`, with a header that is acceptable.
pub(crate) struct Signature<'r> {
    pub header: Header,
    pub key_id: String,
    protected: &'r str,
    value: Vec<u8>,
}

/// What a good signature vouches for.
pub(crate) struct Coverage {
    form: Form,
    /// Whether the signer is known to have left out nothing.
    pub complete: bool,
    /// The meaningful members of protocol 1.0 that it leaves out.
    pub uncovered: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// What the official SDKs sign. It is the commonest, so it is tried first.
    Pruned,
    /// What §8.4.1 describes.
    Specified,
    /// The JSON as it was served, which is the Go SDK's rule.
    Raw,
    /// What the JavaScript SDK signs when it is given its own typed card.
    PrunedWithoutSchemes,
}

const SCHEMES: &str = "securitySchemes";

impl<'a> Received<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, VerifyError> {
        let read = || {
            let (raw, signatures) = super::parse(bytes)?;
            let specified = form::specified(&raw)?;
            let pruned = specified
                .json
                .has_empty()
                .then(|| form::pruned(&specified.json));
            let pruned = pruned.transpose()?;
            Ok(Self {
                raw,
                specified,
                pruned,
                signatures,
                payloads: Default::default(),
            })
        };
        read().map_err(|reason: String| VerifyError::Malformed(format!("not a card: {reason}")))
    }

    pub(crate) fn signatures(&self) -> impl Iterator<Item = Result<Signature<'_>, VerifyError>> {
        self.signatures.iter().map(Signature::read)
    }

    /// The addresses that any form of the card has or, failing those, that only the raw form has.
    pub(crate) fn addresses(&self) -> Vec<&str> {
        let addresses = addresses_in(&self.specified.json);
        if addresses.is_empty() {
            addresses_in(&self.raw)
        } else {
            addresses
        }
    }

    /// The addresses in the covered text, if they may differ from [`addresses`](Self::addresses).
    pub(crate) fn other_covered_addresses(&self, coverage: &Coverage) -> Option<Vec<&str>> {
        if coverage.form == Form::Raw {
            return Some(addresses_in(&self.raw));
        }
        Some(addresses_in(&self.specified.json)).filter(Vec::is_empty)
    }

    /// Finds the form that `key` signed. Forms that have the same text are tried once.
    pub(crate) fn check(
        &self,
        signature: &Signature<'_>,
        key: &ParsedPublicKey,
    ) -> Result<Coverage, VerifyError> {
        let digest = signature.header.card_digest.as_ref();
        if digest.is_some_and(|digest| *digest != sha256(self.payload(Form::Specified))) {
            return Err(VerifyError::BadSignature);
        }
        let is_distinct = |form: &Form| match form {
            Form::Pruned => self.pruned.is_some(),
            Form::Specified => true,
            Form::Raw => self.raw != self.specified.json && self.raw != *self.pruned_json(),
            Form::PrunedWithoutSchemes => self.pruned_json().get(SCHEMES).is_some(),
        };
        let is_signed = |form: &Form| {
            let input = signing_input(signature.protected, self.payload(*form));
            key.verify_sig(input.as_bytes(), &signature.value).is_ok()
        };
        let form = [
            Form::Pruned,
            Form::Specified,
            Form::Raw,
            Form::PrunedWithoutSchemes,
        ]
        .into_iter()
        .filter(is_distinct)
        .find(is_signed)
        .ok_or(VerifyError::BadSignature)?;
        // A signed digest extends the signature to the whole specified form. Without one, only an
        // empty value in the signed text shows that the signer is not one that removes them.
        let (form, complete) = match form {
            Form::Raw => (form, digest.is_some() || self.raw.has_empty()),
            _ if digest.is_some() => (Form::Specified, true),
            Form::Specified => (form, self.pruned.is_some()),
            Form::Pruned | Form::PrunedWithoutSchemes => (form, false),
        };
        Ok(Coverage {
            form,
            complete,
            uncovered: self.left_out_of(form),
        })
    }

    fn left_out_of(&self, form: Form) -> Vec<String> {
        let lost = self
            .pruned
            .iter()
            .flat_map(|pruned| &pruned.dropped)
            .cloned();
        match form {
            Form::Specified | Form::Raw => Vec::new(),
            Form::Pruned => lost.collect(),
            Form::PrunedWithoutSchemes => {
                let schemes = format!("/{SCHEMES}");
                lost.filter(|path| !path.starts_with(&schemes))
                    .chain([schemes.clone()])
                    .collect()
            }
        }
    }

    /// The covered text, and the members outside protocol 1.0 that it leaves out.
    pub(super) fn into_covered(mut self, coverage: &Coverage) -> (String, Vec<String>) {
        let payload = self.payloads[coverage.form as usize].take();
        let payload = payload.unwrap_or_else(|| self.write(coverage.form));
        (
            payload,
            if coverage.form == Form::Raw {
                Vec::new()
            } else {
                self.specified.dropped
            },
        )
    }

    fn payload(&self, form: Form) -> &str {
        self.payloads[form as usize].get_or_init(|| self.write(form))
    }

    fn write(&self, form: Form) -> String {
        match form {
            Form::Pruned => self.pruned_json().canonical(),
            Form::Specified => self.specified.json.canonical(),
            Form::Raw => self.raw.canonical(),
            Form::PrunedWithoutSchemes => {
                let mut json = self.pruned_json().clone();
                json.remove(SCHEMES);
                json.canonical()
            }
        }
    }

    fn pruned_json(&self) -> &Json<'a> {
        &self.pruned.as_ref().unwrap_or(&self.specified).json
    }
}

impl Coverage {
    pub(crate) fn exceeds(&self, other: &Self) -> bool {
        let extent = |coverage: &Self| match coverage.form {
            Form::PrunedWithoutSchemes => 0,
            Form::Pruned => 1,
            Form::Specified | Form::Raw => 2,
        };
        extent(self) > extent(other)
    }
}

impl<'r> Signature<'r> {
    pub(super) fn read(entry: &'r Json<'_>) -> Result<Self, VerifyError> {
        let refused = |reason: &str| VerifyError::RefusedHeader(reason.into());
        let text = |name| entry.get(name).and_then(Json::as_str);
        let protected = text("protected").ok_or_else(|| refused("it is missing"))?;
        let header = Header::decode(protected, entry.get("header"))?;
        let key_id = header
            .key_id
            .clone()
            .ok_or_else(|| refused("it has no kid"))?;
        let value = text("signature")
            .and_then(decode)
            .ok_or(VerifyError::BadSignature)?;
        Ok(Self {
            header,
            key_id,
            protected,
            value,
        })
    }
}

/// The addresses at which a card says its agent is, in protocol 1.0 or 0.3.
fn addresses_in<'j>(card: &'j Json<'_>) -> Vec<&'j str> {
    let lists = ["supportedInterfaces", "additionalInterfaces"];
    (card.members().iter())
        .filter(|(key, _)| lists.iter().any(|name| spells(key, name)))
        .flat_map(|(_, interfaces)| interfaces.items())
        .chain([card])
        .filter_map(|holder| holder.get("url")?.as_str())
        .filter(|url| !url.is_empty())
        .collect()
}
