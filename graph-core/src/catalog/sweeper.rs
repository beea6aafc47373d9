//! Ending the threads whose lifetimes are over.

use std::time::{Duration, SystemTime};

use super::info::ThreadInfo;
use super::matches::Matches;
use super::search::Search;
use super::threads::Catalog;
use crate::archive::Keep;
use crate::checkpoint::Summary;
use crate::checkpoint::index::{Activity, Position, SortBy, thread_of_log};
use crate::clock::Time;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{StoredDetails, details_id};

/// How many threads with lifetimes of their own are listed at a time.
const BATCH_SIZE: usize = 64;

/// How soon a thread that had to be kept is looked at again, if its lifetime is no longer.
const RECHECK_DELAY: Duration = Duration::from_secs(10);

/// How often the default lifetime is applied from the oldest thread again.
const RESTART_INTERVAL: Duration = Duration::from_secs(24 * 3600);

type OnDeleted<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Deletes the threads that have not been updated for as long as their lifetime. It keeps those that
/// are busy, and those that a timer or a deadline will wake.
///
/// Call [`sweep`](Self::sweep) from time to time. Several processes may sweep one database.
///
/// ```
/// # use std::time::Duration;
/// use stepgraph::catalog::{Catalog, Sweeper};
///
/// # async fn tidy(catalog: Catalog) -> stepgraph::Result<()> {
/// let month = Duration::from_secs(30 * 24 * 3600);
/// let mut sweeper = Sweeper::new(catalog, ["orders"]).default_lifetime(month);
/// let next_due = sweeper.sweep(|thread| println!("{thread} has expired")).await?;
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Sweeper {
    catalog: Catalog,
    /// The empty name is among them, for the threads that have no graph.
    graphs: Vec<String>,
    default_lifetime: Option<Duration>,
    /// How far the default lifetime has been applied. A thread that was kept need not be read again,
    /// since whatever could change that moves it to the end of the order.
    swept_up_to: Option<Position>,
    /// When it starts from the beginning again, for the rare thread that is put behind that position,
    /// as by an import.
    restart_at: Time,
}

impl Sweeper {
    /// Sweeps the threads of these graphs, and those that have none.
    pub fn new(catalog: Catalog, graphs: impl IntoIterator<Item: Into<String>>) -> Self {
        let graphs = graphs.into_iter().map(Into::into);
        Self {
            catalog,
            graphs: graphs.chain([String::new()]).collect(),
            default_lifetime: None,
            swept_up_to: None,
            restart_at: Time::default(),
        }
    }

    /// Gives this lifetime to the threads that have none of their own.
    #[must_use]
    pub fn default_lifetime(mut self, lifetime: Duration) -> Self {
        self.default_lifetime = Some(lifetime);
        self
    }

    /// Ends the threads that are due, and returns when the next one may be. With nothing due, it
    /// reads one page of an index for each kind of lifetime.
    ///
    /// `on_deleted` is given the id of each thread once that has been deleted.
    pub async fn sweep(
        &mut self,
        mut on_deleted: impl FnMut(&str) + Send,
    ) -> Result<Option<SystemTime>> {
        let own = self.sweep_own_lifetimes(&mut on_deleted).await?;
        let default = match self.default_lifetime {
            Some(lifetime) => Some(
                self.sweep_default_lifetime(lifetime, &mut on_deleted)
                    .await?,
            ),
            None => None,
        };
        Ok(own.into_iter().chain(default).min().map(Into::into))
    }

    async fn delete(&self, id: &str, on_deleted: OnDeleted<'_>) -> Result<()> {
        self.catalog.archive.delete(id).await?;
        on_deleted(id);
        Ok(())
    }

    async fn sweep_own_lifetimes(&self, on_deleted: OnDeleted<'_>) -> Result<Option<Time>> {
        let graphs: Vec<_> = self.graphs.iter().map(|name| details_id(name)).collect();
        let now = self.catalog.archive.now();
        let mut limit = BATCH_SIZE;
        loop {
            let due = self.catalog.checkpointer().list_due(&graphs, limit).await?;
            let mut failures = 0;
            for details in &due {
                if details.wake > Some(now) {
                    return Ok(details.wake);
                }
                let ended = self.end_own_lifetime(details, now, on_deleted).await;
                if !tolerate_failure(ended)? {
                    failures += 1;
                }
            }
            if failures == due.len() && due.len() < limit {
                return Ok(None);
            }
            // The threads that failed are listed again, and must not hide those behind them.
            limit = BATCH_SIZE + failures;
        }
    }

    /// Deletes the thread, or moves the wake time of its details past `now`.
    async fn end_own_lifetime(
        &self,
        details: &Summary,
        now: Time,
        on_deleted: OnDeleted<'_>,
    ) -> Result<()> {
        let id = thread_of_log(details.id()).unwrap_or_default();
        let Some(thread) = self.catalog.get(id).await? else {
            return Ok(());
        };
        let mut stored = StoredDetails {
            details: thread.details().clone(),
            created: details.header.created,
            updated: details.updated,
            wake: None,
        };
        let Some(lifetime) = stored.details.lifetime else {
            let message = "has details that have changed or cannot be read";
            return Err(Error::new(ErrorKind::Busy, message).in_thread(id));
        };
        let mut wake = thread.parts.updated().after(lifetime);
        if wake <= now {
            wake = now.after(lifetime.max(RECHECK_DELAY));
            let may_end = !must_keep(&thread);
            if may_end && !stored.details.keeps_latest {
                return self.delete(id, on_deleted).await;
            }
            if may_end && thread.summary().is_some() {
                tolerate_failure(self.catalog.archive.prune(id, Keep::Last(1)).await)?;
            }
        }
        stored.wake = Some(wake);
        let checkpointer = &**self.catalog.checkpointer();
        stored.write(checkpointer, id, Some(details.tip)).await
    }

    async fn sweep_default_lifetime(
        &mut self,
        lifetime: Duration,
        on_deleted: OnDeleted<'_>,
    ) -> Result<Time> {
        let now = self.catalog.archive.now();
        if self.restart_at <= now {
            self.swept_up_to = None;
            self.restart_at = now.after(RESTART_INTERVAL);
        }
        let search = Search::new().graphs(&self.graphs);
        let search = search.sort_by(SortBy::Updated).ascending();
        let checkpointer = self.catalog.checkpointer().clone();
        let mut oldest = Matches::new(checkpointer, search, self.swept_up_to.clone());
        while let Some((updated, id)) = oldest.next_candidate().await? {
            if updated.after(lifetime) > now {
                return Ok(updated.after(lifetime));
            }
            if let Some(thread) = self.catalog.get(&id).await?
                && thread.parts.updated().after(lifetime) <= now
                // Details with a lifetime have a wake time, even if they cannot be read.
                && thread.parts.details.as_ref().is_none_or(|details| details.wake.is_none())
                && !must_keep(&thread)
            {
                tolerate_failure(self.delete(&id, on_deleted).await)?;
            }
            self.swept_up_to = Some((updated, id));
        }
        Ok(now.after(lifetime))
    }
}

fn must_keep(thread: &ThreadInfo) -> bool {
    let will_wake = thread.summary().is_some_and(|own| own.wake.is_some());
    will_wake || thread.activity() == Activity::Busy
}

/// Returns whether one thread's upkeep succeeded. Only a failure of the database stops the sweep.
fn tolerate_failure<T>(result: Result<T>) -> Result<bool> {
    match result {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::Storage => Err(error),
        Err(error) if error.kind() == ErrorKind::Busy => Ok(false),
        Err(error) => {
            tracing::warn!(%error, "a thread has outlived its lifetime");
            Ok(false)
        }
    }
}
