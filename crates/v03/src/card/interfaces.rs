//! Where a card says that its agent is.

use std::collections::HashSet;

use a2akit_core::{AgentInterface, Origin, Version};
use http::Uri;

use super::Severity;
use super::node::{Node, Object, Shown, same_word};

/// `supportedInterfaces` if it lists anything; otherwise `url` and `additionalInterfaces`.
pub(super) fn read(card: &Object<'_>) -> Vec<AgentInterface> {
    let url = card.get("url");
    let stated = card
        .get("protocolVersion")
        .and_then(|node| version(&node, false));
    let implied = if url.is_some() {
        Version::V0_3
    } else {
        Version::V1_0
    };
    let card_version = stated.unwrap_or_else(|| implied.to_string());

    let listed = card.required("supportedInterfaces");
    let mut current = Vec::new();
    for node in listed.iter().flat_map(Node::items) {
        current.push(entry(&node, &card_version, true));
    }
    let mut older = Vec::new();
    let transport = binding(card.get("preferredTransport"));
    if let Some(node) = &url {
        older.push(interface(node, transport, card_version.clone()));
    }
    for node in card
        .get("additionalInterfaces")
        .iter()
        .flat_map(Node::items)
    {
        older.push(entry(&node, &card_version, false));
    }

    if let (Some(node), Some(Some(main))) = (&url, older.first()) {
        let is_main = |other: &AgentInterface| other.url == main.url;
        if current.is_empty() && main.protocol_version.starts_with("1.") {
            card.at("protocolVersion")
                .warn("3.6", "says 1.x, but the card has the shape of 0.3");
        } else if !current.is_empty() && !current.iter().flatten().any(is_main) {
            node.warn("8.3.1", "is not among supportedInterfaces");
        }
    }
    let mut seen = HashSet::new();
    let chosen = if current.is_empty() { older } else { current };
    let is_new = |interface: &AgentInterface| {
        let AgentInterface {
            url,
            protocol_binding,
            tenant,
            protocol_version,
        } = interface.clone();
        seen.insert([url, protocol_binding, tenant, protocol_version])
    };
    chosen.into_iter().flatten().filter(is_new).collect()
}

/// Why [`read`] found nothing.
pub(super) fn why_none(root: &Node<'_>) -> &'static str {
    let card = root.object("4.4.1");
    let has = |name| card.as_ref().and_then(|card| card.get(name));
    if has("supportedInterfaces").is_some_and(|list| list.items().next().is_some()) {
        "none of its supportedInterfaces has an absolute URL"
    } else if has("url").is_some() {
        "its url is not an absolute URL"
    } else {
        "it has no supportedInterfaces and no url"
    }
}

pub(super) fn is_absolute(url: &str) -> bool {
    url.split_once("://")
        .is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty())
}

/// One item of `supportedInterfaces`, which is `current`, or of `additionalInterfaces`.
fn entry(node: &Node<'_>, card_version: &str, current: bool) -> Option<AgentInterface> {
    let Some(object) = node.object("4.4.6") else {
        node.as_text()?;
        return interface(node, binding(None), card_version.to_owned());
    };
    let member = |name| {
        if current {
            object.required(name)
        } else {
            object.get(name)
        }
    };
    let (named, transport) = (member("protocolBinding"), object.get("transport"));
    if let Some(node) = transport.as_ref().filter(|_| current) {
        node.warn("4.4.6", "is 0.3's name for protocolBinding");
    }
    let binding = binding(named.or(transport));
    let stated = member("protocolVersion").and_then(|node| version(&node, current));
    let version = stated.unwrap_or_else(|| card_version.to_owned());
    let found = object
        .required("url")
        .and_then(|url| interface(&url, binding, version));
    let tenant = object.text("tenant");
    object.finish();
    Some(AgentInterface { tenant, ..found? })
}

fn interface(node: &Node<'_>, binding: String, version: String) -> Option<AgentInterface> {
    let url = node.text()?.trim().to_owned();
    let is_http = [AgentInterface::JSONRPC, AgentInterface::REST].contains(&&*binding);
    if !is_absolute(&url) && (is_http || !is_host_and_port(&url)) {
        let problem = format_args!("\"{}\" is not an absolute URL", Shown(&url));
        node.note(Severity::Error, "4.4.6", problem);
        return None;
    }
    if url.starts_with("http://") && !url.parse().is_ok_and(|at: Origin| at.is_loopback()) {
        node.warn("7.1", "is not HTTPS, which production requires");
    }
    Some(AgentInterface {
        protocol_version: version,
        ..AgentInterface::new(binding, url)
    })
}

/// How gRPC addresses are written.
fn is_host_and_port(address: &str) -> bool {
    address.parse().is_ok_and(|uri: Uri| uri.port().is_some())
}

fn binding(node: Option<Node<'_>>) -> String {
    const SPELLINGS: [(&str, &[&str]); 3] = [
        (
            AgentInterface::JSONRPC,
            &["jsonrpc", "jsonrpc2", "jsonrpc2.0"],
        ),
        (AgentInterface::REST, &["httpjson", "rest"]),
        (AgentInterface::GRPC, &["grpc"]),
    ];
    let named = node.and_then(|node| Some((node.text().filter(|name| !name.is_empty())?, node)));
    let Some((name, node)) = named else {
        return AgentInterface::JSONRPC.to_owned();
    };
    let is_spelled = |words: &[&str]| words.iter().any(|word| same_word(word, &name));
    match SPELLINGS.into_iter().find(|(_, words)| is_spelled(words)) {
        Some((known, _)) if known != name => {
            node.note(
                Severity::Error,
                "4.4.6",
                format_args!("must be spelled {known}"),
            );
            known.to_owned()
        }
        None if !name.contains(':') => {
            node.warn(
                "5.8",
                "is not JSONRPC, GRPC or HTTP+JSON, so it should be a URI",
            );
            name
        }
        _ => name,
    }
}

/// `Major.Minor`, or the text as it is if it is no version. 0.3's own members have a patch number
/// by custom.
fn version(node: &Node<'_>, current: bool) -> Option<String> {
    let text = node.text().filter(|text| !text.is_empty())?;
    let number = text
        .trim_start_matches(['v', 'V'])
        .split('-')
        .next()
        .unwrap_or_default();
    let Ok(version) = number.parse::<Version>().map(|version| version.to_string()) else {
        node.note(Severity::Error, "3.6", "must be a version such as 1.0");
        return Some(text);
    };
    if version != text && current {
        node.warn("3.6", format_args!("should be written {version}"));
    }
    Some(version)
}
