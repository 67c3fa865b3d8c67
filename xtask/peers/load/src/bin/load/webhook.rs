//! Work that waits for push notifications, and the loopback receiver that gets them.

use std::rc::Rc;

use anyhow::{Context, Result};
use bench_harness::{Job, Payload, Sample, repeat};
use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper::body::Incoming;
use hyper::server::conn::http1::Builder;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::spawn_local;

use crate::call::{Call, Method};
use crate::connection::Connection;
use crate::measure_each;
use crate::reply::{Event, State};
use crate::unary::expected;

pub async fn notified_echo(job: &'static Job, all: Vec<Connection>) -> Result<Sample> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let completions: Rc<[Notify]> = (0..job.callers).map(|_| Notify::new()).collect();
    spawn_local(receive(listener, completions.clone()));

    let sent = expected(Payload::Small)?;
    measure_each(job, all, |index, mut connection| {
        let completions = completions.clone();
        async move {
            let webhook = json!({"url": format!("http://{address}/{index}"), "token": "bench"});
            let params = json!({
                "message": Payload::Small.message(),
                "configuration": {"taskPushNotificationConfig": webhook},
            });
            let mut call = Call::new(job, Method::SendMessage, params)?;
            let send = async || {
                connection.send(&mut call).await?.check_echo(sent)?;
                completions[index].notified().await;
                Ok(1)
            };
            repeat(job, send).await
        }
    })
    .await
}

/// Serves `/INDEX`, and wakes that caller when a notification says that its task completed.
async fn receive(listener: TcpListener, completions: Rc<[Notify]>) -> Result<()> {
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        let completions = completions.clone();
        let service = hyper::service::service_fn(move |request| take(request, completions.clone()));
        spawn_local(Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

async fn take(
    request: Request<Incoming>,
    completions: Rc<[Notify]>,
) -> Result<Response<Empty<Bytes>>> {
    let index: usize = request.uri().path().trim_start_matches('/').parse()?;
    let event: Event = serde_json::from_slice(&request.into_body().collect().await?.to_bytes())?;
    if event.state() == Some(State::Completed) {
        completions
            .get(index)
            .context("no such caller")?
            .notify_one();
    }
    Ok(Response::new(Empty::new()))
}
