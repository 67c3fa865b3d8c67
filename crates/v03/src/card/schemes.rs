//! Security schemes in their three shapes: 1.0's wrapper, 0.3's `type`, and the `$case` that the
//! JavaScript SDK leaks from its generated types.

use std::collections::BTreeMap;

use a2akit_core::{
    ApiKeySecurityScheme, AuthorizationCodeOAuthFlow, ClientCredentialsOAuthFlow,
    DeviceCodeOAuthFlow, HttpAuthSecurityScheme, ImplicitOAuthFlow, MutualTlsSecurityScheme,
    OAuth2SecurityScheme, OAuthFlows, OpenIdConnectSecurityScheme, PasswordOAuthFlow,
    SecurityScheme,
};

use super::Severity;
use super::body::link;
use super::node::{Kind, Node, Object, same_word};

pub(super) struct SchemeKind {
    /// 1.0's member.
    pub(super) wrapper: &'static str,
    /// 0.3's `type`, then what people write instead.
    pub(super) types: &'static [&'static str],
    section: &'static str,
    read: fn(&Object<'_>) -> SecurityScheme,
}

pub(super) const KINDS: [SchemeKind; 5] = [
    SchemeKind {
        wrapper: "apiKeySecurityScheme",
        types: &["apiKey"],
        section: "4.5.2",
        read: api_key,
    },
    SchemeKind {
        wrapper: "httpAuthSecurityScheme",
        types: &["http", "httpAuth"],
        section: "4.5.3",
        read: http,
    },
    SchemeKind {
        wrapper: "oauth2SecurityScheme",
        types: &["oauth2", "oauth"],
        section: "4.5.4",
        read: oauth2,
    },
    SchemeKind {
        wrapper: "openIdConnectSecurityScheme",
        types: &["openIdConnect", "oidc"],
        section: "4.5.5",
        read: open_id,
    },
    SchemeKind {
        wrapper: "mtlsSecurityScheme",
        types: &["mutualTLS", "mtls"],
        section: "4.5.6",
        read: mutual_tls,
    },
];

/// Reads one scheme. What cannot be understood is [`SecurityScheme::Unknown`].
pub(super) fn read(node: &Node<'_>) -> SecurityScheme {
    let Some(object) = node.object("4.5.1") else {
        return node
            .as_text()
            .map(|word| from_word(&word))
            .unwrap_or_default();
    };
    let read_inner = |kind: &SchemeKind, node: Node<'_>| {
        let inner = node.object(kind.section)?;
        let scheme = (kind.read)(&inner);
        inner.finish();
        Some(scheme)
    };
    let wrapped = KINDS
        .iter()
        .filter_map(|kind| read_inner(kind, object.get(kind.wrapper)?));
    let mut wrapped: Vec<_> = wrapped.collect();
    if wrapped.len() > 1 {
        object.node.error("must be only one kind of scheme");
    }
    if let Some((name, value)) = case(&object, "scheme") {
        let kind = KINDS.iter().find(|kind| kind.wrapper == name);
        wrapped.extend(kind.and_then(|kind| read_inner(kind, value)));
    }
    let typed = object
        .get("type")
        .and_then(|node| node.text())
        .map(|name| typed(&name, &object));
    let scheme = match (wrapped.into_iter().next(), typed) {
        (Some(scheme), typed) => {
            if typed.is_some_and(|typed| typed != scheme) {
                object
                    .node
                    .error("says one thing as protocol 1.0 and another as 0.3");
            }
            scheme
        }
        (None, Some(scheme)) if scheme != SecurityScheme::Unknown => {
            object
                .node
                .error("lacks its 1.0 form, a member such as httpAuthSecurityScheme");
            scheme
        }
        (None, _) => {
            object
                .node
                .error("is no kind of scheme that the specification has");
            return SecurityScheme::Unknown;
        }
    };
    object.finish();
    scheme
}

/// The scheme that a bare word such as `bearer` stands for.
pub(super) fn from_word(word: &str) -> SecurityScheme {
    let is = |words: &[&str]| words.iter().any(|known| same_word(known, word));
    let scheme = if is(&["bearer", "bearerAuth", "bearerToken", "jwt"]) {
        "Bearer"
    } else if is(&["basic", "basicAuth"]) {
        "Basic"
    } else if is(&["oauth2", "oauth"]) {
        return OAuth2SecurityScheme::default().into();
    } else {
        return SecurityScheme::Unknown;
    };
    SecurityScheme::Http(HttpAuthSecurityScheme {
        scheme: scheme.to_owned(),
        ..Default::default()
    })
}

/// A scheme whose members sit beside its `type`.
pub(super) fn typed(name: &str, object: &Object<'_>) -> SecurityScheme {
    match KINDS
        .iter()
        .find(|kind| kind.types.iter().any(|known| same_word(known, name)))
    {
        Some(kind) => (kind.read)(object),
        None => from_word(name),
    }
}

/// The name and value of `{member: {"$case": name, "value": value}}`.
fn case<'a>(object: &Object<'a>, member: &str) -> Option<(String, Node<'a>)> {
    let node = object
        .get(member)
        .filter(|node| node.kind() == Kind::Object)?;
    let inner = node.object("4.5.1")?;
    let found = (inner.get("$case")?.text()?, inner.get("value")?);
    node.note(
        Severity::Error,
        "5.5",
        "is a generated type's $case, not ProtoJSON",
    );
    Some(found)
}

fn api_key(object: &Object<'_>) -> SecurityScheme {
    let node = object.get("in").or_else(|| object.required("location"));
    let location = node.as_ref().and_then(Node::text).unwrap_or_default();
    if let Some(node) = node.filter(|_| !["header", "query", "cookie", ""].contains(&&*location)) {
        node.error("must be header, query or cookie");
    }
    SecurityScheme::ApiKey(ApiKeySecurityScheme {
        description: object.text("description"),
        location: location.to_ascii_lowercase(),
        name: object.required_text("name"),
    })
}

fn http(object: &Object<'_>) -> SecurityScheme {
    SecurityScheme::Http(HttpAuthSecurityScheme {
        description: object.text("description"),
        scheme: object.required_text("scheme"),
        bearer_format: object.text("bearerFormat"),
    })
}

fn oauth2(object: &Object<'_>) -> SecurityScheme {
    SecurityScheme::OAuth2(OAuth2SecurityScheme {
        description: object.text("description"),
        flows: object
            .required("flows")
            .and_then(|node| flows(&node))
            .unwrap_or_default(),
        oauth2_metadata_url: link(object.get("oauth2MetadataUrl")).unwrap_or_default(),
    })
}

fn open_id(object: &Object<'_>) -> SecurityScheme {
    SecurityScheme::OpenIdConnect(OpenIdConnectSecurityScheme {
        description: object.text("description"),
        open_id_connect_url: link(object.required("openIdConnectUrl")).unwrap_or_default(),
    })
}

fn mutual_tls(object: &Object<'_>) -> SecurityScheme {
    SecurityScheme::MutualTls(MutualTlsSecurityScheme {
        description: object.text("description"),
    })
}

/// Each flow and its section. 0.3 allows several at once; the first of these is kept.
const FLOWS: [(&str, &str); 5] = [
    ("authorizationCode", "4.5.8"),
    ("clientCredentials", "4.5.9"),
    ("implicit", "4.5.7"),
    ("password", "4.5.7"),
    ("deviceCode", "4.5.10"),
];

fn flows(node: &Node<'_>) -> Option<OAuthFlows> {
    let object = node.object("4.5.7")?;
    let leaked = case(&object, "flow");
    let read = |(name, section): (&str, &'static str)| {
        let leaked = leaked
            .clone()
            .filter(|(case, _)| case == name)
            .map(|(_, value)| value);
        Some(flow(name, object.get(name).or(leaked)?.object(section)?))
    };
    let flows: Vec<_> = FLOWS.into_iter().filter_map(read).collect();
    if flows.len() != 1 {
        object.node.error("must have exactly one flow");
    }
    object.finish();
    flows.into_iter().next()
}

fn flow(name: &str, object: Object<'_>) -> OAuthFlows {
    let is_deprecated = matches!(name, "implicit" | "password");
    if is_deprecated {
        object.node.warn("4.5.7", "is deprecated");
    }
    let member = |name| {
        if is_deprecated {
            object.get(name)
        } else {
            object.required(name)
        }
    };
    let url = |name| link(member(name)).unwrap_or_default();
    let refresh_url = link(object.get("refreshUrl")).unwrap_or_default();
    let scopes = member("scopes")
        .map(|node| scopes(&node))
        .unwrap_or_default();
    let flow = match name {
        "authorizationCode" => OAuthFlows::from(AuthorizationCodeOAuthFlow {
            authorization_url: url("authorizationUrl"),
            token_url: url("tokenUrl"),
            refresh_url,
            scopes,
            pkce_required: object.flag("pkceRequired").unwrap_or(false),
        }),
        "clientCredentials" => ClientCredentialsOAuthFlow {
            token_url: url("tokenUrl"),
            refresh_url,
            scopes,
        }
        .into(),
        "implicit" => ImplicitOAuthFlow {
            authorization_url: url("authorizationUrl"),
            refresh_url,
            scopes,
        }
        .into(),
        "password" => PasswordOAuthFlow {
            token_url: url("tokenUrl"),
            refresh_url,
            scopes,
        }
        .into(),
        _ => OAuthFlows::from(DeviceCodeOAuthFlow {
            device_authorization_url: url("deviceAuthorizationUrl"),
            token_url: url("tokenUrl"),
            refresh_url,
            scopes,
        }),
    };
    object.finish();
    flow
}

/// Scopes with their descriptions, or a list of their names.
fn scopes(node: &Node<'_>) -> BTreeMap<String, String> {
    match node.entries() {
        Some(entries) => (entries.into_iter())
            .map(|(scope, description)| (scope, description.text().unwrap_or_default()))
            .collect(),
        None if node.kind() == Kind::List => node
            .texts()
            .into_iter()
            .map(|scope| (scope, String::new()))
            .collect(),
        None => BTreeMap::new(),
    }
}
