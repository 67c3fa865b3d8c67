//! `a2akit card keygen` and `a2akit card sign`.

use std::io::Write;
use std::path::PathBuf;

use a2akit::jws::{Algorithm, Signer, SigningKey};
use serde_json::json;

use crate::connection::Connection;
use crate::failure::{Code, Failure, Result};
use crate::files;
use crate::output::{self, Console};

#[derive(clap::Args)]
pub(crate) struct Keygen {
    /// Where to write the private key, which only you can read
    #[arg(long, value_name = "FILE", default_value = "card-key.pem")]
    key: PathBuf,

    /// Where to write the public key, as a JWK Set
    #[arg(long, value_name = "FILE", default_value = "jwks.json")]
    jwks: PathBuf,

    /// ES256, ES384, RS256, PS256 or EdDSA
    #[arg(long, default_value = "ES256")]
    alg: Algorithm,

    /// The id by which signatures name the key [default: its thumbprint]
    #[arg(long, value_name = "ID")]
    kid: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Sign {
    /// The private key, in PKCS #8
    #[arg(long, value_name = "PEM")]
    key: PathBuf,

    /// The id that the key has in your key set [default: its thumbprint]
    #[arg(long, value_name = "ID")]
    kid: Option<String>,

    /// PS256, for an RSA key that is not used with RS256 [default: by the key]
    #[arg(long)]
    alg: Option<Algorithm>,

    /// Where your key set is published, for verifiers to find
    #[arg(long, value_name = "URL")]
    jku: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

pub(super) fn generate(args: &Keygen, console: &Console) -> Result<()> {
    if let Some(path) = [&args.key, &args.jwks].iter().find(|path| path.exists()) {
        let message = format!("{} exists, and a key is never overwritten", path.display());
        return Err(Failure::usage(message).hint("name other files with --key and --jwks"));
    }
    let mut key = SigningKey::generate(args.alg).map_err(Failure::internal)?;
    if let Some(id) = &args.kid {
        key = key.with_id(id);
    }
    let pem = key.to_pem().map_err(Failure::internal)?;
    files::create_private(&args.key, pem.as_bytes())
        .map_err(|cause| files::unwritable(&args.key, cause))?;
    let jwks = Signer::new(key.clone()).jwks();
    std::fs::File::create_new(&args.jwks)
        .and_then(|mut file| writeln!(file, "{jwks}"))
        .map_err(|cause| {
            // Nothing has been signed with the key, and it would be in the way of another try.
            let _ = std::fs::remove_file(&args.key);
            files::unwritable(&args.jwks, cause)
        })?;

    let [private, public] = [&args.key, &args.jwks].map(|path| path.to_string_lossy());
    let summary = json!({"kid": key.id(), "alg": args.alg.name(), "key": private, "jwks": public});
    console.show(
        || summary.to_string(),
        |page| {
            page.field("Key ID", key.id());
            page.field("Algorithm", args.alg);
            page.field("Private key", &private);
            page.field("Key set", &public);
        },
    )
}

pub(super) async fn sign(args: Sign) -> Result<()> {
    let mut key = files::read_signing_key(&args.key, args.kid.as_deref())?;
    if let Some(algorithm) = args.alg {
        key = key.with_algorithm(algorithm).map_err(Failure::usage)?;
    }
    let mut signer = Signer::new(key);
    if let Some(url) = args.jku {
        signer = signer.key_set_url(url);
    }
    let card = args.connection.published()?.card_bytes().await?;
    let signed =
        (signer.sign_json(card)).map_err(|cause| Failure::new(Code::CardInvalid, cause))?;
    // In JSON a carriage return can only be white space.
    output::print_json(signed.replace('\r', "").trim())
}
