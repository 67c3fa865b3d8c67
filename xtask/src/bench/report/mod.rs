//! Turns scores into tables, JSON and a chart.

mod chart;

use std::fs;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

pub(super) use self::chart::chart;
use super::contestant::Role;
use super::row::{Goal, Metric};
use super::score::{Entry, Score};
use crate::shell;

/// One line about a row that has just run.
pub(super) fn progress(score: &Score) -> String {
    let entries = score.entries.iter().map(|entry| match &entry.failure {
        Some(failure) => format!("{} {} ({failure})", entry.label, figure(entry)),
        None => format!("{} {}", entry.label, figure(entry)),
    });
    let entries = entries.collect::<Vec<_>>().join(", ");
    format!("{}, {}: {entries}", score.row.name, score.row.caption())
}

/// The setting, each row's figures, and who failed.
pub(super) fn summary(scores: &[Score]) -> Result<String> {
    let compiler = Command::new("rustc").arg("--version").output()?.stdout;
    let mut lines = vec![format!(
        "Measured on {} ({} cores) with {}, against {}.",
        processor()?,
        std::thread::available_parallelism()?,
        String::from_utf8_lossy(&compiler).trim(),
        peer_versions()?.join(", ")
    )];
    let header = [
        "Row", "Figure", "a2akit", "Official", "Protocol", "Other", "Lead", "Goals",
    ];
    let rows = scores.iter().map(|score| summary_row(score, scores));
    lines.extend(table(&header, rows));

    let failures = entries(scores).filter_map(|(score, entry)| {
        Some(vec![
            score.row.name.clone(),
            entry.label.into(),
            format!("`{}`", entry.failure.as_ref()?),
        ])
    });
    lines.extend(table(&["Row", "Contestant", "Failure"], failures));
    Ok(lines.join("\n") + "\n")
}

/// All that was measured of each contestant.
pub(super) fn details(scores: &[Score]) -> String {
    let header = [
        "Row",
        "Contestant",
        "CPU µs/unit",
        "Units/s",
        "p99 ms",
        "Peak MiB",
        "Cores busy",
    ];
    let rows = entries(scores).filter_map(|(score, entry)| detail_row(score, entry));
    table(&header, rows).join("\n") + "\n"
}

pub(super) fn json(scores: &[Score]) -> Result<String> {
    let row = |score: &Score| {
        let goal = |goal| json!({"goal": describe(goal), "met": score.meets(goal, scores)});
        let entry = |entry: &Entry| json!({"name": entry.label, "figure": entry.figure(), "failure": entry.failure, "rounds": entry.samples});
        json!({
            "name": score.row.name,
            "figure": score.row.caption(),
            "lead": score.lead(),
            "goals": Value::from_iter(score.row.goals.iter().map(goal)),
            "contestants": Value::from_iter(score.entries.iter().map(entry)),
        })
    };
    let rows = Value::from_iter(scores.iter().map(row));
    let report = json!({"processor": processor()?, "peers": peer_versions()?, "rows": rows});
    Ok(serde_json::to_string_pretty(&report)?)
}

fn entries(scores: &[Score]) -> impl Iterator<Item = (&Score, &Entry)> {
    (scores.iter()).flat_map(|score| score.entries.iter().map(move |entry| (score, entry)))
}

fn summary_row(score: &Score, run: &[Score]) -> Vec<String> {
    let of = |label| {
        score
            .entries
            .iter()
            .find(|entry| entry.label == label)
            .map(figure)
    };
    let other = score
        .entries
        .iter()
        .find(|entry| matches!(entry.role, Role::Baseline | Role::Floor));
    let goals = score
        .row
        .goals
        .iter()
        .map(|goal| match score.meets(goal, run) {
            Some(true) => format!("{} met", describe(goal)),
            Some(false) => format!("{} **missed**", describe(goal)),
            None => describe(goal),
        });
    let cells = [
        Some(score.row.name.clone()),
        Some(score.row.caption()),
        of("a2akit"),
        of("official"),
        of("protocol"),
        other.map(|entry| format!("{} {}", entry.label, figure(entry))),
        score.lead().map(|lead| format!("{}x", number(lead))),
        Some(goals.collect::<Vec<_>>().join("; ")),
    ];
    cells.map(Option::unwrap_or_default).into()
}

fn detail_row(score: &Score, entry: &Entry) -> Option<Vec<String>> {
    let sample = entry.median()?;
    let figures = [
        Metric::Cpu.of(sample),
        Metric::Throughput.of(sample),
        Metric::P99Latency.of(sample),
        sample.resident_peak as f64 / f64::from(1 << 20),
        sample.cpu_seconds / sample.seconds,
    ];
    // Some work times no calls.
    let measured = |figure| {
        if figure > 0.0 {
            number(figure)
        } else {
            String::new()
        }
    };
    Some(
        [score.row.name.clone(), entry.label.into()]
            .into_iter()
            .chain(figures.map(measured))
            .collect(),
    )
}

/// A blank line and a table, or nothing if there are no rows.
fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<_> = rows
        .map(|cells| format!("| {} |", cells.join(" | ")))
        .collect();
    if rows.is_empty() {
        return rows;
    }
    let head = [
        format!("\n| {} |", header.join(" | ")),
        "|---".repeat(header.len()) + "|",
    ];
    head.into_iter().chain(rows).collect()
}

fn describe(goal: &Goal) -> String {
    match goal {
        Goal::Ahead(times) => format!("{times}x"),
        Goal::Within(times) => format!("≤ {times}x the cost"),
        Goal::AtMost(figure) => format!("≤ {figure}"),
        Goal::AddsAtMost(figure) => format!("adds ≤ {figure}"),
        Goal::FlatWith(_) => "flat".into(),
    }
}

fn figure(entry: &Entry) -> String {
    entry.figure().map_or_else(|| "failed".into(), number)
}

/// About three significant digits.
fn number(value: f64) -> String {
    let decimals = [100.0, 10.0].iter().filter(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

fn processor() -> Result<String> {
    let info = fs::read_to_string("/proc/cpuinfo")?;
    let model = info
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(model
        .map_or(std::env::consts::ARCH, |(_, model)| model)
        .into())
}

fn peer_versions() -> Result<Vec<String>> {
    let lock = fs::read_to_string(shell::root().join("xtask/peers/Cargo.lock"))?;
    let packages = lock.split("[[package]]\n").filter_map(|package| {
        // The first two quoted values are the name and the version.
        let mut values = package.split('"').skip(1).step_by(2);
        let (name, version) = (values.next()?, values.next()?);
        let wanted = ["server", "client", "grpc"]
            .iter()
            .any(|role| name.contains(role));
        (name.starts_with("a2a-") && wanted).then(|| format!("{name} {version}"))
    });
    Ok(packages.collect())
}
