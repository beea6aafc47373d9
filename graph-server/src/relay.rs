//! Takes a run's events from the replica that works on it to those whose clients follow it.
//!
//! They go through the store in numbered batches, so they are encrypted if it is, and expire by themselves.

use std::sync::Arc;

use stepgraph::Result;

use crate::feed::{Feed, Frame, FrameId};
use crate::ledger::{AFTERLIFE, Ledger};

fn key(batch: u64) -> String {
    format!("{batch:010}")
}

/// The number of the oldest batch that has not expired, or of the one after the newest.
async fn edge(ledger: &Ledger, run: &str, newest: bool) -> Result<u64> {
    let search = ledger.0.search(&["events", run]);
    let batches = if newest {
        search.await?
    } else {
        search.limit(1).await?
    };
    Ok(batches
        .last()
        .and_then(|item| item.key().parse().ok())
        .map_or(0, |last: u64| last + u64::from(newest)))
}

/// Copies the feed until it closes. What cannot be written is a gap for its readers, and no more.
pub(crate) async fn publish(ledger: &Ledger, run: &str, feed: &Feed) {
    let copy = async {
        let (mut batch, mut last) = (None, FrameId::default());
        while let frames @ [.., newest] = &feed.after(last).await[..] {
            let number = if let Some(next) = batch {
                next
            } else {
                edge(ledger, run, true).await?
            };
            ledger
                .0
                .put_for(&["events", run], &key(number), frames, AFTERLIFE)
                .await?;
            (batch, last) = (Some(number + 1), newest.id);
        }
        Result::<()>::Ok(())
    };
    if let Err(error) = copy.await {
        tracing::warn!(%error, run, "cannot pass a run's events on");
    }
}

/// Reads a run's batches in order.
#[derive(Default)]
pub(crate) struct Reader {
    next: u64,
}

impl Reader {
    /// The next batch, or nothing. With `search`, it looks past batches that have expired.
    pub(crate) async fn read(
        &mut self,
        ledger: &Ledger,
        run: &str,
        search: bool,
    ) -> Result<Option<Vec<Arc<Frame>>>> {
        if search {
            self.next = self.next.max(edge(ledger, run, false).await?);
        }
        let batch = ledger.0.get(&["events", run], &key(self.next)).await?;
        self.next += u64::from(batch.is_some());
        Ok(batch)
    }
}
