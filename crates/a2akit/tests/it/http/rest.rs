use a2akit::rest::route;
use a2akit::rest::server::RestService;
use a2akit::{Error, ErrorKind, Operation, Request, ToJson};
use http::StatusCode;
use serde_json::json;
use tower_service::Service;

use super::support::{JSON, Running, Scripted, refused, send_params};

#[tokio::test]
async fn every_operation_arrives_as_it_was_sent() {
    let handler = Scripted::echo();
    let server = Running::start(handler.serve()).await;
    for tenant in ["", "a/b c"] {
        let mut params = json!({
            "tenant": tenant, "id": "x:cancel/%41 é", "taskId": "t+1:?", "url": "https://example.com",
            "contextId": "c&d=e", "status": 2, "pageSize": 3, "pageToken": "+/=", "historyLength": 0,
            "statusTimestampAfter": "2026-01-02T03:04:05.678Z", "includeArtifacts": false,
        });
        params["message"] = send_params()["message"].take();
        for &operation in Operation::ALL {
            let request = Request::from_json(operation, &params.to_string()).unwrap();
            let (method, target) = route::target(&request);
            let body = if method == "POST" {
                request.to_json()
            } else {
                String::new()
            };
            let answer = server
                .ask(&format!("{method} {target}"), &[JSON], &body)
                .await;
            assert_eq!(answer.status, 200, "{method} {target}");
            assert_eq!(handler.last_call().0, request);
        }
    }
}

#[tokio::test]
async fn routes_are_read_as_clients_write_them() {
    use Operation::{CancelTask, DeletePushConfig, GetTask, ListTasks, SubscribeToTask};
    let handler = Scripted::echo();
    let server = Running::start(handler.serve()).await;
    for (line, operation, params) in [
        (
            "GET /tasks/a:subscribe",
            SubscribeToTask,
            json!({"id": "a"}),
        ),
        (
            "POST /tasks/a:subscribe",
            SubscribeToTask,
            json!({"id": "a"}),
        ),
        (
            "POST /tasks/urn:a:b:cancel",
            CancelTask,
            json!({"id": "urn:a:b"}),
        ),
        ("GET /tasks/urn:a:b", GetTask, json!({"id": "urn:a:b"})),
        ("GET /tasks/a%2541+b", GetTask, json!({"id": "a%41+b"})),
        (
            "GET /tasks/a?id=b&history_length=2&x=y",
            GetTask,
            json!({"id": "a", "historyLength": 2}),
        ),
        (
            "GET /acme/tasks?status=TASK_STATE_UNSPECIFIED&pageSize=",
            ListTasks,
            json!({"tenant": "acme"}),
        ),
        (
            "GET /tasks?statusTimestampAfter=2026-01-01T02:00:00+02:00&includeArtifacts=true",
            ListTasks,
            json!({"statusTimestampAfter": "2026-01-01T00:00:00Z", "includeArtifacts": true}),
        ),
        (
            "DELETE /tasks/a/pushNotificationConfigs/b",
            DeletePushConfig,
            json!({"taskId": "a", "id": "b"}),
        ),
    ] {
        let answer = server.ask(line, &[JSON], "").await;
        assert_eq!((answer.status, answer.json()), (200, json!({})), "{line}");
        let expected = Request::from_json(operation, &params.to_string()).unwrap();
        assert_eq!(handler.last_call().0, expected);
    }
}

#[tokio::test]
async fn bad_requests_get_their_status_and_never_reach_the_handler() {
    let handler = Scripted::echo();
    let server = Running::start(handler.serve()).await;
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let nested = format!(r#"{{"message":{{"parts":[{{"data":{nested}}}]}}}}"#);
    for (line, body, status, reason) in [
        ("POST /message:send", &*nested, 400, "INVALID_PARAMS"),
        ("GET /nothing", "", 404, "METHOD_NOT_FOUND"),
        ("GET /a/b/tasks", "", 404, "METHOD_NOT_FOUND"),
        ("GET /tasks/a:cancel", "", 405, "METHOD_NOT_FOUND"),
        ("GET /tasks/%ff", "", 400, "INVALID_PARAMS"),
        ("GET /tasks?pageSize=many", "", 400, "INVALID_PARAMS"),
        ("GET /tasks?includeArtifacts=1", "", 400, "INVALID_PARAMS"),
        (
            "GET /tasks?A2A-Version=99.0",
            "",
            400,
            "VERSION_NOT_SUPPORTED",
        ),
        ("POST /message:send", "{", 400, "JSON_PARSE"),
        (
            "POST /message:send",
            r#"{"message":[]}"#,
            400,
            "INVALID_PARAMS",
        ),
    ] {
        let answer = server.ask(line, &[JSON], body).await;
        assert_eq!(answer.refusal(), refused(status, reason), "{line}");
        assert_eq!(answer.json()["error"]["code"], status);
    }
    let text = server
        .ask(
            "POST /message:send",
            &[("content-type", "text/plain")],
            "{}",
        )
        .await;
    assert_eq!(text.refusal(), refused(415, "CONTENT_TYPE_NOT_SUPPORTED"));
    let put = server
        .ask("PUT /tasks/a/pushNotificationConfigs", &[], "")
        .await;
    assert_eq!(put.header("allow"), "POST, GET");
    let error = server.get("/tasks?pageSize=many").await.json();
    assert_eq!(
        error["error"]["details"][1]["fieldViolations"][0]["field"],
        "pageSize"
    );
    assert!(!handler.was_called());
}

#[tokio::test]
async fn the_a2a_media_type_goes_only_to_those_who_name_it() {
    let server = Running::start(Scripted::echo().serve()).await;
    let a2a = "application/a2a+json";
    for (headers, expected) in [
        (&[JSON, ("accept", "*/*")][..], "application/json"),
        (&[("content-type", a2a)], a2a),
        (
            &[JSON, ("accept", "text/html, application/a2a+json;q=0.9")],
            a2a,
        ),
    ] {
        let answer = server
            .ask("POST /message:send", headers, &send_params().to_string())
            .await;
        assert_eq!(
            (answer.header("content-type"), answer.json()),
            (expected, send_params())
        );
    }
}

#[tokio::test]
async fn an_error_passed_on_from_json_rpc_gets_the_status_of_its_kind() {
    let error = Error::new(ErrorKind::TaskNotFound, "gone").with_http_status(StatusCode::OK);
    let server = Running::start(Scripted::failing(error.outbound()).serve()).await;
    assert_eq!(
        server.get("/tasks/a").await.refusal(),
        refused(404, "TASK_NOT_FOUND")
    );
}

#[tokio::test]
async fn a_hosts_extensions_reach_the_handler() {
    let handler = Scripted::echo();
    let mut service = RestService::new(handler.clone()).with_prefix("/agent/");
    let request = http::Request::get("/agent/tasks")
        .extension(42_u8)
        .body(String::new());
    assert_eq!(service.call(request.unwrap()).await.unwrap().status(), 200);
    let (request, context) = handler.last_call();
    assert_eq!(
        (request.tenant(), context.extensions.get()),
        ("", Some(&42_u8))
    );
}
