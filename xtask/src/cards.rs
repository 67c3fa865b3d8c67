//! Runs a folder of Agent Cards through the lenient reader and the validator.

use std::fs;
use std::path::PathBuf;

use a2akit_v03::{read_card, validate_card};
use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

/// Maps file names to `{"name", "interfaces", "skills": COUNT}`, or to `{"error": ANY}`.
const EXPECTED: &str = "expected.json";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// A folder of `.json` cards. If it has an `expected.json`, each card must read as that says.
    folder: PathBuf,
    /// Also print what the validator finds.
    #[arg(long)]
    findings: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let folder = &options.folder;
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    let expected: Option<Map<String, Value>> = match names.iter().any(|name| name == EXPECTED) {
        true => Some(serde_json::from_slice(&fs::read(folder.join(EXPECTED))?).context(EXPECTED)?),
        false => None,
    };
    names.retain(|name| name.ends_with(".json") && name != EXPECTED);
    names.extend(expected.iter().flat_map(Map::keys).cloned());
    names.sort();
    names.dedup();
    ensure!(!names.is_empty(), "{} has no cards", folder.display());

    let mut wrong = 0;
    for name in &names {
        let card = fs::read(folder.join(name)).with_context(|| format!("reading {name}"))?;
        let (read, findings) = (summary(&card), validate_card(&card));
        match expected
            .as_ref()
            .map(|all| all.get(name).unwrap_or(&Value::Null))
        {
            Some(wanted) if !agrees(&read, wanted) => {
                wrong += 1;
                println!("{name}: WRONG\n  read:     {read}\n  expected: {wanted}");
            }
            Some(_) => println!("{name}: as expected, {} findings", findings.len()),
            None => println!("{name}: {read}"),
        }
        for finding in findings.iter().filter(|_| options.findings) {
            println!("  {finding}");
        }
    }
    ensure!(
        wrong == 0,
        "{wrong} of {} cards are not read as expected",
        names.len()
    );
    println!("{} cards", names.len());
    Ok(())
}

fn summary(card: &[u8]) -> Value {
    match read_card(card) {
        Ok(card) => json!({
            "name": card.name,
            "interfaces": card.supported_interfaces,
            "skills": card.skills.len(),
        }),
        Err(error) => json!({"error": error.message()}),
    }
}

/// The wording of an error is not compared.
fn agrees(read: &Value, wanted: &Value) -> bool {
    read == wanted || (read.get("error").is_some() && wanted.get("error").is_some())
}
