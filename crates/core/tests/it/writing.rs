//! Writing ProtoJSON.

use a2akit_core::{
    AgentCard, Event, ListTasksResponse, Part, StreamResponse, Task, TaskSnapshot, Timestamp,
    ToJson, from_json,
};
use serde_json::{Value, json};

use crate::arbitrary::{self, seeds};

fn written(value: &impl ToJson) -> Value {
    serde_json::from_str(&value.to_json()).unwrap()
}

#[test]
fn a_task_reads_back_as_it_was_written() {
    for mut rng in seeds() {
        let task = arbitrary::task(&mut rng);
        assert!(!task.to_json().contains('\n'));
        assert_eq!(from_json::<Task>(&task.to_json()).unwrap(), task);
    }
}

#[test]
fn serde_and_the_fast_writer_agree() {
    for mut rng in seeds() {
        let task = arbitrary::task(&mut rng);
        let value = serde_json::to_value(&task).unwrap();
        assert_eq!(written(&task), value);
        assert_eq!(serde_json::from_value::<Task>(value).unwrap(), task);
    }
}

#[test]
fn a_snapshot_shows_the_same_in_every_form() {
    for mut rng in seeds() {
        let mut task = arbitrary::task(&mut rng);
        let encoded = TaskSnapshot::encoded(task.clone(), None);
        let forms = [encoded.compact(), encoded, task.clone().into()];
        let (length, artifacts) = (rng.usize(..8), rng.bool());
        task.history
            .drain(..task.history.len().saturating_sub(length));
        task.artifacts.retain(|_| artifacts);
        for mut form in forms.map(|form| form.with_history_length(Some(length as i32))) {
            if !artifacts {
                form = form.without_artifacts();
            }
            assert_eq!(form.to_json(), task.to_json());
            assert_eq!(form.into_task(), task);
        }
    }
}

#[test]
fn every_reader_of_an_event_gets_the_same_json() {
    for mut rng in seeds() {
        let item = StreamResponse::Message(arbitrary::message(&mut rng));
        let event = Event::from(item.clone());
        assert!((0..3).all(|_| event.to_json() == item.to_json()));
    }
}

#[test]
fn required_members_are_written_when_empty() {
    let page = json!({"tasks": [], "nextPageToken": "", "pageSize": 0, "totalSize": 0});
    assert_eq!(written(&ListTasksResponse::default()), page);
    let card = written(&AgentCard::default());
    for list in ["skills", "supportedInterfaces", "defaultInputModes"] {
        assert_eq!(card[list], json!([]));
    }
    assert!(card.get("signatures").is_none());
}

#[test]
fn empty_content_survives() {
    assert_eq!(Part::text("").to_json(), r#"{"text":""}"#);
    assert_eq!(Part::raw(Vec::new()).to_json(), r#"{"raw":""}"#);
    assert_eq!(Part::data(Value::Null).to_json(), r#"{"data":null}"#);
}

#[test]
fn times_are_utc_with_zero_three_six_or_nine_decimals() {
    let at = |nanos| Timestamp::new(1_800_000_000, nanos).unwrap().to_string();
    assert_eq!(at(0), "2027-01-15T08:00:00Z");
    assert_eq!(at(500_000_000), "2027-01-15T08:00:00.500Z");
    assert_eq!(at(1000), "2027-01-15T08:00:00.000001Z");
    assert_eq!(at(10), "2027-01-15T08:00:00.000000010Z");
}

#[test]
fn a_long_text_is_escaped_in_little_more_room_than_it_takes() {
    for unit in ["é€😀\"\\\n\u{1}x", "\"", "plain"] {
        let text = unit.repeat((4 << 20) / unit.len());
        let json = text.to_json();
        assert!(json == serde_json::to_string(&text).unwrap());
        assert!(json.capacity() < 3 * json.len());
    }
}
