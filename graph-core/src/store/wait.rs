//! Waiting for an item to change.

use std::future::pending;
use std::time::{Duration, SystemTime};

use super::handle::Store;
use super::item::Item;
use super::key::encode_key;
use super::version::Version;
use super::watch::Watch;
use crate::error::Result;

/// How often an item is read on a back end that cannot watch a key.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// How often a watched item is read all the same, since a writer can die before it has told anyone.
const RECHECK_INTERVAL: Duration = Duration::from_secs(30);

impl Store {
    /// Waits until an item is no longer as it was `seen`, and returns it as it is then.
    ///
    /// `None` stands for an item that is missing or has expired, both in `seen` and in the result.
    /// If the item differs already, this returns at once, so no change is lost between a read and
    /// the wait. Several changes in quick succession may show as one.
    ///
    /// The wait is not durable, and does not pause a thread.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> stepgraph::Result<()> {
    /// let store = stepgraph::MemoryCheckpointer::new().store();
    /// let (report, ()) = tokio::try_join!(
    ///     store.wait_for_change(&["reports"], "may", None),
    ///     store.put(&["reports"], "may", "ready"),
    /// )?;
    /// assert_eq!(report.unwrap().value::<String>()?, "ready");
    /// # Ok(()) }
    /// ```
    pub async fn wait_for_change(
        &self,
        namespace: &[&str],
        key: &str,
        seen: Option<Version>,
    ) -> Result<Option<Item>> {
        // The watch begins before the first read, so that no write falls between the two.
        let mut watch = self.backend().watch(&encode_key(namespace, key)?);
        loop {
            let item = self.item(namespace, key).await?;
            if item.as_ref().map(Item::version) != seen {
                return Ok(item);
            }
            let expires = item.and_then(|item| item.expires_at());
            tokio::select! {
                () = next_look(watch.as_mut()) => {}
                () = self.sleep_until(expires) => {}
            }
        }
    }

    /// Returns once the store's clock has reached `time`, and never if that is `None`.
    async fn sleep_until(&self, time: Option<SystemTime>) {
        match time {
            Some(time) => self.clock().sleep_until(time).await,
            None => pending().await,
        }
    }
}

/// Returns when it is time to read the item again.
async fn next_look(watch: Option<&mut Watch>) {
    match watch {
        Some(watch) => {
            let _timed_out = tokio::time::timeout(RECHECK_INTERVAL, watch.changed()).await;
        }
        None => tokio::time::sleep(POLL_INTERVAL).await,
    }
}
