//! `conformance`.

use serde_json::json;

use crate::mock::{Mock, requiring};
use crate::run::Home;

#[test]
fn the_demo_passes_on_every_interface_and_no_task_is_left_open() {
    let home = Home::new();
    let demo = home.serve("--demo --caller alice=key");
    let agent = format!("-a {} -o json", demo.url);
    home.run(&format!("conformance {agent}"))
        .error(4, "A2ACLI_ERR_CREDENTIALS_MISSING");
    for text in ["Hello", "ask"] {
        let report = home
            .run(&format!("conformance {agent} --api-key key --text {text}"))
            .json();
        assert_eq!(
            (&report["failed"], &report["skipped"]),
            (&json!(0), &json!(0)),
            "{report}"
        );
        let findings = report["findings"].as_array().unwrap();
        assert_eq!(
            findings
                .iter()
                .filter(|it| it["check"] == "a message is answered")
                .count(),
            6
        );
    }
    let open = home.run(&format!(
        "task list {agent} --api-key key --status input-required"
    ));
    assert_eq!(open.json()["totalSize"], 0);
}

#[test]
fn each_fault_is_named_with_its_section() {
    let scheme = json!({"httpAuthSecurityScheme": {"scheme": "Bearer"}});
    let task = json!({"id": "t1", "context_id": "c1", "status": {"state": 2}});
    let agent = Mock::with_task(requiring(scheme), task);
    let ran = Home::new().run(&format!("conformance -a {} --bearer token", agent.url));
    assert_eq!(ran.status, 1);
    for finding in [
        "FAIL: a send waits for its task (§3.2.2): it returned at TASK_STATE_WORKING",
        "FAIL: getting an unknown task is refused (§3.1.3): expected TaskNotFoundError",
        "FAIL: JSON has the protocol's spelling (§5.5): task.contextId is missing",
        "FAIL: an unknown version is refused (§3.6.2)",
        "FAIL: an unknown method is refused (§9.5): expected the code -32601",
        "FAIL: a call without credentials is refused (§7.4)",
    ] {
        assert!(ran.stdout.contains(finding), "{finding}\n{}", ran.stdout);
    }
}
