//! The descriptive parts of a card.

use std::collections::HashSet;

use a2akit_core::{
    AgentCapabilities, AgentCard, AgentCardSignature, AgentExtension, AgentProvider, AgentSkill,
};

use super::interfaces::{self, is_absolute};
use super::node::{Kind, Node, Object, Shown};
use super::security::Security;

pub(super) fn card(root: &Node<'_>) -> AgentCard {
    let Some(object) = root.object("4.4.1") else {
        return AgentCard::default();
    };
    let mut security = Security::declared_in(&object);
    let mut card = AgentCard {
        name: object.required_text("name"),
        description: object.required_text("description"),
        supported_interfaces: interfaces::read(&object),
        provider: object.get("provider").and_then(|node| provider(&node)),
        version: object.required_text("version"),
        documentation_url: link(object.get("documentationUrl")),
        capabilities: capabilities(&object),
        default_input_modes: modes(object.required("defaultInputModes")),
        default_output_modes: modes(object.required("defaultOutputModes")),
        skills: skills(object.required("skills"), &mut security),
        signatures: each(object.get("signatures"), signature),
        icon_url: link(object.get("iconUrl")),
        ..AgentCard::default()
    };
    (card.security_schemes, card.security_requirements) = security.finish(&object);
    object.finish();
    card
}

/// A URL, which is kept even if it is not absolute.
pub(super) fn link(node: Option<Node<'_>>) -> Option<String> {
    let node = node?;
    let url = node.text()?;
    if !url.is_empty() && !is_absolute(&url) {
        node.error("must be an absolute URL");
    }
    Some(url)
}

fn each<T>(list: Option<Node<'_>>, mut read: impl FnMut(&Node<'_>) -> Option<T>) -> Vec<T> {
    let items = list.iter().flat_map(Node::items);
    items.filter_map(|item| read(&item)).collect()
}

fn provider(node: &Node<'_>) -> Option<AgentProvider> {
    let Some(object) = node.object("4.4.2") else {
        let organization = node.as_text()?;
        return Some(AgentProvider {
            organization,
            url: String::new(),
        });
    };
    let provider = AgentProvider {
        url: link(object.required("url")).unwrap_or_default(),
        organization: object.required_text("organization"),
    };
    object.finish();
    Some(provider)
}

fn capabilities(card: &Object<'_>) -> AgentCapabilities {
    let mut capabilities = AgentCapabilities::default();
    if let Some(object) = card
        .required("capabilities")
        .and_then(|node| node.object("4.4.3"))
    {
        capabilities = AgentCapabilities {
            streaming: object.flag("streaming"),
            push_notifications: object.flag("pushNotifications"),
            extensions: each(object.get("extensions"), extension),
            extended_agent_card: object.flag("extendedAgentCard"),
        };
        // 0.3 has this, and 1.0 nothing like it.
        object.flag("stateTransitionHistory");
        object.finish();
    }
    let older = [
        "supportsAuthenticatedExtendedCard",
        "supportsExtendedAgentCard",
    ];
    for node in older.into_iter().filter_map(|name| card.get(name)) {
        let (flag, current) = (node.flag(), capabilities.extended_agent_card);
        if flag.unwrap_or(false) != current.unwrap_or(false) {
            node.warn(
                "A.2.2",
                "differs from capabilities.extendedAgentCard, which 1.0 reads",
            );
        }
        capabilities.extended_agent_card = current.or(flag);
    }
    capabilities
}

fn extension(node: &Node<'_>) -> Option<AgentExtension> {
    let Some(object) = node.object("4.4.4") else {
        let uri = node.as_text()?;
        return Some(AgentExtension {
            uri,
            ..AgentExtension::default()
        });
    };
    let extension = AgentExtension {
        uri: object.text("uri"),
        description: object.text("description"),
        required: object.flag("required").unwrap_or(false),
        params: object.get("params").and_then(|params| params.metadata()),
    };
    if extension.uri.is_empty() {
        object.at("uri").warn(
            "4.6.1",
            "is missing, so no client can ask for the extension",
        );
    }
    object.finish();
    Some(extension)
}

fn modes(list: Option<Node<'_>>) -> Vec<String> {
    each(list, |node| {
        let mode = node.text()?;
        if !mode.contains('/') {
            let problem = format_args!(
                "\"{}\" is not a media type such as text/plain",
                Shown(&mode)
            );
            node.warn("4.4.1", problem);
        }
        Some(mode)
    })
}

fn skills(list: Option<Node<'_>>, security: &mut Security) -> Vec<AgentSkill> {
    let mut ids = HashSet::new();
    if let Some(map) = list.as_ref().filter(|list| list.kind() == Kind::Object) {
        // Skills keyed by their ids, as opposed to one skill with no array around it.
        let ignored = super::Notes::ignored();
        let entries = map.quiet(&ignored).entries().unwrap_or_default();
        if entries.iter().all(|(_, node)| node.kind() == Kind::Object) {
            map.error("must be an array");
            let entries = map.entries().into_iter().flatten();
            return entries
                .map(|(id, node)| skill(&node, id, &mut ids, security))
                .collect();
        }
    }
    each(list, |node| {
        Some(skill(node, String::new(), &mut ids, security))
    })
}

/// A skill that lacks an id or a name gets the other, or else `label`.
fn skill(
    node: &Node<'_>,
    label: String,
    ids: &mut HashSet<String>,
    security: &mut Security,
) -> AgentSkill {
    let mut skill = AgentSkill::default();
    if let Some(object) = node.object("4.4.5") {
        skill = AgentSkill {
            id: object.required_text("id"),
            name: object.required_text("name"),
            description: object.required_text("description"),
            tags: each(object.required("tags"), |tag| tag.text()),
            examples: each(object.get("examples"), |example| example.text()),
            input_modes: modes(object.get("inputModes")),
            output_modes: modes(object.get("outputModes")),
            security_requirements: security.requirements_of(&object),
        };
        if !skill.id.is_empty() && !ids.insert(skill.id.clone()) {
            object.at("id").error("is also the id of an earlier skill");
        }
        object.finish();
    }
    if skill.id.is_empty() {
        let stand_ins = [
            label,
            skill.name.clone(),
            node.as_text().unwrap_or_default(),
        ];
        skill.id = stand_ins
            .into_iter()
            .find(|id| !id.is_empty())
            .unwrap_or_default();
    }
    if skill.name.is_empty() {
        skill.name.clone_from(&skill.id);
    }
    skill
}

fn signature(node: &Node<'_>) -> Option<AgentCardSignature> {
    let object = node.object("4.4.7")?;
    let signature = AgentCardSignature {
        protected: object.required_text("protected"),
        signature: object.required_text("signature"),
        header: object.get("header").and_then(|header| header.metadata()),
    };
    object.finish();
    Some(signature)
}
