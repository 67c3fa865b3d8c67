//! `a2akit server`.

mod access_log;
mod admission;
mod exec;
pub(crate) mod gateway;
mod proxy;
mod serving;
pub(crate) mod store;

use a2akit::Mount;

use crate::failure::Result;
pub(crate) use admission::Admission;
use serving::Serving;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("agent").required(true))]
pub(crate) struct Args {
    /// Serve an agent that shows every part of the protocol
    ///
    /// It echoes a message, unless its text is one of: ping, stream N [MS], artifacts N, sleep MS,
    /// ask, auth, reject, fail, panic.
    #[arg(long, group = "agent")]
    demo: bool,

    #[command(flatten)]
    exec: exec::Args,

    #[command(flatten)]
    proxy: proxy::Args,

    #[command(flatten)]
    serving: Serving,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let serving = &args.serving;
    if let Some(upstream) = args.proxy.upstream()? {
        return args.proxy.run(upstream, serving).await;
    }
    if !args.demo {
        serving.store.require_own_namespace()?;
    }
    let builder = args.exec.builder().unwrap_or_else(a2akit::demo::builder);
    let agent = Mount::from(serving.build(builder).await?);
    serving::run(serving.serve(serving.secure(agent)?)?).await
}
