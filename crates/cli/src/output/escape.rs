//! Keeping a stranger's text from acting on a terminal, or from posing as a line of ours.

use std::fmt::Write;

/// Text for one line. Marks that reorder a line are escaped too, since names and ids go here.
pub(crate) fn line(text: &str) -> String {
    escape(text, |c| {
        is_active(c) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    })
}

/// Text that keeps its lines and tabs. It may be a chunk that ends between a CR and its LF.
pub(crate) fn lines(text: &str) -> String {
    let text = text
        .strip_suffix('\r')
        .unwrap_or(text)
        .replace("\r\n", "\n");
    escape(&text, |c| is_active(c) && !matches!(c, '\n' | '\t'))
}

/// The same JSON value. Its grammar keeps the first 32 controls out of strings, and not the others.
pub(crate) fn json(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character > ' ' && is_active(character) {
            true => _ = write!(safe, "\\u{:04x}", u32::from(character)),
            false => safe.push(character),
        }
    }
    safe
}

/// One word of a command line for the user to paste.
pub(crate) fn word(text: &str) -> String {
    let text = line(text);
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}')
}

fn escape(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unsafe(character) {
            true => safe.extend(character.escape_default()),
            false => safe.push(character),
        }
    }
    safe
}
