//! Opening the database that `--db` names.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use stepgraph::store::StoreBackend;
use stepgraph::{
    Checkpointer, Compacted, Encrypted, PostgresCheckpointer, SledCheckpointer, Store,
};

#[derive(clap::Args)]
pub(crate) struct Location {
    /// The database: a folder, or a postgres:// URL
    #[arg(
        long,
        global = true,
        value_name = "DIR-or-URL",
        env = "STEPGRAPH_DB",
        hide_env_values = true
    )]
    db: Option<String>,
    /// A file with the key of an encrypted database, as 64 hexadecimal digits
    #[arg(long, global = true, value_name = "FILE", env = "STEPGRAPH_KEY_FILE")]
    key_file: Option<std::path::PathBuf>,
}

pub(crate) struct Database {
    pub checkpointer: Arc<dyn Checkpointer>,
    pub store: Store,
    /// The connection, if it is to PostgreSQL.
    pub postgres: Option<PostgresCheckpointer>,
}

impl Location {
    fn db(&self) -> &str {
        self.db.as_deref().unwrap_or(".stepgraph")
    }

    fn url(&self) -> Result<Option<&str>> {
        match self.db().split_once("://") {
            Some(("postgres" | "postgresql", _)) => Ok(Some(self.db())),
            Some((scheme, _)) => Err(anyhow!(
                "--db takes a folder or a postgres:// URL, not {scheme}://"
            )),
            None => Ok(None),
        }
    }

    pub(crate) async fn open(&self, create: bool) -> Result<Database> {
        let key = self.key()?;
        Ok(match self.url()? {
            Some(url) => {
                let postgres = PostgresCheckpointer::connect(url).await?;
                Database {
                    postgres: Some(postgres.clone()),
                    ..Database::new(postgres, key)
                }
            }
            None if create => Database::new(SledCheckpointer::open(self.db())?, key),
            None => Database::new(SledCheckpointer::open_existing(self.db())?, key),
        })
    }

    pub(crate) async fn compact(&self, progress: impl FnMut(u64)) -> Result<Compacted> {
        Ok(match self.url()? {
            Some(url) => PostgresCheckpointer::connect(url).await?.compact().await?,
            None => SledCheckpointer::compact(self.db(), progress)?,
        })
    }

    fn key(&self) -> Result<Option<[u8; 32]>> {
        let Some(path) = &self.key_file else {
            return Ok(None);
        };
        let text = std::fs::read_to_string(path)
            .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
        let key = hex::FromHex::from_hex(text.trim_start_matches('\u{feff}').trim());
        key.map(Some)
            .map_err(|_| anyhow!("{} must hold 64 hexadecimal digits", path.display()))
    }
}

impl Database {
    fn new<B: Checkpointer + StoreBackend + Clone>(backend: B, key: Option<[u8; 32]>) -> Self {
        match key.map(|key| Encrypted::new(backend.clone(), &key)) {
            Some(encrypted) => Self {
                store: encrypted.store(),
                checkpointer: Arc::new(encrypted),
                postgres: None,
            },
            None => Self {
                store: Store::new(backend.clone()),
                checkpointer: Arc::new(backend),
                postgres: None,
            },
        }
    }
}
