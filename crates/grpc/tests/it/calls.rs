//! Our client half against our server half.

use std::time::Duration;

use a2akit_core::{
    Context, EXTENSIONS_HEADER, Error, ErrorKind, Handler, Message, Operation, Part, Payload,
    Request, Response, ToJson,
};
use a2akit_grpc::GrpcClient;
use futures_util::StreamExt;
use futures_util::stream::{iter, pending};
use tonic::transport::Endpoint;

use crate::support::{MAX_STREAMS, chunk, client, get_task, serve, service, stream, subscribe};

/// Each operation reads the members that it has.
const PARAMS: &str = r#"{"tenant":"acme","id":"i","taskId":"t","url":"u","pageSize":3,
    "message":{"messageId":"m","role":"ROLE_USER","parts":[{"data":{"n":1}}]}}"#;
const RESULT: &str = r#"{"id":"i","task":{"id":"t"},"tasks":[{"id":"t"}],"totalSize":9,
    "configs":[{"url":"u"}],"url":"u","name":"n"}"#;

#[tokio::test]
async fn every_operation_arrives_and_is_answered() {
    let address = serve(service(|request, _| {
        let operation = request.operation();
        assert_eq!(request, Request::from_json(operation, PARAMS)?);
        if operation.is_streaming() {
            return stream(iter([Ok(chunk(0))]));
        }
        Ok(Payload::from_json(operation, RESULT)?.into())
    }))
    .await;
    let url = format!("http://{address}");
    let channel = Endpoint::try_from(url.clone()).unwrap().connect_lazy();
    for client in [
        client(&address),
        client(&format!("{url}/a2a")),
        GrpcClient::over(channel),
    ] {
        for &operation in Operation::ALL {
            let request = Request::from_json(operation, PARAMS).unwrap();
            match client
                .call(request, Context::default())
                .await
                .unwrap()
                .payload
            {
                Payload::Stream(events) => {
                    assert_eq!(
                        events.map(Result::unwrap).collect::<Vec<_>>().await,
                        [chunk(0)]
                    );
                }
                payload => {
                    let expected = Payload::from_json(operation, RESULT).unwrap();
                    assert_eq!(payload.to_json(), expected.to_json());
                }
            }
        }
    }
}

#[tokio::test]
async fn every_error_keeps_its_kind_and_details_and_loses_its_source() {
    let address = serve(service(|request, _| {
        let kind = ErrorKind::from_reason(request.tenant()).unwrap();
        Err(Error::invalid_field("a.b", "100% naïve\n")
            .with_kind(kind)
            .with_metadata("taskId", "t")
            .with_retry_after(Duration::from_millis(1500))
            .with_challenge("Bearer")
            .with_source("a password"))
    }))
    .await;
    let client = client(&address);
    for &kind in ErrorKind::ALL {
        let mut request = get_task();
        *request.tenant_mut() = kind.reason().to_owned();
        let error = client.call(request, Context::default()).await.unwrap_err();
        assert_eq!((error.kind(), error.message()), (kind, "a.b: 100% naïve\n"));
        assert_eq!(error.violations()[0].field, "a.b");
        assert_eq!(error.metadata()["taskId"], "t");
        assert_eq!(error.retry_after(), Some(Duration::from_millis(1500)));
        assert_eq!(error.challenges(), ["Bearer"]);
        assert!(error.is_outbound() && !error.is_unsent());
        assert!(!format!("{error:?}").contains("password"));
    }
}

#[tokio::test]
async fn metadata_extensions_and_the_time_out_travel() {
    let address = serve(service(|_, context| {
        assert_eq!(context.headers["x-api-key"], "k");
        assert_eq!(context.headers["a2a-version"], "1.0");
        assert_eq!(context.timeout, Some(Duration::from_secs(900)));
        Ok(Response {
            payload: Payload::Task(a2akit_core::Task::default().into()),
            extension_uris: context.extension_uris().map(str::to_owned).collect(),
        })
    }))
    .await;
    let mut context = Context::default();
    context.timeout = Some(Duration::from_secs(900));
    for (name, value) in [
        ("x-api-key", "k"),
        ("connection", "close"),
        ("content-length", "1"),
    ] {
        context.headers.insert(name, value.parse().unwrap());
    }
    (context.headers).insert(EXTENSIONS_HEADER, "urn:a, urn:b".parse().unwrap());
    let response = client(&address).call(get_task(), context).await.unwrap();
    assert_eq!(response.extension_uris, ["urn:a", "urn:b"]);
}

#[tokio::test]
async fn a_file_passes_up_to_the_limit_of_either_side() {
    let echo = service(|request, _| match request {
        Request::SendMessage(sent) => Ok(Payload::SentMessage(sent.message).into()),
        other => panic!("{other:?}"),
    });
    let address = serve(echo.max_message_bytes(7 << 20)).await;
    let file = |mebibytes: usize| Message::from(Part::raw(vec![7; mebibytes << 20]));
    let send = async |client: &GrpcClient, message: Message| {
        let request = Request::SendMessage(message.into());
        client.call(request, Context::default()).await
    };

    let roomy = client(&address);
    let error = send(&roomy, file(8)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PayloadTooLarge);
    assert_eq!(
        error.message(),
        "the request is over the limit of 7340032 bytes"
    );

    let sent = file(6);
    let echoed = send(&roomy, sent.clone()).await.unwrap().payload;
    assert!(matches!(echoed, Payload::SentMessage(message) if message == sent));

    let error = send(&roomy.max_reply_bytes(1 << 20), file(2))
        .await
        .unwrap_err();
    assert_eq!(
        error.message(),
        "the reply is over the limit of 1048576 bytes"
    );
}

#[tokio::test]
async fn a_long_stream_arrives_whole_and_ends_with_its_error() {
    const CHUNKS: usize = 30_000;
    let address = serve(service(|_, _| {
        let error = Err(Error::task_not_found("t"));
        stream(iter(
            (0..CHUNKS).map(|number| Ok(chunk(number))).chain([error]),
        ))
    }))
    .await;
    let client = client(&address);
    let _never_read = subscribe(&client, Context::default()).await;
    let mut events = subscribe(&client, Context::default()).await;
    for number in 0..CHUNKS {
        assert_eq!(events.next().await.unwrap().unwrap(), chunk(number));
    }
    assert_eq!(
        events.next().await.unwrap().unwrap_err().kind(),
        ErrorKind::TaskNotFound
    );
    assert!(events.next().await.is_none());
}

#[tokio::test]
async fn open_streams_never_block_a_call_and_close_when_dropped() {
    let (open, mut all_closed) = tokio::sync::mpsc::channel::<()>(1);
    let weak = open.downgrade();
    let address = serve(service(move |_, _| {
        let held = weak.upgrade();
        stream(
            iter([Ok(chunk(0))])
                .chain(pending())
                .inspect(move |_| assert!(held.is_some())),
        )
    }))
    .await;
    let (client, mut streams) = (client(&address), Vec::new());
    for _ in 0..3 * MAX_STREAMS {
        streams.push(subscribe(&client, Context::default()).await);
    }
    drop((streams, open));
    assert_eq!(all_closed.recv().await, None);
}
