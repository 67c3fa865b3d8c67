//! Data parts. 0.3 allows only objects, so any other value travels as `{"value": …}`, with a mark
//! in the part's metadata. The Python SDK does the same.

use std::borrow::Cow;

use a2akit_core::{Content, Json, Metadata, Part};
use serde_json::Value;

const MARK: &str = "data_part_compat";
const VALUE: &str = "value";

/// The object and the metadata that stand for a data part in 0.3.
pub(crate) fn wrap<'a>(
    data: &Json,
    metadata: &'a Option<Metadata>,
) -> (Metadata, Cow<'a, Option<Metadata>>) {
    if data.as_str().starts_with('{')
        && let Ok(object) = data.clone().try_into()
    {
        return (object, Cow::Borrowed(metadata));
    }
    let mut marked = metadata.as_ref().map(Metadata::to_map).unwrap_or_default();
    marked.insert(MARK.to_owned(), true.into());
    let object = Metadata::from_iter([(VALUE, data.parse::<Value>().unwrap_or_default())]);
    (object, Cow::Owned(Some(marked.into())))
}

/// Undoes [`wrap`]. Any other part stays as it is.
pub(crate) fn unwrap(part: &mut Part) {
    let (Content::Data(data), Some(metadata)) = (&part.content, &part.metadata) else {
        return;
    };
    if !metadata.as_json().as_str().contains(MARK) {
        return;
    }
    let mut rest = metadata.to_map();
    if rest.remove(MARK) == Some(true.into())
        && let Ok(Value::Object(mut object)) = data.parse()
        && let Some(value) = object.remove(VALUE)
        && object.is_empty()
    {
        part.content = Content::Data(value.into());
        part.metadata = (!rest.is_empty()).then(|| rest.into());
    }
}
