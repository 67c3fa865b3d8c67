//! A message of protocol 1.0, as protobuf or as JSON, which must survive both forms.
#![no_main]

use std::fmt::Debug;

use a2akit::grpc::wire::{Message, decode, encode};
use a2akit::{
    AgentCard, ListTasksRequest, ListTasksResponse, SendMessageRequest, StreamResponse, ToJson,
    from_json,
};
use a2akit_fuzz::check_json;
use bytes::Bytes;
use serde::de::DeserializeOwned;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = Bytes::copy_from_slice(input);
    check::<AgentCard>(&input);
    check::<ListTasksRequest>(&input);
    check::<ListTasksResponse>(&input);
    check::<SendMessageRequest>(&input);
    check::<StreamResponse>(&input);
});

fn check<M: Message + ToJson + DeserializeOwned + Debug>(input: &Bytes) {
    let from_text = || from_json(str::from_utf8(input).ok()?).ok();
    let Some(message) = decode::<M>(input).ok().or_else(from_text) else {
        return;
    };
    check_json(&message);
    // Protobuf holds numbers as doubles, so only the second trip must change nothing.
    let once: M = decode(&encode(&message).into()).unwrap();
    let twice: M = decode(&encode(&once).into()).unwrap();
    assert_eq!(twice.to_json(), once.to_json());
}
