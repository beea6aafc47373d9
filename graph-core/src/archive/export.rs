//! Writing threads and the store to an export.

use std::io::Write;

use super::export_format::{Line, Transferred};
use super::threads::Archive;
use crate::checkpoint::Query;
use crate::error::{Error, Result};
use crate::flow::is_log_of_limit;
use crate::log::{Inbox, LogState, details_id, internal_name, no_thread};
use crate::record::FORMAT;
use crate::store::{Item, Store};

impl Archive {
    /// Writes the given threads with their inboxes and details, and the store if there is one. Values
    /// are written in the clear. To move a whole database, use [`export_all`](Self::export_all).
    ///
    /// `progress` is called after each thread. Writing to `out` blocks.
    pub async fn export(
        &self,
        threads: impl IntoIterator<Item: AsRef<str>>,
        out: impl Write,
        progress: impl FnMut(Transferred),
    ) -> Result<Transferred> {
        let threads: Vec<String> = threads.into_iter().map(|id| id.as_ref().into()).collect();
        let logs_of = |id: &String| [Inbox::log_id(id), details_id(id)];
        let logs = threads.iter().flat_map(logs_of).collect();
        self.export_these(threads, logs, out, progress).await
    }

    /// Writes the whole database, as [`export`](Self::export) does some threads. That includes the
    /// signals for threads that do not exist yet, and an engine's accepted runs and schedules.
    pub async fn export_all(
        &self,
        out: impl Write,
        progress: impl FnMut(Transferred),
    ) -> Result<Transferred> {
        let summaries = self
            .checkpointer
            .list(&Query::new().with_internal())
            .await?;
        let ids = summaries.into_iter().map(|summary| summary.id().to_owned());
        let (mut logs, threads): (Vec<_>, _) = ids.partition(|id| internal_name(id).is_some());
        // A limit's permits belong to processes of this database. Its waiters ask again when they wake.
        logs.retain(|id| !is_log_of_limit(id));
        self.export_these(threads, logs, out, progress).await
    }

    async fn export_these(
        &self,
        threads: Vec<String>,
        log_ids: Vec<String>,
        mut out: impl Write,
        mut progress: impl FnMut(Transferred),
    ) -> Result<Transferred> {
        let mut exported = Transferred::default();
        let format = FORMAT.into();
        write_line(&mut out, &Line::Stepgraph { format })?;
        // Logs are read before threads. A signal that a running thread takes meanwhile is then in
        // both, which the thread's cursor sorts out, and not in neither.
        let mut logs = 0;
        for id in log_ids {
            if let Some(log) = self.read_log(&id).await? {
                write_line(&mut out, &Line::Log(log))?;
                logs += 1;
            }
        }
        for thread in threads {
            let Some(summary) = self.reader(&thread).summary().await? else {
                // A thread that has had no run is all in its details.
                let details = self.checkpointer.summary(&details_id(&thread)).await?;
                if details.is_none() {
                    return Err(no_thread(&thread));
                }
                continue;
            };
            let records = self.all_records(&summary).await?;
            write_line(&mut out, &Line::Thread(summary.into()))?;
            for (number, record) in records {
                write_line(&mut out, &Line::Record(number, record))?;
            }
            exported.threads += 1;
            progress(exported);
        }
        if let Some(store) = &self.store {
            exported.items = export_store(store, &mut out).await?;
        }
        let end = Line::End {
            threads: exported.threads,
            items: exported.items,
            logs,
        };
        write_line(&mut out, &end)?;
        out.flush().map_err(cannot_write)?;
        Ok(exported)
    }
}

/// Returns the number of items.
async fn export_store(store: &Store, out: &mut impl Write) -> Result<u64> {
    let mut count = 0;
    let mut written = Ok(());
    let write_item = |item: Item| {
        let line = Line::Item {
            namespace: item.namespace,
            key: item.key,
            stored: item.stored,
        };
        count += 1;
        written = write_line(out, &line);
        written.is_ok()
    };
    store.visit_items(Vec::new(), write_item).await?;
    written?;
    Ok(count)
}

fn write_line(out: &mut impl Write, line: &Line) -> Result<()> {
    serde_json::to_writer(&mut *out, line).map_err(|cause| cannot_write(cause.into()))?;
    out.write_all(b"\n").map_err(cannot_write)
}

fn cannot_write(cause: std::io::Error) -> Error {
    Error::storage("cannot write the export", cause)
}
