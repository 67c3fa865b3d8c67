//! `a2akit gateway`: many agents behind one front door.

use std::path::PathBuf;

use a2akit_gateway::{Config, Prometheus};

use super::store::StoreArgs;
use super::{access_log, proxy, serving};
use crate::failure::Result;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The agents, the callers and the other settings, in TOML
    // With this id it takes the place of the global option, which has --config for an alias.
    #[arg(id = "env_file", long = "config", value_name = "FILE")]
    config: PathBuf,

    /// Only check the file, and contact no agent
    #[arg(long)]
    check: bool,

    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) async fn run(mut args: Args) -> Result<()> {
    let config = Config::load(&args.config)?;
    if args.check {
        return output::print("The file has no mistake.\n");
    }
    if let Some(store) = config.store() {
        args.store.default_to(store);
    }
    let store = args.store.open(proxy::STORE_NAMESPACE).await?;
    let metrics = Prometheus::install()?;
    let log = config.wants_access_log().then(access_log::spool);
    let serve = config
        .start(|gateway| access_log::add(gateway.store(store).metrics(metrics), log.as_ref()));
    serving::run(serve.await?).await
}
