//! Cards signed by a2akit verify in the official SDKs, and the other way round.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::peer::{self, Peer, Sdk};
use super::{Report, install};

const ALGORITHMS: [&str; 5] = ["ES256", "ES384", "RS256", "PS256", "EdDSA"];
const KID: &str = "interop";

pub(super) fn run(report: &mut Report) -> Result<()> {
    let mut pairs = Vec::new();
    for sdk in [Sdk::PYTHON, Sdk::JS].map(Peer::Sdk) {
        pairs.extend([(Peer::A2akit, sdk), (sdk, Peer::A2akit)]);
    }
    let label = |signer, verifier| format!("{signer} signs cards, {verifier} verifies");
    pairs.retain(|&(signer, verifier)| report.wants(&label(signer, verifier)));
    if pairs.is_empty() {
        return Ok(());
    }

    let directory = install::directory("cards");
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    fs::create_dir(&directory)?;
    let keys = ALGORITHMS.map(|algorithm| Key::generate(&directory, algorithm));
    let keys = keys.into_iter().collect::<Result<Vec<_>>>()?;
    for (signer, verifier) in pairs {
        let outcome = keys
            .iter()
            .try_for_each(|key| exchange(&directory, key, signer, verifier).context(key.algorithm));
        let outcome = outcome.map(|()| ALGORITHMS.join(" "));
        report.record(&label(signer, verifier), outcome);
    }
    Ok(())
}

/// The verifier accepts the signer's card, and refuses it once it is altered.
fn exchange(directory: &Path, key: &Key, signer: Peer, verifier: Peer) -> Result<()> {
    let path = directory.join("signed.json");
    let signed = key.sign(signer, &install::sources("card.json"))?;
    fs::write(&path, &signed)?;
    key.verify(verifier, &path)?;

    let mut altered: Value = serde_json::from_str(&signed)?;
    altered["supportedInterfaces"][0]["url"] = json!("https://other.example");
    fs::write(&path, altered.to_string())?;
    let verdict = key.verify(verifier, &path);
    ensure!(verdict.is_err(), "an altered card verifies");
    Ok(())
}

struct Key {
    algorithm: &'static str,
    pem: PathBuf,
    jwks: PathBuf,
}

impl Key {
    fn generate(directory: &Path, algorithm: &'static str) -> Result<Self> {
        let pem = directory.join(format!("{algorithm}.pem"));
        let jwks = pem.with_extension("json");
        let mut command = peer::binary("a2akit");
        command.args(["card", "keygen", "--alg", algorithm, "--kid", KID]);
        peer::finish(command.arg("--key").arg(&pem).arg("--jwks").arg(&jwks))?;
        Ok(Self {
            algorithm,
            pem,
            jwks,
        })
    }

    fn sign(&self, signer: Peer, card: &Path) -> Result<String> {
        let mut command;
        match signer {
            Peer::A2akit => {
                command = peer::binary("a2akit");
                command.args(["card", "sign", "--kid", KID, "-a"]).arg(card);
                command.arg("--key").arg(&self.pem);
            }
            Peer::Sdk(sdk) => {
                command = sdk.script("cards");
                command.arg("sign").args([card, &self.pem]);
                command.args([KID, self.algorithm]);
            }
        }
        peer::finish(&mut command).context("signing")
    }

    fn verify(&self, verifier: Peer, card: &Path) -> Result<String> {
        let mut command;
        match verifier {
            Peer::A2akit => {
                command = peer::binary("a2akit");
                command.args(["card", "verify", "-a"]).arg(card);
                command.arg("--jwks").arg(&self.jwks);
            }
            Peer::Sdk(sdk) => {
                command = sdk.script("cards");
                command.arg("verify").args([card, &self.jwks]);
                command.arg(self.algorithm);
            }
        }
        peer::finish(&mut command).context("verifying")
    }
}
