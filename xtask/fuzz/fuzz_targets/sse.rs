//! A stream of server-sent events, which must read the same wherever it is cut.
#![no_main]

// The parser is private, and a socket would choose the cuts.
#[path = "../../../crates/http/src/client/sse.rs"]
mod sse;

use bytes::Bytes;

libfuzzer_sys::fuzz_target!(|stream: &[u8]| {
    for limit in [32, 1 << 20] {
        let whole = events(stream, usize::MAX, limit);
        for piece in [1, 2, 7] {
            assert_eq!(events(stream, piece, limit), whole);
        }
    }
});

/// The events, and whether the limit was kept to.
fn events(stream: &[u8], piece: usize, limit: usize) -> (Vec<(sse::Name, Bytes)>, bool) {
    let (mut parser, mut events) = (sse::Parser::new(limit), Vec::new());
    for piece in stream.chunks(piece) {
        parser.feed(Bytes::copy_from_slice(piece));
        while let Some(event) = parser.next().transpose() {
            let Ok(event) = event else {
                return (events, false);
            };
            assert!(event.1.len() <= limit, "{event:?}");
            events.push(event);
        }
    }
    (events, true)
}
