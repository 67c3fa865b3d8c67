//! Making the packages, and checking what is in them.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell;

const METADATA: [&str; 6] = [
    "description",
    "license",
    "readme",
    "keywords",
    "categories",
    "rust_version",
];

/// Unpacks every published crate under `home`, where they stand in for the registry's.
///
/// Cargo's own verification is skipped, since installing the command builds every one of them.
pub(super) fn make(home: &Path) -> Result<usize> {
    let listing = ["metadata", "--no-deps", "--format-version=1"];
    let workspace: Value = serde_json::from_str(&shell::output(shell::cargo().args(listing))?)?;
    let members = workspace["packages"].as_array().context("no packages")?;
    let published = members.iter().filter(|member| member["publish"].is_null());
    let published: Vec<_> = published.collect();
    let text = |package: &Value, key: &str| package[key].as_str().unwrap_or_default().to_owned();

    let mut package = shell::cargo();
    package.args([
        "package",
        "--quiet",
        "--locked",
        "--no-verify",
        "--allow-dirty",
    ]);
    let chosen = published
        .iter()
        .map(|one| format!("-p{}", text(one, "name")));
    shell::run(package.args(chosen))?;

    let mut patches = "[patch.crates-io]\n".to_owned();
    for package in &published {
        let (name, version) = (text(package, "name"), text(package, "version"));
        let archive = shell::target().join(format!("package/{name}-{version}.crate"));
        let folder = home.join(&name);
        fs::create_dir_all(&folder)?;
        let mut tar = Command::new("tar");
        tar.current_dir(&folder)
            .args(["--strip-components=1", "-xzf"]);
        shell::run(tar.arg(archive))?;
        check(package, &folder).with_context(|| format!("the package {name} is incomplete"))?;
        writeln!(patches, "{name} = {{ path = \"{name}\" }}")?;
    }
    fs::create_dir(home.join(".cargo"))?;
    fs::write(home.join(".cargo/config.toml"), patches)?;
    Ok(published.len())
}

fn check(package: &Value, folder: &Path) -> Result<()> {
    for key in METADATA {
        let is_set = package[key].is_string() || !package[key][0].is_null();
        ensure!(is_set, "it has no {key}");
    }
    let has_features = (package["features"].as_object()).is_some_and(|all| !all.is_empty());
    let documents_them = package["metadata"]["docs"]["rs"]["all-features"] == true;
    ensure!(
        documents_them || !has_features,
        "docs.rs would lack its features"
    );
    for file in ["LICENSE", "README.md"] {
        let packed = fs::read(folder.join(file)).with_context(|| format!("it has no {file}"))?;
        ensure!(
            packed == fs::read(shell::root().join(file))?,
            "its {file} is not the workspace's"
        );
    }
    check_includes(&folder.join("src"), &folder.canonicalize()?)
}

/// A build would not show an include that is behind a feature, or in a doc test.
fn check_includes(directory: &Path, package: &Path) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            check_includes(&path, package)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let code = fs::read_to_string(&path)?;
            let openings = ["include!(", "include_str!(", "include_bytes!(", "#[path ="];
            for rest in openings
                .iter()
                .flat_map(|opening| code.split(opening).skip(1))
            {
                let name = rest.split('"').nth(1).unwrap_or_default();
                let included = directory.join(name).canonicalize();
                let is_inside = included.is_ok_and(|file| file.starts_with(package));
                ensure!(
                    is_inside,
                    "{} includes {name}, from outside",
                    path.display()
                );
            }
        }
    }
    Ok(())
}
