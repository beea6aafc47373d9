//! Changes to a folder across a crash at each write of the thread's log.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use stepgraph::checkpoint::{Records, Write};
use stepgraph::{Checkpointer, Error, ErrorKind, MemoryCheckpointer, Query, Summary, async_trait};
use stepgraph_agents::agent::Agent;
use stepgraph_agents::model::Chat;

use super::rig::{edit, obedient_model, order, results, writable};
use crate::support::{Result, folder, json};

/// A database that takes only so many writes.
struct Dying {
    database: MemoryCheckpointer,
    writes_left: AtomicUsize,
}

#[async_trait]
impl Checkpointer for Dying {
    async fn append(&self, write: Write<'_>) -> stepgraph::Result<()> {
        let count_down = |left: usize| left.checked_sub(1);
        match self
            .writes_left
            .try_update(Ordering::SeqCst, Ordering::SeqCst, count_down)
        {
            Ok(_) => self.database.append(write).await,
            Err(_) => Err(Error::new(ErrorKind::Storage, "the process has died")),
        }
    }

    async fn rewrite(&self, write: Write<'_>) -> stepgraph::Result<()> {
        self.database.rewrite(write).await
    }

    async fn summary(&self, thread: &str) -> stepgraph::Result<Option<Summary>> {
        self.database.summary(thread).await
    }

    async fn read(&self, thread: &str, range: Range<u64>) -> stepgraph::Result<Records> {
        self.database.read(thread, range).await
    }

    async fn list(&self, query: &Query) -> stepgraph::Result<Vec<Summary>> {
        self.database.list(query).await
    }

    async fn delete(&self, thread: &str) -> stepgraph::Result<bool> {
        self.database.delete(thread).await
    }
}

#[tokio::test]
async fn a_crash_at_any_write_applies_each_change_once() -> Result {
    let mut crashes_after_the_edit = 0;
    for writes in 1.. {
        let disk = folder(&[("list", b"milk"), ("old", b"")]);
        let list = || std::fs::read_to_string(disk.path().join("list")).unwrap();
        let files = writable(disk.path());
        let graph = || {
            Agent::new(Chat::new(obedient_model()))
                .with(files.clone())
                .build("agent")
        };
        let database = MemoryCheckpointer::new();
        let dying = Dying {
            database: database.clone(),
            writes_left: writes.into(),
        };
        // The new text holds the old, so a repeat of the edit would succeed.
        let calls = json!([
            ["edit_file", edit("list", "milk", "milk, eggs")],
            ["delete_file", {"path": "old"}],
        ]);
        let first = graph()?
            .with_checkpointer(dying)
            .thread("t")
            .start(order(calls))
            .await;
        if first.is_ok() {
            break;
        }
        crashes_after_the_edit += usize::from(list() != "milk");

        let outcome = graph()?
            .with_checkpointer(database)
            .thread("t")
            .proceed()
            .await?;
        let reports: Vec<_> = results(outcome.state())
            .into_iter()
            .map(|m| m.content)
            .collect();
        assert_eq!(
            reports,
            ["Edited /list in 1 place.", "Deleted /old."],
            "{writes}"
        );
        assert_eq!(list(), "milk, eggs");
        assert_eq!(std::fs::read_dir(disk.path())?.count(), 1);
    }
    assert!(crashes_after_the_edit > 1);
    Ok(())
}
