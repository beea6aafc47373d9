//! The commands that copy a whole sled database: `backup`, `restore` and `salvage`.
//!
//! They copy values as they are stored, so they need no key, and encrypted data stays encrypted.

use std::path::Path;

use anyhow::Result;
use indicatif::HumanBytes;
use serde_json::json;
use stepgraph::{Restored, Salvaged, SledCheckpointer};

use super::report::Report;
use crate::database::Location;
use crate::output::progress_bar;

pub(super) fn backup(location: &Location, file: &Path) -> Result<Report> {
    let folder = location.folder("back PostgreSQL up with pg_dump or `threads export`")?;
    let bar = progress_bar("backing up, bytes copied:", None);
    let size = SledCheckpointer::backup_folder(folder, file, |bytes| bar.set_position(bytes))?;
    let text = format!("backed up {} to {}", HumanBytes(size), file.display());
    Ok(Report::new(json!({ "bytes": size }), text))
}

pub(super) fn restore(location: &Location, file: &Path) -> Result<Report> {
    let folder = location.folder(
        "restore PostgreSQL from what pg_dump wrote, or `threads import` what `threads export` wrote",
    )?;
    let bar = progress_bar("restoring, bytes copied:", None);
    let Restored { threads, items, .. } =
        SledCheckpointer::restore(file, folder, |bytes| bar.set_position(bytes))?;
    let text = format!("restored {threads} threads and {items} store items to {folder}");
    let json = json!({ "threads": threads, "items": items });
    Ok(Report::new(json, text))
}

/// A loss is no failure of this command, which has then done what it is for.
pub(super) fn salvage(location: &Location, to: &Path) -> Result<Report> {
    let folder = location.folder("save what PostgreSQL has with pg_dump or `threads export`")?;
    let bar = progress_bar("salvaging, bytes copied:", None);
    let salvaged = SledCheckpointer::salvage(folder, to, |bytes| bar.set_position(bytes))?;
    let json = json!({
        "threads": salvaged.threads,
        "items": salvaged.items,
        "damage": salvaged.damage,
        "lost_threads": salvaged.lost_threads,
        "lost_items": salvaged.lost_items,
        "doubtful_threads": salvaged.doubtful_threads,
        "doubtful_items": salvaged.doubtful_items,
        "has_untraced_loss": salvaged.has_untraced_loss,
    });
    Ok(Report::new(json, describe(&salvaged, to)))
}

fn describe(salvaged: &Salvaged, to: &Path) -> String {
    let Salvaged { threads, items, .. } = salvaged;
    let to = to.display();
    let mut lines = vec![format!(
        "saved {threads} threads and {items} store items to {to}"
    )];
    for damage in &salvaged.damage {
        lines.push(format!("damage: {damage}"));
    }
    let lists = [
        ("lost thread", &salvaged.lost_threads),
        ("lost item", &salvaged.lost_items),
        (
            "saved, but may lack history: thread",
            &salvaged.doubtful_threads,
        ),
        (
            "saved, but may be out of date: item",
            &salvaged.doubtful_items,
        ),
    ];
    for (label, names) in lists {
        lines.extend(names.iter().map(|name| format!("{label} {name:?}")));
    }
    if salvaged.has_untraced_loss {
        lines.push(
            "Some writes may be lost without a trace, so other threads and items may be missing, \
             in an earlier state, or back after their deletion."
                .into(),
        );
    }
    lines.join("\n")
}
