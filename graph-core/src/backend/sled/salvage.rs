//! Copies what is whole in a damaged database into a new one.
//!
//! Every entry that can still be read is copied first, without sled's help. Then each thread and
//! item in the copy is checked, and removed if a part of it is missing. Records are never decoded,
//! so this needs no key and treats every log alike.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::chunks::{self, Batch, Scanned};
use super::files::{build_error, sled_error};
use super::folder::{Folder, ReadOnlyFolder, insert_padding};
use super::inspection::{Inspection, inspect};
use super::raw::{self, KeyRange};
use super::{keys, packs, pieces, wakes};
use crate::checkpoint::internal_ids::is_internal;
use crate::checkpoint::{Records, Summary};
use crate::error::{Error, ErrorKind, Result};

/// What was saved from a damaged database, and what was not.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Salvaged {
    /// How many threads the new database has.
    pub threads: u64,
    /// How many store items the new database has.
    pub items: u64,
    /// What is wrong with the old database's files, as one sentence for each.
    pub damage: Vec<String>,
    /// The ids of the threads that were left out, because a part of them is gone.
    pub lost_threads: Vec<String>,
    /// The keys of the items that were left out, because a part of them is gone.
    pub lost_items: Vec<String>,
    /// The ids of copied threads that look pruned, and may instead have lost some of their history.
    pub doubtful_threads: Vec<String>,
    /// The keys of copied items that lay on a damaged page, and may have an earlier value.
    pub doubtful_items: Vec<String>,
    /// Whether some writes may be lost without a trace. If so, a thread or item that is in none of
    /// the lists may still be missing, be in an earlier state, or be back after its deletion.
    pub has_untraced_loss: bool,
}

/// Salvages the database in the folder `from` into the folder `to`.
pub(super) fn salvage(from: &Path, to: &Path, progress: impl FnMut(u64)) -> Result<Salvaged> {
    let source = ReadOnlyFolder::lock(from)?;
    refuse_folder_inside(from, to)?;
    let inspection = read_source(&source)
        .map_err(|cause| Error::storage(format!("cannot read {}", from.display()), cause))?;
    let may_lack_any_write = inspection.wal.problem.is_some() || inspection.is_log_damaged;

    Folder::lock_new(to)?.build_and_swap(|db| {
        let damaged_ranges = copy_readable(&inspection, db, progress)
            .map_err(|cause| Error::storage("cannot copy the database", cause))?;
        let mut sifter = Sifter {
            db,
            may_lack_any_write,
            report: Salvaged {
                damage: inspection.problems.clone(),
                has_untraced_loss: may_lack_any_write || !damaged_ranges.is_empty(),
                ..Salvaged::default()
            },
            damaged_ranges,
        };
        sifter.sift_threads()?;
        sifter.sift_items()?;
        insert_padding(db)?;
        Ok(sifter.report)
    })
}

fn read_source(source: &ReadOnlyFolder) -> io::Result<Inspection> {
    let mut inspection = inspect(&source.data, u64::MAX)?;
    if inspection.is_log_damaged
        && let Some((log, replayed)) = &mut inspection.sled
    {
        *replayed = replayed.without_snapshot(log)?;
    }
    Ok(inspection)
}

fn refuse_folder_inside(from: &Path, to: &Path) -> Result<()> {
    let to = std::path::absolute(to).unwrap_or_else(|_| to.into());
    let existing_part = to.ancestors().find_map(|path| path.canonicalize().ok());
    match (existing_part, from.canonicalize()) {
        (Some(to), Ok(from)) if to.starts_with(&from) => Err(Error::usage(
            "the new folder must lie outside the damaged database, which is left as it is",
        )),
        _ => Ok(()),
    }
}

/// Copies the readable entries, except for the indexes, which are built anew. Returns
/// the ranges of keys that are known to be damaged.
fn copy_readable(
    inspection: &Inspection,
    db: &sled::Db,
    mut progress: impl FnMut(u64),
) -> io::Result<Vec<KeyRange>> {
    let mut damaged_ranges = Vec::new();
    let mut copied = 0;
    if let Some((log, replayed)) = &inspection.sled {
        damaged_ranges = raw::read_entries(log, replayed, |key, value| {
            copied += (key.len() + value.len()) as u64;
            progress(copied);
            if !keys::is_derived(&key) {
                db.insert(key, value)?;
            }
            Ok(())
        })?;
    }
    for edit in &inspection.wal.edits {
        if !keys::is_derived(&edit.key) {
            edit.apply(db)?;
        }
    }
    Ok(damaged_ranges)
}

/// Removes from the new database what is not whole, and fills in the report.
struct Sifter<'a> {
    db: &'a sled::Db,
    damaged_ranges: Vec<KeyRange>,
    /// Whether any key may have missed a write, even outside `damaged_ranges`.
    may_lack_any_write: bool,
    report: Salvaged,
}

/// Which of a thread's records are there.
#[derive(PartialEq)]
enum Coverage {
    /// All from the first to the tip.
    Complete,
    /// All that its state needs. The others may have been pruned.
    Sufficient,
    Insufficient,
}

impl Sifter<'_> {
    fn sift_threads(&mut self) -> Result<()> {
        for id in self.thread_ids()? {
            let mut batch = Batch::new(self.db);
            let thread = String::from_utf8_lossy(&id).into_owned();
            if let Some(summary) = self.check_thread(&thread)? {
                wakes::stage_change(&mut batch, None, Some(&summary));
                if !is_internal(&thread) {
                    self.report.threads += 1;
                }
            } else {
                for prefix in keys::prefixes_of_thread(&id) {
                    batch.remove_prefix(&prefix)?;
                }
                self.report.lost_threads.push(thread);
            }
            self.apply(batch)?;
        }
        Ok(())
    }

    /// Returns the ids of the threads of which a summary or a record is left.
    fn thread_ids(&self) -> Result<BTreeSet<Vec<u8>>> {
        let mut ids = BTreeSet::new();
        let entries = self.db.range(keys::RECORDS_START..keys::SUMMARIES_END);
        for key in entries.keys() {
            let key = key.map_err(|cause| sled_error("cannot read the new database", cause))?;
            if let Some(id) = keys::thread_of_key(&key)
                && !ids.contains(id)
            {
                ids.insert(id.to_vec());
            }
        }
        Ok(ids)
    }

    /// Returns the thread's summary if the thread is to be kept.
    fn check_thread(&mut self, thread: &str) -> Result<Option<Summary>> {
        let bytes = unless_damaged(chunks::get(self.db, &keys::summary_key(thread)))?;
        let Some(bytes) = bytes.flatten() else {
            return Ok(None);
        };
        let Some(summary) = unless_damaged(Summary::from_bytes(thread, &bytes))? else {
            return Ok(None);
        };
        let records = keys::pack_key(thread, 0)..keys::pack_key(thread, u64::MAX);
        let coverage = unless_damaged(self.coverage(&summary, &records))?;
        let may_be_hit = self.may_lack_any_write || self.is_damaged(&records);
        match coverage {
            None | Some(Coverage::Insufficient) => return Ok(None),
            Some(Coverage::Sufficient) if may_be_hit => {
                self.report.doubtful_threads.push(thread.into());
            }
            Some(_) => {}
        }
        Ok(Some(summary))
    }

    fn coverage(&self, summary: &Summary, records: &KeyRange) -> Result<Coverage> {
        // The records from `unbroken_from` up to `end` are all there.
        let mut unbroken_from = 0;
        let mut end = 0;
        for scanned in chunks::scan(self.db, &records.start, &records.end) {
            let Scanned { key, value } = scanned?;
            let last_number = keys::last_number_of_pack(&key);
            let mut pack = Records::new();
            let bytes = pieces::read_pack(self.db, summary.id(), value?)?;
            packs::unpack(&bytes, last_number, &(0..u64::MAX), &mut pack)?;
            for (number, _) in pack.iter() {
                if number < end {
                    return Ok(Coverage::Insufficient);
                }
                if number > end {
                    unbroken_from = number;
                }
                end = number + 1;
            }
        }
        let tip = summary.tip().next();
        if end < tip {
            unbroken_from = tip;
        }
        Ok(if end > tip {
            Coverage::Insufficient
        } else if unbroken_from == 0 {
            Coverage::Complete
        } else if unbroken_from <= summary.base {
            Coverage::Sufficient
        } else {
            Coverage::Insufficient
        })
    }

    fn sift_items(&mut self) -> Result<()> {
        let name = |key: &[u8]| String::from_utf8_lossy(&keys::store_key_of_item(key)).into_owned();
        // The first pass removes, and the second counts. A value may look whole until the scan
        // comes to a chunk of another version behind it.
        for scanned in chunks::scan(self.db, keys::ITEMS_START, keys::ITEMS_END) {
            let Scanned { key, value } = scanned?;
            if value.is_err() {
                let mut batch = Batch::new(self.db);
                batch.remove_prefix(&key)?;
                self.apply(batch)?;
                self.report.lost_items.push(name(&key));
            }
        }
        for scanned in chunks::scan(self.db, keys::ITEMS_START, keys::ITEMS_END) {
            let key = scanned?.key;
            self.report.items += 1;
            let chunk_keys = key.clone()..[&key[..], &[u8::MAX; 2]].concat();
            if self.is_damaged(&chunk_keys) {
                self.report.doubtful_items.push(name(&key));
            }
        }
        Ok(())
    }

    fn is_damaged(&self, keys: &KeyRange) -> bool {
        // The ranges are sorted, and do not overlap.
        let ranges = &self.damaged_ranges;
        let first = ranges.partition_point(|range| range.end <= keys.start);
        ranges
            .get(first)
            .is_some_and(|range| range.start < keys.end)
    }

    fn apply(&self, batch: Batch<'_>) -> Result<()> {
        for edit in batch.into_edits() {
            edit.apply(self.db).map_err(build_error)?;
        }
        Ok(())
    }
}

/// Turns an error that reports damage into `None`. Any other error ends the salvage.
fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
        Err(error) => Err(error),
    }
}
