//! A card as text.

use a2akit::{AgentCard, AgentSkill, OAuthFlows, SecurityRequirement, SecurityScheme};

use super::Page;

pub(crate) fn card(page: &mut Page, card: &AgentCard, signature: &str) {
    page.field("Name", &card.name);
    page.field("Description", one_line(&card.description));
    page.field("Version", &card.version);
    if let Some(provider) = &card.provider {
        page.field(
            "Provider",
            format!("{} {}", provider.organization, provider.url),
        );
    }
    page.field(
        "Documentation",
        card.documentation_url.as_deref().unwrap_or_default(),
    );
    page.field("Signature", signature);
    for interface in &card.supported_interfaces {
        let (binding, version) = (&interface.protocol_binding, &interface.protocol_version);
        let tenant = match interface.tenant.as_str() {
            "" => String::new(),
            tenant => format!(" (tenant {tenant})"),
        };
        page.field(
            "Interface",
            format!("{binding} {version} {}{tenant}", interface.url),
        );
    }
    let capabilities = &card.capabilities;
    for (label, claim) in [
        ("Streaming", capabilities.streaming),
        ("Push notifications", capabilities.push_notifications),
        ("Extended card", capabilities.extended_agent_card),
    ] {
        page.field(label, if claim == Some(true) { "yes" } else { "no" });
    }
    for extension in &capabilities.extensions {
        let need = if extension.required {
            " (required)"
        } else {
            ""
        };
        page.field("Extension", format!("{}{need}", extension.uri));
    }
    for (name, declared) in &card.security_schemes {
        page.field("Security scheme", format!("{name}: {}", scheme(declared)));
    }
    page.field("Requires", requirements(&card.security_requirements));
    page.field("Input modes", card.default_input_modes.join(", "));
    page.field("Output modes", card.default_output_modes.join(", "));
    card.skills.iter().for_each(|each| skill(page, each));
}

fn skill(page: &mut Page, skill: &AgentSkill) {
    page.gap();
    page.field("Skill", &skill.id);
    if skill.name != skill.id {
        page.field("Skill name", &skill.name);
    }
    page.field("Skill description", one_line(&skill.description));
    page.detail("Skill tags", skill.tags.join(", "));
    page.detail("Skill input modes", skill.input_modes.join(", "));
    page.detail("Skill output modes", skill.output_modes.join(", "));
    page.field("Skill requires", requirements(&skill.security_requirements));
    for example in &skill.examples {
        page.field("Example", one_line(example));
    }
}

pub(crate) fn scheme(scheme: &SecurityScheme) -> String {
    match scheme {
        SecurityScheme::ApiKey(key) => format!("API key in the {} {}", key.location, key.name),
        SecurityScheme::Http(http) => format!("HTTP {}", http.scheme),
        SecurityScheme::OAuth2(oauth) => match oauth.flows {
            OAuthFlows::AuthorizationCode(_) => "OAuth 2.0, authorization code",
            OAuthFlows::ClientCredentials(_) => "OAuth 2.0, client credentials",
            OAuthFlows::DeviceCode(_) => "OAuth 2.0, device code",
            _ => "OAuth 2.0",
        }
        .to_owned(),
        SecurityScheme::OpenIdConnect(issuer) => {
            format!("OpenID Connect at {}", issuer.open_id_connect_url)
        }
        SecurityScheme::MutualTls(_) => "mutual TLS".to_owned(),
        _ => "of an unknown kind".to_owned(),
    }
}

fn requirements(alternatives: &[SecurityRequirement]) -> String {
    let alternatives = alternatives.iter().map(|requirement| {
        let schemes = (requirement.schemes.iter()).map(|(name, scopes)| match &*scopes.list {
            [] => name.clone(),
            scopes => format!("{name} ({})", scopes.join(" ")),
        });
        let all = schemes.reduce(|all, scheme| format!("{all} and {scheme}"));
        all.unwrap_or_else(|| "nothing".to_owned())
    });
    alternatives.collect::<Vec<_>>().join(", or ")
}

fn one_line(prose: &str) -> String {
    prose.split_whitespace().collect::<Vec<_>>().join(" ")
}
