//! The format of an export, which is JSON Lines: a header, the internal logs, each thread followed by
//! its records, the store's items, and a last line with counts, so that a file that was cut short is noticed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::checkpoint::{Phase, Summary, ThreadHeader, Tip};
use crate::clock::Time;
use crate::record::Record;
use crate::store::Stored;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Line {
    Stepgraph {
        format: u32,
    },
    Thread(ExportedSummary),
    Record(u64, Record),
    Log(ExportedLog),
    Item {
        namespace: Vec<String>,
        key: String,
        stored: Stored,
    },
    End {
        threads: u64,
        items: u64,
        #[serde(default)]
        logs: u64,
    },
}

/// An internal log, such as an inbox. Its records are numbered from the summary's `base`.
#[derive(Serialize, Deserialize)]
pub(super) struct ExportedLog {
    pub summary: ExportedSummary,
    pub records: Vec<ExportedRecord>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ExportedRecord(#[serde(with = "hex::serde")] pub Vec<u8>);

/// A summary without its writer and owner, which mean nothing in another database.
#[derive(Serialize, Deserialize)]
pub(super) struct ExportedSummary {
    about: ThreadHeader,
    phase: Phase,
    updated: Time,
    wake: Option<Time>,
    base: u64,
    next: u64,
}

impl From<Summary> for ExportedSummary {
    fn from(summary: Summary) -> Self {
        Self {
            about: Arc::unwrap_or_clone(summary.header),
            phase: summary.phase,
            updated: summary.updated,
            wake: summary.wake,
            base: summary.base,
            next: summary.tip.next,
        }
    }
}

impl From<ExportedSummary> for Summary {
    fn from(exported: ExportedSummary) -> Self {
        Self {
            header: Arc::new(exported.about),
            tip: Tip {
                next: exported.next,
                writer: 0,
            },
            owner: 0,
            base: exported.base,
            phase: exported.phase,
            updated: exported.updated,
            wake: exported.wake,
        }
    }
}

/// What an export or import has covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Transferred {
    /// Threads written.
    pub threads: u64,
    /// Threads that an import found already there, unchanged.
    pub skipped: u64,
    /// Store items written.
    pub items: u64,
}
