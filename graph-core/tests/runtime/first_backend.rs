//! A back end as it could be written for release 1: it has only the methods that were required
//! then, and translates only the fields that a query had.

use std::ops::Range;
use std::time::SystemTime;

use stepgraph::Result;
use stepgraph::checkpoint::{Records, Write};
use stepgraph::store::StoreBackend;
use stepgraph::testing::conformance::{check_checkpointer, check_store};

use crate::support::*;

#[derive(Clone, Default)]
pub(crate) struct FirstBackend {
    memory: MemoryCheckpointer,
    graphs: Arc<parking_lot::Mutex<std::collections::BTreeSet<String>>>,
}

#[async_trait]
impl Checkpointer for FirstBackend {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        self.graphs.lock().insert(write.summary().graph().into());
        self.memory.append(write).await
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.graphs.lock().insert(write.summary().graph().into());
        self.memory.rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.memory.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        self.memory.read(thread, range).await
    }

    /// Asks for each graph by name, so that internal logs are listed like any other thread.
    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        let mut graphs = self.graphs.lock().clone();
        graphs.retain(|graph| query.graph.as_ref().is_none_or(|wanted| wanted == graph));
        let mut listed = Vec::new();
        for graph in graphs {
            let mut known = Query::new().graph(graph);
            known.phase = query.phase;
            known.metadata = query.metadata.clone();
            known.updated_before = query.updated_before;
            known.updated_since = query.updated_since;
            known.due_by = query.due_by;
            known.after = query.after.clone();
            listed.extend(self.memory.list(&known).await?);
        }
        listed.sort_by(|a, b| a.id().cmp(b.id()));
        listed.truncate(query.limit.unwrap_or(usize::MAX));
        Ok(listed)
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        self.memory.delete(thread).await
    }
}

#[async_trait]
impl StoreBackend for FirstBackend {
    async fn put(&self, key: &[u8], value: Vec<u8>, expires: Option<SystemTime>) -> Result<()> {
        self.memory.put(key, value, expires).await
    }

    async fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.memory.get(key).await
    }

    async fn remove(&self, key: &[u8]) -> Result<bool> {
        self.memory.remove(key).await
    }

    async fn scan(
        &self,
        start: &[u8],
        end: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        self.memory.scan(start, end, limit).await
    }

    async fn sweep(&self, now: SystemTime) -> Result<u64> {
        self.memory.sweep(now).await
    }
}

#[tokio::test]
async fn it_still_conforms() {
    let backend = FirstBackend::default();
    check_checkpointer(&backend).await;
    check_store(&backend).await;
}

#[tokio::test(start_paused = true)]
async fn its_store_refuses_transactions_by_name_and_polls_for_changes() -> Result<()> {
    let store = Store::new(FirstBackend::default());
    let error = store.put_if_absent(&["n"], "k", &1).await.unwrap_err();
    assert!(
        error.to_string().contains("StoreBackend::write_if"),
        "{error}"
    );

    let waiting = store.wait_for_change(&["n"], "k", None);
    let put_later = async {
        tokio::time::sleep(SECOND).await;
        store.put(&["n"], "k", &2).await
    };
    let (item, ()) = tokio::try_join!(waiting, put_later)?;
    assert_eq!(item.unwrap().to_json(), 2);
    Ok(())
}
