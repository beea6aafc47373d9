//! Finding threads through the index.
//!
//! Every match is in the list of each condition, and all lists have the same order. So a search can
//! read on from its position in any of them. It changes to the next condition whenever a list yields
//! few matches, and thus reads about as much as the rarest condition has, without knowing which that is.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::info::ThreadInfo;
use super::search::Search;
use crate::checkpoint::index::{IndexPage, IndexScan, Parts, Position, thread_of_log};
use crate::checkpoint::{Checkpointer, Query};
use crate::error::Result;

/// How many threads the first scan reads. The number doubles once each condition has had its turn.
const FIRST_SCAN: usize = 16;
const LARGEST_SCAN: usize = 256;

/// The threads that a [`Search`] finds, which are read as they are asked for.
///
/// It is no snapshot: a thread that is updated meanwhile may move, and be missed or found twice.
#[must_use = "nothing is read until a thread is asked for"]
pub struct Matches {
    checkpointer: Arc<dyn Checkpointer>,
    search: Search,
    /// The next scan, or `None` once the index has no more.
    scan: Option<IndexScan>,
    scans_made: usize,
    /// What the index has found. Its terms can only suggest that a thread's metadata matches.
    candidates: VecDeque<Position>,
}

debug_by_name!(Matches);

impl Matches {
    pub(super) fn new(
        checkpointer: Arc<dyn Checkpointer>,
        search: Search,
        after: Option<Position>,
    ) -> Self {
        let scan = IndexScan {
            conditions: search.conditions(),
            sort_by: search.sort_by,
            is_ascending: search.is_ascending,
            after,
            limit: FIRST_SCAN,
        };
        Self {
            checkpointer,
            search,
            scan: Some(scan),
            scans_made: 0,
            candidates: VecDeque::new(),
        }
    }

    /// Returns the next thread, or `None` if there are no more.
    pub async fn next(&mut self) -> Result<Option<ThreadInfo>> {
        while let Some((_, id)) = self.next_candidate().await? {
            let thread = ThreadInfo::read(&*self.checkpointer, &id).await?;
            if let Some(thread) = thread.filter(|thread| self.search.matches(thread)) {
                return Ok(Some(thread));
            }
        }
        Ok(None)
    }

    /// Passes over up to `count` threads, and returns how many there were. Unless the search is by
    /// metadata, this reads nothing but the index.
    pub async fn skip(&mut self, count: usize) -> Result<usize> {
        for skipped in 0..count {
            let is_found = if self.search.metadata.is_empty() {
                self.next_candidate().await?.is_some()
            } else {
                self.next().await?.is_some()
            };
            if !is_found {
                return Ok(skipped);
            }
        }
        Ok(count)
    }

    pub(super) async fn next_candidate(&mut self) -> Result<Option<Position>> {
        while self.candidates.is_empty()
            && let Some(scan) = &mut self.scan
        {
            let page = match self.checkpointer.scan_index(scan).await? {
                Some(page) => page,
                None => scan_without_index(&*self.checkpointer, scan).await?,
            };
            let is_fruitful = 2 * page.matches.len() >= scan.limit;
            if !is_fruitful {
                scan.conditions.rotate_left(1);
            }
            self.scans_made += 1;
            if is_fruitful || self.scans_made >= scan.conditions.len() {
                scan.limit = LARGEST_SCAN.min(2 * scan.limit);
            }
            scan.after = page.next;
            if scan.after.is_none() {
                self.scan = None;
            }
            self.candidates = page.matches.into();
        }
        Ok(self.candidates.pop_front())
    }
}

/// Finds all the remaining candidates at once, from a listing of every summary.
async fn scan_without_index(
    checkpointer: &dyn Checkpointer,
    scan: &IndexScan,
) -> Result<IndexPage> {
    let mut threads = BTreeMap::<String, Parts>::new();
    for summary in checkpointer.list(&Query::new().with_internal()).await? {
        if let Some(thread) = thread_of_log(summary.id()) {
            threads.entry(thread.into()).or_default().add(summary);
        }
    }
    let mut found = Vec::new();
    for (id, parts) in threads {
        let Some(entry) = parts.entry(&id) else {
            continue;
        };
        let position = (entry.time(scan.sort_by), id);
        let is_ahead =
            |after: &Position| position != *after && (position > *after) == scan.is_ascending;
        if scan.after.as_ref().is_none_or(is_ahead) {
            found.push((position, entry.terms));
        }
    }
    let mut whole = scan.clone();
    whole.limit = usize::MAX;
    // The stored terms of details may be under a key that is not known here.
    whole.conditions.retain(|any| any.secret.is_empty());
    Ok(whole.page(found))
}
