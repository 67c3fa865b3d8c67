//! A place in a card, read forgivingly. Whatever is forgiven is noted.
//!
//! Values are parsed on demand instead of into a `Value`, which would keep only the last of two
//! members with one name and so could lose a security declaration.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fmt::{self, Display};

use a2akit_core::Metadata;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Finding, Severity};

/// Longer text is cut in paths and messages, since each finding repeats the names above it.
const SHOWN_CHARACTERS: usize = 64;

pub(super) struct Notes(Option<RefCell<Vec<Finding>>>);

impl Notes {
    pub(super) fn kept() -> Self {
        Self(Some(RefCell::default()))
    }

    pub(super) fn ignored() -> Self {
        Self(None)
    }

    pub(super) fn add(
        &self,
        severity: Severity,
        path: &str,
        section: &'static str,
        problem: impl Display,
    ) {
        if let Some(findings) = &self.0 {
            let (path, problem) = (path.to_owned(), problem.to_string());
            findings.borrow_mut().push(Finding {
                severity,
                path,
                problem,
                section,
            });
        }
    }

    pub(super) fn into_findings(self) -> Vec<Finding> {
        self.0.map(RefCell::into_inner).unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Null,
    Flag,
    Number,
    Text,
    List,
    Object,
}

#[derive(Clone)]
pub(super) struct Node<'a> {
    json: &'a str,
    path: String,
    /// The section that defines the object which this is a member of.
    section: &'static str,
    notes: &'a Notes,
}

impl<'a> Node<'a> {
    pub(super) fn root(json: &'a [u8], notes: &'a Notes) -> Result<Self, String> {
        if json.len() > a2akit_core::MAX_CARD_BYTES {
            return Err(format!("is over {} bytes", a2akit_core::MAX_CARD_BYTES));
        }
        let json = str::from_utf8(json).map_err(|error| format!("is not UTF-8: {error}"))?;
        let json: &RawValue = serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .map_err(|error| format!("is not JSON: {error}"))?;
        let root = Self {
            json: json.get(),
            path: String::new(),
            section: "4.4.1",
            notes,
        };
        match root.kind() {
            Kind::Object => Ok(root),
            _ => Err("is not a JSON object".to_owned()),
        }
    }

    /// The same value, to look at again without noting anything twice.
    pub(super) fn quiet<'b>(&self, ignored: &'b Notes) -> Node<'b>
    where
        'a: 'b,
    {
        Node {
            json: self.json,
            path: String::new(),
            section: self.section,
            notes: ignored,
        }
    }

    pub(super) fn kind(&self) -> Kind {
        match self.json.as_bytes().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::List,
            Some(b'"') => Kind::Text,
            Some(b't' | b'f') => Kind::Flag,
            Some(b'n') | None => Kind::Null,
            Some(_) => Kind::Number,
        }
    }

    pub(super) fn error(&self, problem: impl Display) {
        self.note(Severity::Error, self.section, problem);
    }

    pub(super) fn warn(&self, section: &'static str, problem: impl Display) {
        self.note(Severity::Warning, section, problem);
    }

    pub(super) fn note(&self, severity: Severity, section: &'static str, problem: impl Display) {
        self.notes.add(severity, &self.path, section, problem);
    }

    /// The string, if this is one.
    pub(super) fn as_text(&self) -> Option<String> {
        (self.kind() == Kind::Text).then(|| serde_json::from_str(self.json).ok())?
    }

    /// A string, or a number as it is written.
    pub(super) fn text(&self) -> Option<String> {
        self.as_text().or_else(|| {
            self.error("must be a string");
            (self.kind() == Kind::Number).then(|| self.json.to_owned())
        })
    }

    /// A boolean, or a word or digit that plainly stands for one.
    pub(super) fn flag(&self) -> Option<bool> {
        if self.kind() != Kind::Flag {
            self.error("must be true or false");
        }
        match &*self.json.trim_matches('"').to_ascii_lowercase() {
            "true" | "yes" | "1" => Some(true),
            "false" | "no" | "0" => Some(false),
            _ => None,
        }
    }

    /// The items of an array. Any other value is taken as the only item.
    pub(super) fn items(&self) -> impl Iterator<Item = Self> {
        let items = serde_json::from_str::<Vec<&RawValue>>(self.json).ok();
        let alone = items.is_none().then(|| {
            self.error("must be an array");
            self.clone()
        });
        let listed = items.into_iter().flatten().enumerate();
        listed
            .map(|(place, json)| self.child(format_args!("[{place}]"), json.get()))
            .chain(alone)
    }

    pub(super) fn texts(&self) -> Vec<String> {
        self.items().filter_map(|item| item.text()).collect()
    }

    /// An object with free-form content.
    pub(super) fn metadata(&self) -> Option<Metadata> {
        let read = serde_json::from_str(self.json);
        read.inspect_err(|error| match self.kind() {
            Kind::Object => self.error(error),
            _ => self.error("must be an object"),
        })
        .ok()
    }

    /// The members of an object whose names are the author's own, repeats included.
    pub(super) fn entries(&self) -> Option<Vec<(String, Self)>> {
        let read = serde_json::Deserializer::from_str(self.json).deserialize_map(Entries);
        let entries = read.inspect_err(|_| self.error("must be an object")).ok()?;
        let dot = if self.path.is_empty() { "" } else { "." };
        let mut seen = HashSet::new();
        let entry = |(key, json): (String, &'a RawValue)| {
            let node = self.child(format_args!("{dot}{}", Shown(&key)), json.get());
            if !seen.insert(key.clone()) {
                node.note(Severity::Error, "5.5", "appears more than once");
            }
            (key, node)
        };
        Some(entries.into_iter().map(entry).collect())
    }

    /// An object that `section` defines.
    pub(super) fn object(&self, section: &'static str) -> Option<Object<'a>> {
        let node = Self {
            section,
            ..self.clone()
        };
        let member = |(key, node)| Member {
            key,
            node,
            taken: Cell::new(false),
        };
        let members = node.entries()?.into_iter().map(member).collect();
        Some(Object { node, members })
    }

    fn child(&self, step: fmt::Arguments<'_>, json: &'a str) -> Self {
        let path = self
            .notes
            .0
            .as_ref()
            .map(|_| format!("{}{step}", self.path));
        Self {
            json,
            path: path.unwrap_or_default(),
            ..*self
        }
    }
}

pub(super) struct Object<'a> {
    pub(super) node: Node<'a>,
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    key: String,
    node: Node<'a>,
    taken: Cell<bool>,
}

impl<'a> Object<'a> {
    /// Every value under this name, in any case and with any separators. `null` is no value.
    pub(super) fn all(&self, name: &str) -> Vec<Node<'a>> {
        let (mut found, mut exact) = (Vec::new(), Vec::new());
        for Member { key, node, taken } in self.members.iter().filter(|m| same_word(&m.key, name)) {
            if !taken.replace(true) && key != name {
                node.note(
                    Severity::Error,
                    "5.5",
                    format_args!("must be spelled {name}"),
                );
            }
            if node.kind() != Kind::Null {
                (if key == name { &mut exact } else { &mut found }).push(node.clone());
            }
        }
        // The one that a strict reader would see comes last.
        found.append(&mut exact);
        found
    }

    pub(super) fn get(&self, name: &str) -> Option<Node<'a>> {
        self.all(name).pop()
    }

    /// A member that must be there and, if it is a string or an array, must not be empty.
    pub(super) fn required(&self, name: &str) -> Option<Node<'a>> {
        let found = self.get(name);
        match &found {
            None => self.at(name).error("is required"),
            Some(node) if node.json == r#""""# => node.error("must not be empty"),
            Some(node)
                if node
                    .json
                    .strip_prefix('[')
                    .is_some_and(|rest| rest.trim() == "]") =>
            {
                node.note(Severity::Error, "5.7", "needs at least one item");
            }
            Some(_) => {}
        }
        found
    }

    pub(super) fn text(&self, name: &str) -> String {
        self.get(name)
            .and_then(|node| node.text())
            .unwrap_or_default()
    }

    pub(super) fn required_text(&self, name: &str) -> String {
        self.required(name)
            .and_then(|node| node.text())
            .unwrap_or_default()
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.get(name)?.flag()
    }

    /// The place of a member, whether or not it is there.
    pub(super) fn at(&self, name: &str) -> Node<'a> {
        let dot = if self.node.path.is_empty() { "" } else { "." };
        self.node.child(format_args!("{dot}{name}"), "null")
    }

    /// Notes the members that nothing has asked for.
    pub(super) fn finish(self) {
        for member in self.members.iter().filter(|member| !member.taken.get()) {
            member
                .node
                .warn("5.7", "is not in the specification, so clients ignore it");
        }
    }
}

/// Whether two names differ only in case and separators, as `json-rpc` and `JSONRPC` do.
pub(super) fn same_word(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        let letters = name.bytes().filter(|byte| !b"_-+ ".contains(byte));
        letters.map(|letter| letter.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// Text from a card, made safe and short enough to print.
pub(super) struct Shown<'a>(pub(super) &'a str);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.char_indices().nth(SHOWN_CHARACTERS) {
            Some((cut, _)) => write!(f, "{}…", self.0[..cut].escape_debug()),
            None => self.0.escape_debug().fmt(f),
        }
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
