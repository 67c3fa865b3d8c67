//! Keeping this process's leases, and dealing with tasks that have fallen due.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use a2akit_core::{Caller, Context, Result, Role, TaskState};
use a2akit_store::Lease;
use a2akit_store::writers::{LEASE, RENEWAL, SWEEP};
use tokio::time::{Instant, sleep, sleep_until};

use crate::agent::turn::{Input, Origin};
use crate::notes::{Notes, Standing};
use crate::runtime::Runtime;
use crate::turn::committer::Committer;
use crate::turn::journal::Journal;
use crate::{Turn, turn};

const CLAIMED_AT_ONCE: usize = 1024;
/// After the store has been away every lease looks dead, so their holders get this long to renew.
/// It outlasts a call that was hanging when the store came back.
const AMNESTY: Duration = Duration::from_secs(6);
/// This long between answers means that the store or this process stood still, even with no error.
const SILENCE: Duration = Duration::from_secs(6);
/// A claim puts a task off for this long. A runner may have been kept from renewing by a full disk,
/// which a replica with nothing to write does not notice, and it tries again at every sweep. So a
/// running task is taken over only when it falls due a second time. This is just under two sweeps,
/// so that the same replica finds it again.
const LAST_CHANCE: Duration = Duration::from_millis(1900);
const TIDYING: Duration = Duration::from_secs(10);

struct Keeper {
    renew_at: Instant,
    answered_at: Instant,
    amnesty_until: Instant,
    /// When each task was first found due. A renewal puts it off for a whole lease, so one that is
    /// due again before then has had none.
    overdue: HashMap<Lease, Instant>,
}

struct Due {
    lease: Lease,
    /// Whether it has had its last chance.
    is_again: bool,
}

pub(crate) async fn keep_leases(runtime: Weak<Runtime>) {
    let now = Instant::now();
    let mut keeper = Keeper {
        renew_at: now,
        answered_at: now,
        // A process that has just started cannot know whether the store has only just come back.
        amnesty_until: now + AMNESTY,
        overdue: HashMap::new(),
    };
    let mut sweep_at = now + SWEEP;
    loop {
        sleep_until(sweep_at).await;
        let Some(runtime) = runtime.upgrade() else {
            return;
        };
        sweep_at = Instant::now() + SWEEP;
        match keeper.sweep(&runtime).await {
            Ok(CLAIMED_AT_ONCE) => sweep_at = Instant::now() + SWEEP / 10,
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(?error, "could not reach the store");
                let now = Instant::now();
                (keeper.renew_at, keeper.amnesty_until) = (now, now + AMNESTY);
            }
        }
    }
}

impl Keeper {
    /// Says how many tasks were due.
    async fn sweep(&mut self, runtime: &Arc<Runtime>) -> Result<usize> {
        let began = Instant::now();
        if began >= self.renew_at {
            runtime.store.renew(&own_leases(runtime), LEASE).await?;
            self.renew_at = began + RENEWAL;
        }
        if runtime.is_draining() {
            return Ok(0);
        }
        // In an amnesty a claim only puts tasks off until its end. That keeps them from the
        // replicas that noticed nothing, and goes on failing while a full disk stops renewals.
        let amnesty = self.amnesty_until.saturating_duration_since(Instant::now());
        let hold = amnesty.max(LAST_CHANCE);
        let due = runtime.store.claim(hold, CLAIMED_AT_ONCE).await?;
        let (count, now) = (due.len(), Instant::now());
        let due = self.note_overdue(due, began);
        if now - std::mem::replace(&mut self.answered_at, now) > SILENCE {
            self.amnesty_until = now + AMNESTY;
        } else if amnesty.is_zero() && count > 0 {
            take_over_all(runtime, due);
        }
        Ok(count)
    }

    fn note_overdue(&mut self, due: Vec<Lease>, asked_at: Instant) -> Vec<Due> {
        // It can take longer than a lease to get round a backlog.
        if due.len() < CLAIMED_AT_ONCE {
            self.overdue.retain(|_, since| since.elapsed() < LEASE);
            self.overdue.shrink_to_fit();
        }
        let note = |lease: Lease| Due {
            is_again: *self.overdue.entry(lease.clone()).or_insert(asked_at) < asked_at,
            lease,
        };
        due.into_iter().map(note).collect()
    }
}

pub(crate) async fn tidy_ledger(runtime: Weak<Runtime>) {
    loop {
        sleep(TIDYING).await;
        let Some(runtime) = runtime.upgrade() else {
            return;
        };
        for key in runtime.ledger.tidy() {
            if runtime.release_if_ended(&key).await.is_err() {
                break;
            }
            tokio::task::coop::consume_budget().await;
        }
    }
}

pub(crate) fn unanswered(waited: Duration) -> String {
    let seconds = waited.as_secs();
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let whole = units
        .into_iter()
        .find(|(size, _)| seconds > 0 && seconds.is_multiple_of(*size));
    let (size, unit) = whole.unwrap_or((1, "second"));
    let plural = if seconds == size { "" } else { "s" };
    format!("No answer came within {} {unit}{plural}.", seconds / size)
}

fn own_leases(runtime: &Runtime) -> Vec<Lease> {
    let turns = runtime.turns.members();
    turns.iter().filter_map(|turn| turn.lease()).collect()
}

fn take_over_all(runtime: &Arc<Runtime>, due: Vec<Due>) {
    let own = own_leases(runtime).into_iter().map(|lease| lease.key);
    let own: std::collections::HashSet<_> = own.collect();
    for due in due.into_iter().filter(|due| !own.contains(&due.lease.key)) {
        let runtime = runtime.clone();
        tokio::spawn(async move {
            if let Err(error) = take_over(runtime, due).await {
                // The claim runs out, and the task falls due again.
                tracing::warn!(?error, "could not take over a task");
            }
        });
    }
}

async fn take_over(runtime: Arc<Runtime>, due: Due) -> Result<()> {
    let Lease { key, epoch } = due.lease.clone();
    let record = runtime.store.load(&key).await?;
    let Some(record) = record.filter(|record| record.head.epoch == epoch) else {
        return Ok(());
    };
    let (head, mut notes) = (record.head, Notes::read(&record.notes)?);
    if notes.standing == Standing::Running && !record.state.is_terminal() && !due.is_again {
        return Ok(());
    }
    runtime.store.renew(&[due.lease], LEASE).await?;
    if record.state.is_terminal() {
        // A server that cannot reach delegates leaves them to one that can.
        #[cfg(feature = "delegation")]
        if let Some(orphans) = crate::delegates::Orphans::of(&runtime, &key, &notes) {
            orphans.cancel().await;
        }
        return Ok(());
    }
    let assembly = record.assemble()?;
    let task = assembly.task();
    let message = task.history.iter().rfind(|said| said.role == Role::User);
    let message = message
        .or(task.history.first())
        .cloned()
        .unwrap_or_default();
    notes.crashes += u32::from(notes.standing == Standing::Running);

    let reruns = runtime.settings.reruns;
    let reason = match notes.standing {
        Standing::Waiting => Some(unanswered(runtime.settings.limits.waiting_time)),
        _ if reruns > 0 && notes.crashes <= reruns => None,
        _ => Some("The server that was working on this task stopped.".to_owned()),
    };
    if let Some(reason) = reason {
        tracing::info!(task_id = key.id.as_str(), reason, "failing a task");
        let (context_id, failed) = (&task.context_id, TaskState::Failed);
        (runtime.end_task(&key, context_id, epoch, failed, Some(&reason))).await?;
        return Ok(());
    }

    if runtime.is_draining() {
        return Ok(());
    }
    tracing::info!(task_id = key.id.as_str(), "running a turn again");
    notes.standing = Standing::Running;
    let mut context = Context::default();
    let owner = Some(key.scope.owner()).filter(|owner| !owner.is_empty());
    context.caller = owner.map(|owner| Arc::new(Caller::new(owner)));
    let asked = notes.asked.clone().unwrap_or_default();
    let journal = Journal::for_stored_task(key, assembly, notes, None, &runtime.settings.limits)?;
    let turn = Turn {
        journal,
        runtime,
        input: Box::new(Input {
            message,
            asked,
            context,
        }),
        origin: Origin::Rerun,
    };
    turn::launch(turn, Committer::new(Some(head)));
    Ok(())
}
