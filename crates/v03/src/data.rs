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
    let (mut object, mut marked) = (Metadata::default(), metadata.clone().unwrap_or_default());
    object.insert(VALUE, data.clone());
    marked.insert(MARK, Value::Bool(true));
    (object, Cow::Owned(Some(marked)))
}

/// Undoes [`wrap`]. Any other part stays as it is.
pub(crate) fn unwrap(part: &mut Part) {
    let (Content::Data(data), Some(metadata)) = (&part.content, &part.metadata) else {
        return;
    };
    if !metadata.as_json().as_str().contains(MARK) {
        return;
    }
    let mut rest = metadata.clone();
    if (rest.remove(MARK)).is_some_and(|mark| mark.as_str() == "true")
        && let Ok(mut object) = Metadata::try_from(data.clone())
        && let Some(value) = object.remove(VALUE)
        && object.is_empty()
    {
        part.content = Content::Data(value);
        part.metadata = (!rest.is_empty()).then_some(rest);
    }
}
