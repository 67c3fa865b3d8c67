//! Guards the hot paths by counting allocations, which unlike time is the same on every run.
//!
//! This is a program of its own because it replaces the allocator.

use std::fmt::Debug;

use a2akit::grpc::wire;
use a2akit::jsonrpc::server::JsonRpcService;
use a2akit::rest::server::RestService;
use a2akit::{
    Json, JsonWriter, MAX_LIST_ITEMS, Message, Metadata, Part, SendMessageRequest, Server, Task,
    ToJson, demo, from_json, v03,
};
use bytes::Bytes;
use http_body::Body;
use http_body_util::{BodyExt, Full};
use tower_service::Service;

type Request = http::Request<Full<Bytes>>;

/// The most allocations for a direct reply and for an echo task.
struct Budget {
    direct_reply: u64,
    echo: u64,
}

/// The agent makes two of them: the chunk's text, and its list of parts.
const FOR_EACH_CHUNK: f64 = 5.0;

#[test]
fn jsonrpc() {
    let request = |text: &str, method: &str| {
        let params = SendMessageRequest::from(text).to_json();
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        post("/", "application/json", body.into())
    };
    let budget = Budget {
        direct_reply: 22,
        echo: 30,
    };
    check(JsonRpcService::new, request, budget);
}

#[test]
fn rest() {
    let request = |text: &str, method: &str| {
        let verb = if method == "SendMessage" {
            "send"
        } else {
            "stream"
        };
        let body = SendMessageRequest::from(text).to_json();
        post(&format!("/message:{verb}"), "application/json", body.into())
    };
    let budget = Budget {
        direct_reply: 21,
        echo: 29,
    };
    check(RestService::new, request, budget);
}

#[test]
fn grpc() {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let request = |text: &str, method: &str| {
        let role_user = vec![4 << 3, 1];
        let part = field(5, &field(1, text.as_bytes()));
        let send = field(2, &[field(1, b"id"), role_user, part].concat());
        let frame = [&[0, 0, 0, 0, send.len() as u8], &send[..]].concat();
        let path = format!("/lf.a2a.v1.A2AService/{method}");
        post(&path, "application/grpc", frame)
    };
    let budget = Budget {
        direct_reply: 36,
        echo: 47,
    };
    check(a2akit::grpc::Service::new, request, budget);
}

/// A megabyte of this takes ninety as a `serde_json::Value`.
fn tiny_objects() -> String {
    format!("[{}0]", r#"{"":0},"#.repeat(150_000))
}

#[test]
fn a_request_takes_memory_in_proportion_whatever_its_shape() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let mut service =
        RestService::new(runtime.block_on(async { demo::builder().build().unwrap() }));
    let (many, message) = (tiny_objects(), Message::user("sleep 1").to_json());
    for (member, status) in [
        (format!(r#""metadata":{{"a":{many}}}"#), 200),
        (
            format!(r#""configuration":{{"historyLength":{many}}}"#),
            400,
        ),
    ] {
        let body = format!(r#"{{"message":{message},{member}}}"#);
        let request = post("/message:send", "application/json", body.into());
        assert_peak(8 * many.len(), || {
            assert_eq!(
                runtime.block_on(service.call(request)).unwrap().status(),
                status
            );
        });
    }
}

#[test]
fn an_idle_stream_holds_little_beside_its_connection() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let mut service =
        RestService::new(runtime.block_on(async { demo::builder().build().unwrap() }));
    let body = Bytes::from(SendMessageRequest::from("sleep 600000").to_json());
    let mut open = Vec::with_capacity(100);
    let counted = allocation_counter::measure(|| {
        for _ in 0..100 {
            let request = post("/message:stream", "application/json", body.to_vec());
            let mut reply = runtime.block_on(service.call(request)).unwrap().into_body();
            runtime.block_on(reply.frame()).unwrap().unwrap();
            open.push(reply);
        }
    });
    let each = counted.bytes_current / 100;
    println!("an idle stream {each}");
    assert!(each <= 4_800, "{each} bytes for each stream");
}

#[test]
fn data_and_metadata_are_rewritten_as_text() {
    let many: Json = from_json(&tiny_objects()).unwrap();
    let mut metadata = Metadata::from_iter([("small", 1)]);
    metadata.insert("large", many.clone());
    let mut task: Task = from_json(r#"{"id":"t","status":{"state":2}}"#).unwrap();
    task.artifacts.push(Part::data(many.clone()).into());
    task.artifacts[0].parts[0].metadata = Some(metadata.clone());
    assert_peak(12 * many.as_str().len(), || {
        assert_eq!(metadata.get("small"), Some(1.into()));
        let mut older = JsonWriter::default();
        v03::write_webhook(&task, &mut older);
        let read = v03::read_webhook(str::from_utf8(&older.into_vec()).unwrap());
        assert!(read.unwrap() == task.into());
    });
}

#[test]
fn a_long_list_is_refused_before_it_is_built() {
    let far_over = 10 * MAX_LIST_ITEMS;
    let refusal = |error: a2akit::Error| assert!(error.message().contains("more than 100000"));
    for (name, item, number) in [("parts", r#"{"text":""}"#, 5), ("extensions", r#""""#, 7)] {
        let json = |count| format!(r#"{{"{name}":[{}]}}"#, vec![item; count].join(","));
        let field: &[u8] = match number {
            5 => &[5 << 3 | 2, 2, 1 << 3 | 2, 0],
            _ => &[number << 3 | 2, 0],
        };
        let protobuf = |count| Bytes::from(field.repeat(count));
        let whole: Message = from_json(&json(MAX_LIST_ITEMS)).unwrap();
        assert!(wire::decode::<Message>(&protobuf(MAX_LIST_ITEMS)).unwrap() == whole);

        let (json, protobuf) = (json(far_over), protobuf(far_over));
        assert_peak(24 << 20, || {
            refusal(from_json::<Message>(&json).unwrap_err());
            refusal(wire::decode::<Message>(&protobuf).unwrap_err());
        });
    }
}

#[track_caller]
fn assert_peak(most: usize, work: impl FnOnce()) {
    let peak = allocation_counter::measure(work).bytes_max;
    assert!(peak <= most as u64, "{peak} bytes at once, not {most}");
}

fn check<S, B>(bind: impl Fn(Server) -> S, request: impl Fn(&str, &str) -> Request, most: Budget)
where
    S: Service<Request, Response = http::Response<B>, Error: Debug>,
    B: Body<Error: Debug>,
{
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let mut service = bind(runtime.block_on(async { demo::builder().build().unwrap() }));
    // The least of a few calls leaves out the growth of tables.
    let mut cost = |text: &str, method: &str, expected: &str| {
        let mut once = || {
            let (request, mut reply) = (request(text, method), None);
            let counted = allocation_counter::measure(|| {
                let call = async { service.call(request).await.unwrap().collect().await };
                reply = Some(runtime.block_on(call).unwrap());
            });
            assert!(String::from_utf8_lossy(&reply.unwrap().to_bytes()).contains(expected));
            counted
        };
        [once(), once(), once()]
            .into_iter()
            .min_by_key(|it| it.count_total)
            .unwrap()
    };

    let direct_reply = cost("ping", "SendMessage", "pong").count_total;
    let echo = cost("hello", "SendMessage", "hello").count_total;
    let [short, long] = [100, 100_000].map(|chunks| {
        let (text, last) = (format!("stream {chunks}"), format!("{} ", chunks - 1));
        let counted = cost(&text, "SendStreamingMessage", &last);
        [counted.count_total, counted.bytes_total].map(|total| total as f64 / f64::from(chunks))
    });
    println!("direct reply {direct_reply}, echo {echo}, a chunk {short:?} and {long:?}");
    assert!(direct_reply <= most.direct_reply && echo <= most.echo);
    assert!(long[0].max(short[0]) <= FOR_EACH_CHUNK);
    assert!(
        long[1] <= 1.5 * short[1],
        "bytes for each chunk grow with the stream"
    );
}

fn post(path: &str, media_type: &str, body: Vec<u8>) -> Request {
    let request = http::Request::post(path).header("content-type", media_type);
    request
        .header("a2a-version", "1.0")
        .body(body.into())
        .unwrap()
}
