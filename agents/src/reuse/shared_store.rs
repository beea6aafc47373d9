//! The part of a store that holds shared evidence, and counts how often it is asked for.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use stepgraph::{Data, NodeResult, Store};

use super::Evidence;
use crate::digest::digest;

const EVIDENCE: [&str; 1] = ["evidence"];
const DEMAND: [&str; 1] = ["demand"];

/// Holds the latest evidence for each public need, under the hash of that need.
///
/// Nothing in it names a thread or a user. Every write can be repeated, so a node that runs again
/// leaves the same items.
#[derive(Clone)]
pub(super) struct SharedStore(Store);

/// One time that a turn used the evidence for a public need.
#[derive(Serialize, Deserialize)]
struct Use {
    /// The same when the turn's node runs again.
    id: String,
    time: SystemTime,
}

impl SharedStore {
    pub(super) fn new(store: Store) -> Self {
        Self(store.without_embedder())
    }

    pub(super) async fn get<N: Data, F: Data>(
        &self,
        need: &N,
    ) -> NodeResult<Option<Evidence<N, F>>> {
        let key = digest(need)?;
        Ok(self.0.get(&EVIDENCE, &key).await?)
    }

    /// Replaces the evidence for the need that `evidence` names, which must be public.
    pub(super) async fn put<N: Data, F: Data>(
        &self,
        evidence: &Evidence<N, F>,
        lifetime: Duration,
    ) -> NodeResult<()> {
        let key = digest(&evidence.need)?;
        Ok(self.0.put_for(&EVIDENCE, &key, evidence, lifetime).await?)
    }

    /// Notes a use of `need`, and returns whether there have been `enough` within `window`.
    ///
    /// Of two uses at the same moment, one may go uncounted. That only delays a refresh.
    pub(super) async fn count_use<N: Data>(
        &self,
        need: &N,
        id: String,
        now: SystemTime,
        window: Duration,
        enough: usize,
    ) -> NodeResult<bool> {
        let key = digest(need)?;
        let mut uses: Vec<Use> = self.0.get(&DEMAND, &key).await?.unwrap_or_default();
        uses.retain(|earlier| {
            let age = now.duration_since(earlier.time).unwrap_or_default();
            earlier.id != id && age < window
        });
        uses.insert(0, Use { id, time: now });
        uses.truncate(enough);
        self.0.put_for(&DEMAND, &key, &uses, window).await?;
        Ok(uses.len() >= enough)
    }
}
