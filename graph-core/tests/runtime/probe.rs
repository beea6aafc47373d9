//! A checkpointer that counts its writes and can be made to fail.
//!
//! The crash simulation in the `stepgraph-tests` package includes this file too.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use stepgraph::checkpoint::{Records, Write};
use stepgraph::{
    Checkpointer, Error, ErrorKind, MemoryCheckpointer, Query, Result, Summary, async_trait,
};

#[derive(Clone, Default)]
pub(crate) struct Probe {
    pub inner: MemoryCheckpointer,
    pub state: Arc<Mutex<ProbeState>>,
}

#[derive(Default)]
pub(crate) struct ProbeState {
    pub writes: usize,
    pub bytes: usize,
    pub bytes_read: usize,
    /// From this write on, all fail, as if the process had died.
    pub crash: Option<Crash>,
    /// Called for each write that is stored.
    pub on_stored: Option<Box<dyn Fn() + Send>>,
    /// Changes records on their way out.
    pub tamper: Option<fn(u64, &mut Vec<u8>) -> bool>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Crash {
    pub write: usize,
    /// The first failing write is stored, and only its acknowledgement is lost.
    pub stored: bool,
}

impl Probe {
    pub(crate) fn writes(&self) -> usize {
        self.state.lock().writes
    }

    pub(crate) fn crash_after(&self, more_writes: usize) {
        let mut state = self.state.lock();
        state.crash = Some(Crash {
            write: state.writes + more_writes,
            stored: false,
        });
    }

    pub(crate) fn restart(&self) {
        self.state.lock().crash = None;
    }
}

#[async_trait]
impl Checkpointer for Probe {
    async fn append(&self, write: Write<'_>) -> Result<()> {
        let (fails, stores) = {
            let mut state = self.state.lock();
            let crash = state.crash.filter(|crash| state.writes >= crash.write);
            let stores = crash.is_none_or(|crash| crash.stored && state.writes == crash.write);
            state.writes += 1;
            if stores {
                state.bytes += write.records().size();
                state.on_stored.iter().for_each(|hook| hook());
            }
            (crash.is_some(), stores)
        };
        if stores {
            self.inner.append(write).await?;
        }
        // As with a real disk, other tasks go on meanwhile.
        tokio::task::yield_now().await;
        if fails {
            Err(Error::new(ErrorKind::Storage, "crashed on purpose"))
        } else {
            Ok(())
        }
    }

    async fn rewrite(&self, write: Write<'_>) -> Result<()> {
        self.inner.rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> Result<Option<Summary>> {
        self.inner.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> Result<Records> {
        let records = self.inner.read(thread, range).await?;
        let mut state = self.state.lock();
        state.bytes_read += records.size();
        let keep = |(number, bytes): (u64, &[u8])| {
            let mut bytes = bytes.to_vec();
            state
                .tamper
                .is_none_or(|tamper| tamper(number, &mut bytes))
                .then_some((number, bytes))
        };
        Ok(records.iter().filter_map(keep).collect())
    }

    async fn list(&self, query: &Query) -> Result<Vec<Summary>> {
        self.inner.list(query).await
    }

    async fn delete(&self, thread: &str) -> Result<bool> {
        self.inner.delete(thread).await
    }
}
