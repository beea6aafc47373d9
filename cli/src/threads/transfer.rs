//! The commands that copy threads: `export`, `import` and `copy`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use stepgraph::{Archive, Transferred};
use tempfile::NamedTempFile;

use super::report::Report;
use super::selection::Selection;
use crate::output::progress_bar;

pub(super) async fn export_to_stdout(archive: &Archive, selection: Selection) -> Result<()> {
    export(archive, selection, io::stdout()).await?;
    Ok(())
}

/// Writes to a temporary file that gets the name `path` only once it is complete, so that a failed
/// export cannot be mistaken for a backup. An existing file is never replaced.
pub(super) async fn export_to_file(
    archive: &Archive,
    selection: Selection,
    path: &Path,
) -> Result<Report> {
    ensure!(!path.exists(), "{} already exists", path.display());

    let folder = path.parent().unwrap_or(Path::new("."));
    let file = NamedTempFile::new_in(folder).map_err(|error| write_error(path, error))?;
    let exported = export(archive, selection, &file).await?;
    persist(file, path).map_err(|error| write_error(path, error))?;

    let text = format!(
        "exported {} threads and {} store items",
        exported.threads, exported.items
    );
    Ok(Report::new(json!(exported), text))
}

async fn export(archive: &Archive, selection: Selection, out: impl Write) -> Result<Transferred> {
    let is_everything = selection.is_everything();
    let ids = selection.into_ids(archive).await?;
    let bar = progress_bar("exporting", Some(ids.len()));
    let on_progress = |so_far: Transferred| bar.set_position(so_far.threads);
    let out = BufWriter::new(out);
    if is_everything {
        return Ok(archive.export_all(out, on_progress).await?);
    }
    Ok(archive.export(ids, out, on_progress).await?)
}

/// Flushes the file to the disk, and then gives it its name.
fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    Ok(())
}

fn write_error(path: &Path, error: io::Error) -> anyhow::Error {
    anyhow!("cannot write {}: {error}", path.display())
}

/// Opens the export to import. With no path, or with `-`, that is standard input.
pub(super) fn open_input(path: Option<PathBuf>) -> Result<Box<dyn BufRead>> {
    match path {
        Some(path) if path != Path::new("-") => {
            let file = File::open(&path)
                .map_err(|error| anyhow!("cannot read {}: {error}", path.display()))?;
            Ok(Box::new(BufReader::new(file)))
        }
        _ => Ok(Box::new(io::stdin().lock())),
    }
}

pub(super) async fn import(archive: &Archive, input: impl BufRead) -> Result<Report> {
    let bar = progress_bar("importing", None);
    let on_progress =
        |so_far: Transferred| bar.set_position(so_far.threads + so_far.skipped + so_far.items);
    let imported = archive.import(input, on_progress).await?;
    let text = format!(
        "imported {} threads and {} store items; {} threads were already there",
        imported.threads, imported.items, imported.skipped
    );
    Ok(Report::new(json!(imported), text))
}

pub(super) async fn copy(archive: &Archive, from: &str, to: &str) -> Result<Report> {
    archive.copy(from, to).await?;
    let text = format!("copied {from} to {to}");
    Ok(Report::new(json!({ "id": to }), text))
}
