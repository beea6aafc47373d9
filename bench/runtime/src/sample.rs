//! What a workload is given, and what it returns.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value as Json, json};
use stepgraph::{Checkpointer, Graph, MemoryCheckpointer, SledCheckpointer, State};

/// The variable that holds the URL of the store `postgres`. `scripts/with-postgres` sets it.
#[cfg(feature = "postgres")]
const POSTGRES_URL: &str = "STEPGRAPH_TEST_POSTGRES";

/// Where one repeat keeps its threads.
pub(crate) struct Place {
    pub store: &'static str,
    /// Made on first use, so that the other stores' runs do not follow a visit to the disk.
    pub folder: std::sync::LazyLock<tempfile::TempDir>,
}

impl Place {
    pub(crate) fn attach<S: State>(&self, graph: Graph<S>) -> Result<Graph<S>> {
        Ok(match self.store {
            "memory" => graph.with_checkpointer(MemoryCheckpointer::new()),
            "sled" => graph.with_checkpointer(SledCheckpointer::open(self.folder.path())?),
            _ => graph,
        })
    }

    pub(crate) async fn database(&self) -> Result<Arc<dyn Checkpointer>> {
        Ok(match self.store {
            "memory" => Arc::new(MemoryCheckpointer::new()),
            "sled" => Arc::new(SledCheckpointer::open(self.folder.path())?),
            #[cfg(feature = "postgres")]
            "postgres" => {
                let Ok(url) = std::env::var(POSTGRES_URL) else {
                    bail!("the store `postgres` needs {POSTGRES_URL}; see scripts/with-postgres");
                };
                Arc::new(stepgraph::PostgresCheckpointer::connect(&url).await?)
            }
            other => bail!("the store `{other}` needs `--features {other}`"),
        })
    }
}

/// One repeat of a workload.
pub(crate) struct Sample {
    pub elapsed: Duration,
    /// How many steps, tasks or the like were done in that time.
    pub units: u64,
    /// An object with the workload's own figures, which are printed too.
    pub more: Json,
}

impl Sample {
    pub(crate) fn since(start: Instant, units: u64) -> Self {
        Self {
            elapsed: start.elapsed(),
            units,
            more: json!({}),
        }
    }
}

/// Percentiles by the nearest rank, so the p99 of fewer than 100 times is the longest.
#[derive(Serialize)]
pub(crate) struct Latencies {
    median_us: u128,
    p99_us: u128,
}

impl Latencies {
    /// `times` must not be empty.
    pub(crate) fn of(mut times: Vec<Duration>) -> Self {
        times.sort();
        let at = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1].as_micros();
        Self {
            median_us: at(50),
            p99_us: at(99),
        }
    }
}
