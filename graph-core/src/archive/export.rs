//! Writing threads and the store to an export.

use std::io::Write;

use super::export_format::{Line, Transferred};
use super::threads::Archive;
use crate::error::{Error, Result};
use crate::record::FORMAT;
use crate::store::{Item, Store};

impl Archive {
    /// Writes the given threads, and the store if there is one. Values are written in the clear.
    ///
    /// `progress` is called after each thread. Writing to `out` blocks.
    pub async fn export(
        &self,
        threads: impl IntoIterator<Item: AsRef<str>>,
        mut out: impl Write,
        mut progress: impl FnMut(Transferred),
    ) -> Result<Transferred> {
        let mut exported = Transferred::default();
        let format = FORMAT.into();
        write_line(&mut out, &Line::Stepgraph { format })?;
        for thread in threads {
            let summary = self.reader(thread.as_ref()).existing_summary().await?;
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
