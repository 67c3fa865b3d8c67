//! Comparing what is stored with what callers and webhooks were told.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::callers::{Told, View};
use super::replica::call;
use super::webhook::Receiver;

/// The promised 20 seconds, and as much again for a busy machine.
const RECOVERY: Duration = Duration::from_secs(40);
const FAILED: &str = "TASK_STATE_FAILED";

/// Only the tasks of the `victim` may fail. The last blow was `struck` then.
pub(super) fn check(
    witness: SocketAddr,
    told: &[Told],
    receiver: &Receiver,
    victim: Option<SocketAddr>,
    struck: Instant,
) -> Result<String> {
    let eventually = |check: &dyn Fn() -> Result<()>| loop {
        match check() {
            Err(_) if struck.elapsed() < RECOVERY => sleep(Duration::from_millis(200)),
            outcome => break outcome,
        }
    };
    eventually(&|| {
        for state in ["TASK_STATE_SUBMITTED", "TASK_STATE_WORKING"] {
            let page = list(witness, json!({"status": state, "pageSize": 1}))?;
            ensure!(page["totalSize"] == 0, "still running: {page}");
        }
        Ok(())
    })?;
    let recovered = struck.elapsed().as_secs_f32();

    let stored = all_tasks(witness)?;
    for Told {
        view,
        runner,
        has_webhook,
    } in told
    {
        let kept = (stored.get(&view.id)).with_context(|| format!("lost {view:?}"))?;
        let unchanged = kept.state == view.state && kept.chunks == view.chunks;
        let may_change = view.is_running() || runner.is_none();
        ensure!(
            unchanged || may_change && kept.chunks.starts_with(&view.chunks),
            "a caller was told {view:?}, and the store has {kept:?}"
        );
        let may_fail = runner.is_none() || *runner == victim;
        ensure!(
            kept.state != FAILED || may_fail,
            "failed for no reason: {kept:?}"
        );
        if *has_webhook {
            eventually(&|| {
                let posted = receiver.view(&view.id);
                let whole = posted.state == kept.state && posted.chunks == kept.chunks;
                ensure!(whole, "a webhook was told {posted:?} of {kept:?}");
                Ok(())
            })?;
        }
    }

    let chunks: usize = told.iter().map(|one| one.view.chunks.len()).sum();
    let webhooks = told.iter().filter(|one| one.has_webhook).count();
    let failed = stored.values().filter(|task| task.state == FAILED).count();
    ensure!(victim.is_none() || failed > 0, "no task was interrupted");
    Ok(format!(
        "kept all {} acknowledged tasks, {chunks} chunks and {webhooks} webhooks; {failed} tasks \
         were interrupted, and none was running {recovered:.0} s after the last blow",
        told.len()
    ))
}

fn all_tasks(witness: SocketAddr) -> Result<HashMap<String, View>> {
    let mut request = json!({"pageSize": 100, "includeArtifacts": true, "historyLength": 0});
    let mut tasks = HashMap::new();
    loop {
        let page = list(witness, request.clone())?;
        for task in page["tasks"].as_array().into_iter().flatten() {
            let task = View::of_task(task);
            let mut numbered = task.chunks.iter().enumerate();
            let in_order = task.chunks.len() < 2 || numbered.all(|(n, it)| *it == format!("{n} "));
            ensure!(in_order, "a gap or a repeat in {task:?}");
            tasks.insert(task.id.clone(), task);
        }
        if page["nextPageToken"] == "" {
            let (total, listed) = (&page["totalSize"], tasks.len());
            ensure!(*total == listed, "the total is {total} of {listed} tasks");
            return Ok(tasks);
        }
        request["pageToken"] = page["nextPageToken"].clone();
    }
}

fn list(witness: SocketAddr, request: Value) -> Result<Value> {
    (call(witness, "ListTasks", request)?.next()).context("a listing failed")
}
