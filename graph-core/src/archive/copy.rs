//! Copying a thread to another id.

use std::sync::Arc;

use super::threads::{Archive, encode_records};
use crate::checkpoint::{check_thread_id, terms};
use crate::clock::Time;
use crate::error::{Error, Result};
use crate::log::{Details, StoredDetails, details_id};

impl Archive {
    /// Copies a thread, with its history, details and pending questions, to an id that is not in use.
    ///
    /// Steps that the copy has yet to run get new idempotency keys. The copy has no parent, and none of
    /// the original's children or waiting signals.
    pub async fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.copy_at(from, to, None).await
    }

    /// With a `time`, the copy counts as created then, and lacks the notes on the original's runs.
    pub(crate) async fn copy_at(&self, from: &str, to: &str, time: Option<Time>) -> Result<()> {
        check_thread_id(from)?;
        check_thread_id(to)?;
        let details = Details::read(&*self.checkpointer, from).await?;
        let has_log = self.checkpointer.summary(from).await?.is_some();
        for id in [to.into(), details_id(to)] {
            if self.checkpointer.summary(&id).await?.is_some() {
                return Err(Error::usage("already exists").in_thread(to));
            }
        }
        if has_log || details.is_none() {
            self.copy_log(from, to, time).await?;
        }
        if let Some(details) = details {
            let details = StoredDetails::new(details, time.unwrap_or(self.now()));
            details.write(&*self.checkpointer, to, None).await?;
        }
        Ok(())
    }

    async fn copy_log(&self, from: &str, to: &str, time: Option<Time>) -> Result<()> {
        let mut summary = self.idle_summary(from).await?;
        let records = self.all_records(&summary).await?;
        let header = Arc::make_mut(&mut summary.header);
        if let Some(time) = time {
            header.created = time;
            header.metadata.retain(|key, _| !terms::is_reserved(key));
            summary.updated = time;
        }
        header.id = to.into();
        header.inputs_given.clear();
        if header.parent.take().is_some() && summary.phase.has_ended() {
            summary.wake = None;
        }
        self.create(summary, &encode_records(records)?).await
    }
}
