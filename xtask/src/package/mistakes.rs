//! The compiler's words for the common mistakes in an agent.
//!
//! A `compile_fail` test passes for any error, so this holds each one in the documentation of
//! `Agent` to the message that is quoted above it.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::recipe::Source;
use crate::shell;

const DOCUMENTED_IN: &str = "crates/server/src/agent/mod.rs";

/// Uses the REST-only service's project, whose dependencies are built.
pub(super) fn check(source: &Source) -> Result<()> {
    let project = source.home().join(super::projects::REST);
    let mistakes = read(&fs::read_to_string(shell::root().join(DOCUMENTED_IN))?)?;
    ensure!(!mistakes.is_empty(), "{DOCUMENTED_IN} shows no mistake");
    for Mistake { code, message } in mistakes {
        fs::write(project.join("src/main.rs"), &code)?;
        let build = source
            .command("cargo build --color=never", &project)
            .output()?;
        let said = String::from_utf8(build.stderr)?;
        ensure!(
            !build.status.success() && said.contains(&message),
            "{code}\nshould give {message:?}, and gave:\n{said}"
        );
    }
    Ok(())
}

struct Mistake {
    code: String,
    message: String,
}

fn read(file: &str) -> Result<Vec<Mistake>> {
    let lines = file.lines().filter_map(|line| line.strip_prefix("///"));
    let docs = Vec::from_iter(lines.map(|line| line.trim().trim_start_matches("# "))).join("\n");
    let (mut mistakes, mut message) = (Vec::new(), None);
    for [prose, block] in Vec::from_iter(docs.split("```")).as_chunks().0 {
        message = prose.split('"').nth(1).or(message);
        if let Some((attributes, code)) = block.split_once('\n')
            && attributes.starts_with("compile_fail")
        {
            mistakes.push(Mistake {
                code: format!(
                    "fn main() {{\n{}}}",
                    code.replace("a2akit_server", "a2akit")
                ),
                message: message.context("no message is quoted")?.replace('\n', " "),
            });
        }
    }
    Ok(mistakes)
}
