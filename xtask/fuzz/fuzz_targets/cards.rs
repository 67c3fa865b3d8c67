//! An Agent Card, for the strict reader, the lenient one and the validator.
#![no_main]

use a2akit::v03::{add_interfaces, card_json, read_card, validate_card};
use a2akit::{AgentCard, Origin, from_json};
use a2akit_fuzz::check_json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _findings = validate_card(input);
    if let Ok(Ok(strict)) = str::from_utf8(input).map(from_json::<AgentCard>) {
        check_json(&strict);
    }
    let Ok(mut card) = read_card(input) else {
        return;
    };
    check_json(&card);
    for interface in &card.supported_interfaces {
        if let Ok(origin) = interface.url.parse::<Origin>() {
            assert_eq!(origin.to_string().parse::<Origin>().unwrap(), origin);
        }
    }
    add_interfaces(&mut card);
    let hybrid = card_json(&card);
    let again = read_card(&hybrid).expect(&hybrid);
    assert_eq!(is_open(&again), is_open(&card), "{hybrid}");
});

fn is_open(card: &AgentCard) -> bool {
    let requirements = &card.security_requirements;
    requirements.is_empty() || requirements.iter().any(|it| it.schemes.is_empty())
}
