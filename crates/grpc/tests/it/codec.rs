//! Protobuf at its edges.

use a2akit_core::{
    Error, ErrorKind, Json, ListTasksRequest, MAX_JSON_DEPTH, Message, Part, SendMessageRequest,
    StreamResponse, Task, from_json,
};
use a2akit_grpc::wire::{decode, encode};
use bytes::Bytes;
use fastrand::Rng;
use prost::encoding::encode_varint;

use crate::support::random_json;

fn nested(number: u8, content: &[u8]) -> Vec<u8> {
    let mut field = vec![number << 3 | 2];
    encode_varint(content.len() as u64, &mut field);
    [&field, content].concat()
}

/// The error for a request whose second part is this.
fn refused_part(part: &[u8]) -> Error {
    let parts = [nested(5, &nested(1, b"fine")), nested(5, part)].concat();
    decode::<SendMessageRequest>(&nested(2, &parts).into()).unwrap_err()
}

fn through_protobuf(json: &str) -> String {
    let json: Json = from_json(json).unwrap();
    decode::<Json>(&encode(&json).into()).unwrap().to_string()
}

#[test]
fn any_json_comes_back_as_the_same_text() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let json = Json::from(random_json(&mut rng, 5));
        assert_eq!(through_protobuf(json.as_str()), json.as_str());
    }
}

#[test]
fn whole_numbers_are_integers_as_far_as_a_double_holds_them() {
    let exact = "[0,-1,0.5,-0.0,1e+300,9007199254740992,-9223372036854775808,10000000000000000000]";
    assert_eq!(through_protobuf(exact), exact);
    assert_eq!(
        through_protobuf("[2.0,9007199254740993]"),
        "[2,9007199254740992]"
    );
}

#[test]
fn lengths_are_right_on_both_sides_of_every_varint_boundary() {
    for boundary in [1 << 7, 1 << 12, 1 << 14, 1 << 21] {
        for length in boundary - 12..=boundary {
            let file = vec![7; length];
            let request = SendMessageRequest::from(Message {
                parts: vec![Part::raw(file.clone())],
                ..Message::default()
            });
            assert!(
                encode(&request) == nested(2, &nested(5, &nested(2, &file))),
                "{length}"
            );
        }
    }
}

#[test]
fn a_file_shares_the_buffer_only_if_it_is_most_of_it() {
    let shares = |padding: usize| {
        let part = Part::raw(vec![1; 1 << 20]).with_filename("x".repeat(padding));
        let buffer = Bytes::from(encode(&part));
        let read: Part = decode(&buffer).unwrap();
        (buffer.as_ptr_range()).contains(&read.as_raw().unwrap().as_ptr())
    };
    assert!(shares(100));
    assert!(!shares(1 << 20));
}

#[test]
fn nesting_has_the_limit_that_json_has() {
    let lists = |depth| (0..depth).fold(vec![8, 0], |value, _| nested(6, &nested(1, &value)));
    let deepest = decode::<Json>(&lists(MAX_JSON_DEPTH).into()).unwrap();
    assert_eq!(from_json::<Json>(deepest.as_str()).unwrap(), deepest);
    for depth in [MAX_JSON_DEPTH + 1, 20_000] {
        let error = refused_part(&nested(4, &lists(depth)));
        assert_eq!(error.kind(), ErrorKind::InvalidParams);
        assert_eq!(
            error.message(),
            "message.parts[1].data: nested more than 64 levels deep"
        );
    }
}

#[test]
fn a_bad_field_is_named() {
    use ErrorKind::{InvalidParams, Parse};
    let not_a_number = [&[2 << 3 | 1][..], &f64::NAN.to_le_bytes()].concat();
    let twice = [nested(1, b""), nested(5, b""), nested(5, b"")].concat();
    let cases: [(&[u8], _, _, _); 8] = [
        (&nested(7, b"\xff"), Parse, ".mediaType", "not UTF-8"),
        (
            &[1 << 3, 1],
            InvalidParams,
            ".text",
            "expected a message, string or bytes",
        ),
        (&nested(4, &not_a_number), InvalidParams, ".data", "NaN"),
        (&twice, InvalidParams, ".metadata", "more than once"),
        (&[], InvalidParams, "", "exactly one of"),
        (&[1 << 3 | 2, 9, 1], Parse, "", "ends in the middle"),
        (&[1 << 3 | 3], Parse, "", "wire type"),
        (&[0, 0], Parse, "", "field number"),
    ];
    for (part, kind, field, problem) in cases {
        let error = refused_part(part);
        assert_eq!(error.kind(), kind, "{error}");
        assert_eq!(
            error.violations()[0].field,
            format!("message.parts[1]{field}")
        );
        assert!(error.message().contains(problem), "{error}");
    }
    let unknown_state = decode::<ListTasksRequest>(&vec![3 << 3, 9].into()).unwrap_err();
    assert_eq!(unknown_state.message(), "status: 9 is not a TaskState");
}

#[test]
fn unknown_fields_are_skipped_and_repeated_messages_merge() {
    let unknown = [
        &[14 << 3, 1, 13 << 3 | 5, 0, 0, 0, 0][..],
        &nested(15, b"new"),
    ]
    .concat();
    let first = nested(1, &[nested(1, b"t"), unknown].concat());
    let second = nested(1, &nested(2, b"c"));
    let expected = Task {
        id: "t".into(),
        context_id: "c".into(),
        ..Task::default()
    };
    let read: StreamResponse = decode(&[first, second].concat().into()).unwrap();
    assert_eq!(read, expected.into());
}

#[test]
fn explicit_zeros_mean_no_filter() {
    let zeros = [nested(2, b""), vec![3 << 3, 0]].concat();
    assert_eq!(
        decode::<ListTasksRequest>(&zeros.into()).unwrap(),
        ListTasksRequest::default()
    );
}

#[test]
fn damaged_messages_are_refused_or_read_consistently() {
    let mut rng = Rng::with_seed(2);
    let mut refused = 0;
    for _ in 0..5000 {
        let parts = vec![Part::data(random_json(&mut rng, 3)), Part::text("é")];
        let message = Message {
            message_id: "m".into(),
            ..parts.into()
        };
        let mut bytes = encode(&SendMessageRequest::from(message));
        for _ in 0..rng.u8(1..4) {
            let place = rng.usize(..bytes.len());
            bytes[place] = rng.u8(..);
        }
        match decode::<SendMessageRequest>(&bytes.into()) {
            Ok(read) => assert_eq!(
                decode::<SendMessageRequest>(&encode(&read).into()).unwrap(),
                read
            ),
            Err(_) => refused += 1,
        }
    }
    assert!((500..4500).contains(&refused), "{refused}");
}
