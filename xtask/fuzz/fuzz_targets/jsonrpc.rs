//! The body of a JSON-RPC request, in 1.0 or 0.3.
#![no_main]

use a2akit_fuzz::{Recorder, ask};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let recorder = Recorder::default();
    let endpoint = a2akit::v03::server::jsonrpc(recorder.clone());
    ask(&endpoint, b"POST", b"/", body);
    recorder.take();
});
