//! Replicas over one faulty store: crashes, stalls, lost acknowledgements and wake-ups, and races.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use a2akit_core::{
    Assembly, Event, EventStream, Message, Request, StreamResponse, TaskId, TaskState,
};
use a2akit_server::{AgentResult, Limits, Server, Turn, demo};
use fastrand::Rng;
use tokio::time::{Instant, sleep};

use crate::link::{Database, Link};
use crate::support::{Receiver, User, hooked, seconds};

const WAITING_TIME: Duration = Duration::from_secs(40);

#[test]
fn every_task_ends_once_and_every_reader_sees_its_log() {
    let mut endings = HashMap::<String, usize>::new();
    for seed in 0..60 {
        for ending in run(seed, Trouble::Replicas).check() {
            *endings.entry(ending).or_default() += 1;
        }
    }
    for ending in ["Completed", "Canceled", "Failed"] {
        assert!(endings[ending] > 30, "{endings:?}");
    }
}

#[test]
fn while_every_replica_lives_no_task_that_a_caller_knows_of_is_taken_for_dead() {
    for seed in 0..60 {
        let cluster = run(seed, Trouble::Store);
        cluster.check();
        let logs = cluster.database.logs.lock().unwrap();
        for seen in cluster.streams.lock().unwrap().iter() {
            let log = &logs[seen[0].task_id().unwrap()];
            assert!(!was_taken_for_dead(log), "{log:#?}");
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Trouble {
    /// One at a time, they crash, stall, lose the store or shut down.
    Replicas,
    /// It stalls, crashes or fills up for all, and they get it back at different moments.
    Store,
}

fn run(seed: u64, trouble: Trouble) -> Cluster {
    println!("seed {seed}");
    fastrand::seed(seed);
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    runtime.block_on(simulate(seed, trouble))
}

/// Writes chunks that say which run wrote them, and asks a question if told to.
async fn agent(turn: Turn) -> AgentResult {
    static RUNS: AtomicU64 = AtomicU64::new(0);
    let (run, asks) = (RUNS.fetch_add(1, Ordering::Relaxed), turn.text() == "ask");
    let task = turn.start().await?;
    let mut writer = task.stream_artifact("");
    for number in 0..fastrand::u32(..12) {
        writer.write(format!("{run} {number}")).await?;
        if fastrand::bool() {
            sleep(Duration::from_millis(fastrand::u64(..3000))).await;
        }
    }
    Ok(if asks { task.ask("?") } else { task.complete() })
}

#[derive(Clone)]
struct Cluster {
    database: Database,
    receiver: Receiver,
    reruns: u32,
    replicas: Arc<Mutex<Vec<(User, Link)>>>,
    streams: Arc<Mutex<Vec<Vec<Event>>>>,
}

async fn simulate(seed: u64, trouble: Trouble) -> Cluster {
    let mut rng = Rng::with_seed(seed);
    let cluster = Cluster {
        database: Database::default(),
        receiver: Receiver::answering(|earlier| if earlier % 7 == 3 { 503 } else { 200 }),
        reruns: match trouble {
            Trouble::Replicas => rng.u32(..3),
            // A rerun would hide that a task was taken from a live runner.
            Trouble::Store => 0,
        },
        replicas: Arc::default(),
        streams: Arc::default(),
    };
    *cluster.replicas.lock().unwrap() = (0..3).map(|_| cluster.replica(rng.u64(..))).collect();
    for _ in 0..20 {
        tokio::spawn(cluster.clone().converse(rng.fork()));
        sleep(Duration::from_millis(rng.u64(..4000))).await;
        match trouble {
            Trouble::Replicas => cluster.upset_a_replica(&mut rng),
            Trouble::Store => cluster.upset_the_store(&mut rng).await,
        }
    }
    sleep(seconds(400)).await;
    cluster
}

impl Cluster {
    fn upset_a_replica(&self, rng: &mut Rng) {
        let victim = &mut self.replicas.lock().unwrap()[rng.usize(..3)];
        match rng.u8(..14) {
            0 => (std::mem::replace(victim, self.replica(rng.u64(..))).1).crash(),
            1 => victim.1.freeze(seconds(rng.u64(..30))),
            2 => victim.1.refuse(seconds(rng.u64(..20))),
            3 => {
                let (user, link) = std::mem::replace(victim, self.replica(rng.u64(..)));
                let grace = seconds(rng.u64(..8));
                tokio::spawn(async move {
                    user.server.shutdown(grace).await;
                    link.crash();
                });
            }
            _ => {}
        }
    }

    async fn upset_the_store(&self, rng: &mut Rng) {
        // Longer than a lease: an idle replica learns of a full disk only once a task is due.
        let time = seconds(rng.u64(14..30));
        let upset = match rng.u8(..16) {
            0 => Link::freeze,
            1 => Link::refuse,
            2 => Link::fill,
            3 => return self.database.crash_after_next_commit(time),
            _ => return,
        };
        for (_, link) in self.replicas.lock().unwrap().iter() {
            let lag = Duration::from_millis(rng.u64(..2000));
            upset(link, time + lag);
        }
        sleep(time + seconds(6)).await;
    }

    fn replica(&self, seed: u64) -> (User, Link) {
        let (link, mut limits) = (self.database.link().flaky(seed), Limits::default());
        limits.waiting_time = WAITING_TIME;
        let builder = Server::builder(demo::card(), agent).store(link.clone());
        let builder = builder.webhooks(self.receiver.clone()).limits(limits);
        (
            User::of(builder.rerun_after_crash(self.reruns).build()),
            link,
        )
    }

    fn any(&self, rng: &mut Rng) -> User {
        self.replicas.lock().unwrap()[rng.usize(..3)].0.clone()
    }

    /// Starts a task, and has others subscribe to it, answer it and cancel it.
    async fn converse(self, mut rng: Rng) -> Option<()> {
        let send = hooked(if rng.bool() { "ask" } else { "go" });
        let sent = Request::SendStreamingMessage(send);
        let mut events = self.any(&mut rng).stream(sent).await.ok()?;
        let first = events.next().await?.ok()?;
        for _ in 0..8 {
            tokio::spawn(self.clone().meddle(first.task_id()?.clone(), rng.fork()));
        }
        self.read(vec![first], events).await
    }

    async fn meddle(self, id: TaskId, mut rng: Rng) -> Option<()> {
        // Whole multiples, so that calls collide.
        sleep(seconds(4 * rng.u64(..5))).await;
        let user = self.any(&mut rng);
        let answer = Request::SendStreamingMessage(Message::user("go").with_task(&id).into());
        let events = match rng.u8(..12) {
            0 => return user.cancel(&id).await.ok().map(drop),
            1..6 => user.stream(answer).await,
            _ => user.subscribe(&id).await,
        };
        self.read(Vec::new(), events.ok()?).await
    }

    /// A stream on a crashed replica never ends, so each event is recorded as it comes.
    async fn read(&self, seen: Vec<Event>, mut events: EventStream) -> Option<()> {
        let place = {
            let mut streams = self.streams.lock().unwrap();
            streams.push(seen);
            streams.len() - 1
        };
        loop {
            let event = events.next().await?.ok()?;
            self.streams.lock().unwrap()[place].push(event);
        }
    }

    /// Gives the state in which each task ended.
    fn check(&self) -> Vec<String> {
        let (logs, posts) = (self.database.logs.lock().unwrap(), self.receiver.posts());
        for seen in self.streams.lock().unwrap().iter() {
            let log = &logs[seen[0].task_id().unwrap()];
            assert!(is_window_of(log, seen), "{seen:#?} is no part of {log:#?}");
        }
        for (id, times) in self.database.times.lock().unwrap().iter() {
            check_question_had_its_time(&logs[id], times);
        }
        let ending = |log: &Vec<Event>| {
            let ends = |event: &Event| event.status().is_some_and(|it| it.state.is_terminal());
            assert_eq!(log.iter().position(ends), Some(log.len() - 1), "{log:#?}");
            check_runners_take_turns(log);
            let mut accepted = posts.iter().filter(|post| post.accepted);
            let delivered = published(log).all(|event| accepted.any(|post| post.event == **event));
            assert!(delivered, "a webhook missed some of {log:#?}");
            format!("{:?}", log[log.len() - 1].status().unwrap().state)
        };
        logs.values().map(ending).collect()
    }
}

/// Whether the stream is the task at some point of its log, and then what followed that point.
fn is_window_of(log: &[Event], seen: &[Event]) -> bool {
    let StreamResponse::Task(opening) = &*seen[0] else {
        return false;
    };
    let mut assembly = Assembly::new(opening.clone());
    log.iter().enumerate().any(|(place, event)| {
        assembly.apply(event).unwrap();
        let following = published(&log[place + 1..]).take(seen.len() - 1);
        assembly.task() == opening && following.eq(&seen[1..])
    })
}

/// Once another run has written, an earlier one never does again, and none skips or repeats.
fn check_runners_take_turns(log: &[Event]) {
    let mut latest = None;
    for event in log {
        if let StreamResponse::ArtifactUpdate(update) = &**event {
            let text = update.artifact.text();
            let (run, number) = text.split_once(' ').unwrap();
            let (run, number): (u64, u64) = (run.parse().unwrap(), number.parse().unwrap());
            let expected = match latest {
                Some((same, previous)) if same == run => previous + 1,
                _ => 0,
            };
            assert!(
                number == expected && latest < Some((run, number)),
                "{log:#?}"
            );
            latest = Some((run, number));
        }
    }
}

fn check_question_had_its_time(log: &[Event], times: &[Instant]) {
    if let ([.., question, end], [.., asked, ended]) = (log, times)
        && state(question) == Some(TaskState::InputRequired)
        && state(end) == Some(TaskState::Failed)
    {
        assert!(*ended - *asked >= WAITING_TIME, "{log:#?}");
    }
}

/// The agent never fails, so a failure that follows no question is the runtime's doing.
fn was_taken_for_dead(log: &[Event]) -> bool {
    matches!(log, [.., before, end]
        if state(end) == Some(TaskState::Failed) && state(before) != Some(TaskState::InputRequired))
}

fn state(event: &Event) -> Option<TaskState> {
    event.status().map(|status| status.state)
}

fn published(log: &[Event]) -> impl Iterator<Item = &Event> {
    (log.iter()).filter(|event| !matches!(***event, StreamResponse::Message(_)))
}
