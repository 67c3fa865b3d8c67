//! One card for both generations.

use a2akit_core::{AgentCard, from_json};
use a2akit_v03::{add_interfaces, card_json, read_card, validate_card};
use serde_json::{Value, json};

fn card() -> AgentCard {
    let at = |binding: &str, url: &str, tenant: &str| {
        json!({
            "url": url, "protocolBinding": binding, "protocolVersion": "1.0", "tenant": tenant,
        })
    };
    let card = json!({
        "name": "Tides", "description": "Tells the tides.", "version": "1",
        "defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"],
        "capabilities": {"extendedAgentCard": true},
        "supportedInterfaces": [
            at("GRPC", "tides.example:443", ""),
            at("JSONRPC", "https://tides.example", ""),
            at("HTTP+JSON", "https://tides.example", "north"),
        ],
        "securitySchemes": {
            "key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}},
            "token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}},
            "oidc": {"openIdConnectSecurityScheme": {"openIdConnectUrl": "https://id.example"}},
            "cert": {"mtlsSecurityScheme": {}},
            "sso": {"oauth2SecurityScheme": {"flows": {"authorizationCode": {
                "authorizationUrl": "https://id.example/a", "tokenUrl": "https://id.example/t",
                "pkceRequired": true,
            }}}},
        },
        "securityRequirements": [{"schemes": {"key": {}, "cert": {}}}],
        "skills": [{
            "id": "a", "name": "A", "description": "Does a.", "tags": ["a"],
            "securityRequirements": [{"schemes": {"sso": {"list": ["read"]}}}],
        }],
    });
    let mut card = from_json(&card.to_string()).unwrap();
    add_interfaces(&mut card);
    card
}

#[test]
fn either_reader_gets_the_same_card() {
    let json = card_json(&card());
    assert_eq!(from_json::<AgentCard>(&json).unwrap(), card());
    assert_eq!(read_card(&json).unwrap(), card());
    assert_eq!(validate_card(&json), []);
}

#[test]
fn the_members_of_0_3_say_everything_by_themselves() {
    let mut json: Value = from_json(&card_json(&card())).unwrap();
    assert_eq!(json["url"], "https://tides.example");
    assert_eq!(json["securitySchemes"]["key"]["in"], "header");
    assert_eq!(json["skills"][0]["security"], json!([{"sso": ["read"]}]));

    json["supportedInterfaces"].take();
    json["securityRequirements"].take();
    json["skills"][0]["securityRequirements"].take();
    json["capabilities"]["extendedAgentCard"].take();
    for scheme in json["securitySchemes"]
        .as_object_mut()
        .unwrap()
        .values_mut()
    {
        (scheme.as_object_mut().unwrap()).retain(|name, _| !name.ends_with("SecurityScheme"));
    }
    let mut expected = card();
    expected.supported_interfaces.drain(..3);
    assert_eq!(read_card(json.to_string()).unwrap(), expected);
}

#[test]
fn interfaces_are_added_once_with_json_rpc_first_and_no_tenant() {
    let mut card = card();
    add_interfaces(&mut card);
    let added: Vec<_> = (card.supported_interfaces[3..].iter())
        .map(|at| (&*at.protocol_binding, &*at.protocol_version))
        .collect();
    assert_eq!(added, [("JSONRPC", "0.3"), ("GRPC", "0.3")]);
}
