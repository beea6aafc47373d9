//! The commands that move, remove and check data.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use indicatif::{HumanBytes, ProgressIterator};
use serde_json::json;
use stepgraph::{Archive, Error, ErrorKind, Keep};

use super::{Report, Selection};
use crate::database::Location;
use crate::output::progress;

/// `None` if the export itself went to standard output.
pub(super) async fn export(
    archive: &Archive,
    selection: Selection,
    path: Option<PathBuf>,
) -> Result<Option<Report>> {
    let ids = selection.ids(archive).await?;
    let bar = progress("exporting", Some(ids.len()));
    let Some(path) = path else {
        archive
            .export(&ids, BufWriter::new(io::stdout()), |done| {
                bar.set_position(done.threads)
            })
            .await?;
        return Ok(None);
    };
    ensure!(!path.exists(), "{} already exists", path.display());
    // The file gets its name only once it is whole.
    let failed = |error: io::Error| anyhow!("cannot write {}: {error}", path.display());
    let file =
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new("."))).map_err(failed)?;
    let done = archive
        .export(&ids, BufWriter::new(&file), |done| {
            bar.set_position(done.threads)
        })
        .await?;
    file.as_file()
        .sync_all()
        .and_then(|()| Ok(file.persist_noclobber(&path)?))
        .map_err(failed)?;
    Ok(Some(Report::new(
        json!(done),
        format!(
            "exported {} threads and {} store items",
            done.threads, done.items
        ),
    )))
}

pub(super) fn input(path: Option<PathBuf>) -> Result<Box<dyn BufRead>> {
    let Some(path) = path.filter(|path| path != "-") else {
        return Ok(Box::new(io::stdin().lock()));
    };
    Ok(Box::new(BufReader::new(File::open(&path).map_err(
        |error| anyhow!("cannot read {}: {error}", path.display()),
    )?)))
}

pub(super) async fn import(input: impl BufRead, archive: &Archive) -> Result<Report> {
    let bar = progress("importing", None);
    let done = archive
        .import(input, |done| {
            bar.set_position(done.threads + done.skipped + done.items)
        })
        .await?;
    let text = format!(
        "imported {} threads and {} store items; {} threads were already there",
        done.threads, done.items, done.skipped
    );
    Ok(Report::new(json!(done), text))
}

pub(super) async fn copy(archive: &Archive, from: &str, to: &str) -> Result<Report> {
    archive.copy(from, to).await?;
    Ok(Report::new(
        json!({ "id": to }),
        format!("copied {from} to {to}"),
    ))
}

/// Sums `work` over the threads. One thread's failure does not stop the others, but the database's does.
async fn each(
    archive: &Archive,
    selection: Selection,
    doing: &'static str,
    work: impl AsyncFn(&str) -> stepgraph::Result<u64>,
) -> Result<(usize, u64, Vec<String>)> {
    let (ids, mut sum, mut problems) = (selection.ids(archive).await?, 0, Vec::new());
    for id in ids.iter().progress_with(progress(doing, Some(ids.len()))) {
        match work(id).await {
            Ok(count) => sum += count,
            Err(error) if error.kind() == ErrorKind::Storage => return Err(error.into()),
            Err(error) => problems.push(error.to_string()),
        }
    }
    Ok((ids.len() - problems.len(), sum, problems))
}

pub(super) async fn delete(archive: &Archive, selection: Selection) -> Result<Report> {
    ensure!(
        !selection.is_everything(),
        "say which threads to delete, by ids or filters"
    );
    let delete = async |id: &str| match archive.delete(id).await? {
        true => Ok(1),
        false => Err(Error::new(
            ErrorKind::NotFound,
            format!("thread `{id}` does not exist"),
        )),
    };
    let (threads, _, problems) = each(archive, selection, "deleting", delete).await?;
    Ok(Report {
        json: json!({ "deleted": threads, "problems": problems }),
        text: format!("deleted {threads} threads"),
        problems,
    })
}

pub(super) async fn prune(archive: &Archive, selection: Selection, keep: Keep) -> Result<Report> {
    let (threads, dropped, problems) = each(archive, selection, "pruning", async |id| {
        Ok(archive.prune(id, keep).await? as u64)
    })
    .await?;
    let json = json!({ "threads": threads, "checkpoints_dropped": dropped, "problems": problems });
    Ok(Report {
        json,
        text: format!("dropped {dropped} checkpoints of {threads} threads"),
        problems,
    })
}

pub(super) async fn compact(location: &Location) -> Result<Report> {
    let bar = progress("compacting, bytes copied:", None);
    let stepgraph::Compacted { before, after, .. } =
        location.compact(|bytes| bar.set_position(bytes)).await?;
    let text = format!(
        "compacted from {} to {}",
        HumanBytes(before),
        HumanBytes(after)
    );
    Ok(Report::new(
        json!({ "bytes_before": before, "bytes_after": after }),
        text,
    ))
}

pub(super) async fn verify(archive: &Archive, selection: Selection) -> Result<Report> {
    let (threads, records, mut problems) = each(archive, selection, "verifying", async |id| {
        archive.verify(id).await
    })
    .await?;
    let items = archive
        .verify_store()
        .await
        .inspect_err(|error| problems.push(error.to_string()))
        .unwrap_or(0);
    let json =
        json!({ "threads": threads, "records": records, "items": items, "problems": problems });
    Ok(Report {
        json,
        text: format!(
            "{threads} threads with {records} records, and {items} store items, are intact"
        ),
        problems,
    })
}
