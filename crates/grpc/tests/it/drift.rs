//! The core types, the field tables and `proto/` describe the same 44 messages.

use std::collections::HashMap;
use std::fmt::Debug;

use a2akit_core::*;
use a2akit_grpc::wire;
use fastrand::Rng;
use prost::Message as _;
use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MapKey, MessageDescriptor, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::{POOL, random_json, random_text};

type Check = fn(&DynamicMessage, Fill);

macro_rules! checks {
    ($($name:ident),* $(,)?) => { &[$((stringify!($name), check::<$name>)),*] };
}

const CHECKS: &[(&str, Check)] = checks! {
    SendMessageConfiguration, Task, TaskStatus, Part, Message, Artifact, TaskStatusUpdateEvent,
    TaskArtifactUpdateEvent, AuthenticationInfo, AgentInterface, AgentCard, AgentProvider,
    AgentCapabilities, AgentExtension, AgentSkill, AgentCardSignature, TaskPushNotificationConfig,
    StringList, SecurityRequirement, SecurityScheme, ApiKeySecurityScheme, HttpAuthSecurityScheme,
    OAuth2SecurityScheme, OpenIdConnectSecurityScheme, MutualTlsSecurityScheme, OAuthFlows,
    AuthorizationCodeOAuthFlow, ClientCredentialsOAuthFlow, ImplicitOAuthFlow, PasswordOAuthFlow,
    DeviceCodeOAuthFlow, SendMessageRequest, GetTaskRequest, ListTasksRequest, ListTasksResponse,
    CancelTaskRequest, GetTaskPushNotificationConfigRequest,
    DeleteTaskPushNotificationConfigRequest, SubscribeToTaskRequest,
    ListTaskPushNotificationConfigsRequest, GetExtendedAgentCardRequest, SendMessageResponse,
    StreamResponse, ListTaskPushNotificationConfigsResponse,
};

#[derive(Clone, Copy, PartialEq)]
enum Fill {
    /// Every field, and of each `oneof` the member at this place.
    Every(usize),
    Some,
}

#[test]
fn every_field_has_the_json_and_protobuf_that_reflection_gives_it() {
    // No `oneof` has more than five members.
    for place in 0..5 {
        check_all(&mut Rng::with_seed(place as u64), Fill::Every(place));
    }
}

#[test]
fn random_messages_agree_with_reflection() {
    for seed in 0..40 {
        check_all(&mut Rng::with_seed(seed), Fill::Some);
    }
}

fn check_all(rng: &mut Rng, fill: Fill) {
    let file = POOL.get_file_by_name("a2a/v1/a2a.proto").unwrap();
    assert_eq!((file.messages().len(), CHECKS.len()), (44, 44));
    for descriptor in file.messages() {
        let same_name = |(name, _): &&(&str, Check)| name.eq_ignore_ascii_case(descriptor.name());
        let (_, check) = CHECKS.iter().find(same_name).unwrap();
        check(&message(&descriptor, rng, fill), fill);
    }
}

fn check<T>(reference: &DynamicMessage, fill: Fill)
where
    T: wire::Message + ToJson + Serialize + DeserializeOwned + PartialEq + Debug,
{
    let descriptor = prost_reflect::ReflectMessage::descriptor(reference);
    let (name, protobuf) = (descriptor.name(), reference.encode_to_vec());
    let json = whole_numbers(serde_json::to_value(reference).unwrap());

    let ours: T = wire::decode(&protobuf.clone().into()).expect(name);
    assert_eq!(ours, from_json(&json.to_string()).expect(name), "{name}");

    let written = wire::encode(&ours);
    let reread = DynamicMessage::decode(descriptor.clone(), &*written).expect(name);
    assert_eq!(&reread, reference, "{name}");

    // With fields left out the JSON differs on purpose: we write the required ones anyway.
    if fill != Fill::Some {
        // Reflection writes the entries of a map in any order.
        let sorted = |mut bytes: Vec<u8>| {
            bytes.sort_unstable();
            bytes
        };
        assert!(sorted(written) == sorted(protobuf), "{name}");
        let fast: serde_json::Value = serde_json::from_str(&ours.to_json()).unwrap();
        assert_eq!(fast, json, "{name}");
        assert_eq!(serde_json::to_value(&ours).unwrap(), json, "{name}");
    }
}

/// Reflection prints every number of a `Struct` as a float.
fn whole_numbers(json: serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Object};
    match json {
        Array(items) => items.into_iter().map(whole_numbers).collect(),
        Object(members) => (members.into_iter())
            .map(|(key, value)| (key, whole_numbers(value)))
            .collect(),
        _ => match json.as_f64() {
            Some(number) if number.fract() == 0.0 => (number as i64).into(),
            _ => json,
        },
    }
}

fn message(descriptor: &MessageDescriptor, rng: &mut Rng, fill: Fill) -> DynamicMessage {
    let known = match descriptor.full_name() {
        "google.protobuf.Value" => random_json(rng, 3),
        "google.protobuf.Struct" => serde_json::json!({ random_text(rng): random_json(rng, 2) }),
        "google.protobuf.Timestamp" => {
            let nanos = [0, 5_000_000, 7_000, 999_999_999][rng.usize(..4)];
            let time = Timestamp::new(rng.i64(-1_000_000_000..4_000_000_000), nanos);
            time.unwrap().to_string().into()
        }
        _ => return filled(descriptor, rng, fill),
    };
    DynamicMessage::deserialize(descriptor.clone(), known).unwrap()
}

fn filled(descriptor: &MessageDescriptor, rng: &mut Rng, fill: Fill) -> DynamicMessage {
    /// Our types hold these messages by value, so they are always written.
    const NEVER_ABSENT: [&str; 5] = ["status", "message", "artifact", "capabilities", "flows"];
    let mut message = DynamicMessage::new(descriptor.clone());
    let place = match fill {
        Fill::Every(place) => place,
        Fill::Some => rng.usize(..60),
    };
    for field in descriptor.fields() {
        let wanted = match field
            .containing_oneof()
            .filter(|oneof| !oneof.is_synthetic())
        {
            Some(oneof) => oneof.fields().nth(place % oneof.fields().len()) == Some(field.clone()),
            None => fill != Fill::Some || NEVER_ABSENT.contains(&field.name()) || rng.bool(),
        };
        if wanted {
            message.set_field(&field, field_value(&field, rng, fill));
        }
    }
    message
}

fn field_value(field: &FieldDescriptor, rng: &mut Rng, fill: Fill) -> Value {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            let value = single(&entry.map_entry_value_field().kind(), rng, fill);
            let key = MapKey::String(format!("k{}", random_text(rng)));
            Value::Map(HashMap::from([(key, value)]))
        }
        kind if field.is_list() => Value::List(
            (0..rng.u8(1..3))
                .map(|_| single(&kind, rng, fill))
                .collect(),
        ),
        // An `optional` field, or a member of a `oneof`, is there even when it is zero.
        Kind::Bool | Kind::Int32 | Kind::String | Kind::Bytes
            if field.supports_presence() && fill == Fill::Some && rng.bool() =>
        {
            field.default_value()
        }
        kind => single(&kind, rng, fill),
    }
}

fn single(kind: &Kind, rng: &mut Rng, fill: Fill) -> Value {
    match kind {
        Kind::Bool => Value::Bool(true),
        Kind::Int32 => Value::I32(rng.i32(..) | 1),
        Kind::String => Value::String(format!("s{}", random_text(rng))),
        Kind::Bytes => {
            let length = [1, 127, 128, 5000][rng.usize(..4)];
            Value::Bytes((0..length).map(|_| rng.u8(..)).collect())
        }
        Kind::Enum(values) => Value::EnumNumber(rng.i32(1..values.values().len() as i32)),
        Kind::Message(descriptor) => Value::Message(message(descriptor, rng, fill)),
        other => panic!("no A2A field is a {other:?}"),
    }
}
