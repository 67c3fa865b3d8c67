//! Measures a2akit beside the other Rust A2A libraries.
//!
//! [`rows`] lists what is measured. For each row the contestants' servers start together, and take
//! turns at short rounds, so that noise from the machine falls on all alike. The measured process
//! has one core and the load has another. It needs Linux.

mod contestant;
mod deployment;
mod programs;
mod report;
mod row;
mod rows;
mod runner;
mod score;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};

use self::contestant::Contestant;
use self::row::Row;
use self::runner::Runner;
use crate::shell;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Run only the rows whose name contains this, such as `core`, `shapes`, `stores` or `echo/grpc`.
    /// May be repeated. The slow `million` rows run only if a filter starts with that word.
    #[arg(long, value_name = "FILTER")]
    only: Vec<String>,
    /// Leave out the other libraries.
    #[arg(long)]
    ours_only: bool,
    /// Leave out a2akit.
    #[arg(long, conflicts_with = "ours_only")]
    peers_only: bool,
    /// Run one round of each row instead of three.
    #[arg(long)]
    quick: bool,
    /// Use the programs that are already built.
    #[arg(long)]
    no_build: bool,
    /// Print the names of the rows instead of running them.
    #[arg(long)]
    list: bool,
    /// Write the chart here instead of to `target/bench/chart.svg`.
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let rows = rows::all().into_iter().filter(|row| options.selects(row));
    let plan: Vec<_> = rows
        .map(|row| (Contestant::all(&row, options), row))
        .filter(|(contestants, _)| !contestants.is_empty())
        .collect();
    ensure!(!plan.is_empty(), "no row matches; `--list` names them");
    if options.list {
        plan.iter().for_each(|(_, row)| println!("{}", row.name));
        return Ok(());
    }
    programs::prepare(
        plan.iter().flat_map(|(contestants, _)| contestants),
        !options.no_build,
    )?;

    let mut runner = Runner::new(if options.quick { 1 } else { 3 });
    let mut scores = Vec::new();
    for (contestants, row) in plan {
        let start = Instant::now();
        let score = runner.run(row, contestants);
        eprintln!(
            "{} ({:.1} s)",
            report::progress(&score),
            start.elapsed().as_secs_f64()
        );
        scores.push(score);
    }
    drop(runner);

    let directory = shell::target().join("bench");
    fs::create_dir_all(&directory)?;
    let tables = report::markdown(&scores)?;
    println!("{tables}");
    fs::write(directory.join("results.md"), tables)?;
    fs::write(directory.join("results.json"), report::json(&scores)?)?;
    let chart = options.chart.clone().unwrap_or(directory.join("chart.svg"));
    fs::write(&chart, report::chart(&scores))?;
    eprintln!(
        "Wrote results.md and results.json in {}, and {}",
        directory.display(),
        chart.display()
    );

    // A missed goal is a result; a wrong reply of ours is a fault.
    let failed = scores.iter().filter(|score| score.ours_failed()).count();
    ensure!(failed == 0, "a2akit failed {failed} of the rows");
    Ok(())
}

impl Options {
    fn selects(&self, row: &Row) -> bool {
        if row.group() == rows::SLOW_GROUP {
            let mut asking = self
                .only
                .iter()
                .filter(|only| only.starts_with(rows::SLOW_GROUP));
            return asking.any(|only| row.name.starts_with(only));
        }
        self.only.is_empty() || self.only.iter().any(|only| row.name.contains(only))
    }
}
