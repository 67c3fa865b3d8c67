//! One card that clients of both generations can read.

use a2akit_core::{AgentCard, AgentInterface, SecurityRequirement, Version};
use serde_json::{Map, Value, json};

use super::schemes::KINDS;

/// What 0.3 cards have in `protocolVersion`.
pub(crate) const PROTOCOL_VERSION: &str = "0.3.0";

/// Lists each 1.0 interface again as 0.3, after the others. Do this before signing the card.
///
/// An interface with a tenant is left out, since 0.3 cannot name one. JSON-RPC comes first, since
/// it is the only 0.3 binding on whose files all SDKs agree.
pub fn add_interfaces(card: &mut AgentCard) {
    let mut older = as_older(card);
    older.retain(|interface| !card.supported_interfaces.contains(interface));
    card.supported_interfaces.append(&mut older);
}

/// The card as JSON, with the members that a 0.3 client needs beside those of 1.0.
///
/// The added members say what the others say. They are outside what a 1.0 signature covers, so a
/// signed card stays verifiable. `url` and `additionalInterfaces` come from the interfaces
/// listed as 0.3 or, if there are none, from those that [`add_interfaces`] would list.
pub fn card_json(card: &AgentCard) -> String {
    let mut json = json!(card);
    let older = older_interfaces(card);
    if let Some(main) = older.first() {
        let entry = |at: &AgentInterface| json!({"url": at.url, "transport": at.protocol_binding});
        json["protocolVersion"] = json!(PROTOCOL_VERSION);
        json["url"] = json!(main.url);
        json["preferredTransport"] = json!(main.protocol_binding);
        json["additionalInterfaces"] = older.iter().map(entry).collect();
    }
    if let Some(extended) = card.capabilities.extended_agent_card {
        json["supportsAuthenticatedExtendedCard"] = json!(extended);
    }
    add_security(&card.security_requirements, &mut json);
    for (place, skill) in card.skills.iter().enumerate() {
        add_security(&skill.security_requirements, &mut json["skills"][place]);
    }
    for name in card.security_schemes.keys() {
        add_typed_scheme(&mut json["securitySchemes"][name]);
    }
    json.to_string()
}

/// Where a 0.3 client can call.
pub(crate) fn older_interfaces(card: &AgentCard) -> Vec<AgentInterface> {
    let mut listed = card.supported_interfaces.clone();
    listed.retain(|interface| is_at(Version::V0_3, interface));
    if listed.is_empty() {
        as_older(card)
    } else {
        listed
    }
}

fn as_older(card: &AgentCard) -> Vec<AgentInterface> {
    let known = [
        AgentInterface::JSONRPC,
        AgentInterface::REST,
        AgentInterface::GRPC,
    ];
    let mut older: Vec<_> = (card.supported_interfaces.iter())
        .filter(|interface| is_at(Version::V1_0, interface) && interface.tenant.is_empty())
        .filter(|interface| known.contains(&&*interface.protocol_binding))
        .map(|interface| AgentInterface {
            protocol_version: Version::V0_3.to_string(),
            ..interface.clone()
        })
        .collect();
    older.sort_by_key(|interface| interface.protocol_binding != AgentInterface::JSONRPC);
    older
}

fn is_at(version: Version, interface: &AgentInterface) -> bool {
    interface
        .protocol_version
        .parse()
        .is_ok_and(|stated: Version| stated == version)
}

fn add_security(requirements: &[SecurityRequirement], holder: &mut Value) {
    let older = |requirement: &SecurityRequirement| -> Value {
        let schemes = requirement.schemes.iter();
        schemes
            .map(|(name, scopes)| (name, json!(scopes.list)))
            .collect()
    };
    if !requirements.is_empty() {
        holder["security"] = requirements.iter().map(older).collect();
    }
}

/// Members that 0.3 lacks, such as `pkceRequired`, are copied too: the Python SDK 1.x reads this
/// spelling instead of the other, and checks the signature against what it read.
fn add_typed_scheme(scheme: &mut Value) {
    let Some(kind) = KINDS.iter().find(|kind| scheme.get(kind.wrapper).is_some()) else {
        return;
    };
    let members = scheme[kind.wrapper].as_object().cloned();
    for (name, value) in members.unwrap_or_default() {
        scheme[if name == "location" { "in" } else { &name }] = value;
    }
    scheme["type"] = json!(kind.types[0]);
    let flows = scheme.get_mut("flows").and_then(Value::as_object_mut);
    for flow in flows.into_iter().flat_map(Map::values_mut) {
        if flow.get("scopes").is_none() {
            flow["scopes"] = json!({});
        }
    }
}
