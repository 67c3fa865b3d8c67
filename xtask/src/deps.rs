//! Checks that a user pays only for the features that they switch on.
//!
//! A workspace build unifies features and hides leaks, so each package is looked at by itself.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell;

/// The leanest other Rust A2A server has this many crates in its tree.
const LEANEST_PEER: usize = 65;

struct Tree {
    package: &'static str,
    features: &'static str,
    without: &'static [&'static str],
    fewer_than: Option<usize>,
}

const TREES: &[Tree] = &[
    tree("a2akit-core", "", &["tokio", "hyper", "prost"]),
    tree("a2akit-jws", "", &["tokio", "hyper", "prost"]),
    tree("a2akit-server", "", &["hyper", "prost"]),
    tree("a2akit-client", "", &["hyper", "prost", "a2akit-server"]),
    lean("server,jsonrpc", &["tonic", "prost", "a2akit-rest"]),
    lean("server,rest", &["tonic", "prost", "a2akit-jsonrpc"]),
    tree("a2akit", "default", &["tonic", "prost"]),
    tree(
        "a2akit",
        "server,jsonrpc,rest,grpc,v03",
        &["rustls", "jsonwebtoken", "a2akit-client"],
    ),
    tree(
        "a2akit",
        "client,jsonrpc,rest,grpc,v03,tls,auth,jws",
        &["a2akit-server", "a2akit-store"],
    ),
];

/// A binding does something only together with a role.
const ROLES: [&str; 2] = ["server", "client"];
const BINDINGS: [&str; 3] = ["jsonrpc", "rest", "grpc"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Also compile each published crate with no feature, and with each feature alone.
    #[arg(long)]
    features: bool,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    TREES.iter().try_for_each(Tree::check)?;
    if !options.features {
        return Ok(());
    }
    let mut failed = Vec::new();
    for package in published_packages()? {
        let name = package["name"].as_str().unwrap_or_default();
        for features in feature_sets(&package) {
            println!("{name} [{features}]");
            let mut check = shell::cargo();
            check.args(["clippy", "--quiet", "--locked", "--no-deps"]);
            check.args(["-p", name, "--no-default-features", "--features", &features]);
            if shell::run(check.args(["--", "--deny", "warnings"])).is_err() {
                failed.push(format!("{name} [{features}]"));
            }
        }
    }
    ensure!(failed.is_empty(), "{failed:?} do not compile cleanly");
    Ok(())
}

/// The metadata of each package that may be published.
pub(crate) fn published_packages() -> Result<Vec<Value>> {
    let metadata = ["metadata", "--no-deps", "--format-version", "1"];
    let metadata: Value = serde_json::from_str(&shell::output(shell::cargo().args(metadata))?)?;
    let packages = metadata["packages"].as_array().context("no packages")?;
    let published = packages.iter().filter(|it| it["publish"].is_null());
    Ok(published.cloned().collect())
}

fn feature_sets(package: &Value) -> Vec<String> {
    let declared = package["features"].as_object().into_iter().flatten();
    let mut sets: Vec<_> = declared.map(|(name, _)| name.clone()).collect();
    if sets.is_empty() {
        return sets;
    }
    if package["name"] == "a2akit" {
        for role in ROLES {
            sets.extend(BINDINGS.map(|binding| format!("{role},{binding}")));
        }
    }
    sets.push(String::new());
    sets
}

impl Tree {
    fn check(&self) -> Result<()> {
        let label = format!("{} [{}]", self.package, self.features);
        let mut tree = shell::cargo();
        tree.args(["tree", "--locked", "--edges", "no-dev", "--prefix", "none"]);
        tree.args(["-p", self.package, "--no-default-features"]);
        let tree = shell::output(tree.args(["--features", self.features]))?;
        let crates: BTreeSet<_> = (tree.lines())
            .filter_map(|line| {
                let mut words = line.split(' ');
                words.next().zip(words.next())
            })
            .collect();
        println!("{label}: {} crates", crates.len());
        for (name, _) in &crates {
            ensure!(!self.without.contains(name), "{label} depends on {name}");
        }
        if let Some(limit) = self.fewer_than {
            ensure!(crates.len() < limit, "{label} must have fewer than {limit}");
        }
        Ok(())
    }
}

const fn tree(
    package: &'static str,
    features: &'static str,
    without: &'static [&'static str],
) -> Tree {
    Tree {
        package,
        features,
        without,
        fewer_than: None,
    }
}

const fn lean(features: &'static str, without: &'static [&'static str]) -> Tree {
    Tree {
        fewer_than: Some(LEANEST_PEER),
        ..tree("a2akit", features, without)
    }
}
