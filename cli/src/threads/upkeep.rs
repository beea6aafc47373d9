//! The commands that remove and check data: `delete`, `prune`, `compact` and `verify`.

use anyhow::{Result, ensure};
use indicatif::{HumanBytes, ProgressIterator};
use serde_json::json;
use stepgraph::{Archive, Compacted, Error, ErrorKind, Keep, Store};

use super::report::Report;
use super::selection::Selection;
use crate::database::{IfMissing, Location};
use crate::output::progress_bar;

pub(super) async fn delete(location: &Location, selection: Selection) -> Result<Report> {
    ensure!(
        !selection.is_everything(),
        "say which threads to delete, by ids or filters"
    );
    let database = location.open(IfMissing::Fail).await?;
    let archive = Archive::new(database.checkpointer);
    let tally = for_each_thread(&archive, selection, "deleting", async |id| {
        let existed = archive.delete(id).await?;
        let had_old_metadata = delete_old_metadata(&database.store, id).await?;
        if !existed && !had_old_metadata {
            let message = format!("thread `{id}` does not exist");
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        Ok(1)
    })
    .await?;
    Ok(Report {
        json: json!({ "deleted": tally.threads, "problems": tally.problems }),
        text: format!("deleted {} threads", tally.threads),
        problems: tally.problems,
    })
}

/// Release 1's server kept a thread's metadata in the store, under the prefix of its owner, if any.
/// It stays there until a server starts, which would bring the thread back from it.
async fn delete_old_metadata(store: &Store, thread: &str) -> stepgraph::Result<bool> {
    let mut labels = Vec::new();
    if let Some((owner, _)) = thread.split_once('/') {
        labels.push(format!("{owner}//"));
    }
    labels.push("/".to_owned());
    let mut existed = false;
    for label in &labels {
        match store
            .delete(&["stepgraph-server", "threads", label.as_str()], thread)
            .await
        {
            Ok(deleted) => existed |= deleted,
            Err(error) if error.kind() == ErrorKind::Storage => return Err(error),
            // An id that makes no valid key has no item.
            Err(_) => {}
        }
    }
    Ok(existed)
}

pub(super) async fn prune(archive: &Archive, selection: Selection, keep: Keep) -> Result<Report> {
    let Tally {
        threads,
        total: dropped,
        problems,
    } = for_each_thread(archive, selection, "pruning", async |id| {
        let dropped = archive.prune(id, keep).await?;
        Ok(dropped as u64)
    })
    .await?;
    Ok(Report {
        json: json!({ "threads": threads, "checkpoints_dropped": dropped, "problems": problems }),
        text: format!("dropped {dropped} checkpoints of {threads} threads"),
        problems,
    })
}

pub(super) async fn compact(location: &Location) -> Result<Report> {
    let bar = progress_bar("compacting, bytes copied:", None);
    let Compacted { before, after, .. } = location.compact(|bytes| bar.set_position(bytes)).await?;
    let json = json!({ "bytes_before": before, "bytes_after": after });
    let text = format!(
        "compacted from {} to {}",
        HumanBytes(before),
        HumanBytes(after)
    );
    Ok(Report::new(json, text))
}

/// Checks the selected threads, and the store if the archive has one.
pub(super) async fn verify(archive: &Archive, selection: Selection) -> Result<Report> {
    let Tally {
        threads,
        total: records,
        mut problems,
    } = for_each_thread(archive, selection, "verifying", async |id| {
        archive.verify(id).await
    })
    .await?;
    let items = match archive.verify_store().await {
        Ok(items) => items,
        Err(error) => {
            problems.push(error.to_string());
            0
        }
    };
    let json =
        json!({ "threads": threads, "records": records, "items": items, "problems": problems });
    let text =
        format!("{threads} threads with {records} records, and {items} store items, are intact");
    Ok(Report {
        json,
        text,
        problems,
    })
}

/// How one piece of work went on several threads.
#[derive(Default)]
struct Tally {
    /// The number of threads on which the work succeeded.
    threads: usize,
    /// The sum of the counts that the work returned for those threads.
    total: u64,
    /// An error message for each of the other threads.
    problems: Vec<String>,
}

/// Calls `work` with the id of each selected thread, under a progress bar with this `label`.
///
/// A failure of one thread is noted, and the work goes on. A failure of the database itself would
/// affect every thread, so it ends the command.
async fn for_each_thread(
    archive: &Archive,
    selection: Selection,
    label: &'static str,
    work: impl AsyncFn(&str) -> stepgraph::Result<u64>,
) -> Result<Tally> {
    let ids = selection.into_ids(archive).await?;
    let bar = progress_bar(label, Some(ids.len()));
    let mut tally = Tally::default();
    for id in ids.iter().progress_with(bar) {
        match work(id).await {
            Ok(count) => {
                tally.threads += 1;
                tally.total += count;
            }
            Err(error) if error.kind() == ErrorKind::Storage => return Err(error.into()),
            Err(error) => tally.problems.push(error.to_string()),
        }
    }
    Ok(tally)
}
