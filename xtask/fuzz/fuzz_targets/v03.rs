//! The body of a webhook, or the message of a 0.3 gRPC call, translated to 1.0 and back.
#![no_main]

use a2akit::v03::server::{GRPC_PATH, grpc};
use a2akit::v03::{Flavor, read_webhook, write_webhook};
use a2akit::{JsonWriter, StreamResponse, Task};
use a2akit_fuzz::{Recorder, block_on, check_json, grpc_frame};
use http_body_util::{BodyExt, Full};
use tower_service::Service;

/// One for each shape of request.
const METHODS: [&str; 8] = [
    "SendMessage",
    "GetTask",
    "CancelTask",
    "TaskSubscription",
    "CreateTaskPushNotificationConfig",
    "GetTaskPushNotificationConfig",
    "ListTaskPushNotificationConfig",
    "DeleteTaskPushNotificationConfig",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(Ok(event)) = str::from_utf8(input).map(read_webhook) {
        check_json(&event);
        if let StreamResponse::Task(task) = event {
            // 0.3 cannot say all that 1.0 can, so only the second trip must change nothing.
            let once = through_webhook(&task);
            assert_eq!(through_webhook(&once), once);
        }
    }
    for method in METHODS {
        call(method, Flavor::Python, input);
    }
    call("SendMessage", Flavor::JavaScript, input);
});

fn through_webhook(task: &Task) -> Task {
    let mut out = JsonWriter::default();
    write_webhook(task, &mut out);
    let body = String::from_utf8(out.into_vec()).unwrap();
    match read_webhook(&body).expect(&body) {
        StreamResponse::Task(task) => task,
        other => panic!("{body} was read as {other:?}"),
    }
}

fn call(method: &str, flavor: Flavor, message: &[u8]) {
    let recorder = Recorder::default();
    let request = http::Request::post(format!("{GRPC_PATH}{method}"));
    let request = request.body(Full::new(grpc_frame(message))).unwrap();
    block_on(async {
        let Ok(reply) = grpc(recorder.clone(), flavor).call(request).await;
        reply.collect().await.unwrap();
    });
    recorder.take();
}
