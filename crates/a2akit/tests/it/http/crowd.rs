//! Callers that share a thread, and so give way to each other.

use a2akit::demo;
use futures_util::future::join_all;
use tokio::time::timeout;

use super::support::{BINDINGS, PATIENCE, Running};

#[tokio::test]
async fn every_caller_in_a_crowd_gets_its_own_answer() {
    let agent = demo::builder().build().unwrap();
    let server = Running::start(a2akit::serve("127.0.0.1:0", agent)).await;
    for binding in BINDINGS {
        let client = &server.client(binding).await;
        let callers = (0..32).map(async |caller| {
            // Some replies are too large to be held back.
            for size in [1, 1, 1 << 10, 1, 40 << 10, 1] {
                let text = format!("{caller}{}", "x".repeat(size));
                assert!(client.send_message(&*text).await.unwrap().text() == text);
            }
            let stream = client.send_streaming_message("stream 3 0").await.unwrap();
            assert_eq!(stream.finish().await.unwrap().text(), "0 1 2 ");
        });
        timeout(PATIENCE, join_all(callers)).await.unwrap();
    }
    server.stop().await;
}
