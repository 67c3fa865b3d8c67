//! No shape of a security declaration reads as "none needed".

use a2akit_core::SecurityRequirement;
use a2akit_v03::read_card;

const MEMBERS: [&str; 8] = [
    "securityRequirements",
    "security_requirements",
    "security",
    "authentication",
    "auth",
    "auth_schemes",
    "requiresAuth",
    "securityScheme",
];

const DEMANDS: [&str; 29] = [
    r#"[{"key": []}]"#,
    r#"[{"key": null}]"#,
    r#"[{"key": "read"}]"#,
    r#"[{"key": {"list": ["read"]}}]"#,
    r#"[{"schemes": {"key": {}}}]"#,
    r#"[{"schemes": {"key": ["read"]}}]"#,
    r#"[{"schemes": {}, "key": []}]"#,
    r#"[{"schemes": ["key"]}]"#,
    r#"[{"schemes": "key"}]"#,
    r#"[{"schemes": 1}]"#,
    r#"[{"\ud800": []}]"#,
    r#"[["key"]]"#,
    r#"["key"]"#,
    "[null]",
    r#"{"key": []}"#,
    r#"{"type": "hmac"}"#,
    r#"{"required": true}"#,
    r#"{"schemes": [{"scheme": "bearer"}]}"#,
    r#"{"type": "none", "required": true}"#,
    r#"{"type": "none", "scheme": "bearer"}"#,
    r#"{"type": "none", "schemes": ["bearer"]}"#,
    r#"{"type": "none", "security": [{"key": []}]}"#,
    r#"{"type": "none", "endpoints": {"/a2a": {"type": "apiKey"}}}"#,
    r#"{"type": "bearer", "type": "none"}"#,
    r#"[{"type": "none", "write": {"required": true}}]"#,
    r#"{"schemes": [{"scheme": "none", "auth": "bearer"}]}"#,
    r#""bearer""#,
    "true",
    "7",
];

fn is_open(requirements: &[SecurityRequirement]) -> bool {
    requirements.is_empty() || requirements.iter().any(|one| one.schemes.is_empty())
}

fn requirements(members: &str) -> Vec<SecurityRequirement> {
    let card = format!(r#"{{"url": "https://a.example", {members}}}"#);
    read_card(card).unwrap().security_requirements
}

#[test]
fn any_demand_under_any_name_is_kept() {
    for (member, demand) in MEMBERS
        .iter()
        .flat_map(|member| DEMANDS.map(|d| (member, d)))
    {
        let declared = format!(r#""{member}": {demand}"#);
        assert!(!is_open(&requirements(&declared)), "{declared}");
        let misplaced = format!(r#""capabilities": {{{declared}}}"#);
        assert!(!is_open(&requirements(&misplaced)), "{misplaced}");

        let card = format!(r#"{{"url": "https://a.example", "skills": [{{{declared}}}]}}"#);
        let skill = &read_card(card).unwrap().skills[0];
        assert!(
            !is_open(&skill.security_requirements),
            "in a skill: {declared}"
        );

        for (other, nothing) in MEMBERS
            .iter()
            .flat_map(|m| ["[]", "[{}]", "null"].map(|n| (m, n)))
        {
            let empty = format!(r#""{other}": {nothing}"#);
            for both in [
                format!("{declared}, {empty}"),
                format!("{empty}, {declared}"),
            ] {
                assert!(!is_open(&requirements(&both)), "{both}");
            }
        }
    }
}

#[test]
fn schemes_that_are_not_a_map_are_required() {
    for schemes in [
        r#"["bearer"]"#,
        r#"[{"type": "apiKey"}]"#,
        r#""oauth2""#,
        "true",
    ] {
        let members = format!(r#""securitySchemes": {schemes}, "security": []"#);
        assert!(!is_open(&requirements(&members)), "{schemes}");
    }
}

#[test]
fn a_card_that_says_it_is_open_is_open() {
    for members in [
        r#""security": []"#,
        r#""securitySchemes": {}"#,
        r#""securitySchemes": {"key": {"type": "mutualTLS"}}, "security": []"#,
        r#""authentication": {"type": "none"}"#,
        r#""authentication": {"type": "none", "required": false, "note": "Free", "public": true}"#,
        r#""authentication": {"type": "none", "schemes": ["none"], "scopes": []}"#,
        r#""authentication": {"schemes": []}"#,
        r#""authentication": {"required": false}"#,
        r#""authentication": false"#,
        r#""requiresAuth": false"#,
        r#""author": "Ada""#,
    ] {
        assert_eq!(requirements(members), [], "{members}");
    }
    let optional = requirements(r#""security": [{"key": []}, {}]"#);
    assert!(optional.len() == 2 && is_open(&optional));
}
