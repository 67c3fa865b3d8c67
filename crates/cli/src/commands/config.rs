//! `a2akit config`.

use serde_json::{Map, json};

use super::auth::ClientArgs;
use super::send::{Conversation, Delivery};
use crate::connection::{Connection, login};
use crate::failure::Result;
use crate::output::Console;
use crate::output::log::REDACTED;
use crate::settings::{Kind, Setting, Settings, config_folder, variable_for};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show each setting's value, and where it came from
    ///
    /// A flag comes first, then the environment, the nearest .env (or --env-file), and
    /// ~/.config/a2a-cli/.env. A file has one A2ACLI_NAME=value a line.
    Show {
        #[command(flatten)]
        conversation: Conversation,
        #[command(flatten)]
        delivery: Delivery,
        #[command(flatten)]
        client: ClientArgs,
        #[command(flatten)]
        connection: Connection,
    },
}

pub(crate) fn show(settings: &Settings, console: &Console) -> Result<()> {
    let as_json = || {
        let entries = settings.effective.iter().map(|setting| {
            let entry = json!({"value": value(setting), "source": setting.source.to_string()});
            (variable_for(setting.flag), entry)
        });
        json!(entries.collect::<Map<_, _>>()).to_string()
    };
    console.show(as_json, |page| {
        for setting in &settings.effective {
            let value = value(setting).unwrap_or_else(|| "not set".to_owned());
            page.field(
                &variable_for(setting.flag),
                format!("{value} ({})", setting.source),
            );
        }
        if let Some((settings, logins)) = config_folder().zip(login::folder()) {
            page.field("Global file", settings.join(".env").display());
            page.field("Sign-ins", logins.display());
        }
    })
}

fn value(setting: &Setting) -> Option<String> {
    (!setting.values.is_empty()).then(|| match setting.kind {
        Kind::Secret => REDACTED.to_owned(),
        _ => setting.values.join(","),
    })
}
