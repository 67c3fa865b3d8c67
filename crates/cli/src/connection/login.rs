//! Saved sign-ins: one private file for each origin.

use std::io;
use std::path::PathBuf;

use a2akit::Origin;
use a2akit::auth::{OAuthClient, OAuthToken};
use a2akit::client::HttpClient;
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Result};
use crate::files;
use crate::output::{log, warn};
use crate::settings::config_folder;

#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub(crate) grant: Grant,
    pub(crate) token: OAuthToken,
}

/// What it takes to get a token again.
#[derive(Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) token_url: String,
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<String>,
    pub(crate) scopes: Vec<String>,
    /// Whether the token stands for a person, so that the client's own must not replace it.
    pub(crate) is_personal: bool,
}

impl Grant {
    pub(crate) fn client(&self, http: &HttpClient) -> a2akit::Result<OAuthClient> {
        let (url, id, http) = (&self.token_url, &self.client_id, http.clone());
        let client = match &self.client_secret {
            Some(secret) => {
                log::hide(secret);
                OAuthClient::new(url, id, secret, http)
            }
            None => OAuthClient::public(url, id, http),
        };
        Ok(client?.with_scopes(&self.scopes))
    }
}

impl Login {
    /// The access token that is saved for an origin, renewed if it is about to expire.
    pub(super) async fn token_for(origin: &Origin, http: &HttpClient) -> Result<Option<String>> {
        let Some(path) = path_for(origin).filter(|path| path.exists()) else {
            return Ok(None);
        };
        let mut login: Self = serde_json::from_str(&files::read_text(&path)?).map_err(|_| {
            files::unusable(&path, "it is damaged").hint("run `a2akit auth login` again")
        })?;
        if login.token.is_expiring() {
            let client = login.grant.client(http)?;
            let renewed = match login.grant.is_personal {
                true => client.refresh(&login.token).await,
                false => client.client_credentials().await,
            };
            match renewed {
                Ok(token) => {
                    login.token = token;
                    login.save(origin)?;
                }
                // The token may still be good for a moment, and if not, the agent says so.
                Err(error) => warn(format!(
                    "the sign-in could not be renewed ({error}); run `a2akit auth login` again"
                )),
            }
        }
        Ok(Some(login.token.access_token))
    }

    /// Replaces the file in one step, with one that only its owner can read.
    pub(crate) fn save(&self, origin: &Origin) -> Result<PathBuf> {
        let (folder, path) = (folder().zip(path_for(origin)))
            .ok_or_else(|| Failure::internal("there is no home folder to save the sign-in in"))?;
        let write = || -> io::Result<()> {
            std::fs::create_dir_all(&folder)?;
            files::replace_private(&path, &serde_json::to_vec_pretty(self)?)
        };
        write().map_err(|cause| files::unwritable(&path, cause))?;
        Ok(path)
    }
}

pub(crate) fn folder() -> Option<PathBuf> {
    Some(config_folder()?.join("a2akit-logins"))
}

/// No two origins share a name, even where names ignore case.
pub(crate) fn path_for(origin: &Origin) -> Option<PathBuf> {
    let mut name = String::new();
    for byte in origin.to_string().bytes() {
        match byte {
            b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' => name.push(byte.into()),
            _ => name += &format!("%{byte:02x}"),
        }
    }
    Some(folder()?.join(name + ".json"))
}
