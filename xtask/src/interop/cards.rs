//! Cards signed by a2akit verify in the official SDKs, and the other way round.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::peer::{self, Peer, Sdk, Server};
use super::{Report, http, install};

const ALGORITHMS: [&str; 5] = ["ES256", "ES384", "RS256", "PS256", "EdDSA"];
const KID: &str = "interop";

pub(super) fn run(report: &mut Report) -> Result<()> {
    let directory = install::directory("cards");
    if directory.exists() {
        fs::remove_dir_all(&directory)?;
    }
    fs::create_dir(&directory)?;
    let keys = ALGORITHMS.map(|algorithm| Key::generate(&directory, algorithm));
    let keys = keys.into_iter().collect::<Result<Vec<_>>>()?;

    for sdk in [Sdk::PYTHON, Sdk::JS].map(Peer::Sdk) {
        for (signer, verifier) in [(Peer::A2akit, sdk), (sdk, Peer::A2akit)] {
            report.check(
                &format!("{signer} signs cards, {verifier} verifies"),
                || {
                    for key in &keys {
                        let signed = key.sign(signer, &install::sources("card.json"))?;
                        accepts_only_unaltered(verifier, key, &signed).context(key.algorithm)?;
                    }
                    Ok(ALGORITHMS.join(" "))
                },
            );
        }
        report.check(&format!("a2akit serves a card, {sdk} verifies"), || {
            accepts_only_unaltered(sdk, &keys[0], &served_card(&keys[0])?)?;
            Ok("with the members of both versions".to_owned())
        });
    }
    Ok(())
}

/// The card of a server that signs it, asks for credentials and speaks both versions.
fn served_card(key: &Key) -> Result<String> {
    let signing = format!("--sign-key={}", key.pem.display());
    let arguments = ["--demo", "--caller=ann=key", &signing, "--sign-kid", KID];
    let card = http::card(Server::ours(Peer::A2akit, &arguments)?.address)?;
    ensure!(card["url"].is_string() && card["security"].is_array());
    Ok(card.to_string())
}

fn accepts_only_unaltered(verifier: Peer, key: &Key, signed: &str) -> Result<()> {
    let path = key.pem.with_file_name("signed.json");
    fs::write(&path, signed)?;
    key.verify(verifier, &path)?;

    let mut altered: Value = serde_json::from_str(signed)?;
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
            Peer::A2akit | Peer::Gateway => {
                command = peer::binary("a2akit");
                command.args(["card", "sign", "--kid", KID, "-a"]).arg(card);
                command
                    .args(["--alg", self.algorithm, "--key"])
                    .arg(&self.pem);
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
            Peer::A2akit | Peer::Gateway => {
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
