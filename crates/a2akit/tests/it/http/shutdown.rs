use std::time::Duration;

use a2akit::{ErrorKind, TaskState, demo};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::support::{
    BINDINGS, PATIENCE, Running, SHORT, SUBSCRIBE, Scripted, dial, event, read_to_close,
    read_until, task_of,
};

#[tokio::test]
async fn shutdown_closes_the_port_and_lets_streams_finish_within_the_grace() {
    for finishes in [true, false] {
        let (handler, events) = Scripted::streaming();
        let (told, mut graces) = mpsc::unbounded_channel();
        let mount = handler.mount().on_shutdown(move |grace| {
            told.send(grace).unwrap();
            async {}
        });
        let (stop, stopped) = oneshot::channel::<()>();
        let grace = if finishes { 2 * PATIENCE } else { SHORT };
        let serve = a2akit::serve("127.0.0.1:0", mount)
            .grace(grace)
            .shutdown_on(stopped);
        let bound = serve.bind().await.unwrap();
        let address = bound.local_addr();
        let running = tokio::spawn(bound.run());
        events.send(event("first")).unwrap();
        let idle = dial(address, "").await;
        let mut stream = dial(address, SUBSCRIBE).await;
        read_until(&mut stream, "first").await;

        drop(stop);
        assert_eq!(graces.recv().await, Some(grace));
        assert!(TcpStream::connect(address).await.is_err());
        read_to_close(idle).await;
        events.send(event("second")).unwrap();
        let _kept_open = (!finishes).then_some(events);
        let rest = read_to_close(stream).await;
        assert!(rest.contains("second"));
        assert_eq!(rest.ends_with("0\r\n\r\n"), finishes);
        timeout(PATIENCE, running).await.unwrap().unwrap();
    }
}

async fn serve_demo(grace: Duration) -> Running {
    let agent = demo::builder().build().unwrap();
    Running::start(a2akit::serve("127.0.0.1:0", agent).grace(grace)).await
}

#[tokio::test]
async fn a_turn_finishes_within_the_grace_and_fails_after_it() {
    for binding in BINDINGS {
        for (job, grace, end) in [
            ("sleep 200", 2 * PATIENCE, TaskState::Completed),
            ("sleep 600000", SHORT, TaskState::Failed),
        ] {
            let server = serve_demo(grace).await;
            let client = server.client(binding).await;
            let stream = client.send_streaming_message(job).await.unwrap();
            let ((), reply) = tokio::join!(server.stop(), stream.finish());
            assert_eq!(task_of(reply).status.state, end, "{binding}");
        }
    }
}

#[tokio::test]
async fn a_subscription_to_a_waiting_task_does_not_hold_the_shutdown_up() {
    for binding in BINDINGS {
        let server = serve_demo(2 * PATIENCE).await;
        let client = server.client(binding).await;
        let task = task_of(client.send_message("ask").await);
        let _open = client.subscribe_to_task(&task.id).await.unwrap();
        server.stop().await;
    }
}

#[tokio::test]
async fn a_pooled_connection_whose_last_call_was_refused_does_not_hold_the_shutdown_up() {
    for binding in BINDINGS {
        let server = serve_demo(2 * PATIENCE).await;
        let client = server.client(binding).await;
        let error = client.get_task("unknown").await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TaskNotFound);
        server.stop().await;
    }
}
