//! The Agent Card. Its skills, schemes and the rest have the numbers that they have in 1.0.

use a2akit_core::{AgentCapabilities, AgentCard, AgentInterface, Version};
use a2akit_grpc::wire::{Fault, Field, Members, Writer};

use super::fields;
use crate::card::union::{PROTOCOL_VERSION, older_interfaces};

/// Signatures are left out: they cover the 1.0 form, which this one cannot be turned back into.
pub(super) fn write(card: &AgentCard, out: &mut Writer) {
    card.name.write_if_set(1, out);
    card.description.write_if_set(2, out);
    card.provider.write_if_set(4, out);
    card.version.write_if_set(5, out);
    card.documentation_url.write_if_set(6, out);
    AgentCapabilities {
        extended_agent_card: None,
        ..card.capabilities.clone()
    }
    .write(7, out);
    card.security_schemes.write_if_set(8, out);
    card.security_requirements.write_if_set(9, out);
    card.default_input_modes.write_if_set(10, out);
    card.default_output_modes.write_if_set(11, out);
    card.skills.write_if_set(12, out);
    card.capabilities.extended_agent_card.write_if_set(13, out);
    for (place, interface) in older_interfaces(card).iter().enumerate() {
        if place == 0 {
            interface.url.write(3, out);
            interface.protocol_binding.write(14, out);
        }
        out.nested(15, |out| {
            interface.url.write(1, out);
            interface.protocol_binding.write(2, out);
        });
    }
    out.text(16, PROTOCOL_VERSION);
    card.icon_url.write_if_set(18, out);
}

pub(super) fn read(members: Members<'_>) -> Result<AgentCard, Fault> {
    let (mut card, mut extended) = (AgentCard::default(), None);
    let mut main = AgentInterface::new(AgentInterface::JSONRPC, "");
    let mut additional = Vec::<AgentInterface>::new();
    fields!(members,
        1 name => card.name,
        2 description => card.description,
        3 url => main.url,
        4 provider => card.provider,
        5 version => card.version,
        6 documentation_url => card.documentation_url,
        7 capabilities => card.capabilities,
        8 security_schemes => card.security_schemes,
        9 security => card.security_requirements,
        10 default_input_modes => card.default_input_modes,
        11 default_output_modes => card.default_output_modes,
        12 skills => card.skills,
        13 supports_authenticated_extended_card => extended,
        14 preferred_transport => main.protocol_binding,
        15 additional_interfaces => additional,
        17 signatures => card.signatures,
        18 icon_url => card.icon_url,
    );
    card.capabilities.extended_agent_card = extended;
    additional.retain(|at| (&at.url, &at.protocol_binding) != (&main.url, &main.protocol_binding));
    let protocol_version = Version::V0_3.to_string();
    card.supported_interfaces = ([main].into_iter().chain(additional))
        .filter(|interface| !interface.url.is_empty())
        .map(|interface| AgentInterface {
            protocol_version: protocol_version.clone(),
            ..interface
        })
        .collect();
    Ok(card)
}
