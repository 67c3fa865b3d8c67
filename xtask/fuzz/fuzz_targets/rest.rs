//! A REST request in 1.0 or 0.3: a method, a space, a target, a line feed and a body.
#![no_main]

use a2akit::rest::route;
use a2akit::rest::server::RestService;
use a2akit::v03::Flavor;
use a2akit::{Request, ToJson};
use a2akit_fuzz::{Recorder, ask, split};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (line, body) = split(input, b'\n');
    let (method, target) = split(line, b' ');
    for flavor in [Flavor::Python, Flavor::JavaScript] {
        let recorder = Recorder::default();
        let endpoint = a2akit::v03::server::rest(recorder.clone(), flavor);
        ask(&endpoint, method, target, body);
        if let Some(request) = recorder.take().filter(|it| it.validate().is_ok()) {
            send_again(&request);
        }
    }
});

/// The target that a client makes of a request leads back to that request.
fn send_again(request: &Request) {
    let (method, target) = route::target(request);
    let (method, json) = (method.as_str(), request.to_json());
    let body = if method == "POST" { &*json } else { "" };
    let recorder = Recorder::default();
    let endpoint = RestService::new(recorder.clone());
    ask(
        &endpoint,
        method.as_bytes(),
        target.as_bytes(),
        body.as_bytes(),
    );
    let again = recorder.take().expect(&target);
    assert_eq!(again.operation(), request.operation(), "{target}");
    assert_eq!(again.to_json(), json, "{target}");
}
