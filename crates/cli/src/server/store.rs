//! Where a server keeps its tasks, and `a2akit purge`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use a2akit::sqlite::{SqlStore, WebhookKey};
use a2akit::store::{MemoryStore, Purge, Store};
use clap::builder::NonEmptyStringValueParser;

use crate::failure::{Failure, Result};
use crate::files;
use crate::output::{self, Console};

#[derive(clap::Args)]
pub(crate) struct StoreArgs {
    #[command(flatten)]
    place: Place,

    /// Encrypt stored webhooks with the first key in this file, and read them with any
    ///
    /// It has one key a line; `openssl rand -hex 32` makes one.
    #[arg(long, value_name = "FILE", env = "A2AKIT_WEBHOOK_KEYS_FILE")]
    webhook_keys_file: Option<PathBuf>,
}

#[derive(clap::Args)]
struct Place {
    /// Where tasks live: memory, sqlite:PATH or postgres://…
    #[arg(long, env = "A2AKIT_STORE", hide_env_values = true)]
    #[arg(default_value = "memory")]
    store: String,

    /// Keeps this agent's tasks apart from other agents' in the same database
    ///
    /// With --exec, PostgreSQL needs one.
    #[arg(long, value_name = "NAME")]
    store_namespace: Option<String>,
}

enum Database<'a> {
    Sqlite(&'a Path),
    Postgres(&'a str),
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("which").required(true))]
pub(crate) struct PurgeArgs {
    #[command(flatten)]
    place: Place,

    /// The tasks that ended at least this long ago, unless a webhook has yet to hear of it
    #[arg(long, value_name = "DURATION", group = "which")]
    #[arg(value_parser = crate::names::duration)]
    older_than: Option<Duration>,

    /// All of this caller's tasks, ended or not
    #[arg(long, value_name = "NAME", group = "which")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    owner: Option<String>,

    /// Purge the tasks of every agent and gateway in the database
    #[arg(long, conflicts_with = "store_namespace")]
    all_namespaces: bool,
}

impl StoreArgs {
    /// Takes the store that a config file names, unless `--store` names a database.
    pub(crate) fn default_to(&mut self, store: &str) {
        if self.place.store == "memory" {
            store.clone_into(&mut self.place.store);
        }
    }

    /// Unlike a file, a PostgreSQL database is often every service's, and two programs in one
    /// namespace would take each other for replicas. The empty one is left to the demo.
    pub(crate) fn require_own_namespace(&self) -> Result<()> {
        let is_shared = matches!(self.place.database()?, Some(Database::Postgres(_)));
        if is_shared && self.place.store_namespace.is_none() {
            let problem = "an agent on PostgreSQL needs --store-namespace NAME";
            let hint = "replicas give the same name, and each other agent a name of its own";
            return Err(Failure::usage(problem).hint(hint));
        }
        Ok(())
    }

    /// The store of `--store-namespace`, or of a namespace `inside` it if that is not empty.
    pub(crate) async fn open(&self, inside: &str) -> Result<Arc<dyn Store>> {
        let keys = self.webhook_keys_file.as_deref().map(read_keys);
        let keys = keys.transpose()?.unwrap_or_default();
        let Some(database) = self.place.database()? else {
            return Ok(Arc::new(MemoryStore::default()));
        };
        let store = database.open(&self.place.namespace(inside)).await?;
        Ok(Arc::new(store.with_webhook_keys(keys)))
    }
}

pub(crate) async fn purge(args: PurgeArgs, console: &Console) -> Result<()> {
    let store = match args.place.database()? {
        None => return Err(Failure::usage("name the database with --store")),
        Some(Database::Sqlite(path)) if !path.exists() => {
            return Err(files::unusable(path, "there is no such file"));
        }
        Some(database) => database.open("").await?,
    };
    let namespaces = args.choose(store.namespaces().await?)?;
    let which = (args.owner.map(Purge::Owner)).or(args.older_than.map(Purge::OlderThan));
    let which = which.ok_or_else(|| Failure::usage("give --older-than or --owner"))?;
    let mut count = 0;
    for name in namespaces {
        count += store.clone().with_namespace(&name).purge(&which).await?;
    }
    match console.is_json {
        true => output::print_json(&format!(r#"{{"deleted":{count}}}"#)),
        false => output::print(&format!("Tasks deleted: {count}\n")),
    }
}

impl PurgeArgs {
    /// Guessing would either leave a caller's data behind unnoticed, or delete another agent's.
    fn choose(&self, mut names: Vec<String>) -> Result<Vec<String>> {
        match &self.place.store_namespace {
            Some(wanted) => {
                let inside = format!("{wanted}/");
                let is_wanted = |name: &String| name == wanted || name.starts_with(&inside);
                if !names.iter().any(is_wanted) {
                    output::warn(format!("{wanted:?} has no tasks; those that do: {names:?}"));
                }
                names.retain(is_wanted);
            }
            None if self.all_namespaces || names.iter().all(String::is_empty) => {}
            None => {
                let problem = format!("the database has tasks in these namespaces: {names:?}");
                return Err(Failure::usage(problem)
                    .hint("name one with --store-namespace, or give --all-namespaces"));
            }
        }
        Ok(names)
    }
}

impl Place {
    /// `None` for memory.
    fn database(&self) -> Result<Option<Database<'_>>> {
        match self.store.split_once(':') {
            None if self.store == "memory" => Ok(None),
            Some(("postgres" | "postgresql", _)) => Ok(Some(Database::Postgres(&self.store))),
            Some(("sqlite", path)) if !matches!(path, "" | ":memory:") => {
                let path = path.strip_prefix("//").unwrap_or(path);
                Ok(Some(Database::Sqlite(path.as_ref())))
            }
            // The value is not quoted, since it may hold a password.
            _ => Err(Failure::usage(
                "--store must be memory, sqlite:PATH or postgres://…",
            )),
        }
    }

    fn namespace(&self, inside: &str) -> String {
        match (self.store_namespace.as_deref().unwrap_or_default(), inside) {
            (name, "") | ("", name) => name.to_owned(),
            (outer, inner) => format!("{outer}/{inner}"),
        }
    }
}

impl Database<'_> {
    async fn open(self, namespace: &str) -> a2akit::Result<SqlStore> {
        match self {
            Self::Sqlite(path) => Ok(a2akit::sqlite::open(path).await?.with_namespace(namespace)),
            Self::Postgres(url) => a2akit::postgres::connect(url, namespace).await,
        }
    }
}

fn read_keys(path: &Path) -> Result<Vec<WebhookKey>> {
    let text = files::read_text(path)?;
    let lines = text.lines().map(str::trim);
    let keys = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    match keys.map(str::parse).collect::<a2akit::Result<Vec<_>>>() {
        Ok(keys) if keys.is_empty() => Err(files::unusable(path, "it holds no key")),
        keys => keys.map_err(|error| files::unusable(path, error.message())),
    }
}
