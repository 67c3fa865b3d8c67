//! Reading everything that ProtoJSON allows, and refusing the rest by name.

use a2akit_core::{
    ErrorKind, ListTasksRequest, MAX_JSON_DEPTH, Message, Operation, Part, Request, Task,
    TaskState, Timestamp, ToJson, from_json,
};

use crate::arbitrary::{self, seeds};

#[test]
fn other_spellings_read_as_the_usual_one() {
    let usual = r#"{"messageId":"m","role":"ROLE_AGENT","parts":[{"text":"a","mediaType":"b"}]}"#;
    let other = r#"{"message_id":"m","role":2,"task_id":null,"metadata":null,"extensions":null,
        "later":{"x":[1]},"parts":[{"url":null,"text":"\u0061","media_type":"b","later":1}]}"#;
    assert_eq!(from_json::<Message>(other).unwrap().to_json(), usual);
}

#[test]
fn integers_may_be_quoted_or_written_as_floats() {
    let size = |text: &str| from_json::<ListTasksRequest>(&format!(r#"{{"pageSize":{text}}}"#));
    for ten in ["10", r#""10""#, "10.0", "1e1", r#""1e1""#] {
        assert_eq!(size(ten).unwrap().page_size, Some(10), "{ten}");
    }
    for wrong in ["1.5", "2147483648", "true", r#""ten""#, r#""""#, "[1]"] {
        assert_eq!(size(wrong).unwrap_err().violations()[0].field, "pageSize");
    }
}

#[test]
fn base64_has_either_alphabet_and_any_padding() {
    for text in ["+/8=", "+/8", "-_8=", "-_8", r"+\/8="] {
        let part: Part = from_json(&format!(r#"{{"raw":"{text}"}}"#)).unwrap();
        assert_eq!(part, Part::raw(vec![0xfb, 0xff]), "{text}");
    }
}

#[test]
fn times_may_have_an_offset_and_must_have_a_zone() {
    let time: Timestamp = "2027-01-15T10:30:00.25+02:30".parse().unwrap();
    assert_eq!(time.to_string(), "2027-01-15T08:00:00.250Z");
    for wrong in ["2027-01-15T08:00:00", "2027-01-15", "0000-01-01T00:00:00Z"] {
        assert!(wrong.parse::<Timestamp>().is_err(), "{wrong}");
    }
}

#[test]
fn every_state_has_a_name_and_a_number() {
    let names = "UNSPECIFIED SUBMITTED WORKING COMPLETED FAILED CANCELED INPUT_REQUIRED REJECTED \
                 AUTH_REQUIRED";
    for (number, name) in names.split(' ').enumerate() {
        let state: TaskState = from_json(&number.to_string()).unwrap();
        assert_eq!(state.to_json(), format!("\"TASK_STATE_{name}\""));
    }
    assert!(from_json::<TaskState>("9").is_err());
}

#[test]
fn a_wrong_request_names_its_field() {
    let cases = [
        (r#"{}"#, "message"),
        (r#"{"message":[]}"#, "message"),
        (r#"{"message":{"messageId":7}}"#, "message.messageId"),
        (r#"{"message":{"role":"user"}}"#, "message.role"),
        (r#"{"message":{"metadata":[]}}"#, "message.metadata"),
        (r#"{"message":{"parts":[{}]}}"#, "message.parts[0]"),
        (
            r#"{"message":{"parts":[{"text":"","url":""}]}}"#,
            "message.parts[0]",
        ),
        (
            r#"{"message":{"parts":[{"text":""},{"raw":"!"}]}}"#,
            "message.parts[1].raw",
        ),
        (r#"{"message":{"messageId":"m","role":1}}"#, "message.parts"),
    ];
    for (params, field) in cases {
        let read = Request::from_json(Operation::SendMessage, params);
        let error = read.and_then(|request| request.validate()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidParams, "{params}");
        assert_eq!(error.violations()[0].field, field, "{params}");
    }
}

#[test]
fn data_nests_to_the_stated_depth_and_no_further() {
    let nested = |depth| format!(r#"{{"data":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    let deepest = nested(MAX_JSON_DEPTH);
    assert_eq!(from_json::<Part>(&deepest).unwrap().to_json(), deepest);
    for depth in [MAX_JSON_DEPTH + 1, 1_000_000] {
        let error = from_json::<Part>(&nested(depth)).unwrap_err();
        assert!(error.message().contains("64 levels"), "{error}");
    }
}

#[test]
fn an_error_does_not_repeat_a_long_input() {
    let long = format!(r#"{{"role":"{}"}}"#, "é".repeat(100_000));
    assert!(from_json::<Message>(&long).unwrap_err().message().len() < 1000);
}

#[test]
fn damaged_json_is_refused_or_reads_as_something_writable() {
    for mut rng in seeds() {
        let mut text: Vec<char> = arbitrary::task(&mut rng).to_json().chars().collect();
        let place = rng.usize(..text.len());
        text[place] = rng.choice(['"', '{', ']', ',', ':', '0', '\\']).unwrap();
        match from_json::<Task>(&String::from_iter(text)) {
            Ok(task) => assert_eq!(from_json::<Task>(&task.to_json()).unwrap(), task),
            Err(error) => {
                assert!([ErrorKind::Parse, ErrorKind::InvalidParams].contains(&error.kind()));
            }
        }
    }
}

#[test]
fn a_file_may_have_escapes_but_nothing_that_is_not_base64() {
    let read = |raw: &str| from_json::<a2akit_core::Part>(&format!(r#"{{"raw":{raw}}}"#));
    let escaped = read(r#""\u0061\/8=""#).unwrap();
    assert_eq!(escaped.as_raw().unwrap()[..], [0x6b, 0xff]);
    for wrong in ["\"a\n/8=\"", r#""a\n/8=""#, r#""\ud800""#, "[107,255]"] {
        assert!(read(wrong).is_err(), "{wrong}");
    }
}
