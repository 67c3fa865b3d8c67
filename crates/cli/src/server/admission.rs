//! The flags that say who may call, and how the connection is secured.

use std::path::PathBuf;

use a2akit::auth::{ApiKey, Auth, MutualTls, Requirement};
use a2akit::serve::Tls;

use crate::failure::{Failure, Result};
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Admission {
    /// Require the header X-API-Key, and admit NAME with KEY; repeatable
    ///
    /// Each name sees only its own tasks. Other users of this machine can read a command line, so
    /// prefer --callers-file for real keys.
    #[arg(long, value_name = "NAME=KEY")]
    caller: Vec<String>,

    /// Like --caller, from a file with one NAME=KEY a line
    #[arg(long, value_name = "FILE")]
    callers_file: Option<PathBuf>,

    /// Serve HTTPS with this certificate chain
    #[arg(long, value_name = "PEM", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The private key of --tls-cert
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Require a client certificate from one of these authorities
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_client_ca: Option<PathBuf>,
}

impl Admission {
    pub(crate) fn auth(&self) -> Result<Option<Auth>> {
        let certificate = (self.tls_client_ca.as_ref())
            .map(|_| Auth::new().scheme("certificate", MutualTls::new()));
        Ok(match (self.api_key()?, certificate) {
            (Some(key), Some(auth)) => {
                let both = Requirement::of("apiKey").and("certificate");
                Some(auth.scheme("apiKey", key).require(both))
            }
            (Some(key), None) => Some(Auth::new().scheme("apiKey", key)),
            (None, certificate) => certificate,
        })
    }

    fn api_key(&self) -> Result<Option<ApiKey>> {
        let listed = self.callers_file.as_deref().map(files::read_text);
        let listed = listed.transpose()?;
        if self.caller.is_empty() && listed.is_none() {
            return Ok(None);
        }
        let lines = (listed.iter().flat_map(|text| text.lines().map(str::trim)))
            .filter(|line| !line.is_empty() && !line.starts_with('#'));
        let callers = Vec::from_iter(self.caller.iter().map(String::as_str).chain(lines));
        if callers.is_empty() {
            return Err(Failure::usage("--callers-file names no caller"));
        }
        let mut scheme = ApiKey::header("X-API-Key");
        for caller in callers {
            // The entry is not quoted, since it holds a key.
            let (name, key) = (caller.split_once('='))
                .filter(|(name, key)| !name.trim().is_empty() && !key.trim().is_empty())
                .ok_or_else(|| Failure::usage("a caller is written NAME=KEY"))?;
            scheme = scheme.caller(name.trim(), key);
        }
        Ok(Some(scheme))
    }

    pub(crate) fn tls(&self) -> Result<Option<Tls>> {
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else {
            return Ok(None);
        };
        let (chain, key) = (files::read_text(chain)?, files::read_text(key)?);
        Ok(Some(match &self.tls_client_ca {
            Some(roots) => Tls::mutual_from_pem(chain, key, files::read_text(roots)?)?,
            None => Tls::from_pem(chain, key)?,
        }))
    }
}
