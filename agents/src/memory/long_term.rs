//! The long-term tier: what the store holds about a user.
//!
//! | Namespace | Items |
//! |---|---|
//! | `memory` / user / memory's name / `facts` | One [`Slot`] for each pinned fact |
//! | `memory` / user / memory's name / `summaries` | One [`Summary`] for each conversation |
//!
//! Each fact and each summary is an item of its own, so two conversations that run at the same time
//! do not overwrite each other's work.

use std::cmp::Reverse;

use serde::Serialize;
use sha2::{Digest, Sha256};
use stepgraph::store::Item;
use stepgraph::{Context, NodeResult, Result, Store};

use super::budget::Tier;
use super::{Memory, Slot, Summary, Turn};

const ROOT: &str = "memory";
const FACTS: &str = "facts";
const SUMMARIES: &str = "summaries";

/// A memory keeps this many summaries of a user, and drops the oldest. Pinned facts have no limit.
const MAX_SUMMARIES: usize = 20;

/// A summary is renewed once its conversation has this many more turns, which is two exchanges.
const TURNS_BETWEEN_SUMMARIES: usize = 4;

/// What the long-term memory holds about a user, from all of their conversations.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Recollection {
    /// The pinned facts, newest first.
    pub facts: Vec<Slot>,
    /// The summaries of the conversations, newest first.
    pub summaries: Vec<Summary>,
}

/// Reads what every [`Memory`] that uses `store` holds about `user`.
pub async fn recollect(store: &Store, user: &str) -> Result<Recollection> {
    read_recollection(store, &[ROOT, user]).await
}

/// Deletes what every [`Memory`] that uses `store` holds about `user`, and returns the number of
/// items deleted. The user's threads are not deleted.
pub async fn forget(store: &Store, user: &str) -> Result<usize> {
    let items = newest_first(store, &[ROOT, user]).await?;
    for item in &items {
        let namespace: Vec<&str> = item.namespace().iter().map(String::as_str).collect();
        store.delete(&namespace, item.key()).await?;
    }
    Ok(items.len())
}

impl Memory {
    /// Reads what this memory holds about `user`. With no user, the result is empty.
    ///
    /// The summary of the running thread is left out, since its turns are in the transcript.
    pub async fn recollect(&self, ctx: &Context, user: Option<&str>) -> Result<Recollection> {
        let Some(user) = user else {
            return Ok(Recollection::default());
        };
        let mut recollection = read_recollection(ctx.store()?, &[ROOT, user, &self.name]).await?;
        recollection
            .summaries
            .retain(|summary| summary.thread() != ctx.thread());
        Ok(recollection)
    }

    /// Updates the user's long-term memory for `new_turns`, which follow `old_turns`.
    ///
    /// It stores their pinned facts, and renews the conversation's summary if that is due. A second
    /// call with the same turns changes nothing, so a node may run again.
    pub(crate) async fn save(
        &self,
        ctx: &Context,
        user: &str,
        old_turns: &[Turn],
        new_turns: &[Turn],
    ) -> NodeResult<()> {
        self.save_facts(ctx.store()?, user, new_turns).await?;
        self.renew_summary(ctx, user, old_turns, new_turns).await
    }

    /// Stores the pinned facts of `turns` for `user`, and deletes those that they withdraw.
    pub(crate) async fn save_facts(&self, store: &Store, user: &str, turns: &[Turn]) -> Result<()> {
        let namespace = [ROOT, user, &self.name, FACTS];
        for slot in turns.iter().flat_map(|turn| &turn.slots) {
            let key = item_key(&slot.key);
            if !slot.pinned {
                // A slot that is not pinned replaces or withdraws any pinned fact with its key.
                store.delete(&namespace, &key).await?;
            } else if let Some(lifetime) = slot.lifetime {
                store.put_for(&namespace, &key, slot, lifetime).await?;
            } else {
                store.put(&namespace, &key, slot).await?;
            }
        }
        Ok(())
    }

    /// Writes the running thread's summary, if it has none or if enough turns have passed.
    async fn renew_summary(
        &self,
        ctx: &Context,
        user: &str,
        old_turns: &[Turn],
        new_turns: &[Turn],
    ) -> NodeResult<()> {
        let store = ctx.store()?;
        let namespace = [ROOT, user, &self.name, SUMMARIES];
        let key = item_key(ctx.thread());
        let turn_count = old_turns.len() + new_turns.len();

        // A summary that covers more turns than the thread has is ignored. It comes from another
        // branch of the thread, or from a deleted thread with the same id.
        let stored = store.get::<Summary>(&namespace, &key).await?;
        let previous = stored.filter(|summary| summary.turns_covered <= turn_count);
        let is_due = match &previous {
            Some(previous) => turn_count >= previous.turns_covered + TURNS_BETWEEN_SUMMARIES,
            None => true,
        };
        if !is_due || self.budget.share(Tier::LongTerm) == 0 {
            return Ok(());
        }

        // A first summary skips the old turns, because the user may have had them forgotten.
        let previous = previous.unwrap_or_else(|| Summary {
            turns_covered: old_turns.len(),
            ..Summary::default()
        });
        let all_turns = old_turns.iter().chain(new_turns);
        let uncovered: Vec<&Turn> = all_turns.skip(previous.turns_covered).collect();
        let summary = Summary {
            thread: ctx.thread().into(),
            lines: self.summarize(ctx, previous.lines, &uncovered).await?,
            turns_covered: turn_count,
        };
        store.put(&namespace, &key, &summary).await?;

        let summaries = newest_first(store, &namespace).await?;
        for surplus in summaries.iter().skip(MAX_SUMMARIES) {
            store.delete(&namespace, surplus.key()).await?;
        }
        Ok(())
    }
}

/// Reads the facts and the summaries in all namespaces that begin with `prefix`.
async fn read_recollection(store: &Store, prefix: &[&str]) -> Result<Recollection> {
    let mut recollection = Recollection::default();
    for item in newest_first(store, prefix).await? {
        match item.namespace().last().map(String::as_str) {
            Some(FACTS) => recollection.facts.push(item.value()?),
            Some(SUMMARIES) => recollection.summaries.push(item.value()?),
            _ => {}
        }
    }
    Ok(recollection)
}

/// Lists the items in all namespaces that begin with `prefix`, the most recently updated first.
async fn newest_first(store: &Store, prefix: &[&str]) -> Result<Vec<Item>> {
    let mut items = store.search(prefix).await?;
    items.sort_by_key(|item| Reverse(item.updated_at()));
    Ok(items)
}

/// Hashes a slot's key or a thread's id, which may be longer than the store allows a key to be.
fn item_key(name: &str) -> String {
    hex::encode(&Sha256::digest(name)[..16])
}
