//! Three webhooks: one that works, one that refuses connections, and one that never answers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};

use a2akit::http::server::Listener;
use a2akit::{Client, Event, TaskId, TaskPushNotificationConfig};
use anyhow::{Context, Result, ensure};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::calls::{closed_port, eventually, webhook};

const TOKEN: &str = "soak";
const SILENT_ID: &str = "silent";

pub(super) struct Receivers {
    working: SocketAddr,
    refusing: TcpSocket,
    silent: SocketAddr,
    posts: RefCell<UnboundedReceiver<Event>>,
    /// Each task's events as its stream showed them.
    pub(super) expected: RefCell<HashMap<TaskId, Vec<Event>>>,
    pub(super) unanswered: RefCell<Vec<TaskId>>,
}

impl Receivers {
    pub(super) fn start() -> Result<Self> {
        let (receiver, mut events) = a2akit::webhooks::receiver(TOKEN)?;
        let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let working = listener.local_addr();
        tokio::spawn(listener.serve(move |post, _| receiver.answer(post), std::future::pending()));
        let (keep, posts) = unbounded_channel();
        tokio::spawn(async move {
            while let Some(Ok(event)) = events.next().await
                && keep.send(event).is_ok()
            {}
        });
        let listener = closed_port()?.listen(1024)?;
        let silent = listener.local_addr()?;
        tokio::spawn(never_answer(listener));
        Ok(Self {
            working,
            refusing: closed_port()?,
            silent,
            posts: posts.into(),
            expected: RefCell::default(),
            unanswered: RefCell::default(),
        })
    }

    pub(super) fn working(&self) -> TaskPushNotificationConfig {
        TaskPushNotificationConfig {
            token: TOKEN.into(),
            ..webhook(self.working)
        }
    }

    pub(super) fn refusing(&self) -> Result<TaskPushNotificationConfig> {
        Ok(webhook(self.refusing.local_addr()?))
    }

    pub(super) fn silent(&self) -> TaskPushNotificationConfig {
        TaskPushNotificationConfig {
            id: SILENT_ID.into(),
            ..webhook(self.silent)
        }
    }

    /// Waits until the working webhook has all that the streams had, and counts those tasks.
    ///
    /// The silent ones are deleted, or their retries would rightly hold ever more descriptors.
    pub(super) async fn settle(&self, client: &Client) -> Result<usize> {
        for task in self.unanswered.take() {
            client.delete_push_config(task, SILENT_ID).await?;
        }
        let (expected, mut posted) = (self.expected.take(), HashMap::<_, Vec<_>>::new());
        eventually(async || {
            while let Ok(event) = self.posts.borrow_mut().try_recv() {
                let task = event.task_id().context("a post names no task")?;
                let known = posted.entry(task.clone()).or_default();
                // Delivery is at least once.
                if !known.contains(&*event) {
                    known.push(event.into_inner());
                }
            }
            for (task, shown) in &expected {
                let posted = posted.get(task).map_or(&[][..], Vec::as_slice);
                let whole = posted.iter().eq(shown.iter().map(|event| &**event));
                ensure!(whole, "a webhook got {posted:?} of {shown:?}");
            }
            Ok(expected.len())
        })
        .await
    }
}

async fn never_answer(listener: TcpListener) {
    while let Ok((mut stream, _)) = listener.accept().await {
        tokio::spawn(async move { tokio::io::copy(&mut stream, &mut tokio::io::sink()).await });
    }
}
