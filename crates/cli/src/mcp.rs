//! `a2akit mcp`: agents as the tools of an MCP server.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use a2akit::Origins;
use a2akit::http::server::Listener;
use a2akit::mcp::Bridge;
use clap::ArgAction;

use crate::connection::Connection;
use crate::failure::{Failure, Result};
use crate::server::Admission;
use crate::{files, names, settings};

const CARDS_HELP: &str = "An agent: a host, a base URL, or the URL or file of its card; repeatable";

#[derive(clap::Args)]
#[command(mut_arg("agent_card", |arg| arg.action(ArgAction::Append).help(CARDS_HELP)))]
pub(crate) struct Args {
    /// How long a tool call may take; a task that takes longer goes on, and the host gets its id
    /// [default: 45s]
    #[arg(long, value_name = "DURATION", value_parser = names::interval)]
    max_wait: Option<Duration>,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    http: Http,
}

#[derive(clap::Args)]
#[command(next_help_heading = "HTTP")]
struct Http {
    /// Serve streamable HTTP in place of stdio; port 0 takes any free port [default: 127.0.0.1:8090]
    #[arg(long, value_name = "IP:PORT", num_args = 0..=1)]
    #[arg(default_missing_value = "127.0.0.1:8090")]
    listen: Option<SocketAddr>,

    /// The URL at which callers reach the bridge through a proxy
    #[arg(long, value_name = "URL", requires = "listen")]
    public_url: Option<String>,

    /// Let web pages of this origin call the bridge; repeatable
    #[arg(long, value_name = "ORIGIN", requires = "listen")]
    allow_origin: Vec<String>,

    /// The key that ties task ids to their callers: 16 or more random bytes, the same on every
    /// replica [default: one that is made once, in the configuration folder]
    #[arg(long, value_name = "FILE", requires = "listen")]
    secret_file: Option<PathBuf>,

    #[command(flatten)]
    admission: Admission,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let Args {
        max_wait,
        connection,
        http,
    } = args;
    let (auth, tls) = (http.admission.auth()?, http.admission.tls()?);
    if http.listen.is_none() && (auth.is_some() || tls.is_some()) {
        return Err(Failure::usage("callers and TLS need --listen"));
    }
    let agents = connection.or_any_version().connect_each().await?;
    let mut bridge = Bridge::new(agents)?.with_wait(max_wait.unwrap_or(Bridge::DEFAULT_WAIT));
    let Some(address) = http.listen else {
        return Ok(bridge.serve_stdio().await?);
    };
    if let Some(auth) = auth {
        bridge = bridge.with_auth(auth, http.secret()?)?;
    }

    let mut listener = Listener::bind(address)
        .map_err(|cause| Failure::internal(format!("cannot listen on {address}: {cause}")))?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    if let Some(tls) = tls {
        listener = listener.with_tls(tls);
    }
    let hint = "name the callers with --callers-file, --caller or --tls-client-ca";
    let server = bridge.listen(listener);
    let mut server = (server.map_err(|error| Failure::from(error).hint(hint))?)
        .with_allowed_origins(Origins::parse(&http.allow_origin)?);
    if let Some(url) = &http.public_url {
        server = server.with_public_origin(url.parse()?);
    }
    let stop = a2akit::serve::stop_signal()?;
    // A server goes on when nobody reads what it prints.
    let _ = writeln!(io::stdout(), "URL: {scheme}://{}/mcp", server.local_addr());
    server.run(stop).await;
    Ok(())
}

impl Http {
    /// White space at the ends does not count, so that an editor's new line voids no id.
    fn secret(&self) -> Result<Vec<u8>> {
        let path = self.secret_file.clone().map_or_else(own_secret_file, Ok)?;
        let bytes = files::read(&path)?;
        let unmarked = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        Ok(unmarked.trim_ascii().to_vec())
    }
}

/// Makes the file unless it is there. Of two bridges that start at once, both get the first's.
fn own_secret_file() -> Result<PathBuf> {
    let folder = settings::config_folder()
        .ok_or_else(|| Failure::usage("there is no home folder, so give --secret-file"))?;
    let path = folder.join("a2akit-mcp-secret");
    let create = || -> io::Result<()> {
        let mut secret = [0; 32];
        aws_lc_rs::rand::fill(&mut secret).map_err(|_| io::Error::other("no randomness"))?;
        std::fs::create_dir_all(&folder)?;
        let digits = secret.map(|byte| format!("{byte:02x}")).concat();
        files::create_private(&path, digits.as_bytes())
    };
    if !path.exists()
        && let Err(cause) = create()
        && cause.kind() != io::ErrorKind::AlreadyExists
    {
        return Err(files::unwritable(&path, cause).hint("give --secret-file"));
    }
    Ok(path)
}
