//! The program whose threads are in `tests/data/format-2`. `write-fixture` has run it up to a crash,
//! and tests carry it on from there. Its names, keys and stored types may not change.

pub mod graphs;
pub mod served;
pub mod world;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use stepgraph::store::{Embedder, StoreBackend};
use stepgraph::{Archive, Checkpointer, Encrypted, NodeResult, Store, async_trait};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);

/// The lifetime of all that goes by the system's clock.
pub const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

const KEY: [u8; 32] = [7; 32];

/// When the program crashed, by its own clock: 2026-01-01 at 01:15 UTC.
pub fn time_of_crash() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_230_100)
}

/// A back end of any kind, plain or encrypted.
#[derive(Clone)]
pub struct Database {
    pub checkpointer: Arc<dyn Checkpointer>,
    pub store: Store,
}

impl Database {
    pub fn new(backend: impl Checkpointer + StoreBackend + Clone, is_encrypted: bool) -> Self {
        if is_encrypted {
            Self::on(Encrypted::new(backend, &KEY))
        } else {
            Self::on(backend)
        }
    }

    fn on(backend: impl Checkpointer + StoreBackend + Clone) -> Self {
        Self {
            checkpointer: Arc::new(backend.clone()),
            store: Store::new(backend),
        }
    }

    pub fn archive(&self) -> Archive {
        Archive::new(self.checkpointer.clone()).with_store(self.store.clone())
    }
}

/// Embeds a text as its numbers of `a` and of `o`.
pub struct Vowels;

#[async_trait]
impl Embedder for Vowels {
    async fn embed(&self, texts: &[String]) -> NodeResult<Vec<Vec<f32>>> {
        let embed = |text: &String| {
            ['a', 'o']
                .map(|vowel| text.matches(vowel).count() as f32)
                .into()
        };
        Ok(texts.iter().map(embed).collect())
    }
}
