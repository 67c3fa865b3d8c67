//! A task that is stored as its JSON, written as protobuf with no `Task` in between.
//!
//! The numbers are those of [`tables`](super::tables), and a test holds the two together.

use a2akit_core::json_support::{self, Scanner};
use a2akit_core::{Metadata, Part, Role, TaskState, Timestamp};

use super::{Field, Writer};

/// Writes members of a task's JSON, each of which is followed by a comma.
pub(super) fn write_task_members(members: &str, out: &mut Writer) {
    let written = Scanner::whole(members, |json| {
        while !json.is_empty() {
            task(json, out)?;
            json.eat(",");
        }
        Some(())
    });
    written.expect("a task reads back as it was written");
}

/// Each function copies one member of the object that it is named after.
macro_rules! members {
    ($($name:ident { $($number:literal $key:literal => $copy:expr,)* })*) => {$(
        fn $name(json: &mut Scanner<'_>, out: &mut Writer) -> Option<()> {
            $(if json.key($key) {
                return $copy($number, json, out);
            })*
            None
        }
    )*};
}

members! {
    task {
        1 "id" => text,
        2 "contextId" => text,
        3 "status" => object(status),
        4 "artifacts" => list(object(artifact)),
        5 "history" => list(object(message)),
        6 "metadata" => typed::<Metadata>,
    }
    status {
        1 "state" => typed::<TaskState>,
        2 "message" => object(message),
        3 "timestamp" => typed::<Timestamp>,
    }
    message {
        1 "messageId" => text,
        2 "contextId" => text,
        3 "taskId" => text,
        4 "role" => typed::<Role>,
        5 "parts" => list(part),
        6 "metadata" => typed::<Metadata>,
        7 "extensions" => list(text),
        8 "referenceTaskIds" => list(text),
    }
    artifact {
        1 "artifactId" => text,
        2 "name" => text,
        3 "description" => text,
        4 "parts" => list(part),
        5 "metadata" => typed::<Metadata>,
        6 "extensions" => list(text),
    }
}

/// Copies one value, as the field with this number.
trait Copier: Fn(u32, &mut Scanner<'_>, &mut Writer) -> Option<()> {}

impl<F: Fn(u32, &mut Scanner<'_>, &mut Writer) -> Option<()>> Copier for F {}

fn text(number: u32, json: &mut Scanner<'_>, out: &mut Writer) -> Option<()> {
    json.string().map(|text| out.text(number, &text))
}

/// Only a part that is more than its text is built.
fn part(number: u32, json: &mut Scanner<'_>, out: &mut Writer) -> Option<()> {
    let start = *json;
    match json.sole_member(|json| json.key("text").then(|| json.string())?) {
        Some(text) => out.nested(number, |out| out.text(1, &text)),
        None => {
            *json = start;
            typed::<Part>(number, json, out)?;
        }
    }
    Some(())
}

fn typed<T>(number: u32, json: &mut Scanner<'_>, out: &mut Writer) -> Option<()>
where
    T: Field + json_support::Field,
{
    let start = *json;
    let value = T::scan(json).or_else(|| {
        *json = start;
        json.by_serde()
    });
    value.map(|value| Field::write(&value, number, out))
}

fn object(member: impl Fn(&mut Scanner<'_>, &mut Writer) -> Option<()>) -> impl Copier {
    move |number: u32, json: &mut Scanner<'_>, out: &mut Writer| {
        out.nested(number, |out| json.object(|json| member(json, out)))
    }
}

fn list(item: impl Copier) -> impl Copier {
    move |number: u32, json: &mut Scanner<'_>, out: &mut Writer| {
        json.array(|json| item(number, json, out))
    }
}
