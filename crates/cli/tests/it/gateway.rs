//! `a2akit server --proxy` and `a2akit gateway`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::mock::{Mock, task};
use crate::run::{BINDINGS, Home, text_of};

#[test]
fn a_proxy_starts_only_on_a_card_that_verifies() {
    let home = Home::new();
    home.run("card keygen --key key.pem --jwks keys.json").ok();
    let agent = home.serve("--demo --sign-key key.pem");
    let proxy = home.serve(&format!("--proxy {} --jwks keys.json", agent.url));
    for binding in BINDINGS {
        let sent = home.run(&format!(
            "send -a {} --transport {binding} -o json hi",
            proxy.url
        ));
        assert_eq!(text_of(&sent.json()["task"]), "hi");
    }

    let card = home.run(&format!("card get -a {} -o json", agent.url)).ok();
    home.write("card.json", &card.stdout);
    home.serve("--proxy card.json --jwks keys.json");
    home.write("card.json", card.stdout.replace("a2akit demo", "Impostor"));
    let refused = home.run("server --listen 127.0.0.1:0 --proxy card.json --jwks keys.json");
    assert_eq!((refused.status, &*refused.stdout), (1, ""));
    assert!(refused.stderr.contains("not trusted"), "{refused:?}");
}

#[test]
fn callers_stay_apart_and_keep_their_webhooks_when_a_proxy_is_killed() {
    let home = Home::new();
    let (agent, receiver) = (
        home.serve("--demo"),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let hook = format!("http://{}/hook", receiver.local_addr().unwrap());
    for store in ["memory", "sqlite:hooks.db"] {
        let callers = "--caller alice=a --caller bob=b --allow-private-webhooks";
        let flags = format!("--proxy {} {callers} --store {store}", agent.url);
        let proxy = home.serve(&flags);
        let alice = format!("-a {} --api-key a -o json", proxy.url);
        let asked = home.run(&format!("send {alice} ask")).json();
        let id = asked["task"]["id"].as_str().unwrap();
        home.run(&format!(
            "task push-config create {alice} {id} --url {hook}"
        ))
        .ok();
        drop(proxy);

        let proxy = home.serve(&flags);
        let alice = format!("-a {} --api-key a -o json", proxy.url);
        assert_eq!(
            home.run(&format!("task get {alice} {id}")).json(),
            asked["task"]
        );
        let configs = home
            .run(&format!("task push-config list {alice} {id}"))
            .ok();
        assert_eq!(configs.stdout.contains(&hook), store != "memory");
        let his = home.run(&format!(
            "task get -a {} --api-key b -o json {id}",
            proxy.url
        ));
        assert_eq!(his.lines()[0]["error"]["a2aCode"], -32001, "{his:?}");
    }
}

#[test]
fn a_proxys_key_goes_to_another_origin_only_by_name() {
    let home = Home::new();
    let agent = home.serve("--demo --caller proxy=key");
    let card = home.run(&format!("card get -a {} -o json", agent.url));
    let mut card: Value = card.json();
    card["supportedInterfaces"] = json!([card["supportedInterfaces"][0]]);
    let catalogue = Mock::with_task(card, task("REJECTED"));
    home.write("key", "key\n");
    let flags = format!("--proxy {} --upstream-key-file key", catalogue.url);
    let refused = home.run(&format!("server --listen 127.0.0.1:0 {flags}"));
    assert!(refused.stderr.contains("may not go"), "{refused:?}");
    let proxy = home.serve(&format!("{flags} --share-with {}", agent.url));
    let sent = home.run(&format!("send -a {} -o json hi", proxy.url));
    assert_eq!(text_of(&sent.json()["task"]), "hi");
}

#[test]
fn a_proxy_does_not_lend_its_key_to_the_whole_network() {
    let home = Home::new();
    home.write("key", "key\n");
    for exposed in ["--listen 0.0.0.0:0", "--public-url https://agent.invalid"] {
        let line = format!("server {exposed} --proxy card.json --upstream-key-file key");
        let refused = home.run(&line);
        assert_eq!((refused.status, &*refused.stdout), (2, ""));
        assert!(refused.stderr.contains("to anyone"), "{refused:?}");
    }
}

#[test]
fn a_gateway_runs_from_its_file_logs_calls_and_stops_on_a_signal() {
    let home = Home::new();
    let agent = home.serve("--demo");
    let config = format!(
        "listen = '127.0.0.1:0'\nstore = 'sqlite:hooks.db'\n[callers]\nalice = {{ env = 'KEY' }}\n\
         [agents.demo]\ncard = '{}'\nunsigned = true\n",
        agent.url
    );
    home.write("etc/gateway.toml", config);
    let unset = home.run("gateway --config etc/gateway.toml --check");
    assert_eq!(unset.status, 2);
    assert!(unset.stderr.contains("etc/gateway.toml:4: "), "{unset:?}");
    home.run("KEY=a gateway --config etc/gateway.toml --check")
        .ok();

    let mut gateway = home.start("KEY=a gateway --config etc/gateway.toml");
    let url = gateway.field("URL");
    home.run(&format!("send -a {url}/demo --api-key a hi")).ok();
    assert_eq!(gateway.stop_with(Signal::TERM), Some(0));
    let line: Value = serde_json::from_str(&gateway.line()).unwrap();
    assert_eq!(
        [&line["agent"], &line["caller"], &line["outcome"]],
        ["demo", "alice", "OK"]
    );
    assert!(home.path("etc/hooks.db").exists());
}
