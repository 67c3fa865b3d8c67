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
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use self::contestant::Contestant;
use self::row::Row;
use self::runner::Runner;
use self::score::Score;
use crate::shell;

/// In `docs/performance.md`, all that follows this is written by `--publish`.
const RESULTS_HEADING: &str = "\n## Results\n";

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
    /// Also put the results and the chart in `docs/performance.md`.
    #[arg(long)]
    publish: bool,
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
    let tables = report::summary(&scores)? + &report::details(&scores);
    println!("{tables}");
    fs::write(directory.join("results.md"), tables)?;
    fs::write(directory.join("results.json"), report::json(&scores)?)?;
    fs::write(directory.join("chart.svg"), report::chart(&scores))?;
    eprintln!("Wrote the results in {}", directory.display());
    if options.publish {
        publish(&scores)?;
    }

    // A missed goal is a result; a wrong reply of ours is a fault.
    let failed = scores.iter().filter(|score| score.ours_failed()).count();
    ensure!(failed == 0, "a2akit failed {failed} of the rows");
    Ok(())
}

fn publish(scores: &[Score]) -> Result<()> {
    let page = shell::root().join("docs/performance.md");
    let text = fs::read_to_string(&page)?;
    let (method, _) = (text.split_once(RESULTS_HEADING)).context("the page has no results")?;
    let results = report::summary(scores)?;
    let chart = "![a2akit's lead over the best other Rust library, by row](performance.svg)";
    let text = format!("{method}{RESULTS_HEADING}\n{chart}\n\n{results}");
    fs::write(&page, text)?;
    Ok(fs::write(
        page.with_extension("svg"),
        report::chart(scores),
    )?)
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
