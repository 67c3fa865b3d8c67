use crate::process::run;

#[test]
fn a_slot_is_booked_over_a2a_and_another_from_an_mcp_host() {
    let story = r#"Over A2A
  Patient: I need a check-up
  Clinic: I can offer (1) Monday 09:00 or (2) Monday 14:30. Which suits you?
  Patient: 2
  Booked Monday 14:30 in room 2, for "I need a check-up"
From an MCP host
  Host calls the tool book_appointment with {"text":"I need a flu shot"}
  Host shows a form: I can offer (1) Monday 09:00 or (2) Tuesday 11:15. Which suits you?
  Patient types: 2
  Host gets {"reason":"I need a flu shot","slot":{"room":1,"time":"Tuesday 11:15"}}
"#;
    assert_eq!(run(env!("CARGO_BIN_EXE_clinic"), &[]), story);
}
