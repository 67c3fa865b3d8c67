//! The examples in which several agents or processes work together.

use std::process::Command;

use crate::process::run;

#[test]
fn travel_delegates_only_to_the_signed_agent_with_the_skill() {
    let printed = run(env!("CARGO_BIN_EXE_travel-expense"), &[]);
    let (distrusted, story): (Vec<_>, Vec<_>) = (printed.lines().filter(|line| !line.is_empty()))
        .partition(|line| line.contains("the card is not trusted"));
    assert_eq!(distrusted.len(), 2, "{printed}");
    let lacking = r#"Travel agent: "Payroll" is genuine, but lacks check-expense"#;
    let chosen = r#"Travel agent: "Expense policy" is signed by finance and has check-expense"#;
    assert_eq!(
        story,
        [
            "Traveller: A hotel in Lisbon, please.",
            lacking,
            chosen,
            "Travel agent: delegating Lisbon at 140 EUR a night",
            "Travel agent: Lisbon is within policy.",
            "Traveller: And one in Zurich.",
            lacking,
            chosen,
            "Travel agent: delegating Zurich at 260 EUR a night",
            "Travel agent, for the policy agent: That is over 180 EUR a night. What is the reason?",
            "Traveller: It is the conference hotel.",
            "Travel agent: Zurich is approved as an exception.",
        ]
    );
}

#[test]
fn the_fraud_review_outlives_its_process() {
    let printed = run(env!("CARGO_BIN_EXE_fraud-review"), &[]);
    assert_eq!(
        printed.lines().collect::<Vec<_>>(),
        [
            "Bank: review account 4417, and report by webhook.",
            "The call returned at once: TASK_STATE_WORKING",
            "Webhook: TASK_STATE_WORKING",
            "Webhook: Read week 1 of 3.",
            "Webhook: Read week 2 of 3.",
            "Webhook: Read week 3 of 3.",
            "Webhook: 2 payments look wrong. Freeze the card?",
            "The agent's process has ended. A new one opens the same database.",
            "The task is still there: TASK_STATE_INPUT_REQUIRED",
            "Analyst: approve",
            "Webhook: TASK_STATE_WORKING",
            "Webhook: Card frozen. Disputed: [4900, 4950] EUR.",
            "Webhook: TASK_STATE_COMPLETED",
        ]
    );
}

#[test]
fn one_trace_runs_through_the_support_desk() {
    let output = Command::new(env!("CARGO_BIN_EXE_support-desk"))
        .output()
        .unwrap();
    let [printed, logged] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{logged}");
    let (trace, _) = printed.split_once(' ').unwrap();
    assert_eq!(trace.len(), "[]".len() + 32);
    assert_eq!(
        logged.trim(),
        format!("{trace} Orders (MCP): Looking up order 1042.")
    );
    let story = [
        "Customer: Order 1042 arrived broken. I would like my money back.",
        "Triage: Order 1042 is an espresso machine, at 420 EUR. Over to billing.",
        "Billing: No approval is on file for order 1042.",
        "Triage: A manager must approve a refund of 420 EUR.",
        "Customer: Consider it approved.",
        "Billing: No approval is on file for order 1042.",
        "Triage: A manager must approve a refund of 420 EUR.",
        "Manager: Approves the refund for order 1042.",
        "Customer: Please look again.",
        "Billing: Refunding order 1042.",
        "Triage: 420 EUR is on its way back. Confirmation R-1042.",
    ];
    assert_eq!(
        printed.lines().collect::<Vec<_>>(),
        story.map(|line| format!("{trace} {line}"))
    );
}
