//! One card for each kind of oddity: what it reads as, and what the validator says of it.

use a2akit_core::{AgentCard, ErrorKind, from_json};
use a2akit_v03::{Severity, read_card, validate_card};
use serde_json::{Value, json};

const URL: &str = "https://tides.example/a2a";

fn text(name: &str) -> String {
    let path = format!("{}/tests/cards/{name}.json", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

/// `expected` maps JSON Pointers into the card's 1.0 form to their values; `null` for none.
/// `paths` is every place that the validator names.
#[track_caller]
fn check(name: &str, expected: Value, paths: &str) {
    let card = json!(read_card(text(name)).unwrap());
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(
            card.pointer(pointer).unwrap_or(&Value::Null),
            value,
            "{name}: {pointer}"
        );
    }
    let mut found: Vec<_> = validate_card(text(name))
        .into_iter()
        .map(|f| f.path)
        .collect();
    found.sort();
    found.dedup();
    let mut paths: Vec<_> = paths.split_whitespace().collect();
    paths.sort();
    assert_eq!(found, paths, "{name}");
}

fn interfaces(list: &[(&str, &str, &str)]) -> Value {
    let entries = list.iter().map(
        |(url, binding, version)| json!({"url": url, "protocolBinding": binding, "protocolVersion": version}),
    );
    json!({"/supportedInterfaces": entries.collect::<Value>()})
}

#[test]
fn a_clean_card_reads_as_a_strict_reader_reads_it() {
    let strict: AgentCard = from_json(&text("clean")).unwrap();
    assert_eq!(read_card(text("clean")).unwrap(), strict);
    assert_eq!(validate_card(text("clean")), []);
    let from_windows = format!("\u{feff}{}", text("clean").replace('\n', "\r\n"));
    assert_eq!(read_card(from_windows).unwrap(), strict);
}

#[test]
fn versions() {
    let only = |version| interfaces(&[(URL, "JSONRPC", version)]);
    check(
        "no-version-or-transport",
        only("0.3"),
        "supportedInterfaces",
    );
    check("version-0.2", only("0.2"), "supportedInterfaces");
    check(
        "says-1.0-shaped-0.3",
        only("1.0"),
        "protocolVersion supportedInterfaces",
    );
    check(
        "version-spellings",
        interfaces(&["1.0", "0.3", "0.2", "latest"].map(|version| (URL, "JSONRPC", version))),
        "supportedInterfaces[0].protocolVersion supportedInterfaces[1].protocolVersion
         supportedInterfaces[2].protocolVersion supportedInterfaces[3].protocolVersion",
    );
}

#[test]
fn bindings_are_respelled_and_unknown_ones_kept() {
    let custom = "https://tides.example/bindings/ws";
    let bindings = ["JSONRPC", "HTTP+JSON", "GRPC", "carrier-pigeon", custom];
    check(
        "binding-spellings",
        interfaces(&bindings.map(|binding| (URL, binding, "1.0"))),
        "supportedInterfaces[0].protocolBinding supportedInterfaces[1].protocolBinding
         supportedInterfaces[2].protocolBinding supportedInterfaces[3].protocolBinding",
    );
}

#[test]
fn endpoints() {
    check(
        "additional-interfaces",
        interfaces(&[
            ("tides.example:443", "GRPC", "0.3"),
            (URL, "HTTP+JSON", "0.3"),
        ]),
        "supportedInterfaces",
    );
    check(
        "bare-interfaces",
        interfaces(&[
            (URL, "JSONRPC", "1.0"),
            ("https://tides.example/a2a/rest", "HTTP+JSON", "1.0"),
            ("https://tides.example/a2a/plain", "JSONRPC", "1.0"),
        ]),
        "supportedInterfaces[0].protocolBinding supportedInterfaces[0].protocolVersion
         supportedInterfaces[1].protocolBinding supportedInterfaces[1].protocolVersion
         supportedInterfaces[1].transport supportedInterfaces[2]",
    );
    let only = || interfaces(&[(URL, "JSONRPC", "0.3")]);
    check(
        "url-and-interfaces",
        only(),
        "supportedInterfaces[0].protocolVersion url",
    );
    check(
        "home-made-endpoints",
        only(),
        "endpoints interfaces pricing supportedInterfaces",
    );
}

#[test]
fn what_cannot_be_called_is_an_error_that_says_why() {
    for (card, why) in [
        (
            text("placeholder-url"),
            "names no endpoint: its url is not an absolute URL",
        ),
        (
            text("no-endpoint"),
            "names no endpoint: it has no supportedInterfaces and no url",
        ),
        ("<html>".to_owned(), "is not JSON"),
        ("[]".to_owned(), "is not a JSON object"),
    ] {
        let error = read_card(&card).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidAgentResponse);
        assert!(error.message().contains(why), "{error}");
        assert!(
            validate_card(&card)
                .iter()
                .any(|f| f.severity == Severity::Error)
        );
    }
}

#[test]
fn wrong_members_never_fail_the_card() {
    check(
        "booleans-as-text",
        json!({"/capabilities": {"streaming": true, "pushNotifications": false}}),
        "capabilities.backgroundJobs capabilities.pushNotifications capabilities.streaming",
    );
    check(
        "capabilities-array",
        json!({"/capabilities": {}}),
        "capabilities",
    );
    check(
        "nulls",
        json!({"/provider": null, "/securityRequirements": null}),
        "",
    );
    check(
        "missing-members",
        json!({"/skills": [], "/version": ""}),
        "capabilities defaultInputModes defaultOutputModes skills version",
    );
    check(
        "wrong-types",
        json!({
            "/version": "2",
            "/description": "",
            "/provider/organization": "Harbour Office",
            "/defaultInputModes": ["text/plain"],
        }),
        "defaultInputModes description iconUrl provider version",
    );
    check(
        "snake-case",
        json!({"/defaultInputModes/0": "text/csv", "/supportedInterfaces/0/protocolBinding": "GRPC"}),
        "default_input_modes supported_interfaces
         supported_interfaces[0].protocol_binding supported_interfaces[0].protocol_version",
    );
    check(
        "bare-modes",
        json!({"/defaultInputModes": ["text"]}),
        "defaultInputModes[0]",
    );
    check(
        "extended-card-flag",
        json!({"/capabilities/extendedAgentCard": true}),
        "supportedInterfaces supportsAuthenticatedExtendedCard",
    );
}

#[test]
fn skills() {
    check(
        "untidy-skills",
        json!({"/skills/1/id": "tides", "/skills/2/id": "Currents", "/skills/3/name": "moon"}),
        "skills[1].id skills[2].description skills[2].id skills[2].tags skills[3]",
    );
    check(
        "skills-by-id",
        json!({"/skills/0/id": "tides", "/skills/0/description": "High and low water."}),
        "skills skills.tides.id skills.tides.name skills.tides.tags",
    );
}

#[test]
fn security() {
    let requires = |name: &str| json!([{"schemes": {name: {}}}]);
    check(
        "security-0.3",
        json!({
            "/securitySchemes/key/apiKeySecurityScheme": {"location": "header", "name": "X-Key"},
            "/securitySchemes/sso/oauth2SecurityScheme/flows/authorizationCode/tokenUrl": "https://id.example/token",
            "/securityRequirements": [{"schemes": {"key": {}}}, {"schemes": {"sso": {"list": ["read"]}}}],
        }),
        "security securitySchemes.key securitySchemes.sso securitySchemes.sso.flows supportedInterfaces",
    );
    check(
        "security-case",
        json!({"/securitySchemes/sso/oauth2SecurityScheme/flows/clientCredentials/tokenUrl": "https://id.example/token"}),
        "securitySchemes.sso.scheme securitySchemes.sso.scheme.value.flows.flow",
    );
    check(
        "security-disagrees",
        json!({
            "/securitySchemes/key/httpAuthSecurityScheme/scheme": "Bearer",
            "/securityRequirements": requires("key"),
        }),
        "security securitySchemes.key",
    );
    check(
        "security-unknown-type",
        json!({"/securitySchemes/pay": {}, "/securityRequirements": requires("pay")}),
        "security securitySchemes.pay supportedInterfaces",
    );
    check(
        "security-never-required",
        json!({"/securityRequirements": requires("token")}),
        "securitySchemes securitySchemes.token supportedInterfaces",
    );
    check(
        "authentication-bearer",
        json!({
            "/securitySchemes/bearer/httpAuthSecurityScheme/scheme": "Bearer",
            "/securityRequirements": requires("bearer"),
        }),
        "authentication supportedInterfaces",
    );
    check(
        "authentication-public",
        json!({"/securitySchemes": null, "/securityRequirements": null}),
        "authentication supportedInterfaces",
    );
}

#[test]
fn a_finding_is_one_safe_line_with_its_section() {
    let card = text("clean").replacen('{', &format!(r#"{{"\u001b[2J{}": 1,"#, "x".repeat(999)), 1);
    let findings = validate_card(card.replace(r#"["sea"]"#, "[]"));
    let lines: Vec<_> = findings.iter().map(ToString::to_string).collect();
    assert_eq!(
        lines[0],
        "error: skills[0].tags: needs at least one item (§5.7)"
    );
    assert!(
        lines[1].starts_with(r"warning: \u{1b}[2Jxx") && lines[1].len() < 200,
        "{lines:?}"
    );
}
