//! The forms of a card that signers sign.

use std::borrow::Cow;
use std::fmt;

use super::schema::{CARD, Field, Presence, Shape, spells};
use crate::json::{Json, Member};

/// Each pointer repeats the keys above it, so a small card could make a huge list of them.
const MAX_POINTER_BYTES: usize = 256 * 1024;

/// A form of a card, with the JSON Pointers of what it leaves out.
pub(super) struct Reduced<'a> {
    pub json: Json<'a>,
    pub dropped: Vec<String>,
}

/// The form of §8.4.1: the members of protocol 1.0, with defaults written or left out by the rules
/// of field presence. What is dropped is the members that 1.0 does not define.
pub(super) fn specified<'a>(card: &Json<'a>) -> Result<Reduced<'a>, String> {
    let mut unknown = Pointers::default();
    let json = normalize(card, CARD, &Path::Root, &mut unknown)?;
    Ok(Reduced {
        json,
        dropped: unknown.list,
    })
}

/// The form that the official SDKs sign: the specified form with every empty value removed, from
/// the bottom up. What is dropped is only what meant something, so not an empty description.
pub(super) fn pruned<'a>(specified: &Json<'a>) -> Result<Reduced<'a>, String> {
    let mut lost = Pointers::default();
    let json = prune(specified, CARD, &Path::Root, &mut lost)?;
    Ok(Reduced {
        json,
        dropped: lost.list,
    })
}

fn normalize<'a>(
    value: &Json<'a>,
    shape: Shape,
    path: &Path<'_>,
    unknown: &mut Pointers,
) -> Result<Json<'a>, String> {
    Ok(match (shape, value) {
        (Shape::Message(fields), Json::Object(members)) => {
            Json::Object(normalize_message(members, fields, path, unknown)?)
        }
        (Shape::List(inner), Json::Array(items)) => {
            let mut normal = Vec::with_capacity(items.len());
            for (index, item) in items.iter().enumerate() {
                normal.push(normalize(item, *inner, &Path::Item(path, index), unknown)?);
            }
            Json::Array(normal)
        }
        (Shape::Map(inner), Json::Object(members)) => {
            let mut normal = Vec::with_capacity(members.len());
            for (key, value) in members {
                let value = normalize(value, *inner, &Path::Member(path, key), unknown)?;
                normal.push((key.clone(), value));
            }
            Json::Object(normal)
        }
        // A value of the wrong type stays, so that it is signed, and refused when the card is read.
        _ => value.clone(),
    })
}

fn normalize_message<'a>(
    members: &[Member<'a>],
    fields: &[Field],
    path: &Path<'_>,
    unknown: &mut Pointers,
) -> Result<Vec<Member<'a>>, String> {
    let mut normal = Vec::with_capacity(fields.len());
    let mut known = 0;
    for &Field(name, presence, shape) in fields {
        let path = Path::Member(path, name);
        let mut spellings = members.iter().filter(|(key, _)| spells(key, name));
        let value = spellings.next().map(|(_, value)| value);
        if spellings.next().is_some() {
            return Err(format!("{:?} appears in two spellings", path.to_string()));
        }
        known += usize::from(value.is_some());
        let value = match (value, presence) {
            (None | Some(Json::Null), Presence::Required) => &default_of(shape),
            (None | Some(Json::Null), _) => continue,
            (Some(value), Presence::Implicit) if *value == default_of(shape) => continue,
            (Some(value), _) => value,
        };
        normal.push((
            Cow::Borrowed(name),
            normalize(value, shape, &path, unknown)?,
        ));
    }
    if known < members.len() {
        let is_unknown = |key: &str| !fields.iter().any(|field| spells(key, field.0));
        for (key, _) in members.iter().filter(|(key, _)| is_unknown(key)) {
            unknown.push(&Path::Member(path, key))?;
        }
    }
    Ok(normal)
}

fn default_of<'a>(shape: Shape) -> Json<'a> {
    match shape {
        Shape::Text => Json::String(Cow::Borrowed("")),
        Shape::Flag => Json::Bool(false),
        Shape::List(_) => Json::Array(Vec::new()),
        Shape::Free | Shape::Map(_) | Shape::Message(_) => Json::Object(Vec::new()),
    }
}

fn prune<'a>(
    value: &Json<'a>,
    shape: Shape,
    path: &Path<'_>,
    lost: &mut Pointers,
) -> Result<Json<'a>, String> {
    let mut keep = |child: &Json<'a>, key: &str, path: Path<'_>| {
        let lost_before = lost.list.len();
        let rest = prune(child, shape.within(key), &path, lost)?;
        if !rest.is_empty() {
            return Ok(Some(rest));
        }
        lost.list.truncate(lost_before);
        let is_unset_field = matches!(shape, Shape::Message(_)) && child.is_empty();
        if !is_unset_field {
            lost.push(&path)?;
        }
        Ok::<_, String>(None)
    };
    Ok(match value {
        Json::Array(items) => {
            let mut kept = Vec::with_capacity(items.len());
            for (index, item) in items.iter().enumerate() {
                kept.extend(keep(item, "", Path::Item(path, index))?);
            }
            Json::Array(kept)
        }
        Json::Object(members) => {
            let mut kept = Vec::with_capacity(members.len());
            for (key, value) in members {
                kept.extend(keep(value, key, Path::Member(path, key))?.map(|v| (key.clone(), v)));
            }
            Json::Object(kept)
        }
        scalar => scalar.clone(),
    })
}

#[derive(Default)]
struct Pointers {
    list: Vec<String>,
    bytes: usize,
}

impl Pointers {
    fn push(&mut self, path: &Path<'_>) -> Result<(), String> {
        let pointer = path.to_string();
        self.bytes += pointer.len();
        if self.bytes > MAX_POINTER_BYTES {
            return Err("it has too many empty or unknown members".into());
        }
        self.list.push(pointer);
        Ok(())
    }
}

/// A JSON Pointer that costs nothing until it is printed.
enum Path<'p> {
    Root,
    Item(&'p Self, usize),
    Member(&'p Self, &'p str),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Item(parent, index) => write!(f, "{parent}/{index}"),
            Self::Member(parent, key) => {
                write!(f, "{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
            }
        }
    }
}
