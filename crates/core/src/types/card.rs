//! The Agent Card: what an agent is, where it is, and what it can do.

use std::collections::BTreeMap;

use crate::json::macros::message;
use crate::{Metadata, SecurityRequirement, SecurityScheme};

message! {
    /// An agent's description of itself.
    pub struct AgentCard {
        /// A name for people.
        pub name: String = "name" required,
        /// What the agent is for.
        pub description: String = "description" required,
        /// Where it can be reached, preferred first.
        pub supported_interfaces: Vec<AgentInterface> = "supportedInterfaces" required,
        /// Who runs it.
        pub provider: Option<AgentProvider> = "provider",
        /// The version of the agent, not of the protocol.
        pub version: String = "version" required,
        /// Where to read more.
        pub documentation_url: Option<String> = "documentationUrl",
        /// Which optional parts of the protocol it has.
        pub capabilities: AgentCapabilities = "capabilities" required,
        /// The ways to authenticate, by name.
        pub security_schemes: BTreeMap<String, SecurityScheme> = "securitySchemes",
        /// A caller must meet any one of these.
        pub security_requirements: Vec<SecurityRequirement> = "securityRequirements",
        /// The media types that it takes.
        pub default_input_modes: Vec<String> = "defaultInputModes" required,
        /// The media types that it gives.
        pub default_output_modes: Vec<String> = "defaultOutputModes" required,
        /// What it can do.
        pub skills: Vec<AgentSkill> = "skills" required,
        /// Signatures over the rest of the card.
        pub signatures: Vec<AgentCardSignature> = "signatures",
        /// Where its icon is.
        pub icon_url: Option<String> = "iconUrl",
    }

    /// One place and way to reach an agent.
    pub struct AgentInterface {
        /// The endpoint.
        pub url: String = "url" required,
        /// The binding, such as [`JSONRPC`](Self::JSONRPC).
        pub protocol_binding: String = "protocolBinding" required,
        /// The tenant to name in every call.
        pub tenant: String = "tenant",
        /// The protocol version, such as `1.0`.
        pub protocol_version: String = "protocolVersion" required,
    }

    /// The organization behind an agent.
    pub struct AgentProvider {
        /// Its website.
        pub url: String = "url" required,
        /// Its name.
        pub organization: String = "organization" required,
    }

    /// The optional parts of the protocol that an agent has.
    pub struct AgentCapabilities {
        /// Streaming sends and subscriptions.
        pub streaming: Option<bool> = "streaming",
        /// Webhooks.
        pub push_notifications: Option<bool> = "pushNotifications",
        /// Protocol extensions.
        pub extensions: Vec<AgentExtension> = "extensions",
        /// A fuller card for authenticated callers.
        pub extended_agent_card: Option<bool> = "extendedAgentCard",
    }

    /// A protocol extension that an agent supports.
    pub struct AgentExtension {
        /// The URI that names it.
        pub uri: String = "uri",
        /// How the agent uses it.
        pub description: String = "description",
        /// Whether callers must ask for it.
        pub required: bool = "required",
        /// Settings that the extension defines.
        pub params: Option<Metadata> = "params",
    }

    /// Something that an agent can do.
    pub struct AgentSkill {
        /// Its id within the card.
        pub id: String = "id" required,
        /// A name for people.
        pub name: String = "name" required,
        /// What it does.
        pub description: String = "description" required,
        /// Keywords.
        pub tags: Vec<String> = "tags" required,
        /// Sample requests.
        pub examples: Vec<String> = "examples",
        /// The media types that it takes, if not the card's.
        pub input_modes: Vec<String> = "inputModes",
        /// The media types that it gives, if not the card's.
        pub output_modes: Vec<String> = "outputModes",
        /// A caller must meet any one of these to use it.
        pub security_requirements: Vec<SecurityRequirement> = "securityRequirements",
    }

    /// A JSON Web Signature whose payload is the card.
    pub struct AgentCardSignature {
        /// The protected header, in base64url.
        pub protected: String = "protected" required,
        /// The signature, in base64url.
        pub signature: String = "signature" required,
        /// The unprotected header.
        pub header: Option<Metadata> = "header",
    }
}

impl AgentCard {
    /// The path at which a host serves its card.
    pub const PATH: &str = "/.well-known/agent-card.json";

    /// A card at version 1.0.0 that takes and gives plain text, with no skills yet.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            version: "1.0.0".to_owned(),
            default_input_modes: vec!["text/plain".to_owned()],
            default_output_modes: vec!["text/plain".to_owned()],
            ..Self::default()
        }
    }

    /// Adds a skill.
    pub fn with_skill(mut self, skill: AgentSkill) -> Self {
        self.skills.push(skill);
        self
    }

    /// Sets the media types that the agent takes. Wildcards such as `image/*` count.
    pub fn with_input_modes(mut self, modes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.default_input_modes = modes.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the media types that the agent gives.
    pub fn with_output_modes(mut self, modes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.default_output_modes = modes.into_iter().map(Into::into).collect();
        self
    }
}

impl AgentInterface {
    /// The name of the JSON-RPC binding.
    pub const JSONRPC: &str = "JSONRPC";
    /// The name of the REST binding.
    pub const REST: &str = "HTTP+JSON";
    /// The name of the gRPC binding.
    pub const GRPC: &str = "GRPC";

    /// An interface for protocol 1.0.
    pub fn new(binding: impl Into<String>, url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            protocol_binding: binding.into(),
            tenant: String::new(),
            protocol_version: crate::Version::V1_0.to_string(),
        }
    }
}

impl AgentSkill {
    /// A skill whose id is also its name and its one tag.
    pub fn new(id: impl Into<String>, description: impl Into<String>) -> Self {
        let id = id.into();
        Self {
            name: id.clone(),
            tags: vec![id.clone()],
            id,
            description: description.into(),
            ..Self::default()
        }
    }
}
