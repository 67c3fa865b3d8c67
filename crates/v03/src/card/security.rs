//! What a card says that callers must present.
//!
//! Everywhere else the reader drops what it cannot understand. Here that would turn "credentials
//! needed" into "none needed", so it becomes a requirement on a scheme that nothing satisfies.

use std::collections::BTreeMap;

use a2akit_core::{SecurityRequirement, SecurityScheme, StringList};

use super::node::{Kind, Node, Notes, Object, Shown, same_word};
use super::schemes;

/// The name given to a scheme that the card gives none.
const UNRECOGNIZED: &str = "unrecognized";

/// What authors call a declaration of their own making. The first is 0.1's.
const HOME_MADE: [&str; 16] = [
    "authentication",
    "authenticationMethods",
    "authenticationRequired",
    "authenticationSchemes",
    "auth",
    "authMethods",
    "authRequired",
    "authScheme",
    "authSchemes",
    "authType",
    "authorization",
    "requiresAuth",
    "requiresAuthentication",
    "securityDefinitions",
    "securityRequirement",
    "securityScheme",
];

type Schemes = BTreeMap<String, SecurityScheme>;

pub(super) struct Security {
    schemes: Schemes,
    /// Whether `securitySchemes` is not even a map, so that nothing could have referred to it.
    is_shapeless: bool,
    /// Whether any skill has a requirement.
    is_used: bool,
}

impl Security {
    pub(super) fn declared_in(card: &Object<'_>) -> Self {
        let mut security = Self {
            schemes: Schemes::new(),
            is_shapeless: false,
            is_used: false,
        };
        for node in card.all("securitySchemes") {
            let Some(entries) = node.entries() else {
                security.is_shapeless = true;
                security.described(&node.quiet(&Notes::ignored()));
                continue;
            };
            let read = |(name, node)| (name, schemes::read(&node));
            security.schemes.extend(entries.into_iter().map(read));
        }
        security
    }

    /// The requirements of a card or a skill. Of several declarations 1.0's counts, unless it lets
    /// anyone in and another does not.
    pub(super) fn requirements_of(&mut self, object: &Object<'_>) -> Vec<SecurityRequirement> {
        let mut declarations = Vec::new();
        for node in object.all("securityRequirements").iter().rev() {
            declarations.push(self.requirements(node, true));
        }
        let current = declarations.first().cloned().unwrap_or_default();
        for node in object.all("security").iter().rev() {
            let older = self.requirements(node, false);
            if older != current {
                node.error("differs from securityRequirements, which is all that 1.0 clients read");
            }
            declarations.push(older);
        }
        for node in HOME_MADE.into_iter().flat_map(|name| object.all(name)) {
            node.warn(
                "7.3",
                "is ignored by clients: use securitySchemes and securityRequirements",
            );
            let mut described = self.described(&node.quiet(&Notes::ignored()));
            if described.iter().all(is_anonymous) {
                described.clear();
            }
            declarations.push(described);
        }
        declarations.retain(|alternatives| !alternatives.is_empty());
        self.is_used |= !declarations.is_empty();
        let laxness =
            |list: &Vec<_>| (list.iter().any(is_anonymous), list.iter().all(is_anonymous));
        declarations
            .into_iter()
            .min_by_key(laxness)
            .unwrap_or_default()
    }

    /// The card's schemes and its own requirements. The skills must have been read.
    pub(super) fn finish(mut self, card: &Object<'_>) -> (Schemes, Vec<SecurityRequirement>) {
        let mut requirements = self.requirements_of(card);
        let ignored = Notes::ignored();
        // Some authors count authentication among the capabilities.
        for node in card.all("capabilities") {
            if requirements.is_empty()
                && let Some(capabilities) = node.quiet(&ignored).object("4.4.3")
            {
                requirements = self.requirements_of(&capabilities);
            }
        }
        if !self.is_used && !self.schemes.is_empty() {
            let problem = "are required by nothing, so clients take the agent to be open";
            card.at("securitySchemes").warn("7.3", problem);
            // ProtoJSON leaves an empty list out. Older cards are written by hand, and forget it.
            let has = |name| card.get(name).is_some();
            let says_none = ["supportedInterfaces", "securityRequirements", "security"].map(has);
            if self.is_shapeless || !says_none.contains(&true) {
                requirements = self.schemes.keys().cloned().map(requiring).collect();
            }
        }
        (self.schemes, requirements)
    }

    fn requirements(&mut self, list: &Node<'_>, current: bool) -> Vec<SecurityRequirement> {
        let mut alternatives = Vec::new();
        for node in list.items() {
            match node.entries() {
                Some(entries) => alternatives.push(self.requirement(entries, current)),
                None if node.kind() == Kind::Null => alternatives.push(self.unrecognized()),
                None => alternatives.extend(self.described(&node.quiet(&Notes::ignored()))),
            }
        }
        if list.kind() != Kind::List && alternatives.iter().all(is_anonymous) {
            alternatives.clear();
        }
        alternatives
    }

    /// `{"schemes": {name: {"list": scopes}}}`, `{name: scopes}`, or a mixture.
    fn requirement(
        &mut self,
        entries: Vec<(String, Node<'_>)>,
        current: bool,
    ) -> SecurityRequirement {
        let mut named = Vec::new();
        for (key, node) in entries {
            let is_wrapper = key == "schemes";
            let is_wrapper =
                is_wrapper && (node.kind() == Kind::Object || !self.schemes.contains_key(&key));
            if is_wrapper != current {
                node.error(match current {
                    true => r#"must have the form {"schemes": {NAME: {"list": [SCOPES]}}}"#,
                    false => "must have the form {NAME: [SCOPES]}",
                });
            }
            match node.kind() {
                _ if !is_wrapper => named.push((key, scopes(&node, false), node)),
                Kind::Null => {}
                Kind::Object => {
                    let entries = node
                        .entries()
                        .unwrap_or_else(|| vec![(UNRECOGNIZED.into(), node.clone())]);
                    named.extend(
                        entries
                            .into_iter()
                            .map(|(name, node)| (name, scopes(&node, true), node)),
                    );
                }
                _ => {
                    node.error("must be an object");
                    let name = |item: Node<'_>| item.as_text().unwrap_or(UNRECOGNIZED.into());
                    let ignored = Notes::ignored();
                    let names: Vec<_> = node.quiet(&ignored).items().map(name).collect();
                    named.extend(
                        names
                            .into_iter()
                            .map(|name| (name, Vec::new(), node.clone())),
                    );
                }
            }
        }
        let mut requirement = SecurityRequirement::default();
        for (name, scopes, node) in named {
            if !self.schemes.contains_key(&name) {
                node.error(format_args!(
                    "\"{}\" is not in securitySchemes",
                    Shown(&name)
                ));
            }
            requirement
                .schemes
                .entry(name)
                .or_default()
                .list
                .extend(scopes);
        }
        requirement
    }

    /// The alternatives in a home-made declaration, such as 0.1's `authentication`: a word, an
    /// object with `schemes` or `type`, or a list of those. Schemes that it describes are declared.
    fn described(&mut self, node: &Node<'_>) -> Vec<SecurityRequirement> {
        let mut alternatives = Vec::new();
        for item in node.items() {
            let Some(object) = item.object("7.3") else {
                alternatives.push(self.one_described(&item));
                continue;
            };
            let lists = object.all("schemes");
            let listed: Vec<_> = lists.iter().flat_map(Node::items).collect();
            alternatives.extend(listed.iter().map(|scheme| self.one_described(scheme)));
            let required = object.flag("required");
            let is_described = ["type", "scheme"]
                .iter()
                .any(|name| object.get(name).is_some());
            let says_more = lists.is_empty() && item.entries().is_none_or(|all| !all.is_empty());
            if is_described || (listed.is_empty() && required.unwrap_or(says_more)) {
                alternatives.push(self.one_described(&item));
            }
            if required == Some(false) {
                alternatives.push(SecurityRequirement::default());
            }
        }
        alternatives
    }

    fn one_described(&mut self, node: &Node<'_>) -> SecurityRequirement {
        let object = node.object("7.3");
        let word = match &object {
            Some(object) => object.get("type").or_else(|| object.get("scheme")),
            None => Some(node.clone()),
        };
        let Some(word) = word
            .and_then(|word| word.as_text())
            .filter(|word| !word.is_empty())
        else {
            return match node.flag() {
                Some(false) => SecurityRequirement::default(),
                _ => self.unrecognized(),
            };
        };
        if !self.schemes.contains_key(&word) {
            if is_open_word(&word) {
                return match object.is_some() && may_demand(node) {
                    true => self.unrecognized(),
                    false => SecurityRequirement::default(),
                };
            }
            let scheme = match &object {
                Some(object) => schemes::typed(&word, object),
                None => schemes::from_word(&word),
            };
            self.schemes.insert(word.clone(), scheme);
        }
        requiring(word)
    }

    fn unrecognized(&mut self) -> SecurityRequirement {
        self.schemes.entry(UNRECOGNIZED.to_owned()).or_default();
        requiring(UNRECOGNIZED.to_owned())
    }
}

fn is_open_word(word: &str) -> bool {
    let words = ["none", "public", "anonymous", "noAuth"];
    words.iter().any(|open| same_word(open, word))
}

/// Whether an object that calls itself open has a member that could say otherwise. Anything nested
/// could, such as the credentials for one endpoint.
fn may_demand(object: &Node<'_>) -> bool {
    let says_no = |node: &Node<'_>| {
        let word = node.as_text();
        node.flag() == Some(false)
            || word.is_some_and(|word| word.is_empty() || is_open_word(&word))
    };
    let is_about_security = |key: &str| {
        let names = ["required", "scheme", "schemes", "security", "type"];
        (names.iter().chain(&HOME_MADE)).any(|name| same_word(name, key))
    };
    let mut members = object.entries().into_iter().flatten();
    members.any(|(key, node)| match node.kind() {
        Kind::Null => false,
        Kind::Object => node.entries().is_none_or(|inner| !inner.is_empty()),
        Kind::List => !node.items().all(|item| says_no(&item)),
        Kind::Flag | Kind::Number | Kind::Text => is_about_security(&key) && !says_no(&node),
    })
}

/// `{"list": scopes}` if it is `wrapped`, and otherwise the bare list. Either is read.
fn scopes(node: &Node<'_>, wrapped: bool) -> Vec<String> {
    if node.kind() != Kind::Object {
        if wrapped {
            node.error(r#"must have the form {"list": [SCOPES]}"#);
        }
        return node.texts();
    }
    let Some(object) = node.object("4.4.1") else {
        return Vec::new();
    };
    let list = object.get("list").map(|list| list.texts());
    object.finish();
    list.unwrap_or_default()
}

fn requiring(scheme: String) -> SecurityRequirement {
    SecurityRequirement {
        schemes: [(scheme, StringList::default())].into(),
    }
}

fn is_anonymous(requirement: &SecurityRequirement) -> bool {
    requirement.schemes.is_empty()
}
