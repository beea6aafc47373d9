//! Checking that all which is stored can be read.

use super::threads::Archive;
use crate::error::Result;
use crate::log::{Details, Inbox};

impl Archive {
    /// Reads and replays all of a thread and its inbox, and counts its records. The error names the first bad one.
    pub async fn verify(&self, thread: &str) -> Result<u64> {
        let reader = self.reader(thread);
        let summary = reader.existing_summary().await?;
        let mut count = 0;
        for range in reader.segment_ranges(&summary).await? {
            count += range.end - range.start;
            reader.fold(range).await?;
        }
        self.logs.read(thread, |_: &Inbox| ()).await?;
        Details::read(&*self.checkpointer, thread).await?;
        Ok(count)
    }

    /// Reads all of the store, and counts its items. The error names the first bad one.
    pub async fn verify_store(&self) -> Result<u64> {
        let mut count = 0;
        if let Some(store) = &self.store {
            let tally = |_| {
                count += 1;
                true
            };
            store.visit_items(Vec::new(), tally).await?;
        }
        Ok(count)
    }
}
