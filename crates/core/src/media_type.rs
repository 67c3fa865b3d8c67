//! Comparing media types, with wildcards.

/// Whether two media types or ranges have a type in common.
///
/// Case and parameters are ignored, either side may have wildcards, and a bare `text`, as many
/// cards have it, stands for `text/*`.
///
/// ```
/// use a2akit_core::media_type::overlaps;
///
/// assert!(overlaps("image/*", "image/png"));
/// assert!(overlaps("text/plain", "Text/Plain; charset=utf-8"));
/// assert!(!overlaps("text/plain", "text/html"));
/// ```
pub fn overlaps(one: &str, other: &str) -> bool {
    let same = |a: &str, b: &str| a == "*" || b == "*" || a.eq_ignore_ascii_case(b);
    let (one, other) = (split(one), split(other));
    same(one.0, other.0) && same(one.1, other.1)
}

/// The first of `offered` that fits the best of `accepted`. An empty `accepted` takes anything.
pub fn choose<'a>(offered: &[&'a str], accepted: &[String]) -> Option<&'a str> {
    if accepted.is_empty() {
        return offered.first().copied();
    }
    let fitting = |wanted: &String| offered.iter().find(|offer| overlaps(offer, wanted));
    accepted.iter().find_map(fitting).copied()
}

fn split(media_type: &str) -> (&str, &str) {
    let essence = media_type.split(';').next().unwrap_or_default().trim();
    essence.split_once('/').unwrap_or((essence, "*"))
}
