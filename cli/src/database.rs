//! Opening the database that `--db` names, with the key that `--key-file` names.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use hex::FromHex;
use stepgraph::store::StoreBackend;
use stepgraph::{
    Checkpointer, Compacted, Encrypted, ErrorKind, PostgresCheckpointer, SledCheckpointer, Store,
};

const DEFAULT_FOLDER: &str = ".stepgraph";

/// Some editors put this at the start of a text file.
const BYTE_ORDER_MARK: char = '\u{feff}';

type Key = [u8; 32];

/// The flags that say where the database is. Every subcommand that uses a database has them.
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
    key_file: Option<PathBuf>,
}

/// An open database, whichever backend it has.
///
/// The checkpointer and the store share one backend. If there is a key, both of them encrypt.
pub(crate) struct Database {
    pub checkpointer: Arc<dyn Checkpointer>,
    pub store: Store,
    /// The connection, if the backend is PostgreSQL. Servers use it to work as replicas.
    pub postgres: Option<PostgresCheckpointer>,
}

/// What to do if `--db` names a folder that holds no database.
#[derive(Clone, Copy)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// What the value of `--db` means.
enum Backend<'a> {
    Sled { folder: &'a str },
    Postgres { url: &'a str },
}

impl Location {
    pub(crate) async fn open(&self, if_missing: IfMissing) -> Result<Database> {
        let key = self.read_key()?;
        match self.backend()? {
            Backend::Postgres { url } => {
                let postgres = PostgresCheckpointer::connect(url).await?;
                let mut database = Database::new(postgres.clone(), key);
                database.postgres = Some(postgres);
                Ok(database)
            }
            Backend::Sled { folder } => {
                let sled = match if_missing {
                    IfMissing::Create => SledCheckpointer::open(folder),
                    IfMissing::Fail => SledCheckpointer::open_existing(folder),
                };
                Ok(Database::new(sled.map_err(explain_lock)?, key))
            }
        }
    }

    /// Gives the space of deleted data back. For a folder, `on_progress` is told how many bytes
    /// have been copied so far.
    pub(crate) async fn compact(&self, on_progress: impl FnMut(u64)) -> Result<Compacted> {
        match self.backend()? {
            Backend::Postgres { url } => {
                let postgres = PostgresCheckpointer::connect(url).await?;
                Ok(postgres.compact().await?)
            }
            Backend::Sled { folder } => Ok(SledCheckpointer::compact(folder, on_progress)?),
        }
    }

    /// Returns the folder, for a command that works only on sled. `alternative` says what to do
    /// with PostgreSQL instead.
    pub(crate) fn folder(&self, alternative: &str) -> Result<&str> {
        match self.backend()? {
            Backend::Sled { folder } => Ok(folder),
            Backend::Postgres { .. } => bail!("this command works on a folder; {alternative}"),
        }
    }

    pub(crate) fn is_postgres(&self) -> Result<bool> {
        Ok(matches!(self.backend()?, Backend::Postgres { .. }))
    }

    /// Returns the database's folder and its key file, as far as it has them.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.key_file.clone());
        if let Ok(Backend::Sled { folder }) = self.backend() {
            paths.push(folder.into());
        }
        paths
    }

    fn backend(&self) -> Result<Backend<'_>> {
        let db = self.db.as_deref().unwrap_or(DEFAULT_FOLDER);
        match db.split_once("://") {
            None => Ok(Backend::Sled { folder: db }),
            Some(("postgres" | "postgresql", _)) => Ok(Backend::Postgres { url: db }),
            Some((scheme, _)) => bail!("--db takes a folder or a postgres:// URL, not {scheme}://"),
        }
    }

    fn read_key(&self) -> Result<Option<Key>> {
        let Some(path) = &self.key_file else {
            return Ok(None);
        };
        let text = std::fs::read_to_string(path)
            .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
        let digits = text.trim_start_matches(BYTE_ORDER_MARK).trim();
        match Key::from_hex(digits) {
            Ok(key) => Ok(Some(key)),
            Err(_) => bail!("{} must hold 64 hexadecimal digits", path.display()),
        }
    }
}

fn explain_lock(error: stepgraph::Error) -> anyhow::Error {
    if error.kind() != ErrorKind::Busy {
        return error.into();
    }
    anyhow!("{error}; only one process at a time can open a folder, so stop that one first")
}

impl Database {
    fn new<B: Checkpointer + StoreBackend + Clone>(backend: B, key: Option<Key>) -> Self {
        match key {
            Some(key) => {
                let encrypted = Encrypted::new(backend, &key);
                Self {
                    store: encrypted.store(),
                    checkpointer: Arc::new(encrypted),
                    postgres: None,
                }
            }
            None => Self {
                store: Store::new(backend.clone()),
                checkpointer: Arc::new(backend),
                postgres: None,
            },
        }
    }
}
