//! Moving internal logs, such as inboxes, in and out of an export. Their records stay as they are.

use std::sync::Arc;

use super::export_format::{ExportedLog, ExportedRecord};
use super::threads::Archive;
use crate::checkpoint::index::DETAILS_PREFIX;
use crate::checkpoint::{Records, Summary, terms};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Details, internal_name};
use crate::record;

impl Archive {
    /// The internal log with this id, if there is one.
    pub(super) async fn read_log(&self, id: &str) -> Result<Option<ExportedLog>> {
        let mut stored = self.checkpointer.summary(id).await?;
        while let Some(summary) = stored {
            let records = self
                .checkpointer
                .read(id, summary.base..summary.tip.next)
                .await?;
            stored = self.checkpointer.summary(id).await?;
            // A log that was compacted between the two reads is read again.
            if let Some(latest) = &stored
                && latest.base == summary.base
            {
                check_log(&summary, &records)?;
                let records = records
                    .iter()
                    .map(|(_, bytes)| ExportedRecord(bytes.into()));
                return Ok(Some(ExportedLog {
                    records: records.collect(),
                    summary: summary.into(),
                }));
            }
        }
        Ok(None)
    }

    /// Stores an internal log, unless the same one is there already.
    pub(super) async fn import_log(&self, log: ExportedLog) -> Result<()> {
        let mut summary = Summary::from(log.summary);
        let Some(name) = internal_name(summary.id()).map(String::from) else {
            return Err(Error::new(
                ErrorKind::InvalidValue,
                "a log has the id of a thread",
            ));
        };
        let numbers = summary.base..summary.tip.next;
        let bytes = log.records.iter().map(|record| &record.0);
        let records: Records = numbers.zip(bytes).collect();
        check_log(&summary, &records)?;
        if self.checkpointer.read(summary.id(), 0..u64::MAX).await? == records {
            return Ok(());
        }
        if summary.id().starts_with(DETAILS_PREFIX)
            && let Some(details) = Details::decode(&records)?
        {
            Arc::make_mut(&mut summary.header).terms = terms::of_metadata(&details.metadata);
        }
        match self.rewrite(None, summary, &records).await {
            Err(error) if error.kind() == ErrorKind::Busy => Err(Error::usage(format!(
                "`{name}` already has other signals, accepted runs or settings here"
            ))),
            written => written,
        }
    }
}

/// Checks that no record is missing, and that each has its checksum.
fn check_log(summary: &Summary, records: &Records) -> Result<()> {
    let name = internal_name(summary.id()).unwrap_or_default();
    let in_log = |error: Error| {
        error
            .with_subject("a record of a log beside it")
            .in_thread(name)
    };
    if summary.tip.next.checked_sub(summary.base) != Some(records.len() as u64) {
        return Err(in_log(Error::damaged("is missing")));
    }
    for (number, bytes) in records.iter() {
        record::check_seal(bytes, number).map_err(in_log)?;
    }
    Ok(())
}
