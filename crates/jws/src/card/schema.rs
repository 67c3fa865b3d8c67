//! What §8.4.1 needs to know about each field of an Agent Card: its shape, and whether it is
//! written when it has its default value.
//!
//! Every list of fields is in alphabetical order, which is the canonical one.

use Presence::{Explicit, Implicit, Required};
use Shape::{Flag, Free, List, Map, Message, Text};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Flag,
    /// A `google.protobuf.Struct`: any JSON, kept as it is.
    Free,
    List(&'static Self),
    Map(&'static Self),
    Message(&'static [Field]),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    /// Always written.
    Required,
    /// Written whenever it is set: `optional` fields, messages and members of a oneof.
    Explicit,
    /// Left out when it has its default value.
    Implicit,
}

pub(super) struct Field(pub &'static str, pub Presence, pub Shape);

pub(super) const CARD: Shape = Message(&[
    Field("capabilities", Required, CAPABILITIES),
    Field("defaultInputModes", Required, TEXTS),
    Field("defaultOutputModes", Required, TEXTS),
    Field("description", Required, Text),
    Field("documentationUrl", Explicit, Text),
    Field("iconUrl", Explicit, Text),
    Field("name", Required, Text),
    Field("provider", Explicit, PROVIDER),
    Field("securityRequirements", Implicit, List(&REQUIREMENT)),
    Field("securitySchemes", Implicit, Map(&SCHEME)),
    Field("skills", Required, List(&SKILL)),
    Field("supportedInterfaces", Required, List(&INTERFACE)),
    Field("version", Required, Text),
]);

const TEXTS: Shape = List(&Text);

const CAPABILITIES: Shape = Message(&[
    Field("extendedAgentCard", Explicit, Flag),
    Field("extensions", Implicit, List(&EXTENSION)),
    Field("pushNotifications", Explicit, Flag),
    Field("streaming", Explicit, Flag),
]);

const EXTENSION: Shape = Message(&[
    Field("description", Implicit, Text),
    Field("params", Explicit, Free),
    Field("required", Implicit, Flag),
    Field("uri", Implicit, Text),
]);

const PROVIDER: Shape = Message(&[
    Field("organization", Required, Text),
    Field("url", Required, Text),
]);

const INTERFACE: Shape = Message(&[
    Field("protocolBinding", Required, Text),
    Field("protocolVersion", Required, Text),
    Field("tenant", Implicit, Text),
    Field("url", Required, Text),
]);

const SKILL: Shape = Message(&[
    Field("description", Required, Text),
    Field("examples", Implicit, TEXTS),
    Field("id", Required, Text),
    Field("inputModes", Implicit, TEXTS),
    Field("name", Required, Text),
    Field("outputModes", Implicit, TEXTS),
    Field("securityRequirements", Implicit, List(&REQUIREMENT)),
    Field("tags", Required, TEXTS),
]);

const REQUIREMENT: Shape = Message(&[Field("schemes", Implicit, Map(&STRING_LIST))]);

const STRING_LIST: Shape = Message(&[Field("list", Implicit, TEXTS)]);

const SCHEME: Shape = Message(&[
    Field("apiKeySecurityScheme", Explicit, API_KEY),
    Field("httpAuthSecurityScheme", Explicit, HTTP_AUTH),
    Field("mtlsSecurityScheme", Explicit, Message(&[DESCRIPTION])),
    Field("oauth2SecurityScheme", Explicit, OAUTH2),
    Field("openIdConnectSecurityScheme", Explicit, OPEN_ID_CONNECT),
]);

const DESCRIPTION: Field = Field("description", Implicit, Text);

const API_KEY: Shape = Message(&[
    DESCRIPTION,
    Field("location", Required, Text),
    Field("name", Required, Text),
]);

const HTTP_AUTH: Shape = Message(&[
    Field("bearerFormat", Implicit, Text),
    DESCRIPTION,
    Field("scheme", Required, Text),
]);

const OAUTH2: Shape = Message(&[
    DESCRIPTION,
    Field("flows", Required, FLOWS),
    Field("oauth2MetadataUrl", Implicit, Text),
]);

const OPEN_ID_CONNECT: Shape = Message(&[DESCRIPTION, Field("openIdConnectUrl", Required, Text)]);

const FLOWS: Shape = Message(&[
    Field("authorizationCode", Explicit, AUTHORIZATION_CODE),
    Field(
        "clientCredentials",
        Explicit,
        Message(&[REFRESH_URL, SCOPES, TOKEN_URL]),
    ),
    Field("deviceCode", Explicit, DEVICE_CODE),
    Field("implicit", Explicit, IMPLICIT),
    Field("password", Explicit, PASSWORD),
]);

const REFRESH_URL: Field = Field("refreshUrl", Implicit, Text);
const SCOPES: Field = Field("scopes", Required, Map(&Text));
const TOKEN_URL: Field = Field("tokenUrl", Required, Text);

const AUTHORIZATION_CODE: Shape = Message(&[
    Field("authorizationUrl", Required, Text),
    Field("pkceRequired", Implicit, Flag),
    REFRESH_URL,
    SCOPES,
    TOKEN_URL,
]);

const DEVICE_CODE: Shape = Message(&[
    Field("deviceAuthorizationUrl", Required, Text),
    REFRESH_URL,
    SCOPES,
    TOKEN_URL,
]);

const IMPLICIT: Shape = Message(&[
    Field("authorizationUrl", Implicit, Text),
    REFRESH_URL,
    Field("scopes", Implicit, Map(&Text)),
]);

const PASSWORD: Shape = Message(&[
    REFRESH_URL,
    Field("scopes", Implicit, Map(&Text)),
    Field("tokenUrl", Implicit, Text),
]);

impl Shape {
    /// The shape of the item or member `key` within a value of this shape.
    pub(super) fn within(self, key: &str) -> Self {
        match self {
            List(inner) | Map(inner) => *inner,
            Message(fields) => fields
                .iter()
                .find(|field| field.0 == key)
                .map_or(Free, |f| f.2),
            Text | Flag | Free => Free,
        }
    }
}

/// Whether `key` is the camelCase `name` or, as ProtoJSON also allows, its snake_case spelling.
pub(super) fn spells(key: &str, name: &str) -> bool {
    let snake_case = || {
        name.bytes().flat_map(|byte| {
            byte.is_ascii_uppercase()
                .then_some(b'_')
                .into_iter()
                .chain([byte.to_ascii_lowercase()])
        })
    };
    key == name || (key.len() > name.len() && key.bytes().eq(snake_case()))
}
