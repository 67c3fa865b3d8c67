//! The load, and a note of all that its callers were told.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{JoinHandle, sleep, spawn};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::replica::{Replica, call};

const CALLERS: usize = 6;
const PAUSE: Duration = Duration::from_millis(5);
/// Longer than a lease, so that a live replica's task would be taken from it if any could be.
const LONG_JOB: &str = "sleep 15000";

/// A task as one caller or webhook knows it.
#[derive(Clone, Debug, Default)]
pub(super) struct View {
    pub(super) id: String,
    pub(super) state: String,
    /// The texts of its artifacts' parts.
    pub(super) chunks: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Told {
    pub(super) view: View,
    /// Where it ran, unless an answer went unacknowledged, after which anything may have happened.
    pub(super) runner: Option<SocketAddr>,
    pub(super) has_webhook: bool,
}

pub(super) struct Callers {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<Vec<Told>>>,
    long_jobs: Vec<Told>,
}

struct Shared {
    replicas: Vec<SocketAddr>,
    webhook: String,
    acknowledged: AtomicU64,
    stopped: AtomicBool,
}

impl Callers {
    pub(super) fn start(replicas: &[Replica], webhook: &str) -> Result<Self> {
        let shared = Arc::new(Shared {
            replicas: replicas.iter().map(|replica| replica.address).collect(),
            webhook: webhook.to_owned(),
            acknowledged: 0.into(),
            stopped: false.into(),
        });
        let long_job = |replica: &SocketAddr| shared.send_at_once(*replica, LONG_JOB);
        let long_jobs = shared.replicas.iter().map(long_job).collect::<Option<_>>();
        let long_jobs = long_jobs.context("a first task was refused")?;
        let start = |shared: Arc<Shared>| spawn(move || shared.keep_calling());
        Ok(Self {
            threads: vec![shared.clone(); CALLERS]
                .into_iter()
                .map(start)
                .collect(),
            shared,
            long_jobs,
        })
    }

    /// Waits until more tasks have been acknowledged than could have been under way.
    pub(super) fn wait_for_progress(&self) -> Result<()> {
        let (count, began) = (&self.shared.acknowledged, Instant::now());
        let goal = count.load(Relaxed) + 2 * CALLERS as u64;
        while count.load(Relaxed) < goal {
            ensure!(began.elapsed().as_secs() < 60, "service did not resume");
            sleep(PAUSE);
        }
        Ok(())
    }

    pub(super) fn stop(mut self) -> Result<Vec<Told>> {
        self.shared.stopped.store(true, Relaxed);
        let mut told = std::mem::take(&mut self.long_jobs);
        for thread in self.threads.drain(..) {
            told.extend(thread.join().map_err(|_| anyhow!("a caller panicked"))?);
        }
        Ok(told)
    }
}

impl Drop for Callers {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Relaxed);
    }
}

impl Shared {
    fn keep_calling(&self) -> Vec<Told> {
        let mut told = Vec::new();
        while !self.stopped.load(Relaxed) {
            let to = self.any_replica();
            let task = match fastrand::u8(..8) {
                0 => self.send_at_once(to, "sleep 100"),
                1 => self.send(to, "SendStreamingMessage", "stream 12 5", self.hooked()),
                2 => self.send(to, "SendStreamingMessage", "stream 300", json!({})),
                3 => self.send(to, "SendMessage", "ask", self.hooked()),
                4 => (self.send(to, "SendMessage", "ask", self.hooked()))
                    .map(|asked| self.answer(asked)),
                _ => self.send(to, "SendMessage", "a\0b", json!({})),
            };
            self.acknowledged.fetch_add(task.is_some().into(), Relaxed);
            told.extend(task);
            sleep(PAUSE);
        }
        told
    }

    fn send_at_once(&self, to: SocketAddr, text: &str) -> Option<Told> {
        let mut configuration = self.hooked();
        configuration["returnImmediately"] = true.into();
        self.send(to, "SendMessage", text, configuration)
    }

    fn send(&self, to: SocketAddr, method: &str, text: &str, configuration: Value) -> Option<Told> {
        let params = json!({"message": message(text), "configuration": configuration});
        Some(Told {
            view: follow(to, method, params)?,
            runner: Some(to),
            has_webhook: configuration.get("taskPushNotificationConfig").is_some(),
        })
    }

    fn answer(&self, mut asked: Told) -> Told {
        let mut message = message("the answer");
        message["taskId"] = asked.view.id.clone().into();
        let to = self.any_replica();
        match follow(to, "SendMessage", json!({"message": message})) {
            Some(view) => (asked.view, asked.runner) = (view, Some(to)),
            None => asked.runner = None,
        }
        asked
    }

    fn hooked(&self) -> Value {
        json!({"taskPushNotificationConfig": {"url": self.webhook}})
    }

    fn any_replica(&self) -> SocketAddr {
        self.replicas[fastrand::usize(..self.replicas.len())]
    }
}

impl View {
    pub(super) fn of_task(task: &Value) -> Self {
        let artifacts = task["artifacts"].as_array().into_iter().flatten();
        Self {
            id: text(&task["id"]),
            state: text(&task["status"]["state"]),
            chunks: artifacts.flat_map(chunks).collect(),
        }
    }

    pub(super) fn apply(&mut self, event: &Value) {
        if let Some(task) = event.get("task") {
            *self = Self::of_task(task);
        } else if let Some(update) = event.get("statusUpdate") {
            self.state = text(&update["status"]["state"]);
        } else {
            (self.chunks).extend(chunks(&event["artifactUpdate"]["artifact"]));
        }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(&*self.state, "TASK_STATE_SUBMITTED" | "TASK_STATE_WORKING")
    }
}

fn follow(to: SocketAddr, method: &str, params: Value) -> Option<View> {
    let mut view = View::default();
    (call(to, method, params).ok()?).for_each(|event| view.apply(&event));
    (!view.id.is_empty()).then_some(view)
}

fn message(text: &str) -> Value {
    let id = fastrand::u64(..).to_string();
    json!({"messageId": id, "role": "ROLE_USER", "parts": [{"text": text}]})
}

fn chunks(artifact: &Value) -> impl Iterator<Item = String> {
    let parts = artifact["parts"].as_array().into_iter().flatten();
    parts.map(|part| text(&part["text"]))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
