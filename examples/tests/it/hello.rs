use crate::process::{Serving, run};

#[test]
fn the_client_is_greeted_by_the_agent() {
    let agent = Serving::start(env!("CARGO_BIN_EXE_hello-agent"));
    let printed = run(env!("CARGO_BIN_EXE_hello-client"), &[&agent.url]);
    assert_eq!(printed.trim(), "Hello, world!");
}

#[cfg(unix)]
#[test]
fn the_agent_ends_cleanly_at_sigterm() {
    assert!(
        Serving::start(env!("CARGO_BIN_EXE_hello-agent"))
            .terminate()
            .success()
    );
}
