//! Where a server keeps its tasks.

use std::sync::Arc;

use a2akit::store::{MemoryStore, Store};

use crate::failure::{Failure, Result};

#[derive(clap::Args)]
pub(crate) struct StoreArgs {
    /// Where tasks live
    #[arg(long, env = "A2AKIT_STORE", hide_env_values = true)]
    #[arg(default_value = "memory")]
    store: String,
}

impl StoreArgs {
    pub(crate) async fn open(&self) -> Result<Arc<dyn Store>> {
        match self.store.as_str() {
            "memory" => Ok(Arc::new(MemoryStore::default())),
            // The value is not quoted, since it may hold a password.
            _ => Err(Failure::usage("--store must be memory")),
        }
    }
}
