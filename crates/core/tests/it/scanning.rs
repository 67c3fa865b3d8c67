//! The fast reader against serde.

use std::fmt::Debug;

use a2akit_core::json_support::{Field, Scanner};
use a2akit_core::{
    MAX_LIST_ITEMS, Message, SendMessageRequest, StreamResponse, Task, ToJson, from_json,
};
use fastrand::Rng;
use serde_json::Value;

use crate::arbitrary::{self, seeds};

/// Says whether the text could be scanned.
fn agrees<T: Field + PartialEq + Debug>(text: &str) -> bool {
    let scanned = Scanner::whole(text, T::scan);
    if scanned.is_some() {
        assert_eq!(scanned, from_json(text).ok(), "{text}");
    }
    scanned.is_some()
}

fn damage(rng: &mut Rng, text: &str) -> String {
    let pieces = [
        "", ",", ":", "\"", "\\", "{", "}", "[", "]", " ", "\n", "\u{b}", "\0", "null", "0", "=",
    ];
    let from = text.floor_char_boundary(rng.usize(..=text.len()));
    let to = text.floor_char_boundary(from + rng.usize(..3));
    [
        &text[..from],
        pieces[rng.usize(..pieces.len())],
        &text[to..],
    ]
    .concat()
}

#[test]
fn usual_json_is_scanned_in_any_order_and_layout() {
    let mut scanned = 0;
    for mut rng in seeds() {
        let text = arbitrary::task(&mut rng).to_json();
        let sorted: Value = serde_json::from_str(&text).unwrap();
        let is_usual = agrees::<Task>(&text);
        assert_eq!(agrees::<Task>(&format!("{sorted:#}\r\n")), is_usual);
        scanned += usize::from(is_usual);
    }
    // The others have an empty id or `null` as their data.
    assert!(scanned > 200, "{scanned}");
}

#[test]
fn damaged_json_is_never_scanned_into_what_serde_would_not_read() {
    for mut rng in seeds() {
        let text = StreamResponse::Message(arbitrary::message(&mut rng)).to_json();
        for _ in 0..40 {
            agrees::<StreamResponse>(&damage(&mut rng, &text));
        }
    }
}

#[test]
fn repeated_and_unset_members_are_read_as_serde_reads_them() {
    let members = [
        r#""taskId":"t""#,
        r#""taskId":"""#,
        r#""taskId":null"#,
        r#""role":"ROLE_USER""#,
        r#""role":"ROLE_UNSPECIFIED""#,
        r#""metadata":{"a":1}"#,
        r#""metadata":null"#,
        r#""metadata":[]"#,
        r#""parts":[{"text":"a"}]"#,
        r#""parts":[{"text":"a","url":"b"}]"#,
        r#""parts":[{"raw":"a\/8="}]"#,
        r#""parts":[{}]"#,
        r#""parts":[]"#,
    ];
    for first in members {
        for second in members {
            agrees::<SendMessageRequest>(&format!(r#"{{"message":{{{first},{second}}}}}"#));
        }
    }
    assert!(!agrees::<StreamResponse>(r#"{"task":{},"message":{}}"#));
}

#[test]
fn a_list_over_the_limit_is_left_to_serde() {
    let listing = |count: usize| format!(r#"{{"extensions":[{}""]}}"#, r#""","#.repeat(count - 1));
    assert!(agrees::<Message>(&listing(MAX_LIST_ITEMS)));
    assert!(!agrees::<Message>(&listing(MAX_LIST_ITEMS + 1)));
}
