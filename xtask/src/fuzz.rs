//! Runs the targets in `xtask/fuzz` with cargo-fuzz, which works on stable Rust without a sanitizer.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{self, cargo, root};

const DIRECTORY: &str = "xtask/fuzz";

/// Each target with its dictionary.
const TARGETS: [(&str, &str); 9] = [
    ("cards", "cards"),
    ("jsonrpc", "calls"),
    ("page_tokens", "tokens"),
    ("protobuf", "calls"),
    ("replies", "calls"),
    ("rest", "calls"),
    ("signatures", "cards"),
    ("sse", "sse"),
    ("v03", "calls"),
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The targets to run; all by default.
    #[arg(value_parser = TARGETS.map(|(name, _)| name))]
    targets: Vec<String>,
    /// How long to run each target.
    #[arg(long, default_value_t = 5.0)]
    minutes: f64,
    /// Run the binaries of an earlier build.
    #[arg(long)]
    no_build: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let directory = root().join(DIRECTORY);
    if !options.no_build {
        let mut build = cargo();
        build.args(["fuzz", "build", "--fuzz-dir", DIRECTORY]);
        build.args(["--sanitizer", "none", "--codegen-units", "16"]);
        shell::run(build.env("CARGO_TARGET_DIR", directory.join("target")))
            .context("building the targets, which needs `cargo install cargo-fuzz`")?;
    }
    let host = shell::output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let binaries = directory.join("target").join(host.trim()).join("release");
    // To libFuzzer, zero means for ever.
    let seconds = (options.minutes * 60.0).round().max(1.0);
    let is_chosen =
        |name| options.targets.is_empty() || options.targets.iter().any(|it| it == name);

    let mut failed = Vec::new();
    for (name, dictionary) in TARGETS.into_iter().filter(|(name, _)| is_chosen(*name)) {
        let (corpus, artifacts) = (format!("corpus/{name}"), format!("artifacts/{name}"));
        for made in [&corpus, &artifacts] {
            fs::create_dir_all(directory.join(made))?;
        }
        println!("{name}: {seconds} seconds");
        let mut fuzzer = Command::new(binaries.join(name));
        fuzzer.current_dir(&directory).args([
            format!("-max_total_time={seconds}"),
            format!("-dict=dictionaries/{dictionary}.dict"),
            format!("-artifact_prefix={artifacts}/"),
            corpus,
            format!("seeds/{name}"),
        ]);
        fuzzer.args([
            "-timeout=20",
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
        ]);
        if let Err(error) = shell::run(&mut fuzzer) {
            eprintln!("{error:#}");
            failed.push(name);
        }
    }
    ensure!(
        failed.is_empty(),
        "{failed:?} failed: see {DIRECTORY}/artifacts"
    );
    Ok(())
}
