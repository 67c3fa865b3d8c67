//! The limits on one request.

use std::net::SocketAddr;

use a2akit::{DEFAULT_MAX_MESSAGE_BYTES, MAX_ID_BYTES, MAX_JSON_DEPTH, MAX_LIST_ITEMS};
use anyhow::{Result, ensure};

use super::wire::{Post, Wire};

/// Twelve times the largest request. An echo alone has it in its history, its artifact and its reply.
pub(super) const MOST_MEBIBYTES: u64 = 12 * (DEFAULT_MAX_MESSAGE_BYTES as u64 >> 20);
/// The largest request, less its envelope.
const ROOM: usize = DEFAULT_MAX_MESSAGE_BYTES - 400;
const HEAD_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Shape {
    /// One long text.
    Text,
    Chunked,
    Parts,
    Extensions,
    /// Tiny objects in the request's metadata, which is stored with a task that runs on.
    Keys,
    /// Tiny objects in a data part, which 0.3 has to wrap.
    Data,
    /// Tiny objects where a number belongs.
    Number,
    Nesting,
    Id,
    Head,
}

/// The pieces of a request, in the wire's encoding.
struct Draft {
    wire: Wire,
    id: String,
    parts: Vec<u8>,
    in_message: Vec<u8>,
    in_request: Vec<u8>,
}

impl Shape {
    /// Protobuf has no way to say those.
    pub(super) fn fits(self, wire: Wire) -> bool {
        match self {
            Self::Number => !wire.is_grpc(),
            Self::Data => wire != Wire::Grpc03,
            _ => true,
        }
    }

    pub(super) async fn try_on(self, wire: Wire, address: SocketAddr) -> Result<()> {
        let (under, over, refusal): (_, &[usize], _) = match self {
            Self::Text | Self::Chunked => (Some(ROOM), &[ROOM + 401, 1 << 30], "the limit of"),
            Self::Parts | Self::Extensions => (
                Some(MAX_LIST_ITEMS),
                &[MAX_LIST_ITEMS + 1, ROOM],
                "more than",
            ),
            Self::Keys | Self::Data => (Some(ROOM), &[], ""),
            Self::Number => (None, &[ROOM], "32-bit integer"),
            Self::Nesting => (Some(MAX_JSON_DEPTH), &[MAX_JSON_DEPTH + 1, 5000], "nested"),
            Self::Id => (Some(MAX_ID_BYTES), &[MAX_ID_BYTES + 1, ROOM], "longer than"),
            Self::Head => (Some(HEAD_BYTES - 1000), &[3 * HEAD_BYTES, 1 << 20], "431"),
        };
        for size in over {
            let reply = wire.send(address, self.post(wire, *size)?).await;
            // A peer that goes on sending a head may find the connection closed.
            if self == Self::Head && reply.is_err() {
                continue;
            }
            let reply = reply?;
            ensure!(reply.contains(refusal), "{size} got {reply:?}");
        }
        if let Some(size) = under {
            let reply = wire.send(address, self.post(wire, size)?).await?;
            ensure!(is_task(&reply), "{size} got {reply:?}");
        }
        Ok(())
    }

    /// The size counts bytes, items or levels. Items stop at the largest request.
    fn post(self, wire: Wire, size: usize) -> Result<Post> {
        let (mut post, mut draft) = (Post::default(), Draft::new(wire));
        let pick = |json: &str, protobuf: Vec<u8>| match wire.is_grpc() {
            true => protobuf,
            false => json.as_bytes().to_vec(),
        };
        let many = |item: Vec<u8>, count: usize| item.repeat(count.min(ROOM / item.len()));
        // The members of an array of `{"":0}`, or in protobuf of `{"":null}`.
        let objects = || {
            many(
                pick(r#"{"":0},"#, field(1, &field(5, &field(1, b"")))),
                size,
            )
        };
        let array = || match wire.is_grpc() {
            true => field(6, &objects()),
            false => [b"[", &objects()[..], b"0]"].concat(),
        };
        let object = |value: Vec<u8>| match wire.is_grpc() {
            true => field(1, &field(2, &value)),
            false => [br#"{"":"#, &value[..], b"}"].concat(),
        };
        match self {
            Self::Text | Self::Chunked => {
                post.chunked = self == Self::Chunked;
                post.padding = if size > 2 * ROOM { size >> 20 } else { 0 };
                draft.parts = draft.text(&"x".repeat(size.min(2 * ROOM)));
            }
            Self::Parts => draft.parts = many(draft.text(""), size),
            Self::Extensions if wire.is_grpc() => draft.in_message = many(field(7, b""), size),
            Self::Extensions => {
                let items = many(br#""","#.into(), size - 1);
                draft.in_message = [br#","extensions":["#, &items[..], br#"""]"#].concat();
            }
            Self::Keys => {
                draft.parts = draft.text("sleep 1");
                draft.in_request = draft.metadata(object(array()));
            }
            Self::Data if wire.is_grpc() => draft.parts = field(5, &field(4, &array())),
            Self::Data => draft.parts = [br#"{"data":"#, &array()[..], b"},"].concat(),
            Self::Number => {
                let opening = br#","configuration":{"historyLength":"#;
                draft.in_request = [opening, &array()[..], b"}"].concat();
            }
            Self::Nesting => {
                let as_value = |it: Vec<u8>| if wire.is_grpc() { field(5, &it) } else { it };
                let nested = (1..size).fold(pick("{}", Vec::new()), |it, _| object(as_value(it)));
                draft.in_request = draft.metadata(nested);
            }
            Self::Id => draft.id = "x".repeat(size),
            Self::Head => _ = post.headers.insert("x-long", "x".repeat(size).try_into()?),
        }
        post.params = draft.params();
        Ok(post)
    }
}

impl Draft {
    fn new(wire: Wire) -> Self {
        let mut draft = Self {
            wire,
            id: "m".to_owned(),
            parts: Vec::new(),
            in_message: Vec::new(),
            in_request: Vec::new(),
        };
        draft.parts = draft.text("hello");
        draft
    }

    fn text(&self, text: &str) -> Vec<u8> {
        match self.wire.is_grpc() {
            true => field(5, &field(1, text.as_bytes())),
            false => format!(r#"{{"text":"{text}"}},"#).into(),
        }
    }

    fn metadata(&self, object: Vec<u8>) -> Vec<u8> {
        match self.wire {
            Wire::Grpc => field(4, &object),
            Wire::Grpc03 => field(3, &object),
            _ => [br#","metadata":"#, &object[..]].concat(),
        }
    }

    fn params(self) -> Vec<u8> {
        let (id, parts) = (self.id, self.parts);
        if self.wire.is_grpc() {
            let role_user = vec![4 << 3, 1];
            let message = [field(1, id.as_bytes()), role_user, parts, self.in_message].concat();
            let number = if self.wire.is_older() { 1 } else { 2 };
            return [field(number, &message), self.in_request].concat();
        }
        let role = if self.wire.is_older() {
            "user"
        } else {
            "ROLE_USER"
        };
        let opening = format!(r#"{{"message":{{"messageId":"{id}","role":"{role}","parts":["#);
        let parts = parts.strip_suffix(b",").unwrap_or_default();
        [
            opening.as_bytes(),
            parts,
            b"]",
            &self.in_message,
            b"}",
            &self.in_request,
            b"}",
        ]
        .concat()
    }
}

pub(super) fn is_task(reply: &str) -> bool {
    reply.starts_with("200 [0]") || reply.starts_with("200 []") && reply.contains("contextId")
}

/// A short message, followed by mebibytes that the server reads and then skips.
pub(super) fn padded(wire: Wire, padding: usize) -> Post {
    let mut params = Draft::new(wire).params();
    if wire.is_grpc() {
        params.extend(field_head(15, padding << 20));
    }
    Post {
        params,
        padding,
        ..Post::default()
    }
}

/// A protobuf field that has a length.
pub(super) fn field(number: u8, value: &[u8]) -> Vec<u8> {
    [&field_head(number, value.len()), value].concat()
}

fn field_head(number: u8, mut length: usize) -> Vec<u8> {
    let mut bytes = vec![number << 3 | 2];
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
    bytes
}
