//! Names as they stand in indexes.

use aws_lc_rs::digest;

use crate::Scope;

/// Stands in an index for a name with its namespace and scope, which together may be too long for
/// one. It is 128 bits of SHA-256, so nobody can find a name that passes for another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 16]);

pub(in crate::sql) enum Name<'a> {
    Scope,
    Task(&'a str),
    Context(&'a str),
    Message(&'a str),
}

impl Digest {
    /// Part of the stored format.
    pub(in crate::sql) fn of(namespace: &str, scope: &Scope, name: Name<'_>) -> Self {
        let (kind, name) = match name {
            Name::Scope => (b's', ""),
            Name::Task(id) => (b't', id),
            Name::Context(id) => (b'c', id),
            Name::Message(id) => (b'm', id),
        };
        let mut input = Vec::with_capacity(128);
        input.push(kind);
        for part in [namespace, scope.tenant(), scope.owner(), name] {
            input.extend_from_slice(part.as_bytes());
            // UTF-8 never holds this byte.
            input.push(0xff);
        }
        let mut short = [0; 16];
        short.copy_from_slice(&digest::digest(&digest::SHA256, &input).as_ref()[..16]);
        Self(short)
    }
}
